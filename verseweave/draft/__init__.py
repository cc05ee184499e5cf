"""The multi-source CPU drafter."""
