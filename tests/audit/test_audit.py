import json

import numpy as np
import pytest
from invented import generate_edition, write_tsv

from verseweave.audit.viterbi import find_viterbi_path


def rotate_verses(verses, chapter, first, last, shift):
    """Give each verse from `first` to `last` the text of the one `shift` later."""
    refs = [f"{chapter}:{verse}" for verse in range(first, last + 1)]
    texts = [verses[ref] for ref in refs]
    return verses | dict(zip(refs, texts[shift:] + texts[:shift], strict=True))


def ingest_and_audit(corpus, verses, **options):
    corpus.ingest(write_tsv("tgt-new.tsv", verses), versification="english")
    return corpus.audit("tgt-new", **options)


def filter_defects(defects, *kinds):
    return [
        (defect.kind, defect.ref, defect.last_ref) for defect in defects if defect.kind in kinds
    ]


def get_verse_text(corpus, ref):
    return corpus.show(ref, "tgt-new")[0].text


def test_clean_editions_report_only_missing_verses(corpus):
    assert {defect.kind for defect in corpus.audit()} <= {"missing"}


@pytest.mark.parametrize("shift", [1, -2])
def test_shifted_run_is_detected_with_offset(corpus, shift):
    defects = ingest_and_audit(
        corpus, rotate_verses(generate_edition("tgt"), "LUK 3", 5, 15, shift)
    )
    assert [(defect.ref, defect.last_ref, defect.shift) for defect in defects if defect.shift] == [
        ("LUK 3:5", "LUK 3:15", shift)
    ]
    assert not filter_defects(corpus.audit("aaa-close"), "shifted", "unmatched")


def test_bridge_is_distinguished_from_gap_and_repaired(corpus):
    verses = generate_edition("tgt")
    verses["LUK 2:4"] += "".join(f" {verses.pop(f'LUK 2:{verse}')}" for verse in range(5, 10))
    del verses["LUK 4:9"]
    verses["LUK 5:3"] = verses["LUK 5:2"]
    defects = ingest_and_audit(corpus, verses)
    assert filter_defects(defects, "bridge", "duplicated") == [
        ("bridge", "LUK 2:4", "LUK 2:4"),
        ("duplicated", "LUK 5:2", "LUK 5:3"),
    ]
    assert ("missing", "LUK 4:9", "LUK 4:9") in filter_defects(defects, "missing")
    corpus.audit("tgt-new", fix=True)
    query = "select ref, last_verse, text from verses where key != last_key"
    assert corpus.sql(query).to_pylist() == [
        {"ref": "LUK 2:4", "last_verse": 9, "text": verses["LUK 2:4"]}
    ]


@pytest.mark.parametrize(
    ("text", "kind", "repaired_text"),
    [
        ("Salman Ã¸dela det.", "mojibake", "Salman ødela det."),
        ("Ð˜ Ð²Ð¾Ñ‚.", "mojibake", "И вот."),
        ("Unu bek\ufffdo.", "mojibake", None),
        ("Ta <i>ko</i> &amp; \\add mu\\add*.", "markup", "Ta ko & mu."),
        ("Ta \\f + \\ft note\\f* <title>ko</title>.", "markup", None),
        ("Ta ko. Mika 5:2", "reference", None),
        ("Ta D\u043ereth.", "look-alike", "Ta Doreth."),
        ("Ta Q\u043eq.", "look-alike", None),
        ("Ta ‘Ä’ ko «está»… «IRMÃ».", None, None),
    ],
)
def test_damage_is_detected_and_only_safe_repairs_apply(corpus, text, kind, repaired_text):
    defects = ingest_and_audit(corpus, generate_edition("tgt") | {"LUK 1:1": text}, fix=True)
    assert [(defect.kind, defect.repair) for defect in defects if defect.ref == "LUK 1:1"] == (
        [(kind, "made" if repaired_text else "none")] if kind else []
    )
    assert get_verse_text(corpus, "LUK 1:1") == (repaired_text or text)


def test_apostrophes_are_normalised_to_majority_form(corpus):
    verses = {ref: f"{text} K'ut." for ref, text in generate_edition("tgt").items()}
    ingest_and_audit(corpus, verses | {"LUK 1:1": "‘Ri k’ut’."}, fix=True)
    assert get_verse_text(corpus, "LUK 1:1") == "‘Ri k'ut’."


def test_reingest_keeps_repairs_and_marks_findings_stale(corpus):
    verses = generate_edition("tgt") | {"LUK 1:1": "Ta &amp; ko.", "LUK 1:2": "Ta {ko}."}
    ingest_and_audit(corpus, verses, fix=True)
    query = "select ref, stale from findings where kind = 'markup'"
    assert corpus.sql(query).to_pylist() == [{"ref": "LUK 1:2", "stale": False}]
    corpus.ingest(write_tsv("tgt-new.tsv", verses | {"LUK 1:2": "Ta ko."}), versification="english")
    assert get_verse_text(corpus, "LUK 1:1") == "Ta & ko."
    assert corpus.sql(query).to_pylist() == [{"ref": "LUK 1:2", "stale": True}]


def test_audit_handles_single_edition_and_other_collection(empty_corpus, run_command):
    empty_corpus.ingest(write_tsv("tgt-new.tsv", {"MRK 1:1": "Ta Ã¸ko.", "MRK 1:3": "Mu."}))
    assert filter_defects(empty_corpus.audit(), "mojibake", "missing")[:2] == [
        ("mojibake", "MRK 1:1", "MRK 1:1"),
        ("missing", "MRK 1:2", "MRK 1:2"),
    ]
    for language in ("eng", "deu", "fra", "spa"):
        lines = list(generate_edition(language).values())
        if language == "spa":
            lines.append(lines.pop(150))
        empty_corpus.root.with_name(f"leaflet.{language}").write_text("\n".join(lines) + "\n")
    empty_corpus.ingest(sorted(empty_corpus.root.parent.glob("leaflet.*")), format="moses")
    defects = json.loads(run_command("audit", "--json").stdout)
    assert [(defect["edition"][:3], defect["shift"]) for defect in defects if defect["shift"]] == [
        ("spa", 1)
    ]


def test_viterbi_charges_entry_cost_across_windows():
    scores, is_segment_start = np.zeros((400, 2), np.float32), np.zeros(400, bool)
    scores[:, 1] = -1
    scores[10:14, 1] = scores[90:300, 1] = scores[350:358, 1] = 1
    is_segment_start[354] = True
    path = find_viterbi_path(scores, np.array([0, 5]), is_segment_start)
    assert np.flatnonzero(path).tolist() == list(range(90, 300))
