"""Fill a gettext PO file. Only `msgstr` lines and the `fuzzy` flag change."""

import re
from collections.abc import Mapping, Sequence

import polib

from verseweave.schemas.documents import Document, DocumentLayout
from verseweave.schemas.relations import MACHINE, POST_EDITED
from verseweave.writers.segments import FilledDocument, Segment, SegmentSelector, encode_document

_FIRST_KEYWORD = re.compile(r"\s*(msgctxt|msgid)\s")
_MSGSTR = re.compile(r"\s*(msgstr(?:\[(\d+)\])?)")
_CONTINUATION = re.compile(r'\s*("|$)')


def fill_po(
    document: Document, layout: DocumentLayout, selector: SegmentSelector
) -> FilledDocument:
    """Fill the untranslated entries and the earlier drafts, and mark each draft as fuzzy."""
    text = document.content.decode(document.encoding or "utf-8")
    editor, keys = _PoEditor(text), iter(document.keys)
    written_segments: list[Segment] = []
    # The leading newline stops polib from treating the text as a file path.
    for message in polib.pofile(f"\n{text}", encoding="utf-8"):
        if message.obsolete:
            continue
        forms = dict(message.msgstr_plural) or {0: message.msgstr}
        source_texts = [message.msgid, *filter(None, [message.msgid_plural])]
        message_keys = [next(keys) for _ in source_texts]
        old_segments = [
            selector.build_segment(key, forms[index])
            for index, key in enumerate(message_keys)
            if index in forms
        ]
        if sorted(forms) != list(range(len(forms))):
            continue
        # Only the first two plural forms are segments. A draft repeats the second in the others.
        extra_texts = [forms[index] for index in range(len(old_segments), len(forms))]
        new_segments = selector.select_segments(old_segments)
        is_draft = _is_untranslated_or_draft(selector, message, old_segments, extra_texts)
        if not is_draft:
            new_segments = _select_corrections(message, old_segments, new_segments)
        if not is_draft and message.fuzzy and new_segments == old_segments:
            continue
        written_segments += new_segments
        new_texts = {
            index: _copy_outer_whitespace(source_texts[index], segment.text)
            for index, segment in enumerate(new_segments)
            if segment.text != old_segments[index].text
        }
        last_index = len(new_segments) - 1
        if is_draft and last_index in new_texts:
            new_texts |= dict.fromkeys(range(last_index, len(forms)), new_texts[last_index])
        editor.set_translations(message, new_texts)
        if (is_draft or message.fuzzy) and any(segment.text for segment in new_segments):
            is_checked = all(segment.text and segment.origin != MACHINE for segment in new_segments)
            editor.set_fuzzy(message, bool(extra_texts) or not is_checked)
    return FilledDocument(encode_document(document, "".join(editor.lines)), written_segments)


def _is_untranslated_or_draft(
    selector: SegmentSelector,
    message: polib.POEntry,
    segments: Sequence[Segment],
    extra_texts: Sequence[str],
) -> bool:
    """Return whether `message` is empty, or is a fuzzy draft that nobody has edited in the file."""
    if not any([*(segment.text for segment in segments), *extra_texts]):
        return True
    is_drafted = [(segment.key, segment.text) in selector.earlier_drafts for segment in segments]
    return (
        message.fuzzy
        and any(is_drafted)
        and all(
            is_draft or not segment.text or segment.origin == POST_EDITED
            for is_draft, segment in zip(is_drafted, segments, strict=True)
        )
        and all(text == message.msgstr_plural[len(segments) - 1] for text in extra_texts)
    )


def _select_corrections(
    message: polib.POEntry, old_segments: list[Segment], new_segments: list[Segment]
) -> list[Segment]:
    """Return the forms of a person's entry, which only a person's later text may replace.

    A draft in one form would need the fuzzy flag, which withdraws all forms of the entry. The
    catalog does not store a fuzzy translation, so only an accepted text is known to be later.
    """
    if message.fuzzy:
        is_accepted = all(segment.origin == POST_EDITED for segment in new_segments)
        return new_segments if is_accepted else old_segments
    return [
        old_segment if new_segment.origin == MACHINE else new_segment
        for old_segment, new_segment in zip(old_segments, new_segments, strict=True)
    ]


def _copy_outer_whitespace(source_text: str, text: str) -> str:
    """`msgfmt` rejects a translation that lacks the first or last newline of its `msgid`."""
    prefix = source_text[: len(source_text) - len(source_text.lstrip())]
    return prefix + text + source_text[len(source_text.rstrip()) :]


class _PoEditor:
    """Edits the lines of a PO file in place, so that polib's line numbers stay valid."""

    def __init__(self, text: str) -> None:
        self.lines = text.splitlines(keepends=True)
        self._original_lines = list(self.lines)
        self._newline = match[0] if (match := re.search(r"\r\n?|\n", text)) else "\n"

    def _find_line(self, message: polib.POEntry, pattern: re.Pattern[str]) -> int:
        indices = range(_get_first_line_index(message), len(self.lines))
        return next(index for index in indices if pattern.match(self._original_lines[index]))

    def set_translations(self, message: polib.POEntry, texts_by_form: Mapping[int, str]) -> None:
        form_index = 0
        for index in range(self._find_line(message, _MSGSTR), len(self.lines)):
            line = self._original_lines[index]
            if match := _MSGSTR.match(line):
                if (form_index := int(match[2] or 0)) in texts_by_form:
                    escaped_text = polib.escape(texts_by_form[form_index])
                    self.lines[index] = f'{match[1]} "{escaped_text}"{self._newline}'
            elif not _CONTINUATION.match(line):
                break
            elif line.strip() and form_index in texts_by_form:
                self.lines[index] = ""

    def set_fuzzy(self, message: polib.POEntry, is_fuzzy: bool) -> None:
        if is_fuzzy == message.fuzzy:
            return
        keyword_index = self._find_line(message, _FIRST_KEYWORD)
        indices = range(_get_first_line_index(message), keyword_index)
        flag_indices, previous_indices = (
            [index for index in indices if self.lines[index].lstrip().startswith(prefix)]
            for prefix in ("#,", "#|")
        )
        for index in flag_indices:
            self.lines[index] = ""
        flags = ["fuzzy"] * is_fuzzy + [flag for flag in message.flags if flag != "fuzzy"]
        if flags:
            index = [*flag_indices, *previous_indices, keyword_index][0]
            self.lines[index] = f"#, {', '.join(flags)}{self._newline}{self.lines[index]}"


def _get_first_line_index(message: polib.POEntry) -> int:
    """polib counts from 1, includes the added leading newline, and gives the first entry 0."""
    return max((message.linenum or 0) - 2, 0)
