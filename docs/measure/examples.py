"""Runs the Python examples of a page, in order, as one script. A block with a title is left out."""

import re
import textwrap
from pathlib import Path
from typing import Any

BLOCK = re.compile(r"^ *```py(?:thon)?\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


def run_examples(page: Path, namespace: dict[str, Any]) -> None:
    text = page.read_text(encoding="utf-8")
    for block in BLOCK.finditer(text):
        padding = "\n" * text.count("\n", 0, block.start(1))  # so that tracebacks give the page's line
        exec(compile(padding + textwrap.dedent(block[1]), page, "exec"), namespace)
