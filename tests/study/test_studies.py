"""`corpus study`, and the commands that its tables depend on."""

import csv
import json
from pathlib import Path

import pytest
from invented import generate_edition
from prepared_jobs import unpack_job

from verseweave.errors import InputError
from verseweave.study.dependencies import select_required_steps
from verseweave.study.results import CurveFit
from verseweave.study.runs import compute_run_name
from verseweave.study.spec import read_spec

EXAMPLES_DIRECTORY = Path(__file__).parents[2] / "examples" / "studies"
GRID_STUDY = """
[[table]]
name = "grid"
title = "Close & loose, 100% $sure$"
target = "tgt-new"
seed = "LUK"
sources = ["aaa-close", "missing", "ccc-loose"]
tests = { first = "MRK 1", second = "MRK 2" }
overlap = true
"""
NEURAL_OPTIONS = {
    "engine": "charword",
    "preset": "tiny",
    "settings": {"steps": 4, "validations": 1, "valid_lines": 2, "beam": 1},
    "names": "none",
}


def run_study(corpus, text, **options):
    Path("my.toml").write_text(text, "utf-8")
    return corpus.study("my.toml", **options)


@pytest.mark.slow
def test_study_continues_after_failed_cell_and_reuses_finished_runs(corpus, run_command):
    (dry_run_table,) = run_study(corpus, GRID_STUDY, dry_run=True)
    assert [row[-1] for row in dry_run_table.rows] == ["to do"] * 3
    assert corpus.runs() == []
    result = run_command("study", "my.toml", "--json", status=1)
    assert "grid, missing: Unknown edition" in result.stderr
    (table,) = json.loads(result.stdout)
    assert table["columns"][3:] == ["first BLEU", "first chrF++", "second BLEU", "second chrF++"]
    assert table["rows"][1][-1] == "failed"
    assert table["rows"][2][-1].endswith("p=0.001")
    *_, last_row = csv.DictReader(Path("studies/my/grid.csv").read_text("utf-8-sig").splitlines())
    scores = corpus.score(last_row["run"], passages="MRK 2")
    assert float(last_row["score"]) == next(
        score.score for score in scores if score.metric == "chrf++-lc"
    )
    assert r"Close \& loose, 100\% \$sure\$" in Path("studies/my/grid.tex").read_text("utf-8")
    version, plot_mtime = corpus.log()[0].version, Path("studies/my/grid.png").stat().st_mtime_ns
    assert run_study(corpus, GRID_STUDY)[0].rows == table["rows"]
    assert (corpus.log()[0].version, Path("studies/my/grid.png").stat().st_mtime_ns) == (
        version,
        plot_mtime,
    )


@pytest.mark.slow
def test_learning_curve_has_nested_seeds_shared_test_set_and_fit(corpus):
    text = """[[table]]
        target = "tgt-new"
        sources = "bbb-fair"
        split = [75, 15, 10]
        fraction = [0.05, 0.2, 1]
        curve = true"""
    (table,) = run_study(corpus, text)
    assert "words^0." in table.notes[-1]
    query = "select list(ref) as refs from run_verses where role = ? group by run order by count(*)"
    seeds, test_sets = (
        list(map(set, corpus.sql(query, [role])["refs"].to_pylist()))
        for role in ("seed", "drafted")
    )
    assert seeds[0] < seeds[1] < seeds[2]
    assert test_sets == [test_sets[0]] * 3
    assert (len(seeds[2]), len(test_sets[0]), len(seeds[2] | test_sets[0])) == (180, 20, 200)


def test_curve_fit_recovers_power_law():
    word_counts = [100, 1000, 10_000]
    fit = CurveFit.from_scores(word_counts, [2 * count**0.25 for count in word_counts])
    assert (fit.factor, fit.exponent, fit.power_r2) == pytest.approx((2, 0.25, 1))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('recipy = "mls"', "Unknown key 'recipy' in table 1. Choose one of: .*recipe"),
        ('engine = "marian"', "Unknown engine 'marian'. Choose one of: charword, drafter"),
        ('engine = "opennmt"\nsettings = { stepz = 1 }', "Unknown setting 'stepz'.*steps"),
        ('method = ["auto", "fame"]', "'fame'.*famd"),
        ('top = "ten"', "top in table 1 takes a whole number"),
        ("top = true", "top in table 1 takes a whole number, not True"),
        ("split = [80, 30]", "three percentages"),
        ("fraction = [0.5, 2]", "fraction in table 1 takes a number above 0 and up to 1, not 2"),
        ("quick = { tops = 1 }", "Unknown key 'tops'"),
        ('tests.a = { pasages = "MRK" }', "Unknown key 'pasages' in the test 'a'"),
        ('[[prepare]]\ndo = "augment-dictionary"\nname = "x"', "needs the key dictionary"),
        ("title = ", "line 3"),
    ],
)
def test_invalid_study_error_names_key_and_choices(corpus, line, message):
    with pytest.raises(InputError, match=f"my.toml: .*{message}"):
        run_study(corpus, f'[[table]]\ntarget = "tgt-new"\n{line}\n')
    assert corpus.runs() == []


@pytest.mark.parametrize("quick", [False, True])
@pytest.mark.parametrize(
    "path", sorted(EXAMPLES_DIRECTORY.glob("*.toml")), ids=lambda path: path.stem
)
def test_example_studies_pass_dry_run(corpus, path, quick):
    assert all(table.rows for table in corpus.study(path, quick=quick, dry_run=True))


