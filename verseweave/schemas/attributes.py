"""The schemas of the JSON attributes that the manifest stores with an entry.

Each `from_json` and `to_json` names its stored keys, so a field can be renamed without changing
the catalog format. This module is imported at start-up and must not import NumPy or Arrow.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

JsonObject = Mapping[str, Any]
# By book code, `[first chapter, candidate name]` for each run of chapters that share a candidate
# numbering. The name is None for the base scheme.
BookRuns = Mapping[str, list[list[Any]]]


def _omit_none(payload: JsonObject) -> dict[str, Any]:
    return {key: value for key, value in payload.items() if value is not None}


@dataclass(frozen=True)
class VersificationRequest:
    """A versification: a standard scheme's code, the text of a `.vrs` file, both or neither."""

    scheme: str | None = None
    vrs: str | None = None

    @classmethod
    def from_json(cls, payload: JsonObject) -> Self:
        return cls(scheme=payload.get("scheme"), vrs=payload.get("vrs"))

    def to_json(self) -> dict[str, Any]:
        return _omit_none({"scheme": self.scheme, "vrs": self.vrs})


@dataclass(frozen=True, kw_only=True)
class NumberingAttributes:
    """How a Scripture edition numbers its verses. Its JSON is part of the edition's attributes."""

    versification: str
    """The name of the edition's scheme, or `mixed`."""
    explicit_request: VersificationRequest = VersificationRequest()
    """The user's `--versification`, which applies unchecked until another is given."""
    applied_request: VersificationRequest = VersificationRequest()
    """The base scheme: the explicit one, or a declared one that the text fits."""
    overruled_request: VersificationRequest = VersificationRequest()
    """A declaration that was ignored because of the text or of `--versification auto`."""
    books: BookRuns = field(default_factory=dict)
    """The schemes of the books that the base scheme, or else English, does not describe."""

    @classmethod
    def from_json(cls, payload: JsonObject) -> Self | None:
        """Parse an edition's attributes. Return None if they have no versification."""
        if not payload.get("versification"):
            return None
        numbering = payload.get("numbering", {})
        return cls(
            versification=payload["versification"],
            explicit_request=VersificationRequest.from_json(numbering.get("given", {})),
            applied_request=VersificationRequest.from_json(numbering.get("applied", {})),
            overruled_request=VersificationRequest.from_json(numbering.get("overruled", {})),
            books=numbering.get("books", {}),
        )

    def to_json(self) -> dict[str, Any]:
        numbering = {
            "given": self.explicit_request.to_json() or None,
            "applied": self.applied_request.to_json() or None,
            "overruled": self.overruled_request.to_json() or None,
            "books": self.books or None,
        }
        return {"versification": self.versification, "numbering": _omit_none(numbering)}


@dataclass(frozen=True, kw_only=True)
class EditionAttributes:
    """The attributes of a `Kind.EDITION` entry."""

    collection: str
    language: str
    script: str = ""
    licence: str | None = None
    declared_language: str | None = None
    """The language that the files declare, if `--language` overrode it."""
    numbering: NumberingAttributes | None = None
    """None outside Scripture."""
    project_ids: tuple[str, ...] = ()
    """Digests that identify the Paratext projects that were ingested into the edition."""

    @property
    def versification(self) -> str | None:
        return self.numbering.versification if self.numbering else None

    @classmethod
    def from_json(cls, payload: JsonObject) -> Self:
        return cls(
            collection=payload["collection"],
            language=payload["language"],
            script=payload["script"],
            licence=payload["licence"],
            declared_language=payload.get("declared_language"),
            numbering=NumberingAttributes.from_json(payload),
            project_ids=tuple(payload.get("project_ids", ())),
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "collection": self.collection,
            "language": self.language,
            "versification": self.versification,
            "licence": self.licence,
            **_omit_none({"declared_language": self.declared_language}),
            **({"project_ids": list(self.project_ids)} if self.project_ids else {}),
            **(self.numbering.to_json() if self.numbering else {}),
            "script": self.script,
        }


