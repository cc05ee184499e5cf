"""Paratext's Biblical terms lists, which give each term id its glosses and its verses."""

import re
from functools import cache
from importlib.metadata import distribution
from typing import NamedTuple

import numpy as np
from lxml import etree

from verseweave.numbering.schemes import ORIGINAL, load_standard_scheme
from verseweave.schemas.verses import Keys
from verseweave.text.normalise import normalise_text

MAJOR_LIST = "BiblicalTerms"
"""Paratext's default list."""
_STANDARD_LISTS = (MAJOR_LIST, "BiblicalTermsSILNT", "BiblicalTermsP6NT", "AllBiblicalTerms")
_PROPER_NAME_CATEGORY = "PN"
_MAX_LABEL_LENGTH = 60
_COMMENT = re.compile(r"\([^()]*\)")
_TERM_KEY = re.compile(r"([^\[]+) \[(.+)\]")


class BiblicalTerm(NamedTuple):
    id: str
    """In NFC, like the ids in a project's TermRenderings.xml."""
    glosses: list[str]
    category: str
    """Empty in the lists that have no categories."""
    references: list[int]
    """The verse of each occurrence, as `BBBCCCVVV` in the Original versification."""

    @property
    def is_name(self) -> bool:
        return self.category == _PROPER_NAME_CATEGORY

    @property
    def key(self) -> str:
        """The lexicon key, such as `church [ἐκκλησία]`, which cannot equal that of a name."""
        label = [*self.glosses, self.id][0].replace("[", "").replace("]", "")
        # A gloss may start with a grammatical note, as in "act.: raise".
        label = label.rpartition(".: ")[2]
        return f"{label[:_MAX_LABEL_LENGTH].strip()} [{self.id}]"

    def compute_verse_keys(self) -> Keys:
        """Return the sorted catalog keys of the term's verses."""
        keys, _ = load_standard_scheme(ORIGINAL).map_keys(np.array(self.references, np.int64))
        return np.unique(keys)


def split_term_key(key: str) -> tuple[str, str | None]:
    """Return the label and the term id of `key`. The id is None unless `key` has one."""
    match = _TERM_KEY.fullmatch(key)
    return (match[1], match[2]) if match else (key, None)


def remove_comments(text: str) -> str:
    """Remove the parenthesised comments of a gloss or a rendering."""
    return _COMMENT.sub("", text)


def parse_terms(root: etree._Element) -> dict[str, BiblicalTerm]:
    """Return the terms of a list by their ids."""
    terms = {}
    for element in root.iter("Term"):
        gloss = remove_comments(element.findtext("Gloss") or "")
        glosses = [normalise_text(part) for part in re.split("[,;/]", gloss) if part.strip()]
        codes = [(verse.text or "")[:9] for verse in element.iter("Verse")]
        term_id = normalise_text(element.get("Id", ""))
        terms[term_id] = BiblicalTerm(
            term_id,
            glosses,
            element.findtext("Category") or "",
            [int(code) for code in codes if code.isdecimal()],
        )
    return terms


@cache
def load_standard_terms(list_name: str) -> dict[str, BiblicalTerm]:
    # Locate the file without importing sil-machine, whose import is slow.
    path = distribution("sil-machine").locate_file(f"machine/corpora/{list_name}.xml")
    return parse_terms(etree.parse(str(path)).getroot())


def find_standard_term(term_id: str) -> BiblicalTerm | None:
    """Return the term of the first standard list that has `term_id`."""
    terms = (load_standard_terms(list_name).get(term_id) for list_name in _STANDARD_LISTS)
    return next(filter(None, terms), None)


def find_terms_by_gloss(gloss: str) -> list[BiblicalTerm]:
    """Return the major terms, except names, whose first gloss is `gloss` in the same case."""
    return _index_terms_by_gloss().get(gloss, [])


@cache
def _index_terms_by_gloss() -> dict[str, list[BiblicalTerm]]:
    terms_by_gloss: dict[str, list[BiblicalTerm]] = {}
    for term in load_standard_terms(MAJOR_LIST).values():
        if term.glosses and not term.is_name:
            terms_by_gloss.setdefault(term.glosses[0], []).append(term)
    return terms_by_gloss
