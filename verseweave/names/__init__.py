"""Named entities: detection in a pivot edition, induction of each edition's forms, and tagging."""
