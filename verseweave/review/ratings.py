"""Blinded rating by three questions (Zhou, Sperber and Waibel 2018, section 5.4)."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from verseweave.catalog.change import Change, retry_on_conflict
from verseweave.catalog.files import extract_spans
from verseweave.catalog.manifest import Entry, read_entry_history
from verseweave.catalog.runs import (
    COMBINED,
    get_combined_entry,
    has_drafts,
    read_hypotheses,
    read_run_spans,
)
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.schemas.arrow import get_arrow_schema
from verseweave.schemas.records import Rated
from verseweave.schemas.refs import compute_stable_hash
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import Spans, Verses

QUESTIONS = ("right names", "right places", "right meaning")
HEADER = ("item", "ref", "source", "draft", *QUESTIONS, "rater")
VERDICTS = ("accurate", "almost accurate", "inaccurate")
_ANSWERS = dict.fromkeys(["yes", "y", "true", "1", "x", "✓"], True) | dict.fromkeys(
    ["no", "n", "false", "0"], False
)
_MIN_SHARED_VERSES = 20

Row = dict[str, Any]


class Answer(NamedTuple):
    """One row of a rating sheet. `location` is its file and line, for error messages."""

    location: str
    item: str
    answers: Sequence[str]
    rater: str


def compute_item_id(ref: str, text: str) -> str:
    """Hash a draft to an id that hides its run. The prefix keeps it from reading as a number."""
    return "v" + hashlib.sha256(f"{ref}\t{text}".encode()).hexdigest()[:12]


def _read_drafts(snapshot: Snapshot, run: str) -> Verses:
    get_combined_entry(snapshot, run)
    return read_hypotheses(snapshot, run)[COMBINED]


def sample_drafts(
    snapshot: Snapshot, runs: Sequence[str], source: str | None, size: int, random_seed: int
) -> list[Sequence[str]]:
    """Sample the same verses of every run, outside the seeds. Equal drafts give one row.

    Verses and rows are ordered by a hash, so the order does not depend on the runs, and a redraft
    that removes a verse leaves the others in the sample.
    """
    drafts = [_read_drafts(snapshot, run) for run in runs]
    run_attributes = [snapshot.get_run_attributes(run) for run in runs]
    if len({attributes.target for attributes in run_attributes}) != 1 or size < 1:
        raise InputError("Name runs of one target, and a sample of 1 or more verses.")
    if not (source := source or next(iter(run_attributes[0].sources), None)):
        raise InputError("Name the edition that raters will read with --source.")
    source_texts = snapshot.read_verses(source).get_texts(drafts[0])
    columns = [source_texts, *(item.get_texts(drafts[0]) for item in drafts)]
    is_usable = np.array([all(texts) for texts in zip(*columns, strict=True)])
    for run in runs:
        is_usable &= ~drafts[0].mask_overlapping(read_run_spans(snapshot, run)[0])
    if not is_usable.any():
        raise InputError(f"No verse outside the seeds is in {source} and in every run.")

    def compute_sort_key(text: str) -> int:
        return compute_stable_hash(f"{random_seed} {text}")

    refs = drafts[0].refs
    indices = sorted(
        np.flatnonzero(is_usable).tolist(), key=lambda index: compute_sort_key(refs[index])
    )
    rows = {
        compute_item_id(refs[index], texts[index]): (refs[index], source_texts[index], texts[index])
        for index in indices[:size]
        for texts in columns[1:]
    }
    return [(item, *rows[item], "", "", "", "") for item in sorted(rows, key=compute_sort_key)]


def _read_ratable_spans(snapshot: Snapshot, run: str) -> Spans:
    """Return the spans of the run's drafts outside its seed."""
    table = snapshot.read_table(get_combined_entry(snapshot, run), ["key", "last_key"])
    spans = extract_spans(table)
    return spans.filter_rows(~spans.mask_overlapping(read_run_spans(snapshot, run)[0]))


def list_comparable_runs(snapshot: Snapshot, run: str) -> list[str]:
    """List `run` and the other runs of its target that drafted the same verses, sorted by name.

    The runs with the most verses in common are tried first. Each is included if all included runs
    then share `_MIN_SHARED_VERSES`, or half of the verses of `run` if that is fewer.
    """
    target, spans = snapshot.get_run_attributes(run).target, _read_ratable_spans(snapshot, run)
    overlap_masks = {
        name: spans.mask_overlapping(_read_ratable_spans(snapshot, name))
        for name in snapshot.entries[Kind.RUN]
        if name != run and has_drafts(snapshot, name)
        if snapshot.get_run_attributes(name).target == target
    }
    min_shared_count = max(1, min(_MIN_SHARED_VERSES, len(spans) / 2))
    runs, is_shared = [run], np.ones(len(spans), bool)
    for name, overlap_mask in sorted(overlap_masks.items(), key=lambda pair: -pair[1].sum()):
        if (is_shared & overlap_mask).sum() >= min_shared_count:
            runs.append(name)
            is_shared &= overlap_mask
    return sorted(runs)


def _read_ratings(snapshot: Snapshot, run: str) -> list[Row]:
    entry = snapshot.entries[Kind.RATINGS].get(run)
    return snapshot.read_table(entry).to_pylist() if entry else []


def read_rater_answers(
    snapshot: Snapshot, runs: Sequence[str], rater: str
) -> dict[str, dict[str, bool]]:
    """Map the id of each draft of `runs` that `rater` has rated to the three answers."""
    return {
        compute_item_id(row["ref"], row["text"]): {
            question: row[question] for question in ("names", "places", "meaning")
        }
        for run in runs
        for row in _read_ratings(snapshot, run)
        if row["rater"] == rater
    }


