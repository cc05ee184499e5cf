"""Studies: grids of runs that a TOML file describes, with their result tables and plots."""
