"""From a decoded token sequence to the final text and its confidence."""
