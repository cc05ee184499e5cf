"""Downloading open translations and language families."""
