"""The examples of docs/libraries.md."""

import pytest
from libraries import apart, needs

from test_docs import blocks

CODE = [text for language, text in blocks("libraries.md") if language == "python"]
NEEDS = [("scikit-learn", "1.8"), ("scipy", "1.17"), ("xarray", "2025.1"), ("distributed", "2025.1")]


def run(code):
    exec(code, {"__name__": "__main__"})


@pytest.mark.parametrize(
    "code", [pytest.param(code, id=need[0], marks=needs(*need)) for code, need in zip(CODE, NEEDS, strict=True)]
)
def test_the_example_runs(code):
    apart(run, code)
