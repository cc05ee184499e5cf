"""What the writer of the rendering index and the SQL that reads it must agree on."""

ELLIPSIS = " … "
"""Separates the parts of a discontinuous rendering."""

# The patterns are in the syntax of RE2, which both Arrow and DuckDB use.
UNSPACED_CLASS = (
    r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Yi}\p{Tai_Tham}"
    r"\p{Javanese}"
)
"""The scripts of `text.scripts.UNSPACED_SCRIPTS`, as the contents of a character class."""
SPACED_CHARACTER = rf"[^\p{{P}}\p{{Z}}\p{{S}}\p{{C}}{UNSPACED_CLASS}]"
"""A letter, digit or mark of a script that puts spaces between words."""
TERM_PATTERN = rf"{SPACED_CHARACTER}+|[{UNSPACED_CLASS}]"
"""A token's first match is its term, by which the index is sorted. No match spans two words."""
