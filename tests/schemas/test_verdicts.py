"""The verdict on a book's expected chrF3."""

from verseweave.schemas.verdicts import classify_books, describe_verdicts


def test_thresholds_belong_to_the_higher_band():
    verdicts = classify_books({"MAT": 53.0, "MRK": 52.9, "LUK": 44.5, "JHN": 44.4})
    assert verdicts == {"MAT": "usable", "MRK": "doubtful", "LUK": "doubtful", "JHN": "poor"}


def test_only_verdicts_that_occur_are_described_once():
    descriptions = describe_verdicts({"MAT": "poor", "MRK": "usable", "LUK": "poor"})
    assert [description.split()[0] for description in descriptions] == ["Usable", "Poor"]
