"""Truecasing: restoring capitals in lower-cased tokens, learned from a sample text."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from verseweave.text.backoff_counts import BackoffCounts
from verseweave.text.tokenise import fold_case, is_word


class Truecaser:
    """Learns which words are capitalised, and after which punctuation any word is.

    A verse's text does not show whether it starts a sentence, so each verse has a `verse_feature`:
    any predictive value, such as how many sources capitalise its first word.
    """

    def __init__(self, verses: Sequence[Sequence[str]], verse_features: Sequence[Hashable]) -> None:
        self._sentence_start_counts: BackoffCounts[bool] = BackoffCounts()
        self._surface_form_counts: BackoffCounts[str] = BackoffCounts()
        self._has_dotted_i = any("İ" in token for verse in verses for token in verse)
        token_counts = Counter(token for verse in verses for token in verse)
        occurrences = [
            (verse[index], punctuation_contexts, _get_word_contexts(folded_tokens, index))
            for verse, verse_feature in zip(verses, verse_features, strict=True)
            for folded_tokens in [[fold_case(token) for token in verse]]
            for index, punctuation_contexts in _iterate_punctuation_contexts(
                folded_tokens, verse_feature
            )
        ]
        for word, punctuation_contexts, (folded_word, *_) in occurrences:
            # Only a word that also occurs in lower case is evidence about its position.
            if token_counts[folded_word] and self._capitalise_word(folded_word) != folded_word:
                self._sentence_start_counts.add_observation(
                    punctuation_contexts, word != folded_word
                )
        capitalised_words = {
            fold_case(token) for token in token_counts if token != fold_case(token)
        }
        for word, punctuation_contexts, word_contexts in occurrences:
            if word_contexts[
                0
            ] in capitalised_words and not self._sentence_start_counts.predict_outcome(
                punctuation_contexts, False
            ):
                self._surface_form_counts.add_observation(word_contexts, word)

    def restore_case(self, tokens: Sequence[str], verse_feature: Hashable) -> list[str]:
        """Return `tokens` with capitals. A token that already has a capital is unchanged."""
        cased_tokens = list(tokens)
        for index, punctuation_contexts in _iterate_punctuation_contexts(tokens, verse_feature):
            cased_tokens[index] = self._surface_form_counts.predict_outcome(
                _get_word_contexts(tokens, index), tokens[index]
            )
            if cased_tokens[index] == fold_case(
                cased_tokens[index]
            ) and self._sentence_start_counts.predict_outcome(punctuation_contexts, False):
                cased_tokens[index] = self._capitalise_word(cased_tokens[index])
        return cased_tokens

    def _capitalise_word(self, word: str) -> str:
        return capitalise_word(word, self._has_dotted_i)


def capitalise_word(word: str, has_dotted_i: bool) -> str:
    """Capitalise the first lower-case letter of `word`, unless a digit precedes it."""
    for index, letter in enumerate(word):
        if letter.islower():
            capital = "İ" if letter == "i" and has_dotted_i else letter.title()
            return word[:index] + capital + word[index + 1 :]
        if letter.isdigit():
            break
    return word


def _iterate_punctuation_contexts(
    tokens: Sequence[str], verse_feature: Hashable
) -> Iterator[tuple[int, list[Hashable]]]:
    """Yield each word's index, and the back-off contexts of the punctuation before it."""
    punctuation: tuple[str, ...] = ()
    previous_word = None
    for index, token in enumerate(tokens):
        if not is_word(token):
            punctuation = (*punctuation[-2:], token)
            continue
        if previous_word is None:
            yield index, [None, verse_feature, (verse_feature, punctuation)]
        elif punctuation:
            yield index, [punctuation[:1], punctuation, (punctuation, previous_word)]
        else:
            yield index, [()]
        punctuation, previous_word = (), token


def _get_word_contexts(
    tokens: Sequence[str], index: int
) -> tuple[str, Hashable, Hashable, Hashable]:
    left_trigram, right_bigram = (
        tuple(tokens[max(index - 2, 0) : index + 1]),
        tuple(tokens[index : index + 2]),
    )
    return tokens[index], right_bigram, left_trigram[-2:], left_trigram
