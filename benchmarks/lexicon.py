"""Time the lexicon build, and evaluate it on a model-labelled sample and external name lists."""

import csv
import gzip
import random
import tempfile
import unicodedata
from collections import Counter
from pathlib import Path

import pyarrow as pa
from aligner import add_eflomal_option, find_eflomal, run_eflomal
from harness import CORPUS, create_parser, print_table, read_books, time_command

from verseweave import Corpus
from verseweave.names.terms import find_rows_with_form
from verseweave.schemas.books import BOOKS
from verseweave.text.tokenise import Tokeniser, fold_case

PRIMARY_EDITIONS = ("spa-rv1909", "fin-1938", "cak-cc", "tgl-1905", "ewe-cc")
EFLOMAL_PAIR = ("eng-web", "spa-rv1909")
# Model-labelled, by reading every name that BibleData does not list. Peoples count as names.
ORDINARY_WORDS_PATH = Path(__file__).with_name("ordinary_words.txt")
LABELS_PATH = Path(__file__).with_name("name_labels.tsv")
SAMPLE_EDITIONS = [
    "arb-svd",
    "cmn-cuvs",
    "fin-1938",
    "hin-irv",
    "hun-karoli",
    "kor-rv",
    "mya-judson",
    "spa-rv1909",
    "swh-cc",
    "tur-bss",
    "ukr-ogienko",
    "zul-cc",
]
SAMPLE_SIZE = 60
CONTEXT_LENGTH = 8


def query_induced_forms(corpus: Corpus, edition: str) -> dict[str, list[str]]:
    query = """
        select name, list(form order by rank) from lexicon
        where edition = ? and status = 'induced' group by all
    """
    return dict(zip(*corpus.sql(query, [edition]).to_pydict().values(), strict=True))


def query_mention_texts(corpus: Corpus, edition: str) -> dict[str, str]:
    """Map each name that has a verse in `edition` to the concatenated text of its verses."""
    query = """
        select name, string_agg(text, ' ' order by key)
        from (select name, unnest(keys) as key from names) join verses using (key)
        where edition = ? group by all
    """
    return dict(zip(*corpus.sql(query, [edition]).to_pydict().values(), strict=True))


def print_sample(corpus: Corpus, random_seed: int) -> None:
    """Print names to label: the first form, up to three other forms, and one form in context."""
    for edition in SAMPLE_EDITIONS:
        forms_by_name = query_induced_forms(corpus, edition)
        texts = query_mention_texts(corpus, edition)
        rng = random.Random(f"{random_seed} {edition}")
        for name in rng.sample(sorted(forms_by_name), SAMPLE_SIZE):
            forms, text = forms_by_name[name], texts.get(name, "")
            form = next((form for form in forms if form in text), "")
            start = text.find(form)
            context = text[max(start - CONTEXT_LENGTH, 0) : start + len(form) + CONTEXT_LENGTH]
            print(edition, name, forms[0], ", ".join(forms[1:4]), context, sep="\t")


def print_labelled_accuracy(corpus: Corpus) -> None:
    """Summarise `LABELS_PATH`. A label applies only while its form is still the first one."""
    with LABELS_PATH.open(encoding="utf-8") as lines:
        labelled_rows = list(csv.DictReader(lines, delimiter="\t"))
    table_rows, total_counts = [], Counter()
    for edition in SAMPLE_EDITIONS:
        forms_by_name = query_induced_forms(corpus, edition)
        label_counts = Counter(
            row["label"] if forms_by_name.get(row["name"], [""])[0] == row["form"] else "changed"
            for row in labelled_rows
            if row["edition"] == edition
        )
        total_counts += label_counts
        translated_names = query_mention_texts(corpus, edition).keys()
        coverage = len(translated_names & forms_by_name.keys()) / len(translated_names)
        table_rows.append([edition, *summarise_labels(label_counts), f"{coverage:.1%}"])
    print_table(
        ["Edition", "Right name", "Citation form first", "Changed since labelling", "Coverage"],
        [*table_rows, ["All", *summarise_labels(total_counts), ""]],
    )


def summarise_labels(label_counts: Counter) -> list[int]:
    citation_count = label_counts["citation"]
    return [citation_count + label_counts["variant"], citation_count, label_counts["changed"]]


def read_matrix(data_directory: Path) -> dict[str, dict[str, str]]:
    """Map each language to its listed form of each English name."""
    with gzip.open(
        data_directory / "names" / "trabina-matrix.tsv.gz", "rt", encoding="utf-8"
    ) as lines:
        header, *rows = (
            unicodedata.normalize("NFC", line).strip("\n").split("\t") for line in lines
        )
    return {
        column[:3]: {row[0]: row[column_index] for row in rows if row[column_index].strip("-")}
        for column_index, column in enumerate(header)
        if column_index
    }


