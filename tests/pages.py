"""Runs the examples in the docs."""

import contextlib
import io
import re
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


@cache
def run_page(name):
    """Runs a page's Python blocks in order. A text block right after one is what it must print."""
    namespace = {"__name__": "page"}
    for code, expected in EXAMPLE.findall((ROOT / name).read_text()):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(compile(code, name, "exec"), namespace)
        assert not expected or printed.getvalue().strip() == expected.strip()
    return namespace