def compute_verdict(names: bool, places: bool, meaning: bool) -> str:
    return VERDICTS[2 if not meaning else 0 if names and places else 1]


def _find_drafts(snapshot: Snapshot, items: set[str]) -> dict[str, set[tuple[str, str, str]]]:
    """Map each of `items` to its (run, ref, text) in every run that has the draft.

    An item that no run has any longer is looked up in the runs' earlier versions, newest first.
    """
    drafts_by_item: dict[str, set[tuple[str, str, str]]] = {}
    runs_by_entry_name = {f"{run}, {COMBINED}": run for run in snapshot.entries[Kind.RUN]}

    def add_drafts(entries: Iterable[Entry], missing_items: set[str]) -> None:
        for entry in entries:
            if run := runs_by_entry_name.get(entry.name):
                columns = snapshot.read_table(entry, ["ref", "text"]).to_pydict()
                for ref, text in zip(columns["ref"], columns["text"], strict=True):
                    if (item := compute_item_id(ref, text)) in missing_items:
                        drafts_by_item.setdefault(item, set()).add((run, ref, text))

    add_drafts(snapshot.entries[Kind.HYPOTHESES].values(), items)
    for entry in reversed(read_entry_history(snapshot.root, Kind.HYPOTHESES, snapshot.version)):
        if not (missing_items := items - drafts_by_item.keys()):
            break
        add_drafts([entry], missing_items)
    return drafts_by_item


def _parse_answers(snapshot: Snapshot, answers: Sequence[Answer]) -> Iterator[Row]:
    drafts_by_item = _find_drafts(snapshot, {answer.item for answer in answers})
    for location, item, responses, rater in answers:
        if item not in drafts_by_item:
            raise InputError(
                f"{location}: the catalog does not have this item's draft. Its run was removed, "
                "or `corpus gc` deleted the draft after a redraft."
            )
        for question, answer in zip(QUESTIONS, responses, strict=True):
            if answer.lower() not in _ANSWERS:
                raise InputError(f"{location}: answer {question!r} with yes or no, not {answer!r}.")
        names, places, meaning = (_ANSWERS[answer.lower()] for answer in responses)
        judgements = {"names": names, "places": places, "meaning": meaning}
        rating = judgements | {"rater": rater, "verdict": compute_verdict(**judgements)}
        for run, ref, text in sorted(drafts_by_item[item]):
            yield rating | {"run": run, "ref": ref, "text": text}


def store_ratings(snapshot: Snapshot, answers: Sequence[Answer], message: str) -> list[str]:
    """Add the ratings, each in place of its rater's earlier one, and return the runs rated."""
    return retry_on_conflict(snapshot, lambda latest: _commit_ratings(latest, answers, message))


def _commit_ratings(snapshot: Snapshot, answers: Sequence[Answer], message: str) -> list[str]:
    ratings_by_run: dict[str, dict[tuple, Mapping[str, Any]]] = {}
    with Change(snapshot) as change:
        for row in _parse_answers(
            snapshot, [answer._replace(rater=answer.rater or change.author) for answer in answers]
        ):
            if row["run"] not in ratings_by_run:
                ratings_by_run[row["run"]] = {
                    _get_rating_key(rating): rating
                    for rating in _read_ratings(snapshot, row["run"])
                }
            ratings_by_run[row["run"]][_get_rating_key(row)] = row
        for run, rows in ratings_by_run.items():
            table = pa.Table.from_pylist(
                [rows[key] for key in sorted(rows)], get_arrow_schema(Kind.RATINGS)
            )
            change.put_entry(change.prepare_entry(Kind.RATINGS, run, table))
        change.commit(message)
    return list(ratings_by_run)


def _get_rating_key(row: Mapping[str, Any]) -> tuple[str, str, str]:
    return row["ref"], row["text"], row["rater"]


def _partition_ratings(snapshot: Snapshot, run: str) -> tuple[list[Row], list[Row]]:
    """Return the ratings of the run's current drafts, and those of its superseded drafts."""
    drafts = _read_drafts(snapshot, run)
    current_drafts = set(zip(drafts.refs, drafts.texts, strict=True))
    partitions: tuple[list[Row], list[Row]] = ([], [])
    for row in _read_ratings(snapshot, run):
        partitions[(row["ref"], row["text"]) not in current_drafts].append(row)
    return partitions


def _summarise_rows(run: str, rows: Sequence[Row], superseded_count: int = 0) -> Rated:
    verdict_counts = Counter(row["verdict"] for row in rows)
    accurate, almost_accurate, inaccurate = (
        100 * verdict_counts[verdict] / max(len(rows), 1) for verdict in VERDICTS
    )
    rater_count = len({row["rater"] for row in rows})
    return Rated(
        run, len(rows), rater_count, accurate, almost_accurate, inaccurate, superseded_count
    )


def summarise_ratings(snapshot: Snapshot, runs: Sequence[str]) -> list[Rated]:
    """Give each run's verdict percentages, counting only ratings of its current drafts."""
    rated_runs = [
        name for name in snapshot.entries[Kind.RATINGS] if name in snapshot.entries[Kind.RUN]
    ]
    partitions = {run: _partition_ratings(snapshot, run) for run in runs or rated_runs}
    return [
        _summarise_rows(run, current_rows, len(superseded_rows))
        for run, (current_rows, superseded_rows) in partitions.items()
    ]


def summarise_superseded_ratings(snapshot: Snapshot, runs: Sequence[str]) -> list[Rated]:
    """Give the verdict percentages of the superseded drafts of each of `runs` that has any."""
    return [
        _summarise_rows(run, rows) for run in runs if (rows := _partition_ratings(snapshot, run)[1])
    ]
