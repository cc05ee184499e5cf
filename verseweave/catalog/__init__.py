"""The versioned store: immutable Parquet files, a SQLite manifest and DuckDB views."""
