"""Training shards, planned in SQL and written as line-aligned files."""
