"""The attribute schemas reproduce the JSON of the stored catalogs, with its key order."""

import json
import shutil
from pathlib import Path

import pytest

from verseweave.catalog.snapshot import Snapshot
from verseweave.schemas.attributes import EditionAttributes, ResourceAttributes, RunAttributes
from verseweave.schemas.relations import Kind

STORED_CATALOGS = sorted((Path(__file__).parents[1] / "catalog/stored").glob("*/manifest.sqlite"))
SCHEMAS = {
    Kind.EDITION: EditionAttributes,
    Kind.RUN: RunAttributes,
    Kind.DICTIONARY: ResourceAttributes,
    Kind.PAIRS: ResourceAttributes,
}


@pytest.mark.parametrize("kind", SCHEMAS)
@pytest.mark.parametrize("manifest_path", STORED_CATALOGS, ids=lambda path: path.parent.name)
def test_stored_attributes_round_trip(manifest_path, kind, tmp_path):
    shutil.copy(manifest_path, tmp_path)
    payloads = [entry.attributes for entry in Snapshot.open(tmp_path).entries[kind].values()]
    round_trips = [SCHEMAS[kind].from_json(payload).to_json() for payload in payloads]
    assert payloads
    assert json.dumps(round_trips) == json.dumps(payloads)


def test_edition_attributes_use_stored_numbering_keys():
    numbering = {
        "given": {"scheme": "org"},
        "applied": {"scheme": "org", "vrs": "MRK 8:39 = MRK 9:1"},
        "overruled": {"scheme": "vul"},
        "books": {"PSA": [[1, None], [13, "eng"]]},
    }
    payload = {
        "collection": "bible",
        "language": "qaa",
        "versification": "custom",
        "licence": None,
        "declared_language": "eng",
        "numbering": numbering,
        "script": "Latn",
    }
    assert EditionAttributes.from_json(payload).to_json() == payload
