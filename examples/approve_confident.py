"""Approve an edition's high-confidence induced forms, in one version.

Usage: python approve_confident.py EDITION
"""

import sys

from verseweave import Corpus

corpus, edition = Corpus(), sys.argv[1]
with corpus.edit_lexicon("Approve confident forms") as editor:
    for row in corpus.list_lexicon(edition=edition, status="induced", best=True):
        if row.confidence >= 0.95 and row.occurrences >= 3:
            editor.approve(row.name, edition, row.form)
print(f"Approved {len(editor.edits)} forms.")
