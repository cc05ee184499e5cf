"""Finds likely errors in human text by comparing it with many sources. See docs/checking.md."""
