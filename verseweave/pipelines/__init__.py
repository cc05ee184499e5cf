"""One module per command that composes stages, from a request to a stored or written result."""
