"""Interlinear glosses and literal renderings of a team's text. See docs/backtranslation.md."""
