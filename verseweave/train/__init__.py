"""Neural training: recipes, the jobs that are planned from them, and inference with the models."""
