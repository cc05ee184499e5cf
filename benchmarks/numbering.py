"""Infer every edition's numbering, and check it lexically: the inference uses no words.

The check learns word correspondences with the American Standard Version (ASV). A chapter on which
schemes differ is misplaced if it is more similar to the ASV at an offset of up to three verses, or
of one chapter.

A second table declares ten editions in each wrong scheme, and counts the verses that still get the
key that their true scheme gives.
"""

import time

import numpy as np
import regex
from harness import create_parser, print_table, read_books
from scipy import sparse

from verseweave.numbering.evidence import list_disputed_chapters
from verseweave.numbering.placement import map_by_content, map_by_scheme
from verseweave.numbering.request import number_edition
from verseweave.numbering.schemes import STANDARD, load_standard_scheme
from verseweave.schemas.attributes import VersificationRequest
from verseweave.schemas.books import BOOKS
from verseweave.schemas.refs import BOOK, CHAPTER, format_ref, parse_ref
from verseweave.schemas.verses import Spans

_WORD = regex.compile(r"[\p{Han}\p{Myanmar}]|([\pL\pM\pN]{1,5})[\pL\pM\pN]*")
_TRAIN_VERSE_COUNT = 4000
_MIN_SIMILARITY_RATIO = 1.2
_SHUFFLE_COUNT = 3
_TRUE_SCHEMES = {
    **dict.fromkeys(["cmn-cuvs", "fin-1938", "hin-irv", "spa-rv1909", "swh-cc"], "eng"),
    **dict.fromkeys(["fra-darby", "hbo-wlc"], "org"),
    **dict.fromkeys(["enm-wycliffe", "lat-clementine"], "vul"),
    "rus-synodal": "rso",
}


def read_edition(data_directory, edition):
    verses = sorted(
        (parse_ref(ref)[0], text)
        for ref, text in read_books(data_directory, edition, set(BOOKS)).items()
    )
    verses = [(key, text) for key, text in verses if regex.search(r"[\pL\pN]", text)]
    return np.array([key for key, _ in verses]), [text for _, text in verses]


def build_bags_of_words(texts):
    """Return a binary (text, word) matrix, with each word truncated to five letters."""
    word_ids = {}
    rows = [
        {
            word_ids.setdefault(match[1] or match[0], len(word_ids))
            for match in _WORD.finditer(text.lower())
        }
        for text in texts
    ]
    columns, starts = [word for row in rows for word in row], np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.ones(len(columns)), columns, starts))


def normalise_rows(matrix):
    return sparse.diags_array(1 / np.sqrt((matrix * matrix).sum(axis=1) + 1e-9)) @ matrix


def project_to_english(word_bags, train_rows, english_bags):
    """Project `word_bags` onto the ASV's vocabulary, by Dice's coefficient over `train_rows`."""
    train_bags = word_bags[train_rows]
    cooccurrences = (train_bags.T @ english_bags).tocoo()
    dice = (
        2
        * cooccurrences.data
        / (train_bags.sum(axis=0)[cooccurrences.row] + english_bags.sum(axis=0)[cooccurrences.col])
    )
    is_retained = (cooccurrences.data > 1) & (dice > 0.15)
    return word_bags @ sparse.csr_array(
        (
            dice[is_retained] ** 2,
            (cooccurrences.row[is_retained], cooccurrences.col[is_retained]),
        ),
        cooccurrences.shape,
    )


def find_misplaced_chapters(chapters, keys, projected_vectors, asv_keys, asv_vectors):
    """Return the chapters that are clearly more similar to the ASV at a nearby offset."""
    rows = np.searchsorted(asv_keys, keys)
    candidate_rows = [rows + offset for offset in (0, -3, -2, -1, 1, 2, 3)]
    candidate_rows += [np.searchsorted(asv_keys, keys + offset) for offset in (-CHAPTER, CHAPTER)]
    chapter_keys, chapter_indices = np.unique(chapters, return_inverse=True)
    similarities = [
        (projected_vectors * asv_vectors[np.clip(offset_rows, 0, len(asv_keys) - 1)]).sum(axis=1)
        for offset_rows in candidate_rows
    ]
    similarities = np.array(
        [np.bincount(chapter_indices, similarity) for similarity in similarities]
    )
    return chapter_keys[
        (similarities[1:].max(axis=0) > _MIN_SIMILARITY_RATIO * similarities[0])
        & (np.bincount(chapter_indices) > 3)
    ]


