"""The columns of everything that a catalog stores, as plain data so that reading needs no Arrow."""

from enum import StrEnum

# The values of a verse's `origin`. A draft is `machine` while it is unchanged, `edited` once a
# person has changed it, and `post-edited` once it is checked.
HUMAN, POST_EDITED, EDITED, MACHINE = "human", "post-edited", "edited", "machine"
# The origins of the verses that are used as a seed or a source.
CHECKED_ORIGINS = (HUMAN, POST_EDITED)


class Kind(StrEnum):
    """What an entry of the manifest holds."""

    EDITION = "edition"
    AS_INGESTED = "as-ingested"
    MARKERS = "markers"
    USFM = "usfm"
    DOCUMENTS = "documents"
    WRITTEN = "written"
    MERGE_BASE = "merge-base"
    REPAIRS = "repairs"
    FILE_EDITS = "file-edits"
    CONFLICTS = "conflicts"
    INGEST_NOTES = "ingest-notes"
    HISTORY = "history"
    LANGUAGE = "language"
    ALIGNMENT = "alignment"
    RENDERING_INDEX = "rendering-index"
    RANKING = "ranking"
    RUN = "run"
    HYPOTHESES = "hypotheses"
    HELD_OUT = "held-out"
    WORDS = "words"
    DRAFTER = "drafter"
    CURVES = "curves"
    SCORES = "scores"
    FINDINGS = "findings"
    CHECKS = "checks"
    DICTIONARY = "dictionary"
    PAIRS = "pairs"
    RATINGS = "ratings"
    NAMES = "names"
    FORMS = "forms"
    DECISIONS = "decisions"
    DECISION_HISTORY = "decision-history"
    TERMS = "terms"


# Entries that are named after an edition, and are removed with it.
EDITION_KINDS = (
    *(Kind.EDITION, Kind.AS_INGESTED, Kind.REPAIRS, Kind.FILE_EDITS, Kind.CONFLICTS),
    Kind.DOCUMENTS,
    *(Kind.MARKERS, Kind.USFM, Kind.FINDINGS, Kind.CHECKS, Kind.FORMS, Kind.INGEST_NOTES),
)
# Entries that are named after an edition and have people's decisions, which its removal retains.
DECISION_KINDS = (Kind.DECISIONS, Kind.TERMS)
# Results that a command computes again from the inputs that they record.
RECOMPUTABLE_KINDS = (
    Kind.ALIGNMENT,
    Kind.RENDERING_INDEX,
    Kind.RANKING,
    Kind.SCORES,
    Kind.FINDINGS,
)
# Records of past events, which `revert` does not undo.
APPEND_ONLY_KINDS = (Kind.WRITTEN, Kind.HISTORY, Kind.DECISION_HISTORY)
# Entries whose name, up to any comma, is that of a run.
RUN_KINDS = (
    *(Kind.RUN, Kind.HYPOTHESES, Kind.HELD_OUT, Kind.WORDS),
    *(Kind.DRAFTER, Kind.CURVES, Kind.SCORES),
)


def _parse_columns(definitions: str) -> dict[str, str]:
    return {name: sql_type for name, sql_type in map(str.split, definitions.split(","))}  # noqa: C416


