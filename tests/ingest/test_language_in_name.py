"""A language is inferred from a name only if the name unambiguously begins with a code."""

from pathlib import Path

import pytest
from invented import write_tsv

from verseweave.ingest.readers.vref import load_ebible_keys
from verseweave.schemas.names import parse_language_prefix
from verseweave.schemas.refs import format_ref


@pytest.mark.parametrize(
    "name",
    """new-testament old_draft my-bible kjv KJV niv-1984 NT nt-2020 the-gospel la-biblia mi_texto
    newNT myBible LUK mrk-team heb-draft dan_1 Mal web big-file NIV LSG1910 bible""".split(),  # noqa: SIM905
)
def test_words_books_and_abbreviations_are_not_language_codes(name):
    assert parse_language_prefix(name) is None


@pytest.mark.parametrize(
    "name",
    """eng-web usp-cc usp tgt-new pon-old dan-1871 heb-modern mar-irv por-blivre engWEB topNT
    deu1912 fin fra_fob ENG SPA-rv qaa""".split(),  # noqa: SIM905
)
def test_language_is_parsed_from_code_prefix(name):
    assert parse_language_prefix(name) == name[:3].lower()


def get_languages(corpus):
    return {edition.edition: edition.language for edition in corpus.editions()}


def test_ambiguous_name_gives_undetermined_language_and_warning(empty_corpus):
    paths = [write_tsv(f"{name}.tsv", {"MRK 1:1": name}) for name in ("my-bible", "fr-lsg")]
    results = empty_corpus.ingest(paths)
    assert get_languages(empty_corpus) == {"my-bible": "und", "fr-lsg": "fra"}
    assert "--language" in " ".join(results[0].messages)


def test_column_header_is_language_code_unless_common_label(empty_corpus):
    Path("ours.csv").write_text("ref,he,old,KJV\nMRK 1:1,Ka.,Lu.,Mi.\n")
    empty_corpus.ingest("ours.csv")
    assert get_languages(empty_corpus) == {"he-ours": "heb", "old-ours": "und", "KJV-ours": "und"}


def write_ebible_file(path, verses):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(
        "".join(f"{verses.get(format_ref(key), '')}\n" for key in load_ebible_keys())
    )


def test_book_code_file_with_other_books_is_edition(empty_corpus):
    for name in ("heb", "tdx", "for", "kjv"):
        write_ebible_file(f"corpus/{name}.txt", {"MRK 1:1": f"Ka {name}."})
    write_tsv("corpus/dan.tsv", {"MRK 1:1": "Lu."})
    assert {result.status for result in empty_corpus.ingest("corpus")} == {"added"}
    expected = {"heb": "heb", "tdx": "tdx", "for": "for", "dan": "dan", "kjv": "und"}
    assert get_languages(empty_corpus) == expected


def test_book_code_file_with_that_book_is_book_file(empty_corpus):
    write_tsv("eng-a/heb.tsv", {"HEB 1:1": "Ka."})
    write_tsv("eng-a/amo.tsv", {"AMO 1:1": "Lu."})
    assert [(result.edition, result.verses) for result in empty_corpus.ingest("eng-a")] == [
        ("eng-a", 2)
    ]
