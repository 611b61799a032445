"""A folder of results, one file a run, each named after a digest of its settings."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bmdp_agents.benchmark.catalogue.settings import Run, digest
from bmdp_agents.benchmark.results.archive import IN_FOLDER, read_archive
from bmdp_agents.benchmark.results.result import DamagedResult, Result, library_versions
from bmdp_agents.files import clear_drafts, require_writable, write_whole

SUPERSEDED = "superseded"
TUNING = "tuning"
LOCK_FILE, MARKER_FILE = ".lock", ".running"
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
        return None if result.error or result.budget != run.allowed else result

    def save(self, result: Result) -> None:
        path = self._path(result.settings, library_versions()["bmdp-gym"])
        write_whole(path, result.to_json().encode())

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


@contextmanager
def sole_use(folder: Path) -> Iterator[None]:
    """Keep other sweeps out of `folder`, and clear away what a killed one left half written.

    The operating system holds the lock, so it ends with the process. Where the file system has no such locks,
    a marker file stands in, which filelock clears once its process is gone.
    """
    from filelock import FileLock, SoftFileLock, Timeout

    require_writable(folder / LOCK_FILE)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        try:
            held = FileLock(folder / LOCK_FILE, fallback_to_soft=False).acquire(blocking=False)
        except Timeout:
            raise
        except OSError:
            held = SoftFileLock(folder / MARKER_FILE).acquire(blocking=False)
    except Timeout as error:
        raise ValueError(
            f"another sweep is running, and holds {error.lock_file}: wait for it, or choose another folder"
        ) from None
    with held:
        for each in (folder, folder / TUNING):
            clear_drafts(each, older_than=0)
        yield


def in_file_name(label: str) -> str:
    return re.sub(r"\W+", "-", label)[:_READABLE_LENGTH]


def result_files(folder: str | Path) -> list[Path]:
    paths = sorted(Path(folder).expanduser().glob("*.json"))
    own = [path for path in paths if _FILE_NAME.fullmatch(path.name) and not path.name.startswith(".")]
    return [*own, *Path(folder).expanduser().glob(IN_FOLDER)]


def read_results(folder: str | Path, *, skip_damaged: bool = False) -> list[Result]:
    """The current results in a folder that a sweep wrote, with any reference results and no tuning runs.

    Args:
        folder: the sweep's `out`.
        skip_damaged: name each damaged file in a logged warning, and leave it out.

    Raises:
        ValueError: if there are no results, or a file is damaged or from a newer release.
    """
    results = []
    for path in result_files(folder):
        try:
            results += read_archive(path) if path.name == IN_FOLDER else [Result.read(path)]
        except DamagedResult as error:
            if not skip_damaged:
                raise
            logging.getLogger(__name__).warning("Skipped: %s. The sweep's command repeats it.", error)
    if not results:
        raise ValueError(f"no results in {folder}: `bmdp bench --out {folder}` writes them")
    return results
