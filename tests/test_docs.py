"""Runs the Python examples of each page, in order, as one script."""

import re
import sys
from pathlib import Path
from types import ModuleType

import pytest

from docs.measure.examples import BLOCK, run_examples

ROOT = Path(__file__).parents[1]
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
    run_examples(page, vars(script))


def test_the_links_of_the_readme_lead_somewhere():
    """Building the site checks those of the other pages."""
    targets = re.findall(r'(?:\]\(|src=")(?!\w+:)([^)#"]+)', TEXTS[ROOT / "README.md"])
    assert targets and [target for target in targets if not (ROOT / target).exists()] == []
