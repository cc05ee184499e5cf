"""The last step of every engine: repair a hypothesis's literals, and flag doubtful numbers."""

from collections.abc import Sequence
from dataclasses import replace

import regex

from verseweave.literals.detection import Literal
from verseweave.literals.editing import (
    UNVERIFIED,
    UNVERIFIED_CONFIDENCE,
    Edit,
    apply_edits,
    pad_literal,
)
from verseweave.literals.markup import arrange_tags
from verseweave.literals.protection import LiteralProtector, VersePlan, compute_signature
from verseweave.schemas.records import Hypothesis
from verseweave.text.tokenise import Tokeniser, fold_case, is_word

_TOKENISER = Tokeniser("", "")
_MAX_REPAIR_PASSES = 4
_NUMBER_GAP = regex.compile(r"[ .,:/–-]{0,3}")


def enforce_literals(
    protector: LiteralProtector, plan: VersePlan, hypothesis: Hypothesis
) -> Hypothesis:
    """Return `hypothesis` with exactly the literals of `plan`. It is flagged if it needed repair.

    It is also flagged if a number that the sources spell out cannot be shown to have its value.
    """
    hypothesis = _repair_literals(protector, plan, hypothesis)
    return arrange_tags(hypothesis, plan.source_texts[plan.primary_source_index])


def _repair_literals(
    protector: LiteralProtector, plan: VersePlan, hypothesis: Hypothesis
) -> Hypothesis:
    plan = _replan_for_hypothesis(protector, plan, hypothesis.text)
    repaired_hypothesis = apply_edits(hypothesis, _list_inherited_flags(protector, hypothesis))
    # A repair can join a number to a stray unit or digit, which the next pass removes.
    for _ in range(_MAX_REPAIR_PASSES):
        previous_hypothesis, repaired_hypothesis = (
            repaired_hypothesis,
            _replace_surplus(protector, plan, repaired_hypothesis),
        )
        if repaired_hypothesis is previous_hypothesis:
            break
    for literal in _match_literals(protector, plan, repaired_hypothesis.text)[1]:
        repaired_hypothesis = apply_edits(
            repaired_hypothesis,
            [_plan_insertion(protector, plan, literal, repaired_hypothesis.text)],
        )
    if not _has_spelled_values(protector, plan, repaired_hypothesis.text):
        repaired_hypothesis = apply_edits(
            repaired_hypothesis, _flag_number_words(protector, repaired_hypothesis.text)
        )
    elif repaired_hypothesis is hypothesis:
        return _format_literals(protector, plan, hypothesis)
    if not repaired_hypothesis.text:
        # Only invented literals were there. The source's text at least loses no content.
        repaired_hypothesis = replace(
            repaired_hypothesis, text=plan.source_texts[plan.primary_source_index], words=()
        )
    if not any(word.origin == UNVERIFIED for word in repaired_hypothesis.words):
        repaired_hypothesis = apply_edits(
            repaired_hypothesis, _flag_fallback_word(hypothesis, repaired_hypothesis.text)
        )
    confidence = min(repaired_hypothesis.confidence or UNVERIFIED_CONFIDENCE, UNVERIFIED_CONFIDENCE)
    return _format_literals(protector, plan, replace(repaired_hypothesis, confidence=confidence))


def has_exact_literals(protector: LiteralProtector, plan: VersePlan, text: str) -> bool:
    """Tell whether `text` has the literals of one of the sources, and invents none."""
    _, missing_literals, surplus_literals = _match_literals(
        protector, _replan_for_hypothesis(protector, plan, text), text
    )
    return not missing_literals and not surplus_literals


def _replan_for_hypothesis(protector: LiteralProtector, plan: VersePlan, text: str) -> VersePlan:
    """Where the sources disagree, expect the literals of the one that `text` already follows."""
    if not plan.expected or not any(_match_literals(protector, plan, text)[1:]):
        return plan
    signature = compute_signature(protector.conventions.find_literals(text))
    expected_keys = sorted(literal.key for literal in plan.expected)
    if not signature or [key for key, _ in signature] == expected_keys:
        return plan
    for index, literals in enumerate(plan.source_literals):
        if compute_signature(protector.select_required(literals)) == signature:
            texts = [
                text * (other_index == index) for other_index, text in enumerate(plan.source_texts)
            ]
            return protector.plan_verse(texts)
    return plan


