import pyarrow as pa
import pytest

from verseweave.align.aligner import align_words
from verseweave.align.pharaoh import convert_pairs, format_pharaoh_lines, read_pairs
from verseweave.errors import InputError


@pytest.mark.parametrize("line_ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_read_pairs_splits_on_ascii_whitespace_only(tmp_path, encoding, line_ending):
    path = tmp_path / "pairs"
    lines = ["Yes,  b'a\t|||\tsí", "", "10\xa0000 |||", "||| a\u2028b"]
    path.write_bytes(line_ending.join(lines).encode(encoding))
    assert read_pairs(path) == (
        [["Yes,", "b'a"], [], ["10\xa0000"], []],
        [["sí"], [], [], ["a\u2028b"]],
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [(b"a b", "found 0"), (b"a|||b", "found 0"), (b"a ||| b ||| c", "found 2"), (b"\xe9", "UTF-8")],
)
def test_read_pairs_reports_invalid_line_number(tmp_path, line, cause):
    path = tmp_path / "pairs"
    path.write_bytes(b"a ||| b\n" + line + b"\n")
    with pytest.raises(InputError, match=f"pairs:2: .*{cause}"):
        read_pairs(path)


def test_read_pairs_reports_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*absent"):
        read_pairs(tmp_path / "absent")


@pytest.mark.parametrize(
    "pairs",
    [
        iter([("a  10\xa0000", "b"), ("", None)]),
        [(["a", "10\xa0000"], ["b"]), ([], [])],
        [{"id": 1, "target": "b", "source": "a 10\xa0000"}, {"id": 2}],
        [{"translation": {"en": "a 10\xa0000", "es": "b"}}, {"translation": None}],
        pa.table({"Target": ["b", ""], "Source": ["a 10\xa0000", ""]}),
    ],
)
def test_convert_pairs_returns_tokens(pairs):
    assert convert_pairs(pairs) == ([["a", "10\xa0000"], []], [["b"], []])


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        ([("a", "b"), "ab"], r"<table>:2: expected a mapping or \(source, target\)"),
        ([("a", 1)], "<table>:1: expected a string"),
        (pa.table({"ref": ["a"], "en": ["b"], "es": ["c"]}), "It has: ref, en, es"),
    ],
)
def test_convert_pairs_rejects_invalid_input(pairs, cause):
    with pytest.raises(InputError, match=cause):
        convert_pairs(pairs)


def test_pharaoh_output_has_one_line_per_pair():
    source = [[], ["barnabas", "silvanus"], ["barnabas"], ["silvanus"]]
    target = [["x"], ["silvano", "bernabe"], ["bernabe"], []]
    assert format_pharaoh_lines(align_words(source, target), 4) == ["", "0-1 1-0", "0-0", ""]


def test_align_pairs_gives_same_links_for_file_and_table(empty_corpus, tmp_path):
    columns = {
        "source": ["barnabas silvanus", "barnabas"],
        "target": ["silvano bernabe", "bernabe"],
    }
    pairs = list(zip(*columns.values(), strict=True))
    (tmp_path / "pairs").write_text("\n".join(map(" ||| ".join, pairs)))
    for source in (tmp_path / "pairs", iter(pairs), pa.table(columns)):
        assert empty_corpus.align_pairs(source) == ["0-1 1-0", "0-0"]
    assert empty_corpus.align_pairs([]) == []
