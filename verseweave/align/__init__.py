"""Word alignment of verse pairs."""
