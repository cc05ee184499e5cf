"""Drafts as files that a translation team can open."""
