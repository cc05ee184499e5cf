"""The typed records that the API returns. Some are also the rows of SQL relations."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

LOW_CONFIDENCE = 0.5
"""A drafted word with a lower confidence is shown as doubtful."""


@dataclass(frozen=True)
class Version:
    """One commit. It is not `readable` after `gc` has collected it."""

    version: int
    time: str
    author: str
    message: str
    readable: bool


@dataclass(frozen=True)
class Edition:
    """One translation. Outside Scripture it has no `versification`."""

    edition: str
    collection: str
    language: str
    script: str
    family: str | None
    genus: str | None
    versification: str | None
    verses: int
    licence: str | None


@dataclass(frozen=True)
class Language:
    """A language, with the number of its editions."""

    language: str
    name: str | None
    family: str | None
    genus: str | None
    editions: int


@dataclass(frozen=True)
class Run:
    """One recorded draft, training, combination or import. It is `stale` if its inputs changed."""

    run: str
    kind: str
    target: str
    engine: str
    state: str
    stale: bool
    catalog_version: int
    settings: dict[str, Any]
    libraries: dict[str, Any]


@dataclass(frozen=True)
class ShownVerse:
    """One verse, or one bridge, of one edition."""

    ref: str
    edition: str
    text: str


@dataclass(frozen=True)
class Difference:
    """An entry that two versions do not share or, with a `ref`, one verse of an edition."""

    kind: str
    name: str
    change: str
    ref: str | None = None
    before: str | None = None
    after: str | None = None


@dataclass(frozen=True)
class RunDifference:
    """One verse in which two runs differ. Without a `reference`, it has no scores."""

    ref: str
    difference: float | None
    """`second_chrf - first_chrf`."""
    distance: float
    """How much the two texts differ, from 0 to 100."""
    first_run: str
    first_text: str
    first_chrf: float | None
    first_bleu: float | None
    second_run: str
    second_text: str
    second_chrf: float | None
    second_bleu: float | None
    reference: str | None


@dataclass(frozen=True)
class Finding:
    """A problem that `verify` reports for one entry: `missing`, `damaged` or `stale`."""

    kind: str
    name: str
    problem: str
    detail: str


@dataclass(frozen=True)
class Defect:
    """What `audit` found from `ref` to `last_ref`. Its `repair` is `none`, `safe` or `made`."""

    edition: str
    kind: str
    ref: str
    last_ref: str
    verses: int
    shift: int | None
    repair: str
    detail: str


@dataclass(frozen=True)
class CheckFinding:
    """A likely error that `check` found. `detail` is the evidence; `score` is from 0.5 to 1."""

    ref: str
    kind: str
    detail: str
    score: float


@dataclass(frozen=True)
class Collected:
    """What `gc` deleted, or would delete in a dry run. `paths` are relative to the catalog."""

    versions: int
    files: int
    bytes: int
    version_numbers: list[int] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Ingested:
    """The result for one input: `added`, `changed`, `unchanged`, `skipped` or `failed`."""

    path: str
    edition: str | None
    status: str
    verses: int = 0
    messages: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Translation:
    """A translation that eBible.org lists. `edition` is its name in the catalog."""

    id: str
    edition: str
    language: str
    language_name: str
    title: str
    verses: int
    redistributable: bool
    copyright: str | None


@dataclass(frozen=True)
class Aligned:
    """The size of a stored word alignment."""

    source: str
    target: str
    verses: int
    links: int


@dataclass(frozen=True)
class AlignedVerse:
    """One verse of two editions. A link is an index into each of the two token lists."""

    ref: str
    source: str
    target: str
    source_tokens: list[str]
    target_tokens: list[str]
    links: list[tuple[int, int]]


@dataclass(frozen=True)
class RankedSource:
    """A candidate source. Rank 1 is the best, and a higher score is better."""

    rank: int
    source: str
    language: str
    method: str
    score: float


@dataclass(frozen=True)
class Ranking:
    """Sources, best first. `passed_over` maps each ineligible edition to the reason."""

    sources: list[RankedSource]
    passed_over: dict[str, str]


@dataclass(frozen=True)
class Exported:
    """An exported shard, with the number of lines in each split."""

    folder: str
    target: str
    sources: list[str]
    train: int
    valid: int
    test: int


SUPERSEDED = "superseded"
"""The origin of a word that reviewers have replaced elsewhere. Its alternative is their word."""


class Word(NamedTuple):
    """A word of a draft, which begins at character `start` of its verse."""

    text: str
    start: int
    confidence: float
    origin: str
    alternatives: tuple[str, ...]


@dataclass(frozen=True)
class Hypothesis:
    """One verse's translation. `carried` lists the source words that were copied untranslated."""

    ref: str
    text: str
    confidence: float | None
    carried: list[str]
    words: Sequence[Word] = ()
    expected_chrf3: float | None = field(default=None, compare=False)
    """The drafter's estimate, from 0 to 1. The catalog stores only each book's mean."""


