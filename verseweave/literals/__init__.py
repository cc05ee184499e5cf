"""Numbers, units, URLs and placeholders, which a draft must keep exactly. See docs/literals.md."""
