"""Character-level models that transliterate a source's names into the target's orthography."""