def _match_literals(
    protector: LiteralProtector, plan: VersePlan, text: str
) -> tuple[list[tuple[Literal, Literal]], list[Literal], list[Literal]]:
    """Return the (actual, expected) pairs, the missing literals and the surplus ones of `text`."""
    unmatched_literals = protector.conventions.find_literals(text)
    pairs, missing_literals = [], []
    for expected in plan.expected:
        position = expected.start / len(plan.source_texts[plan.primary_source_index])
        candidates = [
            literal
            for literal in unmatched_literals
            if literal.key == expected.key and _has_unit(protector, plan, literal, expected)
        ]
        if candidates:
            actual = min(candidates, key=lambda literal: abs(literal.start / len(text) - position))
            pairs.append((actual, expected))
            unmatched_literals.remove(actual)
        else:
            missing_literals.append(expected)
    surplus_literals = [
        literal for literal in unmatched_literals if not _is_attested(protector, plan, literal)
    ]
    return pairs, missing_literals, surplus_literals


def _has_unit(
    protector: LiteralProtector, plan: VersePlan, actual: Literal, expected: Literal
) -> bool:
    """If `expected` has no unit, `actual` may have one that a source or the seed shows."""
    if expected.unit or not actual.unit:
        return actual.unit == expected.unit
    source_units = {
        literal.unit
        for literals in plan.source_literals
        for literal in literals
        if literal.key == expected.key and literal.unit
    }
    return actual.unit in (source_units or protector.added_units)


def _is_attested(protector: LiteralProtector, plan: VersePlan, literal: Literal) -> bool:
    """Tell whether a literal that `plan` does not expect is in a source, in digits or in words."""
    if any(literal.key in keys for keys in plan.spelled_keys):
        return True
    if any(literal.key == expected.key for expected in plan.expected):
        return False
    allowed_literals = (
        [plan.source_literals[plan.primary_source_index]] if plan.expected else plan.source_literals
    )
    if any(
        literal.key == other_literal.key
        for literals in allowed_literals
        for other_literal in literals
    ):
        return True
    # Where a source has digits at this verse or can be parsed, it would have shown the value.
    return not plan.expected and any(
        renderings.is_rendered(literal.key, text)
        for renderings, text in zip(protector.source_renderings, plan.source_texts, strict=False)
    )


def _replace_surplus(
    protector: LiteralProtector, plan: VersePlan, hypothesis: Hypothesis
) -> Hypothesis:
    """Replace each run of surplus literals with the next missing one, or else delete it."""
    text = hypothesis.text
    _, missing_literals, surplus_literals = _match_literals(protector, plan, text)
    spans: list[tuple[int, int]] = []
    for literal in surplus_literals:
        is_adjacent = spans and _NUMBER_GAP.fullmatch(text, spans[-1][1], literal.start)
        spans.append((spans.pop()[0] if is_adjacent else literal.start, literal.end))
    forms = map(protector.conventions.format_literal, missing_literals)
    edits = [
        Edit(start, end, pad_literal(text, start, end, next(forms, "")), UNVERIFIED)
        for start, end in spans
    ]
    return apply_edits(hypothesis, edits)


def _plan_insertion(
    protector: LiteralProtector, plan: VersePlan, literal: Literal, text: str
) -> Edit:
    """Insert `literal` at the word boundary nearest to its relative position in the source."""
    form = protector.conventions.format_literal(literal)
    existing_literals = protector.conventions.find_literals(text)
    other_length = len(plan.source_texts[plan.primary_source_index]) - (literal.end - literal.start)
    position = len(text) * literal.start / max(other_length, 1)
    words = _find_words(text)
    edits = [Edit(start, start, f"{form} ", UNVERIFIED) for start, _ in words]
    edits += [Edit(end, end, f" {form}", UNVERIFIED) for _, end in words[-1:]]
    expected_signature = compute_signature([*existing_literals, literal])
    for edit in sorted(edits, key=lambda edit: abs(edit.start - position)):
        # A literal must not be cut, nor stand beside another: "2 500" would read as one number.
        if not any(
            other_literal.start - 1 <= edit.start <= other_literal.end + 1
            for other_literal in existing_literals
        ):
            candidate = text[: edit.start] + edit.replacement + text[edit.start :]
            if (
                compute_signature(protector.conventions.find_literals(candidate))
                == expected_signature
            ):
                return edit
    return Edit(len(text), len(text), f" ({form})" if text else form, UNVERIFIED)


