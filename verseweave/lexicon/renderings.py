"""Import and export of Paratext's TermRenderings.xml.

Its term ids are Hebrew and Greek lemmas, which Biblical terms lists map to English glosses.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from verseweave.catalog.authors import PROJECT_AUTHOR
from verseweave.catalog.decisions import APPROVED, REJECTED
from verseweave.errors import InputError
from verseweave.lexicon.edit_requests import EditImporter, EditRequest
from verseweave.lexicon.editor import FORM_SEPARATOR
from verseweave.lexicon.name_lookup import NameLookup
from verseweave.names.term_lists import (
    MAJOR_LIST,
    BiblicalTerm,
    find_standard_term,
    find_terms_by_gloss,
    load_standard_terms,
    parse_terms,
    remove_comments,
    split_term_key,
)
from verseweave.names.wildcards import compile_renderings, strip_wildcards
from verseweave.schemas.refs import CHAPTER
from verseweave.text.normalise import normalise_text

PROJECT_TERMS_FILE = "ProjectBiblicalTerms.xml"
# The minimum difflib ratio between two spellings of one name.
_MIN_SPELLING_SIMILARITY = 0.8


class TermRendering(NamedTuple):
    """One element of TermRenderings.xml."""

    key: str
    term_id: str
    forms: list[str]
    is_guess: bool


def _find_name_keys(gloss: str, name_lookup: NameLookup) -> list[str]:
    """Return the keys that match `gloss`, except those of terms, such as `sin` for Sin."""
    return [
        key
        for key in name_lookup.find_matching_keys(gloss)
        if not key.islower() and not split_term_key(key)[1]
    ]


def _match_gloss(term: BiblicalTerm, name_lookup: NameLookup) -> str | None:
    """Return the key of the name that a gloss matches, or None if `term` is not a name.

    In a list without categories, a term can be a name only if all its glosses are capitalised.
    """
    if not term.is_name and (term.category or any(gloss[0].islower() for gloss in term.glosses)):
        return None
    gloss_matches = (_find_name_keys(gloss, name_lookup) for gloss in term.glosses)
    return next(
        (matching_keys[0] for matching_keys in gloss_matches if len(matching_keys) == 1), None
    )


def _map_term_ids_to_keys(terms: Iterable[BiblicalTerm], name_lookup: NameLookup) -> dict[str, str]:
    """Map term ids to keys by gloss, using shared chapters for ambiguous or respelled glosses."""
    assigned_keys = {
        _match_gloss(term, name_lookup) for term in load_standard_terms(MAJOR_LIST).values()
    }
    key_by_term_id = {}
    for term in terms:
        key = _match_gloss(term, name_lookup)
        if not key and term.is_name and term.glosses:
            cooccurrence_counts = Counter(
                name
                for reference in term.references
                for name in sorted(name_lookup.keys_by_chapter.get(reference // CHAPTER, ()))
                if not name.islower()
            )
            matching_keys = [
                name
                for name in _find_name_keys(term.glosses[0], name_lookup)
                if cooccurrence_counts[name]
            ]
            unassigned_keys = [
                name
                for name in cooccurrence_counts
                if name not in assigned_keys
                and 2 * cooccurrence_counts[name] > len(term.references)
            ]
            similar_keys = get_close_matches(
                term.glosses[0], unassigned_keys, 1, _MIN_SPELLING_SIMILARITY
            )
            key = max(
                matching_keys or similar_keys, key=cooccurrence_counts.__getitem__, default=None
            )
        if key:
            key_by_term_id[term.id] = key
    return key_by_term_id


def read_renderings(
    importer: EditImporter,
    path: str,
    root: etree._Element,
    project_terms_root: etree._Element | None,
    edition: str,
) -> None:
    """Request approval of the renderings of names and key terms, except guessed ones."""
    if not str(root.tag).startswith("TermRenderings"):
        raise InputError(
            f"{path}: the root element is {root.tag}, not Paratext's TermRenderingsList."
        )
    importer.protects_all_decisions = True
    project_terms = {} if project_terms_root is None else parse_terms(project_terms_root)
    name_lookup, term_requests = importer.editor.get_name_lookup(edition), []
    for element in root.iter("TermRendering"):
        text = remove_comments(element.findtext("Renderings") or "")
        patterns = [
            normalise_text(part) for part in re.split(r"\|\||\n", text) if strip_wildcards(part)
        ]
        if not patterns or element.get("Guess", "").lower() == "true":
            continue
        term_id = normalise_text(element.get("Id", ""))
        request = EditRequest(
            location=f"{path}:{element.sourceline}",
            name=term_id,
            edition=edition,
            form=patterns[0],
            status=APPROVED,
            replaces_approved=True,
        )
        term = project_terms.get(term_id)
        if not (term and term.references):
            term = find_standard_term(term_id) or term
        if term and (term.glosses or term.references):
            term_requests.append((term, request, patterns))
        else:
            importer.skip_request(
                request, f"neither a standard list nor {PROJECT_TERMS_FILE} has this term id."
            )
    key_by_term_id = _map_term_ids_to_keys((term for term, _, _ in term_requests), name_lookup)
    # Terms for namesakes share a key. The most frequent term gives the key's first form.
    for term, request, patterns in sorted(
        term_requests, key=lambda term_request: -len(term_request[0].references)
    ):
        if term.id in key_by_term_id or (term.is_name and term.glosses):
            request = replace(request, name=key_by_term_id.get(term.id) or term.glosses[0])
            for pattern in patterns:
                for form in _expand_wildcard(importer, replace(request, form=pattern)):
                    importer.add_request(replace(request, form=form))
        else:
            _request_term(importer, request, term, patterns)
    # The file has all of the project's renderings, so one that it lacks was deleted in Paratext.
    if importer.editor.author == PROJECT_AUTHOR:
        importer.withdraw_unrequested_approvals(edition)


def _request_term(
    importer: EditImporter, request: EditRequest, term: BiblicalTerm, patterns: list[str]
) -> None:
    """Request approval of `patterns` for a term that is not a name, and store its verses."""
    editor = importer.editor
    name_lookup = editor.get_name_lookup(request.edition)
    key = name_lookup.key_by_term_id.get(term.id, term.key)
    # The export writes a user-defined term under the ids that have its spelling as their gloss.
    if (
        key not in name_lookup
        and editor.approved(split_term_key(key)[0], request.edition) == patterns
    ):
        return
    name_lookup.add_key(key)
    if term.references:
        editor.set_term_verses(key, request.edition, term.compute_verse_keys().tolist())
    for pattern in patterns:
        importer.add_request(replace(request, name=key, form=pattern))


def _expand_wildcard(importer: EditImporter, request: EditRequest) -> list[str]:
    """Expand a name's rendering with `*` to the lexicon's matching forms, or else to its stem."""
    if "*" not in request.form:
        return [request.form]
    editor, stem = importer.editor, request.form.strip("* ")
    pattern = compile_renderings((request.form,))
    matches = [
        form
        for key in editor.get_name_lookup(request.edition).find_matching_keys(request.name)
        for form, status in editor.get_form_statuses(key, request.edition).items()
        if status in (APPROVED, "induced") and pattern.fullmatch(form)
    ]
    if not matches and "*" in stem:
        importer.skip_request(request, "this pattern matches no form in the text.")
        return []
    return matches or [stem]


def iterate_renderings(
    forms: Mapping[str, Mapping[str, str]], name_lookup: NameLookup
) -> Iterator[TermRendering]:
    """Yield a rendering for each term id whose name or term has a usable form in `forms`."""
    key_by_term_id = _map_term_ids_to_keys(load_standard_terms(MAJOR_LIST).values(), name_lookup)
    approved_keys = [key for key in forms if APPROVED in forms[key].values()]
    key_by_term_id |= {term.id: key for key in approved_keys for term in find_terms_by_gloss(key)}
    key_by_term_id |= {term_id: key for key in approved_keys if (term_id := split_term_key(key)[1])}
    for term_id, key in key_by_term_id.items():
        usable_forms = {
            form: status for form, status in forms.get(key, {}).items() if status != REJECTED
        }
        approved_forms = [form for form, status in usable_forms.items() if status == APPROVED]
        if usable_forms:
            yield TermRendering(
                key, term_id, approved_forms or list(usable_forms), not approved_forms
            )


def write_renderings(path: Path, renderings: Iterable[TermRendering]) -> None:
    root = etree.Element("TermRenderingsList")
    for _, term_id, forms, is_guess in renderings:
        element = etree.SubElement(root, "TermRendering", Id=term_id, Guess=str(is_guess).lower())
        etree.SubElement(element, "Renderings").text = FORM_SEPARATOR.join(forms)
        for tag in ("Glossary", "Changes", "Notes", "Denials"):
            etree.SubElement(element, tag)
    path.write_bytes(
        etree.tostring(root, encoding="utf-8", xml_declaration=True, pretty_print=True)
    )
