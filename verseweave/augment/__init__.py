"""Synthetic training pairs, from dictionaries and other texts."""
