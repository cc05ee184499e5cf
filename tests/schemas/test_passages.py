from pathlib import Path

import pytest

from verseweave.errors import InputError
from verseweave.schemas.passages import Passages, quote_segment_id
from verseweave.schemas.refs import compute_segment_key, parse_ref


@pytest.mark.parametrize(
    "ref", ["MRK 1:16", "mrk 1.16", "Mark 1:16", "Mk 1,16", "Mark.1.16", "MRK १:१६", "MRK 1:16a"]
)
def test_parse_ref_accepts_common_formats(ref):
    assert parse_ref(ref) == (41_001_016, 41_001_016)


@pytest.mark.parametrize(
    ("text", "ranges"),
    [
        ("LUK", [(42_000_000, 42_999_999)]),
        ("nt", [(40_000_000, 66_999_999)]),
        ("MRK 1-4,ROM", [(41_001_000, 41_004_999), (45_000_000, 45_999_999)]),
        ("MRK 1:1-8,12", [(41_001_001, 41_001_008), (41_001_012, 41_001_012)]),
        ("MRK 1,3", [(41_001_000, 41_001_999), (41_003_000, 41_003_999)]),
        ("1 John 1:9-2:2", [(62_001_009, 62_002_002)]),
        ("Ps 2", [(19_002_000, 19_002_999)]),
        ("Jude 3", [(65_001_003, 65_001_003)]),
    ],
)
def test_parse_returns_key_ranges(text, ranges):
    assert list(Passages.parse(text).ranges) == ranges


def test_parse_reads_passages_from_file():
    Path("refs, new.txt").write_text("MRK 1:1\n\nLUK\n")
    assert Passages.parse("@refs, new.txt").ranges == Passages.parse("MRK 1:1,LUK").ranges


@pytest.mark.parametrize("text", ["", "XYZ", "MRK 4-1", "@missing.txt", "3"])
def test_parse_rejects_invalid_passages(text):
    with pytest.raises(InputError):
        Passages.parse(text)


def test_quoted_segment_ids_round_trip():
    segment_ids = ["s1", "Intro, part 2", 'say "no"; go', "all", "@refs.txt", "s1-3"]
    passages = Passages.parse(", ".join(map(quote_segment_id, segment_ids)), is_scripture=False)
    assert passages.ranges == tuple(
        (compute_segment_key(segment_id),) * 2 for segment_id in segment_ids
    )
