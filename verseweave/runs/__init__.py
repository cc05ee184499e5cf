"""Code shared by the pipelines that create runs: source selection, combination and storage."""
