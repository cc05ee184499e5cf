"""Read a stored catalog into JSON values. The script that makes it and its test share this."""

from verseweave import Corpus

NEURAL_RUNS = ("charword", "opennmt", "huggingface")
"""Each is named after its engine."""
CONFLICT_REF = "LUK 1:1"
"""Accepted by two authors in turn, and then changed in the re-ingested file."""


def read_rows(corpus, relation, columns):
    table = corpus.sql(f"from {relation}").select(columns)
    return sorted((list(row.values()) for row in table.to_pylist()), key=repr)


def read_history(corpus):
    """Return each version, with the text of `CONFLICT_REF` in it if it is readable."""
    return [
        [
            version.version,
            version.time,
            version.author,
            version.message,
            Corpus(corpus.root, at=version.version).show(CONFLICT_REF, "tgt-new")[0].text
            if version.readable
            else None,
        ]
        for version in corpus.log()
    ]


def generate_texts(corpus, run):
    """Decode again with the stored drafter or model of `run`. This adds a run to the catalog."""
    if run in NEURAL_RUNS:
        draft = corpus.translate(run, passages="MRK 1:1-4", sources="aaa-one")
    else:
        draft = corpus.redraft(run)
    return [[hypothesis.ref, hypothesis.text] for hypothesis in draft.hypotheses]
