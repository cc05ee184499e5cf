"""Candidate generation, feature extraction, sampling and consensus search."""