def pair_gold_and_induced_forms(
    corpus: Corpus,
    edition: str,
    gold_forms: dict[str, str],
    verse_keys_by_word: dict[str, list[int]],
):
    """Yield (name, gold form, induced forms) if the gold form occurs in a verse with the name."""
    query = """
        select lower(name), list(form order by rank) from lexicon
        where edition = ? and status = 'induced' group by all
    """
    forms_by_name = dict(zip(*corpus.sql(query, [edition]).to_pydict().values(), strict=True))
    verses = corpus.sql("select key, text from verses where edition = ?", [edition]).to_pydict()
    texts = dict(zip(*verses.values(), strict=True))
    for name, gold_form in gold_forms.items():
        mention_texts = pa.array(
            [texts[key] for key in verse_keys_by_word.get(name, ()) if key in texts], pa.string()
        )
        if len(find_rows_with_form(mention_texts, gold_form)):
            yield name, gold_form, list(map(fold_case, forms_by_name.get(name, [""])))


def index_capitalised_words(corpus: Corpus, pivot: str) -> dict[str, list[int]]:
    """Map each capitalised word to its verse keys, so that undetected names count as errors."""
    verses = corpus.sql("select key, text from verses where edition = ?", [pivot]).to_pydict()
    tokeniser, verse_keys_by_word = Tokeniser("", ""), {}
    for key, text in zip(*verses.values(), strict=True):
        for word in tokeniser.split_tokens(text.replace("'", " ").replace("’", " ")):
            if word[0].isupper():
                verse_keys_by_word.setdefault(fold_case(word), []).append(key)
    return verse_keys_by_word


def print_matrix_recall(
    corpus: Corpus, data_directory: Path, pivot: str, verbose_editions: list[str]
) -> None:
    """Print how often the matrix's form is among the induced forms, in `PRIMARY_EDITIONS`."""
    matrix, verse_keys_by_word = read_matrix(data_directory), index_capitalised_words(corpus, pivot)
    rows, recalls = [], []
    for edition in PRIMARY_EDITIONS:
        comparisons = list(
            pair_gold_and_induced_forms(corpus, edition, matrix[edition[:3]], verse_keys_by_word)
        )
        errors = [
            (name, gold_form, induced_forms)
            for name, gold_form, induced_forms in comparisons
            if gold_form not in induced_forms
        ]
        recalls.append(1 - len(errors) / len(comparisons))
        rows.append([edition, len(comparisons), f"{recalls[-1]:.1%}"])
        if edition in verbose_editions:
            print(edition, *errors, sep="\n")
    print_table(
        ["Edition", "Names judged", "Any form is the listed one"],
        [*rows, ["Mean", "", f"{sum(recalls) / len(recalls):.1%}"]],
    )


def print_ordinary_word_rate(corpus: Corpus, data_directory: Path) -> None:
    directory, bibledata_names = data_directory / "names" / "bibledata", set()
    for path in [
        directory / "BibleData-PersonLabel.csv.gz",
        directory / "BibleData-PlaceLabel.csv",
    ]:
        with (gzip.open if path.suffix == ".gz" else open)(
            path, "rt", encoding="utf-8-sig"
        ) as lines:
            labels = (row for row in csv.DictReader(lines) if "name" in row["label_type"])
            bibledata_names |= {row["english_label"].replace("-", " ").lower() for row in labels}
    names = corpus.sql("select name from names")["name"].to_pylist()
    unlisted_names = [name for name in names if name.lower() not in bibledata_names]
    ordinary_words = set(unlisted_names) & set(ORDINARY_WORDS_PATH.read_text("utf-8").split("\n"))
    print(
        f"{len(names) - len(unlisted_names)} names are in BibleData, "
        f"and {len(unlisted_names)} are not."
    )
    print(
        f"Ordinary words: {len(ordinary_words)}, "
        f"or {100 * len(ordinary_words) / len(names):.1f}% of all."
    )


def main() -> None:
    parser = create_parser(__doc__)
    add_eflomal_option(parser)
    parser.add_argument("--catalog", type=Path, help="evaluate this built catalog, without timing")
    parser.add_argument("--show", default="", help="editions whose disagreements to print")
    parser.add_argument("--sample", type=int, help="only print names to label, with this seed")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        corpus = Corpus(options.catalog or temporary_directory)
        if not options.catalog:
            corpus.ingest(options.data / "bibles")
            build_cost = time_command(CORPUS, "lexicon", "build", "--catalog", temporary_directory)
            source_verses, target_verses = (
                read_books(options.data, name, BOOKS) for name in EFLOMAL_PAIR
            )
            source_tokens, target_tokens = (
                [
                    Tokeniser().split_lowercase(verses[ref])
                    for ref in source_verses
                    if ref in target_verses
                ]
                for verses in (source_verses, target_verses)
            )
            eflomal_cost = run_eflomal(find_eflomal(options.eflomal), source_tokens, target_tokens)[
                0
            ]
            costs = {"`corpus lexicon build`": build_cost, "eflomal, one pair": eflomal_cost}
            rows = [
                [job, *(f"{value:.0f}" for value in (cost.wall, cost.cpu, cost.megabytes))]
                for job, cost in costs.items()
            ]
            print_table(["Job", "Seconds", "CPU seconds", "MB"], rows)
        build_result = corpus.build_lexicon()
        if options.sample is not None:
            print_sample(corpus, options.sample)
            return
        print(build_result)
        print_labelled_accuracy(corpus)
        print_ordinary_word_rate(corpus, options.data)
        print_matrix_recall(corpus, options.data, build_result.pivot, options.show.split(","))


if __name__ == "__main__":
    main()
