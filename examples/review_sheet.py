"""Write a workbook of the names to review before a book is drafted, most frequent first.

Usage: python review_sheet.py EDITION PASSAGES FILE.xlsx
To import the edited file: corpus lexicon import FILE.xlsx
"""

import sys

from verseweave import Corpus

edition, passages, path = sys.argv[1:]
name_count = Corpus().export_lexicon(
    path,
    edition=edition,
    passages=passages,
    status="induced,proposed",
    best=True,
    sort="frequency",
    examples=2,
)
print(f"{name_count} names to review in {path}.")
