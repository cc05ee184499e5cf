"""Gloss a verse from left to right. Each word is in exactly one gloss, and none is reordered."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

import regex

from verseweave.backtranslate.links import (
    NO_INDEX,
    IndexedText,
    LinkIndex,
    expand_negations,
    is_capitalised,
)
from verseweave.backtranslate.phrases import MAX_PHRASE_LENGTH, find_phrase
from verseweave.backtranslate.segmentation import Word, split_words
from verseweave.backtranslate.words import Candidate, WordModel
from verseweave.schemas.glosses import Gloss, GlossKind
from verseweave.text.tokenise import fold_case
from verseweave.workers import Workers

_MIN_GUESS_PROBABILITY = 0.2
_MIN_WORD_PROBABILITY = 0.1
_MIN_CERTAIN_PROBABILITY = 0.5
_MIN_CERTAIN_COUNT, _MIN_POLYSEMOUS_PROBABILITY = 3.0, 0.2
"""A gloss with this many links is certain at a lower probability: its word has several senses."""
_MIN_ALTERNATIVE_PROBABILITY = 0.06
_MIN_STEM_PROBABILITY, _MIN_NAME_STEM_COVERAGE = 0.4, 0.7
_MIN_PARTICLE_FREQUENCY = 20
_PARTICLE_MARK = "·"
# Some orthographies write a glottal stop or a tone as a digit, so a letter may not come first.
_NUMBER = regex.compile(r"\p{N}[\p{N}\p{P}]*|\p{N}{2,}\p{L}{1,3}")


def _is_plausible_stem(candidate: Candidate, is_name: bool) -> bool:
    """A name needs a longer stem, since unrelated names share short substrings by chance."""
    if is_name or candidate.is_name:
        return candidate.is_name and candidate.stem_coverage >= _MIN_NAME_STEM_COVERAGE
    return candidate.probability >= _MIN_STEM_PROBABILITY


class Glosser:
    """Learns glosses from verse pairs. It is given no published text of a verse that it glosses."""

    def __init__(
        self,
        source_texts: Sequence[str],
        target_texts: Sequence[str],
        target_language: str,
        workers: Workers = 1,
        usual_spellings: Mapping[str, str] | None = None,
    ) -> None:
        """`usual_spellings` maps a lower-case form to the word that it may misspell."""
        self._usual_spellings = usual_spellings or {}
        if target_language == "eng":
            target_texts = list(map(expand_negations, target_texts))
        self._links = LinkIndex(
            IndexedText.from_texts(source_texts), IndexedText.from_texts(target_texts), workers
        )
        self._word_model = WordModel(self._links)
        self._find_phrase = cache(partial(find_phrase, self._links))

    def gloss_verse(self, text: str) -> list[Gloss]:
        """Return the glosses of `text`, whose whitespace is collapsed."""
        words = split_words(text, self._links.source.tokeniser)
        word_glosses = list(map(self._gloss_word, words))
        glosses: list[Gloss] = []
        start = 0
        while start < len(words):
            gloss, length = word_glosses[start], 1
            for phrase_length in range(min(MAX_PHRASE_LENGTH, len(words) - start), 1, -1):
                span = slice(start, start + phrase_length)
                if phrase_gloss := self._gloss_phrase(text, words[span], word_glosses[span]):
                    gloss, length = phrase_gloss, phrase_length
                    break
            glosses.append(gloss)
            start += length
        return glosses

    def _gloss_word(self, word: Word) -> Gloss:
        gloss = self._gloss_form(word)
        if not (usual_form := self._usual_spellings.get(fold_case(word.text))):
            return gloss
        if word.text[0].isupper():
            usual_form = usual_form[0].upper() + usual_form[1:]
        usual_gloss = self._gloss_form(replace(word, text=usual_form))
        is_translated = usual_gloss.kind in (GlossKind.WORD, GlossKind.UNCERTAIN)
        translation = f": {usual_gloss.gloss}" if is_translated else ""
        return replace(
            gloss,
            gloss=f"[{word.text} ≈ {usual_form}{translation}]",
            kind=GlossKind.VARIANT,
            probability=usual_gloss.probability if is_translated else None,
        )

    def _gloss_form(self, word: Word) -> Gloss:
        candidates = (
            []
            if _NUMBER.fullmatch(word.text)
            else self._word_model.rank_candidates(word.text, word.left_token, word.right_token)
        )
        kind, gloss, used_count = self._select_gloss(word, candidates)
        return Gloss(
            text=word.text,
            gloss=gloss,
            kind=kind,
            probability=round(candidates[0].probability, 2) if used_count else None,
            alternatives=[
                candidate.gloss
                for candidate in candidates[used_count:]
                if candidate.probability >= _MIN_ALTERNATIVE_PROBABILITY
            ],
            leading_punctuation=word.leading_punctuation,
            trailing_punctuation=word.trailing_punctuation,
        )

    def _select_gloss(
        self, word: Word, candidates: Sequence[Candidate]
    ) -> tuple[GlossKind, str, int]:
        """Return the kind, the marked gloss, and how many of `candidates` it shows: 0 or 1."""
        if _NUMBER.fullmatch(word.text):
            return GlossKind.NUMBER, word.text, 0
        source = self._links.source
        word_id = source.word_ids.get(fold_case(word.text))
        frequency = 0 if word_id is None else int(self._links.frequencies[word_id])
        is_name = is_capitalised(word.text) and (
            not word.starts_sentence if word_id is None else bool(source.is_name[word_id])
        )
        probability = max((candidate.probability for candidate in candidates), default=0)
        is_frequent = frequency >= _MIN_PARTICLE_FREQUENCY
        if probability < (_MIN_WORD_PROBABILITY if is_frequent else _MIN_GUESS_PROBABILITY):
            if is_name:
                return GlossKind.NAME, f"[{word.text}]", 0
            if is_frequent:
                return GlossKind.PARTICLE, _PARTICLE_MARK, 0
            return GlossKind.UNKNOWN, f"[{word.text}]", 0
        best = candidates[0]
        has_many_links = (
            best.link_count >= _MIN_CERTAIN_COUNT
            and probability >= _MIN_POLYSEMOUS_PROBABILITY
            and is_name == best.is_name
        )
        if has_many_links or (best.link_count and best.probability >= _MIN_CERTAIN_PROBABILITY):
            return GlossKind.WORD, best.gloss, 1
        if not best.link_count and not _is_plausible_stem(best, is_name):
            return GlossKind.NAME if is_name else GlossKind.UNKNOWN, f"[{word.text}]", 0
        kind, gloss = (
            (GlossKind.UNCERTAIN, f"?{best.gloss}")
            if best.link_count
            else (GlossKind.STEM, f"~{best.gloss}")
        )
        # A guess must not replace a name: it would hide a misspelling, or a similar name.
        if is_name or best.is_name:
            return GlossKind.NAME, f"[{word.text}: {gloss}]", 1
        return kind, gloss, 1

    def _gloss_phrase(
        self, text: str, words: Sequence[Word], word_glosses: Sequence[Gloss]
    ) -> Gloss | None:
        """Return the gloss of `words` as a fixed expression, unless it is that of its parts."""
        links = self._links
        word_ids = [links.source.word_ids.get(fold_case(word.text), NO_INDEX) for word in words]
        if NO_INDEX in word_ids or any(gloss.kind == GlossKind.NUMBER for gloss in word_glosses):
            return None
        if any(word.trailing_punctuation for word in words[:-1]) or any(
            word.leading_punctuation for word in words[1:]
        ):
            return None
        if not (match := self._find_phrase(tuple(word_ids))):
            return None
        gloss = self._word_model.format_words(match.target_ids)
        literal_gloss = " ".join(word_gloss.gloss for word_gloss in word_glosses)
        if sorted(gloss.split()) == sorted(literal_gloss.split()):
            return None
        return Gloss(
            text=text[words[0].start : words[-1].end],
            gloss=gloss,
            kind=GlossKind.PHRASE,
            probability=round(match.probability, 2),
            alternatives=[literal_gloss],
            leading_punctuation=words[0].leading_punctuation,
            trailing_punctuation=words[-1].trailing_punctuation,
        )
