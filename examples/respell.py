"""Apply a spelling reform, such as `qu` to `k`, to an edition's names.

Usage: python respell.py EDITION OLD NEW
"""

import sys

from verseweave import Corpus

corpus, (edition, old_spelling, new_spelling) = Corpus(), sys.argv[1:]
with corpus.edit_lexicon(f"Respell {old_spelling} as {new_spelling}") as editor:
    for row in corpus.list_lexicon(edition=edition, best=True):
        if old_spelling in row.form:
            other_forms = editor.approved(row.name, edition)[1:]
            editor.set(
                row.name,
                edition,
                [form.replace(old_spelling, new_spelling) for form in [row.form, *other_forms]],
            )
            editor.reject(row.name, edition, row.form)
for edit in editor.edits:
    print(edit.name, edit.form, edit.outcome, sep="\t")
