"""Substitutions that a reviewer has made repeatedly, and their application to later drafts."""
