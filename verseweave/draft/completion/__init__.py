"""Completing a verse from the prefix that a translator has typed. See docs/completion.md."""
