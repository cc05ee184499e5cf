"""Normalising, tokenising and romanising text in any script."""