def _format_literals(
    protector: LiteralProtector, plan: VersePlan, hypothesis: Hypothesis
) -> Hypothesis:
    """Write the literals in the target's format, and delete a second unit after a unit symbol."""
    text, edits = hypothesis.text, []
    flagged_starts = {word.start for word in hypothesis.words if word.origin == UNVERIFIED}
    for actual, expected in _match_literals(protector, plan, text)[0]:
        span = actual if expected.unit else actual.drop_unit()
        form, end = protector.conventions.format_literal(expected), span.end
        for word in filter(None, protector.unit_words.values()) if expected.unit else ():
            if match := regex.compile(rf" ?{regex.escape(word)}\b").match(text, span.end):
                end = match.end()
        if text[span.start : end] != form:
            edit = Edit(span.start, end, form)
            edits.append(edit._replace(origin=UNVERIFIED) if span.start in flagged_starts else edit)
    return apply_edits(hypothesis, edits)


def _has_spelled_values(protector: LiteralProtector, plan: VersePlan, text: str) -> bool:
    """Tell whether `text` can be shown to have the spelled-out values of one source."""
    expected_keys = {literal.key for literal in plan.expected}
    keys = {literal.key for literal in protector.conventions.find_literals(text)} - expected_keys
    if parser := protector.target_parser:
        keys |= {number.key for number in parser.find_numbers(text)} - expected_keys
        if plan.majority_spelled_keys:
            return bool(keys) and frozenset(keys) in plan.spelled_keys
    return not plan.majority_spelled_keys or any(
        all(
            key in keys or protector.target_renderings.is_rendered(key, text) for key in source_keys
        )
        for source_keys in filter(None, plan.spelled_keys)
    )


def _list_inherited_flags(protector: LiteralProtector, hypothesis: Hypothesis) -> list[Edit]:
    """A consensus has no `words`, so only `carried` shows the literals that were repaired."""
    if hypothesis.words or not hypothesis.carried:
        return []
    return [
        Edit(literal.start, literal.end, form, UNVERIFIED)
        for literal in protector.conventions.find_literals(hypothesis.text)
        if (form := hypothesis.text[literal.start : literal.end]) in hypothesis.carried
    ]


def _flag_number_words(protector: LiteralProtector, text: str) -> list[Edit]:
    parser = protector.target_parser
    phrases = parser.find_numbers(text) if parser else []
    number_words = set() if parser else protector.target_renderings.words
    return [
        Edit(start, end, text[start:end], UNVERIFIED)
        for start, end in _find_words(text)
        if fold_case(text[start:end]) in number_words
        or any(phrase.start <= start < phrase.end for phrase in phrases)
    ]


def _flag_fallback_word(original: Hypothesis, text: str) -> list[Edit]:
    """Flag the word where a literal was deleted or, if none was, the least confident word."""
    if text != original.text:
        pairs = enumerate(zip(original.text, text, strict=False))
        offset = next(
            (
                index
                for index, (old_character, new_character) in pairs
                if old_character != new_character
            ),
            len(text),
        )
    else:
        offset = min(((word.confidence, word.start) for word in original.words), default=(0, 0))[1]
    spans = sorted(_find_words(text), key=lambda span: abs(span[0] - offset))
    return [Edit(start, end, text[start:end], UNVERIFIED) for start, end in spans[:1]]


def _find_words(text: str) -> Sequence[tuple[int, int]]:
    spans, end = [], 0
    for token in _TOKENISER.split_tokens(text):
        start = text.index(token, end)
        end = start + len(token)
        spans += [(start, end)] * is_word(token)
    return spans
