"""Scoring runs against the target's own text."""