@dataclass(frozen=True, kw_only=True)
class SharedRunSettings:
    """The run settings that can be read without knowing the kind of run.

    A setting that a kind of run does not store has its default here.
    """

    seed: str | None
    """The selection of the target's verses that the run trained on."""
    passages: str
    """The selection of verses that the run translated."""
    random_seed: int
    models: Sequence[str]
    """The names of the directories in `models/` that the run uses."""
    redrafts: str | None
    """The run whose drafter this run reused, if it is a redraft."""
    per_source: bool
    language_known: bool
    """Whether the run began from a pretrained model that knows the target language."""
    expected_chrf: dict[str, float]
    """The drafter's estimate of each book's chrF++."""
    expected_chrf3: dict[str, float]

    @classmethod
    def from_json(cls, payload: JsonObject) -> Self:
        return cls(
            seed=payload.get("seed"),
            passages=payload.get("passages", ""),
            random_seed=payload.get("random_seed", 0),
            models=payload.get("models", []),
            redrafts=payload.get("redrafts"),
            per_source=payload.get("per_source", False),
            language_known=payload.get("language_known", False),
            expected_chrf=payload.get("expected_chrf", {}),
            expected_chrf3=payload.get("expected_chrf3", {}),
        )


@dataclass(frozen=True, kw_only=True)
class RunAttributes:
    """The attributes of a `Kind.RUN` entry."""

    kind: str
    target: str
    engine: str
    state: str
    catalog_version: int
    """The version that the run read its inputs from."""
    sources: Sequence[str]
    settings: JsonObject
    """The stored settings, `sources` included. Each kind of run parses those that it adds."""
    libraries: Mapping[str, str]
    """The version of each library that the run used."""

    @property
    def shared_settings(self) -> SharedRunSettings:
        return SharedRunSettings.from_json(self.settings)

    @classmethod
    def from_json(cls, payload: JsonObject) -> Self:
        return cls(
            kind=payload["kind"],
            target=payload["target"],
            engine=payload["engine"],
            state=payload["state"],
            catalog_version=payload["catalog_version"],
            sources=payload["settings"]["sources"],
            settings=payload["settings"],
            libraries=payload["libraries"],
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "target": self.target,
            "engine": self.engine,
            "state": self.state,
            "catalog_version": self.catalog_version,
            "settings": {**self.settings, "sources": list(self.sources)},
            "libraries": dict(self.libraries),
        }


@dataclass(frozen=True, kw_only=True)
class ResourceAttributes:
    """The attributes of a `Kind.DICTIONARY` or `Kind.PAIRS` entry. None is not stored."""

    language: str
    from_languages: list[str]
    """The languages of the glosses, or of the source side of the pairs."""
    origin: str
    """A description of how the resource was made."""
    edition: str | None = None
    """The edition whose verses are the target side of the pairs."""
    variant: JsonObject | None = None
    """The settings of the word substitution that made the pairs."""
    replaces: bool | None = None
    """Whether the pairs replace the pairs of the verses that they were made from."""
    induced_from: Mapping[str, list[list[int]]] | None = None
    """For each edition, the `[first key, last key]` ranges that a dictionary was induced from."""

    @classmethod
    def from_json(cls, payload: JsonObject) -> Self:
        return cls(
            language=payload["language"],
            from_languages=payload["from_languages"],
            origin=payload["origin"],
            edition=payload.get("edition"),
            variant=payload.get("variant"),
            replaces=payload.get("replaces"),
            induced_from=payload.get("induced_from"),
        )

    def to_json(self) -> dict[str, Any]:
        return _omit_none(
            {
                "language": self.language,
                "from_languages": self.from_languages,
                "edition": self.edition,
                "origin": self.origin,
                "variant": self.variant,
                "replaces": self.replaces,
                "induced_from": self.induced_from,
            }
        )
