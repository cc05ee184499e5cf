"""Finding misaligned, missing and damaged verses. See docs/audit.md."""
