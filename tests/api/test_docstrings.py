"""Every public method of `Corpus` has a complete Google-style docstring."""

import inspect
import re

import pytest

from verseweave import Corpus

PUBLIC_METHODS = {
    name: method
    for name, method in inspect.getmembers(Corpus, inspect.isroutine)
    if name == "__init__" or not name.startswith("_")
}


@pytest.mark.parametrize("method", PUBLIC_METHODS.values(), ids=PUBLIC_METHODS)
def test_docstring_documents_parameters_result_and_errors(method):
    signature = inspect.signature(method)
    sections = dict(re.findall(r"^(\w+):\n((?: .*\n?)+)", inspect.getdoc(method), re.MULTILINE))
    assert re.findall(r"^ {4}\**(\w+): \S", sections.get("Args", ""), re.MULTILINE) == [
        name for name in signature.parameters if name != "self"
    ]
    assert signature.return_annotation in (None, "None") or sections.keys() & {"Returns", "Yields"}
    assert "Raises" in sections
