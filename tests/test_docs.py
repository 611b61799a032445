"""Runs the manual's examples: each page's Python as one script, and its commands in order."""

import re
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import pytest

from bmdp_agents.benchmark import load_sweep
from bmdp_agents.cli import main
from bmdp_agents.cli.parser import build_parser
from docs.measure.examples import BLOCK, run_examples

ROOT = Path(__file__).parents[1]
TEXTS = {
    page: page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
FENCE = re.compile(r"^ *```(\w*)(.*?)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
LONG_COMMANDS = ("bench", "report", "score", "tune")  # these are parsed, and their sweeps loaded
SMALL_BUDGET = "20"


def blocks(page, language):
    return [text for kind, _, text in FENCE.findall(TEXTS[page]) if kind == language]


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ")
    return [shlex.split(line, comments=True) for line in re.findall(r"(?m)(?:^ *|bin/)bmdp (.*)", lines)]


def pages(has):
    return pytest.mark.parametrize("page", list(filter(has, TEXTS)), ids=lambda page: page.name)


@pages(lambda page: BLOCK.search(TEXTS[page]))
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = ModuleType("example")
    monkeypatch.setitem(sys.modules, script.__name__, script)
    run_examples(page, vars(script))


@pages(commands)
def test_the_commands_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for words in commands(page):
        args = build_parser().parse_args(words)
        if args.command not in LONG_COMMANDS:
            budget = [] if not hasattr(args, "episodes") else ["--episodes", SMALL_BUDGET]
            assert main(words + (["--steps", SMALL_BUDGET] if "--steps" in words else budget)) == 0, words
        elif args.command == "bench" and args.sweep and not args.sweep.endswith(".toml"):
            load_sweep(args.sweep)


@pages(lambda page: blocks(page, "toml"))
def test_the_sweep_files_load(page, tmp_path):
    for text in blocks(page, "toml"):
        (tmp_path / "sweep.toml").write_text(text, encoding="utf-8")
        assert load_sweep(tmp_path / "sweep.toml", allow=re.findall(r'"([\w.]+):', text)).envs


@pages(lambda page: FENCE.search(TEXTS[page]))
def test_no_example_escapes(page):
    """Only one that needs a package which the tests lack may be left out, and its title says which."""
    for kind, title, text in FENCE.findall(TEXTS[page]):
        assert kind in ("python", "py", "sh", "toml", "bibtex", "text")
        if title.strip():
            package = re.fullmatch(r' title="needs ([\w-]+).*"', title)[1]
            assert package not in (ROOT / "setup.cfg").read_text(encoding="utf-8")
            compile(text, page, "exec")
    for module in re.findall(r"python -m ((?:docs|bmdp)[\w.]+)", TEXTS[page]):
        assert "NAME" in module or find_spec(module), module


def test_the_links_of_the_readme_lead_somewhere():
    """Building the site checks those of the other pages."""
    targets = re.findall(r'(?:\]\(|src=")(?!\w+:)([^)#"]+)', TEXTS[ROOT / "README.md"])
    assert targets and [target for target in targets if not (ROOT / target).exists()] == []
