"""Corrections, from pairs of texts and through a catalog."""

import pytest
from invented import generate_edition, generate_meaning, generate_vocabulary, list_refs, write_tsv

from verseweave.catalog.replaced_drafts import read_replaced_drafts
from verseweave.catalog.seeds import read_seed
from verseweave.catalog.snapshot import Snapshot
from verseweave.draft.corrections.application import Corrector, ParallelVerses
from verseweave.schemas.records import Hypothesis, Word

SEED = {
    "el rey cobra tributo": "the king takes tax",
    "pagan el tributo": "they pay the tax",
    "el perro y los perros": "the dog and the dogs",
    "el rey y los reyes": "the king and the kings",
    "la barca y las barcas": "the boat and the boats",
    "ellos ven un campo": "they see a field",
    "el alumno duerme": "the pupil sleeps",
}
TROUBLE_EDITS = [
    ("viene gran angustia", "great tax comes", "great trouble comes"),
    ("temen la angustia", "they fear the tax", "they dread the trouble"),
]
PUPIL_EDITS = [
    ("un alumno come", "a pupil eats", "a learner eats"),
    ("los alumnos cantan", "Pupils sing", "Learners sing"),
]
DRAFT_OPTIONS = {"seed": "LUK", "passages": "MRK", "sources": "aaa-close,bbb-fair", "run": "first"}


def build_corrector(edits, **options):
    source_texts, drafts, edited_texts = zip(*edits, strict=True)
    seed = ParallelVerses(list(SEED.values()), [list(SEED)])
    return Corrector(drafts, ParallelVerses(edited_texts, [source_texts]), seed, **options)


def correct_text(edits, source_text, draft, **options):
    hypothesis = Hypothesis("", draft, 0.5, [])
    return build_corrector(edits, **options).correct_hypothesis(hypothesis, [source_text]).text


def test_remaining_old_word_is_marked_unless_a_person_kept_it():
    corrector, word = build_corrector(TROUBLE_EDITS), Word("Tax", 0, 0.9, "seed", ())
    hypothesis = Hypothesis("", "Tax ends", 0.5, [], [word])
    result = corrector.correct_hypothesis(hypothesis, ["acaba el tributo"])
    assert (result.text, result.words) == (
        "Tax ends",
        [("Tax", 0, 0.3, "superseded", ("Trouble",))],
    )
    assert corrector.correct_hypothesis(hypothesis, ["acaba la angustia"], ["tax"]) == hypothesis


@pytest.mark.parametrize(
    ("edits", "source_text", "draft", "expected"),
    [
        (TROUBLE_EDITS, "acaba la angustia", "Tax ends.", "Trouble ends."),
        (TROUBLE_EDITS, "acaba el tributo", "the tax ends", "the tax ends"),
        (TROUBLE_EDITS[:1], "acaba la angustia", "the tax ends", "the tax ends"),
        (PUPIL_EDITS, "ven alumnos", "they see pupils", "they see learners"),
        (PUPIL_EDITS, "ven al alumno", "they see the pupil", "they see the learner"),
        (
            [PUPIL_EDITS[0], ("cada alumno canta", "each pupil sings", "each learner sings")],
            "ven alumnos",
            "they see pupils",
            "they see learners",
        ),
        (
            [
                (source, draft, draft.replace("tax", "hard time"))
                for source, draft, _ in TROUBLE_EDITS
            ],
            "acaba la angustia",
            "the tax ends",
            "the hard time ends",
        ),
        (
            [(source, draft, draft.replace("tax", "Tax")) for source, draft, _ in TROUBLE_EDITS],
            "acaba la angustia",
            "the tax ends",
            "the Tax ends",
        ),
        (
            [*TROUBLE_EDITS, ("piden tributo", "they ask tax", "they ask tax")],
            "tributo trae mucha angustia",
            "tax brings much tax",
            "tax brings much trouble",
        ),
        (
            [*TROUBLE_EDITS, *[("hay angustia", "there is trouble", "there is tax")] * 2],
            "acaba la angustia",
            "the tax ends",
            "the tax ends",
        ),
    ],
)
def test_repeated_substitution_applies_to_same_meaning(edits, source_text, draft, expected):
    assert correct_text(edits, source_text, draft) == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"unchecked_count": 3, "unedited_drafts": ["Tax is due"]}, "the trouble ends"),
        ({"unchecked_count": 3, "unedited_drafts": ["they pay tax"]}, "the tax ends"),
        ({"unchecked_count": 2}, "the tax ends"),
    ],
)
def test_replace_all_applies_to_every_meaning(options, expected):
    edits = [*TROUBLE_EDITS, ("hay angustia", "there is tax", "there is trouble")]
    assert correct_text(edits, "acaba el tributo", "the tax ends", **options) == expected


def test_correction_overrides_seed_in_redraft_and_draft(corpus):
    old_word, verses = generate_vocabulary("tgt")[7], generate_edition("tgt")
    refs = [ref for ref in list_refs({"MRK": 2}) if 7 in generate_meaning(ref)]
    seed = ",".join(["LUK", *refs[:2]])

    def list_corrected_refs(draft):
        return [verse.ref for verse in draft.hypotheses if "gogotuti" in verse.text.lower()]

    corpus.draft("tgt-new", **DRAFT_OPTIONS)
    for ref in refs[:2]:
        text = verses[ref].replace(old_word, "gogotuti").replace(old_word.title(), "Gogotuti")
        corpus.accept("tgt-new", ref, text)
    assert list_corrected_refs(corpus.redraft("first", seed=f"LUK,{refs[0]}", run="once")) == []
    assert list_corrected_refs(corpus.redraft("first", seed=seed, run="first")) == refs[2:] != []
    corpus.remove("once")
    draft = corpus.draft("tgt-new", **DRAFT_OPTIONS | {"seed": seed, "passages": refs[2]})
    assert [
        word.text.lower() for word in draft.hypotheses[0].words if word.origin == "corrected"
    ] == ["gogotuti"]

    # An ingested change counts too, but a verse that is older than every draft of it does not.
    corpus.ingest(write_tsv("tgt-new.tsv", verses | {refs[2]: f"Mlak {verses[refs[2]]}"}))
    snapshot = Snapshot.open(corpus.root)
    drafts = read_replaced_drafts(snapshot, "tgt-new", read_seed(snapshot, "tgt-new", "all"))
    assert list(drafts.refs) == refs[:3]
