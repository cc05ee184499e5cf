"""The code that runs in the worker processes, where `onmt` can be imported."""
