"""Minimum Bayes risk decoding, shared by the drafter and by system combination."""
