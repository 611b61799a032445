"""Reference results: a sweep's runs in one file, so that others need not repeat them."""

import lzma
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from bmdp_agents.benchmark.results.result import DamagedResult, Result
from bmdp_agents.files import write_whole

SUFFIX = ".jsonl.xz"
IN_FOLDER = f"reference{SUFFIX}"  # a sweep's folder keeps those that its reports show
MARK = " (reference)"
MAX_BYTES = 2**28  # unpacked: over 10,000 runs


def write_archive(path: Path, results: Iterable[Result]) -> None:
    write_whole(path, lzma.compress("".join(f"{result.to_json()}\n" for result in results).encode()))


def read_archive(path: Path) -> list[Result]:
    """Each agent's label ends in `MARK`. Raises `ValueError` if the file is damaged or too large."""
    try:
        with lzma.open(path) as file:
            content = file.read(MAX_BYTES + 1)
    except (lzma.LZMAError, EOFError) as error:
        raise DamagedResult(f"{path} holds no reference results, or is damaged: {error}") from error
    if len(content) > MAX_BYTES:
        raise ValueError(f"{path} unpacks to over {MAX_BYTES:,} bytes, which is the limit")
    results = [Result.parse(line, path) for line in content.splitlines()]
    return [replace(result, agent=result.agent.removesuffix(MARK) + MARK) for result in results]
