from contextlib import suppress
from pathlib import Path
from xml.sax.saxutils import escape

import polib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from invented import generate_edition
from mutation import generate_mutations
from reading import read_bytes

from verseweave.errors import InputError


def build_tmx(pairs):
    units = "".join(
        f'<tu><tuv xml:lang="EN-gb"><seg>{escape(source)}</seg></tuv>\n'
        f'<tuv xml:lang="cy"><seg><bpt i="1">&lt;b></bpt><hi>{escape(target)}</hi></seg></tuv></tu>'
        for source, target in pairs
    )
    return f"<tmx><body>{units}</body></tmx>".encode()


def build_po(pairs, language="cy"):
    messages = polib.POFile()
    messages.metadata = {"Language": language, "Content-Type": "text/plain; charset=UTF-8"}
    messages.extend(polib.POEntry(msgid=source, msgstr=target) for source, target in pairs)
    return str(messages).encode()


def get_parallel_pairs(corpus, source, target):
    query = "select a.text, b.text as other from verses a join verses b using (ref) "
    table = corpus.sql(query + "where a.edition = ? and b.edition = ?", [source, target])
    return sorted(tuple(row.values()) for row in table.to_pylist())


SEGMENT_TEXTS = st.text(st.sampled_from("ab\"'\\<&é神#"), max_size=9).map(
    lambda text: f"{text}x{text}"
)


@pytest.mark.parametrize(("format", "serialise"), [("tmx", build_tmx), ("po", build_po)])
@settings(max_examples=25)
@given(st.dictionaries(SEGMENT_TEXTS, SEGMENT_TEXTS, min_size=1, max_size=4))
def test_segment_pairs_round_trip(format, serialise, pairs):
    source, target = read_bytes(format, serialise(pairs.items()))[:: 1 if format == "tmx" else -1]
    assert {source[ref]: text for ref, text in target.items()} == pairs


@pytest.mark.parametrize(("format", "serialise"), [("tmx", build_tmx), ("po", build_po)])
def test_mutated_file_returns_segments_or_raises_input_error(format, serialise):
    success_count = 0
    for content in generate_mutations(serialise([("One", "Un"), ("Two", "Dau")]), 300):
        with suppress(InputError):
            success_count += bool(read_bytes(format, content))
    assert 0 < success_count < 300


def test_po_files_align_on_source_text(empty_corpus):
    Path("app-cy.po").write_bytes(build_po([("One", "Un"), ("Two", "Dau"), ("Three", "")]))
    Path("fr/LC_MESSAGES").mkdir(parents=True)
    fuzzy_entry = b'\n#, fuzzy\nmsgid "One"\nmsgstr "Onze"\n'
    Path("fr/LC_MESSAGES/app.po").write_bytes(
        build_po([("Four", "Quatre"), ("Two", "Deux")], "fr") + fuzzy_entry
    )
    empty_corpus.ingest("app-cy.po")
    assert "fuzzy" in empty_corpus.ingest("fr")[0].messages[0]
    assert [
        (record.edition, record.collection, record.verses) for record in empty_corpus.editions()
    ] == [
        ("cy-app", "app", 2),
        ("en-app", "app", 4),
        ("fr-app", "app", 2),
    ]
    assert get_parallel_pairs(empty_corpus, "cy-app", "fr-app") == [("Dau", "Deux")]


def test_moses_language_pairs_have_separate_ids(empty_corpus):
    files = {"de-en.de": "Eins\r.\n\nDrei", "de-en.en": "One\nTwo\nThree\n"}
    files |= {"en-fr.en": "Four\n", "en-fr.fr": "Quatre\n"}
    for name, text in files.items():
        Path(f"EMEA.{name}").write_bytes(text.encode())
    empty_corpus.ingest(["EMEA.de-en.de", "EMEA.de-en.en"])
    empty_corpus.ingest(["EMEA.en-fr.en", "EMEA.en-fr.fr"])
    assert get_parallel_pairs(empty_corpus, "de-EMEA", "en-EMEA") == [
        ("Drei", "Three"),
        ("Eins .", "One"),
    ]
    assert get_parallel_pairs(empty_corpus, "fr-EMEA", "en-EMEA") == [("Quatre", "Four")]
    assert get_parallel_pairs(empty_corpus, "fr-EMEA", "de-EMEA") == []


def test_moses_rejects_unequal_line_counts(empty_corpus):
    Path("a.en").write_text("One\nTwo\n")
    Path("a.fr").write_text("Un\n")
    assert ["do not align" in result.messages[0] for result in empty_corpus.ingest(".")] == [
        True,
        True,
    ]


def test_collection_rejects_mix_of_scripture_and_segments(corpus):
    Path("a.tmx").write_bytes(build_tmx([("One", "Un")]))
    assert "cannot hold both" in corpus.ingest("a.tmx", collection="bible")[0].messages[0]


def test_segment_collection_supports_rank_export_draft_and_score(corpus):
    Path("in").mkdir()
    for language, noise in {"tgt": 0, "aaa": 0, "bbb": 0.5}.items():
        Path(f"in/leaflet.{language}").write_text(
            "\n".join(generate_edition(language, noise=noise).values())
        )
    corpus.ingest("in")
    selection = {"seed": "1-160", "passages": "161-200"}
    ranked_sources = corpus.rank("tgt-leaflet", **selection).sources
    assert [record.source for record in ranked_sources] == ["aaa-leaflet", "bbb-leaflet"]
    export_result = corpus.export(target="tgt-leaflet", seed="1-160", test="161-200")
    assert (export_result.train, export_result.valid, export_result.test) == (304, 16, 80)
    draft = corpus.draft("tgt-leaflet", **selection, run="r", out="tgt-draft.tsv")
    assert [record.ref for record in draft.hypotheses] == [str(line) for line in range(161, 201)]
    assert corpus.score("r")[0].score > 80
    assert corpus.ingest("tgt-draft.tsv", collection="leaflet")[0].verses == 40
    assert len(corpus.show("161")) == 4


def test_language_codes_are_normalised_to_iso_639_3(empty_corpus):
    files = {"a.en": "One\n", "a.cy": "Un\n", "job.out": "Done\n", "job.err": "None\n"}
    files["chi-x.tsv"] = "MRK 1:1\tYi\n"
    Path("texts").mkdir()
    for name, text in files.items():
        Path("texts", name).write_text(text)
    Path("families.csv").write_text("code,family\nen,Indo-European\n")
    Path("more.csv").write_text("code,family\nzho,Sino-Tibetan\n")
    empty_corpus.ingest("texts")
    empty_corpus.import_languages("families.csv")
    empty_corpus.import_languages("more.csv")
    assert {
        record.edition: (record.language, record.family) for record in empty_corpus.editions()
    } == {
        "en-a": ("eng", "Indo-European"),
        "cy-a": ("cym", None),
        "chi-x": ("zho", "Sino-Tibetan"),
    }
