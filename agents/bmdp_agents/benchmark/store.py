"""A folder of results, one file a run, each named after a digest of its settings."""

import os
import re
from pathlib import Path
from typing import Any

from bmdp_agents.benchmark.result import DamagedResult, Result, library_versions
from bmdp_agents.benchmark.settings import Run, digest

SUPERSEDED = "superseded"
_FILE_NAME = re.compile(r".*-(?P<row>[0-9a-f]{16})-(?P<settings>[0-9a-f]{16})-seed\d+\.json")
_READABLE_LENGTH = 60


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, run: Run) -> Path:
        return self._path(run.settings(), library_versions()["bmdp-gym"])

    def finished(self, run: Run) -> Result | None:
        """The result of `run`, unless it is missing, damaged or a failure, all of which call for a rerun."""
        try:
            result = Result.read(self.path(run))
        except (FileNotFoundError, DamagedResult):
            return None
        return None if result.error else result

    def save(self, result: Result) -> None:
        path = self._path(result.settings, library_versions()["bmdp-gym"])
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}.part")
        draft.write_text(result.to_json(), encoding="utf-8")
        draft.replace(path)

    def make_current(self, runs: list[Run]) -> None:
        """Set aside results that these runs' rows had under other settings, and bring theirs back.

        A report then never mixes two settings in a row, and nothing is lost.
        """
        names = [_FILE_NAME.fullmatch(self.path(run).name) for run in runs]
        current = {name["row"]: name["settings"] for name in names if name}
        aside = self.folder / SUPERSEDED
        for path in [*self.folder.glob("*.json"), *aside.glob("*.json")]:
            name = _FILE_NAME.fullmatch(path.name)
            if name and name["row"] in current:
                home = self.folder if name["settings"] == current[name["row"]] else aside
                home.mkdir(exist_ok=True)
                path.replace(home / path.name)

    def _path(self, settings: dict[str, Any], version: str) -> Path:
        row = [settings["task"]["label"], settings["task"]["horizon"], settings["method"]["label"]]
        readable = re.sub(
            r"[^\w.]+", "-", f"{row[0]} {f'H{row[1]}' if row[1] else ''} {row[2]}", flags=re.ASCII
        )
        name = f"{readable[:_READABLE_LENGTH].strip('-.') or 'run'}-{digest(row)}"
        return (
            self.folder / f"{name}-{digest([version, {**settings, 'seed': 0}])}-seed{settings['seed']}.json"
        )


def read_results(folder: str | Path) -> list[Result]:
    """The current results in a folder that a sweep wrote, tuning runs apart."""
    paths = [path for path in sorted(Path(folder).glob("*.json")) if _FILE_NAME.fullmatch(path.name)]
    results = [Result.read(path) for path in paths if not path.name.startswith(".")]
    if not results:
        raise ValueError(f"no results in {folder}: `bmdp bench --out {folder}` writes them")
    return results