def test_run_name_is_stable_across_releases():
    table = read_spec(EXAMPLES_DIRECTORY / "kang-kudrolli-2019.toml", quick=True).tables[0]
    assert compute_run_name(table.cells[1].run, table.test_passages) == "study-4ff650e2d8e6"


@pytest.mark.parametrize(
    ("study_name", "table_index", "expected"),
    [
        ("kang-kudrolli-2019", 0, []),
        ("kang-kudrolli-2019", 1, ["english-estonian", "entries", "swapped"]),
        ("kang-kudrolli-2019", 2, ["swedish-danish"]),
        ("macayan", 0, ["letters", "pivoted"]),
        ("zhou-2018", 2, ["moreenglish"]),
    ],
)
def test_table_requires_only_steps_that_make_its_inputs(study_name, table_index, expected):
    spec = read_spec(EXAMPLES_DIRECTORY / f"{study_name}.toml", quick=False)
    steps = select_required_steps(spec.steps, [spec.tables[table_index]])
    assert [step.name for step in steps] == expected


@pytest.mark.slow
def test_directions_are_labelled_trained_zero_shot_or_pivot(corpus):
    options = {
        "seed": "LUK",
        "passages": "MRK 1:1-3",
        "sources": "aaa-close,bbb-fair",
        "recipe": "centred",
    }
    corpus.train("tgt-new", **options, **NEURAL_OPTIONS, run="r")
    assert sorted(
        (direction.source[0] + direction.target[0], direction.way)
        for direction in corpus.directions("r", pivot="tgt-new")
    ) == sorted(
        [(pair, "trained") for pair in ("ta", "tb", "at", "bt")]
        + [(pair, label) for pair in ("ab", "ba") for label in ("zero-shot", "pivot")]
    )


@pytest.mark.slow
def test_sister_stage_excludes_target_and_mixed_segments_are_not_scored(corpus):
    for language in ("tgt", "bbb"):
        Path(f"leaflet.{language}").write_text(
            "\n".join(generate_edition(language, {"ROM": 1}).values())
        )
    corpus.ingest(list(Path().glob("leaflet.*")))
    options = NEURAL_OPTIONS | {
        "seed": "LUK",
        "passages": "MRK 1:1",
        "sources": "aaa-close,bbb-fair",
        "mix": "leaflet:1-15",
        "recipe": "sister-transfer",
        "lower": True,
        "run": "r",
    }
    corpus.train("tgt-new", **options, prepare="job")
    sister_directory, target_directory = unpack_job(corpus)
    assert "tgt-new" not in (sister_directory / "train.refs").read_text()
    assert "leaflet" in (target_directory / "train.refs").read_text()
    assert (target_directory / "train.tgt").read_text().islower()
    corpus.train("tgt-new", **options)
    result = corpus.translate("r", target="bbb-leaflet", run="out")
    assert ([hypothesis.ref for hypothesis in result.hypotheses], result.sources) == (
        [*map(str, range(16, 21))],
        ["tgt-leaflet"],
    )
    with pytest.raises(InputError, match="own seed"):
        corpus.score("out", passages="1-20")


@pytest.mark.slow
def test_bilingual_corpora_are_trained_on_and_scored_per_source(empty_corpus):
    for book, pair in {"GEN": "aaa-tgt", "EXO": "bbb-tgt", "NUM": "aaa-bbb"}.items():
        for language in pair.split("-"):
            verses = generate_edition(language, {book: 4})
            Path(f"pills.{pair}.{language}").write_text("\n".join(verses.values()))
    empty_corpus.ingest(list(Path().glob("pills.*")))
    empty_corpus.train(
        "tgt-pills", seed="random:120", sources="aaa-pills,bbb-pills", run="r", **NEURAL_OPTIONS
    )
    verse_counts = {score.source: score.verses for score in empty_corpus.score("r")}
    assert verse_counts["aaa-pills"] + verse_counts["bbb-pills"] == verse_counts["combined"] == 40


def test_source_sets_select_by_family_genus_or_sparse_sampling(corpus):
    Path("families.csv").write_text(
        "language,family,genus\naaa,One,A\nbbb,One,A\nccc,Two,C\ntgt,One,T\n"
    )
    corpus.import_languages("families.csv")

    def resolve_sources(set_name):
        return corpus.export(target="tgt-new", seed="LUK", sources=set_name).sources

    assert resolve_sources("family:one") == resolve_sources("genus:A") == ["aaa-close", "bbb-fair"]
    assert resolve_sources("sparse:2")[1:] == ["ccc-loose"]
    with pytest.raises(InputError, match="Choose one of: one, two"):
        resolve_sources("family:three")


@pytest.mark.slow
def test_overlap_counts_word_types_and_similarity_ranks_runs(corpus):
    (overlap,) = corpus.overlap("tgt-new", seed="LUK 1:1", passages="LUK 1:1-2")
    first_words, second_words = (
        set(generate_edition("tgt")[ref].lower()[:-1].split()) for ref in ("LUK 1:1", "LUK 1:2")
    )
    assert (overlap.train_words, overlap.test_words, overlap.shared_words) == (
        len(first_words),
        len(first_words | second_words),
        len(first_words),
    )
    for run_name, source in {"good": "aaa-close", "poor": "ccc-loose"}.items():
        corpus.draft("tgt-new", seed="LUK", passages="MRK 1", sources=source, run=run_name)
    scores = corpus.score("good,poor", similarity="sentence-transformers/all-MiniLM-L6-v2")
    good_score, poor_score = (score.score for score in scores if score.metric == "similarity")
    assert 100.01 > good_score > 97 > poor_score
