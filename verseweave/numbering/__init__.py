"""Mapping an edition's native verse numbers to the catalog's keys, which are English numbers."""
