"""Dictionary entries that cannot be stored are reported with their line numbers."""

from pathlib import Path

from verseweave.fileio.inputs import make_file_input
from verseweave.ingest.dictionaries import Sense, read_dictionary


def test_table_entry_with_control_character_is_skipped_and_reported(empty_corpus, run_command):
    lines = ["word,spa", "go\0go,casa", "tuti,agua;r\x1bio", "lu,\x9dsol", 'ka,"pan\tdulce"']
    Path("words.csv").write_text("\n".join(lines), "utf-8")
    stderr = run_command("dictionary", "import", "words.csv", "--language", "tgt").stderr
    assert "words.csv:2, words.csv:3, words.csv:4." in " ".join(stderr.split())
    stored_rows = empty_corpus.sql("select word, gloss from dictionaries").to_pylist()
    assert stored_rows == [{"word": "ka", "gloss": "pan dulce"}]


def test_lift_entry_with_control_character_is_skipped(tmp_path):
    entries = [
        f'<entry><lexical-unit><form lang="tgt"><text>{word}</text></form></lexical-unit>'
        '<sense><gloss lang="spa"><text>pan</text></gloss></sense></entry>'
        for word in ("k&#x7f;a", "ka")
    ]
    (path := tmp_path / "words.lift").write_text("\n".join(["<lift>", *entries, "</lift>"]))
    senses, skipped_locations = read_dictionary(make_file_input(path), None)
    assert (senses, skipped_locations) == ([Sense("tgt", "ka", "spa", "pan")], [f"{path}:2"])


def test_lift_definition_is_used_in_each_language_without_a_gloss(tmp_path):
    (path := tmp_path / "words.lift").write_text(
        """<lift><entry><lexical-unit><form lang="tgt"><text>ka</text></form></lexical-unit>
        <sense><gloss lang="en"><text>bread</text></gloss><gloss lang="es"><text/></gloss>
          <definition><form lang="en"><text>Baked dough.</text></form>
            <form lang="es"><text>pan; tortilla.</text></form></definition>
          <subsense><definition><form lang="en"><text>food</text></form></definition></subsense>
        </sense></entry></lift>"""
    )
    senses, _ = read_dictionary(make_file_input(path), None)
    expected = [("eng", "bread"), ("spa", "pan"), ("spa", "tortilla"), ("eng", "food")]
    assert [(sense.gloss_language, sense.gloss) for sense in senses] == expected
