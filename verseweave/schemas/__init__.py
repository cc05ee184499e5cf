"""Data types shared by every layer: references, passages, verses, tables and records."""
