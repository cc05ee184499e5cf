"""Ranking every other edition as a source for a target's seed."""

import math
from dataclasses import dataclass
from importlib.metadata import version

from verseweave.catalog.change import Change
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError, build_unknown_error
from verseweave.progress import Progress
from verseweave.rank.evaluation import SourceEvaluator
from verseweave.rank.methods import DEFAULT_METHOD, METHODS
from verseweave.schemas.arrow import build_arrow_table
from verseweave.schemas.records import Edition, RankedSource, Ranking
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import Verses
from verseweave.workers import Workers

FAMO = "famo"
_NON_FAMILY_LABELS = {"", "isolate", "unclassified", "unknown"}
# Increment when the rules for passing over a source change, to invalidate stored rankings.
_RULES_VERSION = 2


@dataclass(frozen=True)
class RankJob:
    """A request to rank the snapshot's editions as sources for a target's seed, by one method."""

    snapshot: Snapshot
    target: str
    seed: Verses
    seed_name: str
    method: str

    @staticmethod
    def resolve_method(method: str) -> str:
        name = {"auto": DEFAULT_METHOD, "famo+": FAMO}.get(method.lower(), method.lower())
        if name != FAMO and name not in METHODS:
            raise build_unknown_error("method", method, ["auto", FAMO, *METHODS])
        return name

    @property
    def candidates(self) -> list[str]:
        return [
            name
            for name in self.snapshot.list_parallel_editions(self.target)
            if name != self.target
        ]

    def get_or_compute_ranking(self, workers: Workers, progress: Progress) -> Ranking:
        """Return the stored ranking if its inputs and signature match, or else compute one."""
        if not self.candidates:
            raise InputError(
                f"{self.target} is the only edition of its collection. Ingest some sources."
            )
        stored_entry = self.snapshot.entries[Kind.RANKING].get(self._name)
        if (
            stored_entry
            and stored_entry.inputs == self._inputs
            and stored_entry.attributes["signature"] == self._signature
        ):
            table = self.snapshot.read_table(stored_entry, ["source", "score"]).to_pydict()
            scores = dict(zip(table["source"], table["score"], strict=True))
            return self._build_ranking(scores, stored_entry.attributes["passed_over"])
        return self._compute_ranking(workers, progress)

    def store_ranking(self, ranking: Ranking, change: Change) -> None:
        columns = {
            "target": self.target,
            "seed": self.seed_name,
            "source": [ranked_source.source for ranked_source in ranking.sources],
            "method": self.method,
            "rank": [ranked_source.rank for ranked_source in ranking.sources],
            "score": [ranked_source.score for ranked_source in ranking.sources],
        }
        table = build_arrow_table(Kind.RANKING, len(ranking.sources), columns)
        attributes = {"signature": self._signature, "passed_over": ranking.passed_over}
        change.put_entry(
            change.prepare_entry(Kind.RANKING, self._name, table, attributes, self._inputs)
        )

    @property
    def _name(self) -> str:
        return f"{self.target}, {self.method}, {self.seed_name}"

    @property
    def _inputs(self) -> dict[str, str | None]:
        return self.snapshot.get_input_files([self.target, *self.candidates])

    @property
    def _signature(self) -> str:
        editions = self.snapshot.editions.values() if self.method == FAMO else []
        classifications = [(edition.family, edition.genus) for edition in editions]
        return self.seed.compute_signature(version("verseweave"), _RULES_VERSION, classifications)

    def _compute_ranking(self, workers: Workers, progress: Progress) -> Ranking:
        target = self.snapshot.get_edition(self.target)
        if self.method == FAMO and not (target.family or target.genus):
            raise InputError(
                f"FAMO+ needs the family of {target.language}. "
                "Load it with `corpus languages import FILE`."
            )
        method = DEFAULT_METHOD if self.method == FAMO else self.method
        evaluator = SourceEvaluator(self.snapshot, self.seed, method, workers, progress)
        scores, passed_over = evaluator.evaluate_sources(self.candidates)
        if self.method == FAMO:
            # Relatedness ranks first. Affinity breaks ties, which approximates the paper's
            # "neighbouring families".
            scores = {
                name: _compute_relatedness(target, self.snapshot.get_edition(name))
                + (math.tanh(score) + 1) / 2
                for name, score in scores.items()
            }
        return self._build_ranking(scores, passed_over)

    def _build_ranking(self, scores: dict[str, float], passed_over: dict[str, str]) -> Ranking:
        sorted_sources = sorted(scores, key=lambda source: (-scores[source], source))
        sources = [
            RankedSource(
                rank=rank,
                source=name,
                language=self.snapshot.get_edition(name).language,
                method=self.method,
                score=scores[name],
            )
            for rank, name in enumerate(sorted_sources, start=1)
        ]
        return Ranking(sources, dict(passed_over))


def _compute_relatedness(target: Edition, source: Edition) -> int:
    """Return 2 for the same genus, 1 for the same family, and otherwise 0."""
    family, genus = (target.family or "").lower(), (target.genus or "").lower()
    if family != (source.family or "").lower():
        return 0
    if genus and genus == (source.genus or "").lower():
        return 2
    return int(family not in _NON_FAMILY_LABELS)
