"""The drafter's neural scorers, in NumPy."""