# The columns of each kind's Parquet files, with their SQL types.
FILE_COLUMNS = {
    Kind.EDITION: _parse_columns(
        "edition text, language text, ref text, native_ref text, book text, chapter smallint,"
        "verse smallint, last_verse smallint, text text, origin text, key bigint, last_key bigint"
    ),
    Kind.MARKERS: _parse_columns(
        "edition text, ref text, position integer, marker text, text text, key bigint"
    ),
    # The ingested text of each chapter, keyed in the edition's native numbering.
    Kind.USFM: _parse_columns("header text, text text, key bigint"),
    # The ingested PO, CSV and TMX files. The entry's attributes describe each row.
    Kind.DOCUMENTS: _parse_columns("content blob, keys bigint[]"),
    Kind.WRITTEN: _parse_columns("text text, key bigint, last_key bigint"),
    Kind.MERGE_BASE: _parse_columns("text text, origin text, key bigint, last_key bigint"),
    # The last edit of each verse that an ingested file made, with the digest of that file's path.
    Kind.FILE_EDITS: _parse_columns(
        "ref text, text text, origin text, key bigint, last_key bigint, path_digest text"
    ),
    Kind.CONFLICTS: _parse_columns(
        "edition text, ref text, catalog_text text, file_text text, file_origin text,"
        "key bigint, last_key bigint"
    ),
    Kind.INGEST_NOTES: _parse_columns("edition text, note text"),
    Kind.HISTORY: _parse_columns(
        "edition text, ref text, text text, origin text, author text, time text, version bigint,"
        "key bigint, last_key bigint"
    ),
    Kind.ALIGNMENT: _parse_columns(
        "source text, target text, ref text, source_index integer, target_index integer,"
        "source_word text, target_word text, probability float, key bigint,"
        "source_start integer, source_end integer, target_start integer, target_end integer,"
        "source_key bigint, target_key bigint,"
        # The segment columns serve `renderings`, and are not in the relation `alignments`.
        "source_segment_index smallint, source_segment text, source_separator text,"
        "target_segment_index smallint, target_segment text, target_separator text"
    ),
    Kind.RENDERING_INDEX: _parse_columns(
        "term text, target text, source_key bigint, source_start integer, source_end integer,"
        "target_segment_index smallint, target_segment text, target_separator text"
    ),
    Kind.RANKING: _parse_columns(
        "target text, seed text, source text, method text, rank integer, score double"
    ),
    Kind.RUN: _parse_columns(
        "run text, ref text, role text, reason text, key bigint, last_key bigint"
    ),
    Kind.HYPOTHESES: _parse_columns(
        "run text, source text, ref text, text text, confidence float, carried text[],"
        "key bigint, last_key bigint"
    ),
    Kind.WORDS: _parse_columns(
        "run text, ref text, start integer, word text, confidence float, origin text,"
        "alternatives text[], key bigint"
    ),
    Kind.DRAFTER: _parse_columns("data blob"),
    Kind.DICTIONARY: _parse_columns(
        "dictionary text, language text, word text, gloss_language text, gloss text"
    ),
    Kind.PAIRS: _parse_columns(
        "name text, source_language text, target_language text, source_text text, target_text text,"
        "edition text, ref text, key bigint, last_key bigint"
    ),
    Kind.RATINGS: _parse_columns(
        "run text, ref text, rater text, names boolean, places boolean, meaning boolean,"
        "verdict text, text text"
    ),
    Kind.FINDINGS: _parse_columns(
        "edition text, kind text, ref text, last_ref text, verses integer, shift integer,"
        "repair text, detail text, key bigint, last_key bigint"
    ),
    # The findings of `corpus check`. `text` is the verse as it was checked.
    Kind.CHECKS: _parse_columns(
        "edition text, ref text, kind text, detail text, score double, text text,"
        "key bigint, last_key bigint"
    ),
    Kind.NAMES: _parse_columns(
        "collection text, name text, pivot text, occurrences integer, is_term boolean,"
        "spellings text[], keys bigint[], places float[]"
    ),
    Kind.FORMS: _parse_columns(
        "name text, edition text, language text, form text, status text, confidence float,"
        "occurrences integer, preference integer"
    ),
    Kind.DECISIONS: _parse_columns(
        "name text, edition text, language text, form text, status text, preference integer,"
        "author text"
    ),
    Kind.DECISION_HISTORY: _parse_columns(
        "edition text, name text, approved text[], rejected text[], previous_approved text[],"
        "previous_rejected text[], author text, time text, version bigint"
    ),
    Kind.TERMS: _parse_columns("name text, edition text, keys bigint[]"),
    Kind.CURVES: _parse_columns(
        "run text, stage text, step integer, seconds float, loss float, bleu float"
    ),
    Kind.SCORES: _parse_columns(
        "run text, source text, passages text, metric text, score double, low double,"
        "high double, verses integer, missing integer, signature text, language_known boolean"
    ),
}
FILE_COLUMNS[Kind.HELD_OUT] = FILE_COLUMNS[Kind.HYPOTHESES]
FILE_COLUMNS[Kind.REPAIRS] = FILE_COLUMNS[Kind.MERGE_BASE]

# The relation that each kind's files make up.
FILE_RELATIONS = {
    "verses": Kind.EDITION,
    "verse_history": Kind.HISTORY,
    "conflicts": Kind.CONFLICTS,
    "ingest_notes": Kind.INGEST_NOTES,
    "markers": Kind.MARKERS,
    "alignments": Kind.ALIGNMENT,
    "rankings": Kind.RANKING,
    "run_verses": Kind.RUN,
    "hypotheses": Kind.HYPOTHESES,
    "held_out": Kind.HELD_OUT,
    "draft_words": Kind.WORDS,
    "curves": Kind.CURVES,
    "scores": Kind.SCORES,
    "dictionaries": Kind.DICTIONARY,
    "synthetic_pairs": Kind.PAIRS,
    "ratings": Kind.RATINGS,
    "findings": Kind.FINDINGS,
    "checks": Kind.CHECKS,
    "found_names": Kind.NAMES,
    "machine_forms": Kind.FORMS,
    "decisions": Kind.DECISIONS,
    "decision_history": Kind.DECISION_HISTORY,
    "term_verses": Kind.TERMS,
}
