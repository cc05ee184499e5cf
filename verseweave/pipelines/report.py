"""`corpus report`: one HTML page with a run's scores, sources, and names and numbers to check."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from lxml.builder import E

from verseweave.catalog.edition_numbering import EditionNumbering
from verseweave.catalog.files import extract_spans
from verseweave.catalog.output import OutputPath
from verseweave.catalog.runs import (
    COMBINED,
    get_combined_entry,
    has_drafts,
    load_run,
    read_run_spans,
)
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError, build_unknown_error, format_list
from verseweave.literals.editing import UNVERIFIED
from verseweave.pipelines.catalog_summary import read_curves
from verseweave.pipelines.report_names import render_rejected_names
from verseweave.progress import SILENT
from verseweave.runs.context import Context
from verseweave.schemas.records import Score
from verseweave.schemas.relations import HUMAN, Kind
from verseweave.schemas.verdicts import classify_books, describe_small_seed, describe_verdicts
from verseweave.schemas.verses import Spans
from verseweave.score.pipeline import score_runs
from verseweave.writers.page import Element, build_chart, build_table, render_page

_MAX_NAME_ROWS, _MAX_NUMBER_ROWS, _SAMPLE_COUNT = 30, 30, 7
_METRICS = {"bleu-lc": "BLEU", "chrf++-lc": "chrF++", "name-recall": "Names right, %"}


def write_report(
    context: Context, snapshot: Snapshot, name: str, *, output_path: OutputPath, measure_curve: bool
) -> None:
    """Write the report of the run `name`, or of the latest run of the target `name`."""
    output_path.check_writable()
    runs = [record for record in snapshot.list_runs() if has_drafts(snapshot, record.run)]
    latest_runs = {record.target: record.run for record in runs}
    run = name if name in snapshot.entries[Kind.RUN] else latest_runs.get(name)
    if run is None and name in snapshot.entries[Kind.CHECKS]:
        with output_path.write_file() as temporary_path:
            temporary_path.write_bytes(
                render_page(f"Check of {name}", _render_findings(snapshot, name))
            )
        return
    if run is None:
        raise build_unknown_error(
            "run or drafted edition", name, [*latest_runs, *(record.run for record in runs)]
        )
    report = _ReportRenderer(context, snapshot, run)
    body = [
        report.render_verdict(),
        *report.render_summary(),
        *report.render_quality(),
        *report.render_curves(measure_curve),
        *report.render_sources(),
    ]
    body += [*report.render_numbers(), *report.render_names(), *report.render_samples()]
    body += _render_findings(snapshot, report.run.target)
    if run != name:
        rows = [
            (
                record.run,
                record.engine,
                snapshot.get_run_attributes(record.run).shared_settings.passages,
                "yes" * record.stale,
            )
            for record in runs[::-1]
            if record.target == name
        ]
        body += [
            E.h2("All runs"),
            build_table(["Run", "Engine", "Passages", "Text changed since"], rows),
        ]
    with output_path.write_file() as temporary_path:
        temporary_path.write_bytes(render_page(f"Draft of {report.run.target}: {run}", body))


def _render_commands(text: str) -> list[Element]:
    """Split `text` at backticks, and render the parts between them as code."""
    return [E.code(part) if index % 2 else part for index, part in enumerate(text.split("`"))]


def _render_note(text: str) -> Element:
    return E.p(*_render_commands(text), {"class": "note"})


def _render_findings(snapshot: Snapshot, edition: str) -> Iterator[Element]:
    """Render the stored findings of `corpus check` whose verses have not changed since."""
    if not (entry := snapshot.entries[Kind.CHECKS].get(edition)):
        return
    verses = snapshot.read_table(snapshot.get_entry(Kind.EDITION, edition), ["key", "text"])
    texts_by_key = dict(zip(verses["key"].to_pylist(), verses["text"].to_pylist(), strict=True))
    format_ref = EditionNumbering(snapshot, edition).format_native_ref
    findings = snapshot.read_table(entry).to_pylist()
    rows = [
        (format_ref(row["ref"]), row["kind"], round(100 * row["score"]), row["detail"], row["text"])
        for row in findings
        if texts_by_key.get(row["key"]) == row["text"]
    ]
    yield E.h2("Likely errors in the team's text")
    if rows:
        yield build_table(["Verse", "Kind", "Score", "Evidence", "Text"], rows, can_stack=True)
    stale_count = len(findings) - len(rows)
    yield _render_note(
        f"Findings of `corpus check`: {len(rows):,}. Each is a question for the translator."
        + f" Left out because the verse has changed since: {stale_count:,}." * bool(stale_count)
    )


@dataclass
class _ReportRenderer:
    """Renders the sections of the report of the run `name`."""

    context: Context
    snapshot: Snapshot
    name: str

    def __post_init__(self) -> None:
        self.hypothesis_rows = self.snapshot.read_table(
            get_combined_entry(self.snapshot, self.name)
        ).to_pylist()
        self.run = load_run(self.snapshot, self.name)
        self.format_ref = EditionNumbering(self.snapshot, self.run.target).format_native_ref
        self.seed_count = len(read_run_spans(self.snapshot, self.name)[0])
        # An import, or a model that knows the language, has learned from more than the seed.
        is_seed_limited = self.run.kind != "import" and not self.run.shared_settings.language_known
        self.seed_warning = describe_small_seed(self.seed_count) if is_seed_limited else None
        self.available_sources = [
            source for source in self.run.sources if source in self.snapshot.editions
        ]

    def render_verdict(self) -> Element:
        """Render the books that have each verdict. A seed that is too small overrides them."""
        verdicts = classify_books(self.run.shared_settings.expected_chrf3)
        if self.seed_warning:
            heading = E.strong("Do not rely on this draft. ")
            return E.p(heading, *_render_commands(self.seed_warning), {"class": "verdict poor"})
        if not verdicts:
            explanation = (
                "This run has no expected chrF3. Check any scores below, and revise one chapter "
                "before relying on the draft."
            )
            return E.p(E.strong("No verdict. "), explanation, {"class": "verdict"})
        books_by_verdict: dict[str, list[str]] = {}
        for book, verdict in verdicts.items():
            books_by_verdict.setdefault(verdict, []).append(book.replace("all", "The whole text"))
        return E.div(
            *(
                E.p(
                    E.strong(f"{format_list(books)}. "),
                    *describe_verdicts({books[0]: verdict}),
                    {"class": f"verdict {verdict}"},
                )
                for verdict, books in books_by_verdict.items()
            )
        )

    def render_summary(self) -> Iterator[Element]:
        run, entry = self.run, self.snapshot.get_entry(Kind.RUN, self.name)
        yield E.p(
            f"{len(self.hypothesis_rows):,} verses were drafted ({run.engine}) from a seed of "
            f"{self.seed_count:,} verses and {len(run.sources)} "
            f"source{'s' * (len(run.sources) != 1)}, at catalog version "
            f"{self.snapshot.get_run_attributes(self.name).catalog_version}. "
            "A translator must check every verse."
        )
        if run.skipped_verses:
            example = self.format_ref(run.skipped_verses.refs[0])
            yield E.p(f"{len(run.skipped_verses):,} verses got no draft, such as {example}.")
        if changed_inputs := self.snapshot.list_changed_inputs(entry):
            yield _render_note(f"Changed since: {', '.join(changed_inputs)}.")

    def _compute_scores(self) -> tuple[list[Score], set[str]]:
        """Return the run's scores, and the books that have a reference translation."""
        edition_table = self.snapshot.read_table(
            self.snapshot.get_entry(Kind.EDITION, self.run.target)
        )
        seed_mask, requested_mask = map(
            extract_spans(edition_table).mask_overlapping, read_run_spans(self.snapshot, self.name)
        )
        reference_mask, scores = (
            requested_mask & ~seed_mask & (np.array(edition_table["origin"]) == HUMAN),
            [],
        )
        with suppress(InputError), self.context.progress.working("Scoring"):
            scores = score_runs(self.snapshot, [self.name], None, SILENT)
        return scores, {
            book or "all" for book in edition_table["book"].filter(reference_mask).to_pylist()
        }

    def render_quality(self) -> Iterator[Element]:
        scores, reference_books = self._compute_scores()
        score_index = {
            (score.passages, score.metric): score for score in scores if score.source == COMBINED
        }
        settings = self.run.shared_settings
        verdicts = classify_books(settings.expected_chrf3)
        if self.seed_warning:
            verdicts = dict.fromkeys(verdicts, "seed too small")
        estimates_by_heading: dict[str, Mapping[str, float | str]] = {
            "Verdict": verdicts,
            "Expected chrF3": settings.expected_chrf3,
            "Expected chrF++": settings.expected_chrf,
        }
        estimates = {heading: values for heading, values in estimates_by_heading.items() if values}
        verse_counts = Counter(
            row["ref"][:3] if self.snapshot.get_edition(self.run.target).versification else "all"
            for row in self.hypothesis_rows
        )
        scored_passages = {passages for passages, _ in score_index}
        rows = []
        for book, verse_count in verse_counts.items():
            # With a reference in one book, there is only the overall score.
            label = (
                scores[0].passages
                if len(scored_passages) == 1 and book in reference_books
                else book
            )
            book_scores = [score_index.get((label, metric)) for metric in _METRICS if scores]
            rows.append(
                [
                    book,
                    verse_count,
                    *(values.get(book) for values in estimates.values()),
                    *(score and score.score for score in book_scores),
                ]
            )
        yield E.h2("Quality")
        yield build_table(
            ["Book", "Verses", *estimates, *(_METRICS.values() if scores else ())],
            rows,
            can_stack=True,
        )
        yield _render_note(
            "chrF3 and chrF++ run from 0 to 100, and measure how much of a real translation's "
            "letters and words a draft has. "
            + "An expected figure needs no translation, and can be off by a few points. "
            * bool(estimates)
            + (
                "Scores are lower-cased, and leave out verses that began as drafts."
                if scores
                else "No independent translation exists to score against."
            )
        )

    def render_curves(self, measure_curve: bool) -> Iterator[Element]:
        if curves := read_curves(self.snapshot, self.name):
            yield E.h2("Learning curve")
            for curve in curves:
                yield build_chart(curve.points, f"Steps of the stage {curve.stage}", curve.metric)
        elif measure_curve and self.run.engine == "drafter" and self.available_sources:
            from verseweave.draft.learning_curve import compute_learning_curve

            seed = self.run.seed
            sources = [
                self.snapshot.read_verses(source, filter_spans=seed).get_texts(seed)
                for source in self.available_sources
            ]
            if points := compute_learning_curve(
                seed.texts, sources, self.context.workers, self.context.progress
            ):
                yield E.h2("Learning curve")
                yield build_chart(points, "Verses learned from", "chrF++")
                yield _render_note(
                    "The fast drafter, on seed verses that it did not see. The steeper the end, "
                    "the more another chapter of translation will help."
                )

    def render_sources(self) -> Iterator[Element]:
        settings, ranks = self.run.shared_settings, {}
        for entry in self.snapshot.entries[Kind.RANKING].values():
            rows = (
                self.snapshot.read_table(entry).to_pylist() if self.run.target in entry.name else []
            )
            if rows and (rows[0]["target"], rows[0]["seed"]) == (
                self.run.target,
                settings.seed,
            ):
                ranks[rows[0]["method"]] = {row["source"]: row["rank"] for row in rows}
        target = self.snapshot.get_edition(self.run.target)

        def describe_selection(source: str) -> str:
            source_edition = self.snapshot.get_edition(source)
            reasons = [
                f"rank {source_ranks[source]} by {method}"
                for method, source_ranks in ranks.items()
                if source in source_ranks
            ]
            shared_taxa = [
                taxon
                for taxon, target_taxon in [
                    (source_edition.genus, target.genus),
                    (source_edition.family, target.family),
                ]
                if taxon == target_taxon
            ]
            default_reason = (
                "kept from the first draft" if settings.redrafts else "named for the run"
            )
            reasons = reasons or [default_reason]
            return "; ".join(
                [*reasons, *(f"also {taxon}" for taxon in filter(None, shared_taxa[:1]))]
            )

        rows = [
            (
                edition.edition,
                edition.family,
                describe_selection(edition.edition),
                edition.licence or "not recorded",
            )
            for edition in map(self.snapshot.get_edition, self.available_sources)
        ]
        removed_sources = [name for name in self.run.sources if name not in self.available_sources]
        rows += [(name, None, "no longer in the catalog", "unknown") for name in removed_sources]
        yield E.h2("Sources")
        yield build_table(["Edition", "Family", "Why", "Licence"], rows, can_stack=True)
        yield _render_note(
            "Ranks say how well an edition matches the seed, among all in the catalog. A draft may "
            "be a derivative work of its sources, so check their licences before you publish."
        )

    def _read_words(self, origin: str) -> list[tuple[str, str]]:
        """Return the text and reference of each word of `origin` in `draft_words`."""
        if not (entry := self.snapshot.entries[Kind.WORDS].get(self.name)):
            return []
        words = self.snapshot.read_table(entry, ["word", "ref", "origin"])
        rows = words.filter(np.array(words["origin"]) == origin).to_pylist()
        return [(row["word"], row["ref"]) for row in rows]

    def render_numbers(self) -> Iterator[Element]:
        refs = {ref for _, ref in self._read_words(UNVERIFIED)}
        if rows := [
            (self.format_ref(row["ref"]), row["text"])
            for row in self.hypothesis_rows
            if row["ref"] in refs
        ]:
            yield E.h2("Numbers to check")
            yield build_table(["Verse", "Draft"], rows[:_MAX_NUMBER_ROWS], can_stack=True)
            yield _render_note(
                f"Verses with a number that was repaired, or that may differ from the sources': "
                f"{len(rows):,}."
            )

    def render_names(self) -> Iterator[Element]:
        if self.run.engine == "drafter" and not self.run.shared_settings.per_source:
            occurrences = self._read_words("proposed")
        else:
            numbers = set(self._read_words(UNVERIFIED))
            occurrences = [
                (word, row["ref"]) for row in self.hypothesis_rows for word in row["carried"] or ()
            ]
            occurrences = [occurrence for occurrence in occurrences if occurrence not in numbers]
        first_refs, counts = dict(reversed(occurrences)), Counter(word for word, _ in occurrences)
        yield from render_rejected_names(self.snapshot, self.name, self.format_ref)
        yield E.h2("Names to check")
        rows = [
            (word, count, self.format_ref(first_refs[word]))
            for word, count in counts.most_common(_MAX_NAME_ROWS)
        ]
        if rows:
            yield build_table(["Spelling", "Uses", "First in"], rows)
        yield _render_note(
            f"Spellings that are guesses, since the seed lacks those names: {len(counts):,}."
            + f" The {len(rows)} most frequent are listed." * (len(rows) < len(counts))
        )

    def render_samples(self) -> Iterator[Element]:
        sorted_rows = sorted(self.hypothesis_rows, key=lambda row: -(row["confidence"] or 0))
        sample_indices = np.unique(
            np.linspace(0, len(sorted_rows) - 1, _SAMPLE_COUNT).round().astype(int)
        )
        sample_rows = [sorted_rows[index] for index in sample_indices]
        spans = Spans(*np.array([(row["key"], row["last_key"]) for row in sample_rows]).T)
        columns = {"Draft": [row["text"] for row in sample_rows]}
        for edition in [*self.available_sources[:1], self.run.target]:
            if any(texts := self.snapshot.read_verses(edition).get_texts(spans)):
                columns[edition] = texts
        rows = [
            (
                self.format_ref(row["ref"]),
                row["confidence"] and round(100 * row["confidence"]),
                *texts,
            )
            for row, *texts in zip(sample_rows, *columns.values(), strict=True)
        ]
        yield E.h2("Sample verses")
        yield _render_note("Evenly spaced, from the most confident to the least.")
        yield build_table(["Verse", "Confidence", *columns], rows, can_stack=True)
