"""`python -m verseweave` is the `corpus` command."""

from verseweave.cli import main

main()
