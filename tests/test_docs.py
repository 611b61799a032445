"""Runs the Python examples of each page, in order, as one script."""

import re
import sys
import textwrap
from pathlib import Path
from types import ModuleType

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^ *```py(?:thon)?\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
TEXTS = {
    page: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


@pytest.mark.parametrize(
    "page", [page for page in TEXTS if BLOCK.search(TEXTS[page])], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = ModuleType("example")
    monkeypatch.setitem(sys.modules, script.__name__, script)
    for block in BLOCK.finditer(TEXTS[page]):
        padding = "\n" * TEXTS[page].count("\n", 0, block.start(1))  # so that tracebacks give the page's line
        exec(compile(padding + textwrap.dedent(block[1]), page, "exec"), vars(script))


@pytest.mark.parametrize("page", TEXTS, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(
        r"\]\((?!\w+:|#)([^)#\s]+)", re.sub(r"```.*?```|`.*?`", "", TEXTS[page], flags=re.DOTALL)
    )
    assert [target for target in targets if not (page.parent / target).exists()] == []
