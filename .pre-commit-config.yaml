# The same checks as CI, in the project's own environment.
# Install with: pre-commit install
default_install_hook_types: [pre-commit, pre-push]
repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff, mypy, import-linter and mkdocs
        entry: python dev.py lint
        language: system
        pass_filenames: false
        stages: [pre-commit]
      - id: test
        name: all checks and the test suite
        entry: python dev.py test
        language: system
        pass_filenames: false
        stages: [pre-push]