def measure_wrong_declarations(data_directory) -> None:
    """Print the percentage of right keys for the worst wrong scheme, obeyed and checked."""
    rows = []
    for edition, true_scheme in _TRUE_SCHEMES.items():
        keys, texts = read_edition(data_directory, edition)
        verses, lengths = Spans(keys, keys), np.array(list(map(len, texts)))
        expected_keys = map_by_scheme(verses, load_standard_scheme(true_scheme))[0]
        accuracies = []
        for scheme in set(STANDARD) - {true_scheme}:
            declared_keys = map_by_scheme(verses, load_standard_scheme(scheme))[0]
            checked_keys = number_edition(
                verses,
                lengths,
                explicit_request=None,
                declared_request=VersificationRequest(scheme),
            ).keys
            accuracies.append(
                (np.array([declared_keys, checked_keys]) == expected_keys).mean(axis=1)
            )
        rows.append(
            [edition, true_scheme, *(f"{accuracy:.2%}" for accuracy in np.min(accuracies, axis=0))]
        )
    print_table(["edition", "true scheme", "declaration obeyed", "declaration checked"], rows)


def count_moved_books(keys, mapping) -> int:
    is_moved = (mapping.keys != keys) | (mapping.last_keys != keys)
    return len(np.unique(keys[is_moved] // BOOK))


def measure_inference(data_directory) -> None:
    asv_keys, asv_texts = read_edition(data_directory, "eng-asv")
    asv_words = build_bags_of_words(asv_texts)
    idf_weights = sparse.diags_array(np.log(len(asv_keys) / asv_words.sum(axis=0)))
    asv_vectors, rng = normalise_rows(asv_words @ idf_weights).tocsr(), np.random.default_rng(0)
    table, seconds, shuffled_move_counts = [], [], np.zeros(2, int)
    for path in sorted((data_directory / "bibles").glob("*.tsv.gz")):
        edition = path.name.removesuffix(".tsv.gz")
        keys, texts = read_edition(data_directory, edition)
        verses, lengths = Spans(keys, keys), np.array(list(map(len, texts)))
        start_time = time.thread_time()
        mapping = map_by_content(verses, lengths)
        seconds.append(time.thread_time() - start_time)
        for _ in range(_SHUFFLE_COUNT):
            shuffled_mapping = map_by_content(verses, rng.permutation(lengths))
            is_moved = shuffled_mapping.keys != keys
            shuffled_move_counts += np.array(
                [is_moved, is_moved & (shuffled_mapping.keys != mapping.keys)]
            ).sum(axis=1)
        is_remapped = (mapping.keys != keys) | (mapping.last_keys != keys)
        is_disputed = np.isin(keys // CHAPTER, list_disputed_chapters())
        test_rows = np.flatnonzero(
            is_disputed & np.isin(mapping.keys // CHAPTER, asv_keys // CHAPTER)
        )
        is_undisputed = ~is_disputed & np.isin(keys, asv_keys)
        train_rows = rng.permutation(np.flatnonzero(is_undisputed))[:_TRAIN_VERSE_COUNT]
        word_bags = build_bags_of_words([texts[row] for row in [*train_rows, *test_rows]])
        english_bags = asv_words[np.searchsorted(asv_keys, keys[train_rows])]
        projected_vectors = normalise_rows(
            project_to_english(word_bags, np.arange(len(train_rows)), english_bags) @ idf_weights
        ).tocsr()
        misplaced_before, misplaced_after = (
            find_misplaced_chapters(
                keys[test_rows] // CHAPTER,
                tested_keys[test_rows],
                projected_vectors[len(train_rows) :],
                asv_keys,
                asv_vectors,
            )
            for tested_keys in (keys, mapping.keys)
        )
        remaining_refs = [
            format_ref(chapter * CHAPTER)[:-2] + "*" * (chapter not in misplaced_before)
            for chapter in misplaced_after
        ]
        counts = [
            count_moved_books(keys, mapping),
            is_remapped.sum(),
            len(misplaced_before),
            len(misplaced_after),
        ]
        if any(counts):
            table.append([edition, mapping.scheme, *counts, ", ".join(remaining_refs[:12])])
    header = ["edition", "scheme", "books", "verses", "misplaced chapters", "after", "left (* new)"]
    print_table(
        header, [*table, ["all", len(table), *np.sum([row[2:6] for row in table], axis=0), ""]]
    )
    first_milliseconds, *other_milliseconds = 1000 * np.array(seconds)
    print(
        f"\nCPU ms: {first_milliseconds:.0f} at first, "
        f"then {np.mean(other_milliseconds):.1f} each, "
        f"at most {max(other_milliseconds):.0f}"
    )
    print(
        f"In {_SHUFFLE_COUNT * len(seconds)} shuffled editions, "
        f"{shuffled_move_counts[0]:,} verses moved, "
        f"{shuffled_move_counts[1]:,} of them to another key than in the unshuffled edition.\n"
    )


def main() -> None:
    data_directory = create_parser(__doc__).parse_args().data
    measure_inference(data_directory)
    measure_wrong_declarations(data_directory)


if __name__ == "__main__":
    main()
