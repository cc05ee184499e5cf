"""Reading editions and language tables into the catalog."""
