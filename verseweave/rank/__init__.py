"""Ranking sources for a target, and choosing among them."""