@dataclass(frozen=True)
class Draft:
    """A finished run. `skipped` maps each verse that got no hypothesis to the reason."""

    run: str
    target: str
    sources: list[str]
    hypotheses: list[Hypothesis]
    skipped: dict[str, str]
    expected: dict[str, float] = field(default_factory=dict)
    """The drafter's estimate of each book's chrF++."""
    expected_chrf3: dict[str, float] = field(default_factory=dict)
    """The drafter's estimate of each book's chrF3."""
    verdicts: dict[str, str] = field(default_factory=dict)
    """Each book's band of `expected_chrf3`: `usable`, `doubtful` or `poor`."""


@dataclass(frozen=True)
class Aid:
    """A dictionary, or a set of synthetic pairs."""

    name: str
    rows: int
    language: str
    from_languages: list[str]
    origin: str


@dataclass(frozen=True)
class Rated:
    """How people judged a run's verses, as percentages of its `ratings`."""

    run: str
    ratings: int
    raters: int
    accurate: float
    almost_accurate: float
    inaccurate: float
    superseded: int = 0
    """The number of other ratings, which are of drafts that a redraft has since replaced."""


@dataclass(frozen=True)
class Overlap:
    """The distinct words of two selections, and the percentage of the test's words in both."""

    edition: str
    train_words: int
    test_words: int
    shared_words: int
    covered: float


@dataclass(frozen=True)
class Direction:
    """One direction's lower-cased scores. `way` is `trained`, `zero-shot` or `pivot`."""

    source: str
    target: str
    way: str
    bleu: float
    chrf: float


@dataclass(frozen=True)
class StudyTable:
    """One table of a study, the files that were written for it, and why any run failed."""

    name: str
    title: str
    columns: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Suggestion:
    """A verse or chapter to translate, or a name or word of `source` to ask about."""

    kind: str
    item: str
    source: str
    words: int | None = None
    gain: float | None = None
    verses: int | None = None
    example: str | None = None


@dataclass(frozen=True)
class Score:
    """A score with its 95% interval; `p_value` compares it with the first run's."""

    run: str
    source: str
    passages: str
    metric: str
    score: float
    low: float
    high: float
    verses: int
    missing: int
    signature: str
    p_value: float | None = None
    language_known: bool = False
    """Whether the pretrained model knows the language, and so may have seen the test verses."""


@dataclass(frozen=True)
class BuiltLexicon:
    """`induced` and `proposed` count filled cells: one name in one edition."""

    collection: str
    pivot: str
    names: int
    editions: int
    languages: int
    induced: int
    proposed: int
    rebuilt: int


@dataclass(frozen=True)
class NameForm:
    """`occurrences` counts the form's verses in the edition, and `frequency` the name's in all."""

    name: str
    edition: str
    language: str
    form: str
    rank: int | None
    status: str
    confidence: float
    occurrences: int
    frequency: int
    author: str | None
    examples: list[str]


@dataclass(frozen=True)
class NameEdit:
    """`outcome` is `approved`, `rejected` or `reset`; from a file, also `conflict` or `skipped`."""

    name: str
    edition: str
    form: str
    outcome: str
    detail: str | None = None


@dataclass(frozen=True, kw_only=True)
class Acceptance:
    """The result of `accept_passages`.

    `edited` and `unedited` count the drafts that became `post-edited`, and `already_checked` the
    verses that needed no change. `left_out` lists the drafts that have an unresolved conflict, or
    are bridges that extend beyond the passages.
    """

    edition: str
    version: int
    edited: int
    unedited: int
    already_checked: int
    left_out: list[str]


@dataclass(frozen=True)
class VerseChange:
    """A verse written into a project: a draft `added` or `refreshed`, or `accepted` text.

    `ref` is in the project's numbering. `old_text` is None if the verse was empty.
    """

    ref: str
    change: str
    old_text: str | None
    new_text: str


@dataclass(frozen=True)
class Synced:
    """The result of `sync`. `added`, `refreshed` and `accepted` count the `changes` by kind."""

    edition: str
    run: str
    drafted: bool
    """False if the run was already up to date."""
    term_edits: int
    added: int
    refreshed: int
    accepted: int
    files: list[str]
    backups: list[str]
    changes: list[VerseChange]
    left_out: dict[str, str]
    """The reason for each verse that differs from the project's and was not written."""


@dataclass(frozen=True)
class Written:
    """The result of `write`. `left_out` lists the verses that had no empty slot in the files."""

    files: list[str]
    verses: int
    left_out: list[str]
