"""The count model of a seed: alignments, indices and word classes."""
