"""Running a sweep: check it, tune, then do whichever runs the folder does not hold yet."""

import inspect
import json
import logging
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from bmdp_agents.benchmark.agents import AGENTS, agent_factory
from bmdp_agents.benchmark.entries import Cell
from bmdp_agents.benchmark.result import Result
from bmdp_agents.benchmark.settings import OPAQUE, Run
from bmdp_agents.benchmark.store import Store, sole_use
from bmdp_agents.benchmark.summary import runs_table
from bmdp_agents.benchmark.sweep import Sweep
from bmdp_agents.benchmark.sweep_file import load_sweep
from bmdp_agents.benchmark.tasks import make_env
from bmdp_agents.benchmark.trial import metric_functions, training_env
from bmdp_agents.benchmark.workers import on_cluster, on_this_machine

if TYPE_CHECKING:
    import pandas as pd

TUNING = "tuning"


def run_sweep(
    sweep: Sweep | str | Path,
    out: str | Path,
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    redo: bool = False,
    progress_bar: bool = False,
) -> "pd.DataFrame":
    """Run a sweep into a folder, and return a row for each of its runs.

    Args:
        sweep: a `Sweep`, or a name or file for `load_sweep`.
        out: the folder. Runs that it holds are not repeated, unless they failed.
        jobs: joblib's number of processes; -1 is one for every core.
        scheduler: a Dask scheduler's address, to run there instead.
        redo: repeat the runs that the folder holds, too.
        progress_bar: show one on standard error.

    Raises:
        ValueError: before any run, if a setting is wrong, or `out` is unwritable or in use by another sweep.
    """
    sweep = sweep if isinstance(sweep, Sweep) else load_sweep(sweep)
    return runs_table(sweep_results(sweep, out, jobs, scheduler, redo, progress_bar))


def sweep_results(
    sweep: Sweep, out: str | Path, jobs: int, scheduler: str | None, redo: bool, progress_bar: bool
) -> list[Result]:
    if jobs == 0:
        raise ValueError("jobs must be at least 1, or -1 for every core")
    cells = sweep.cells()
    for cell in cells:
        check(cell)
    place = partial(on_cluster, scheduler=scheduler) if scheduler else partial(on_this_machine, jobs=jobs)
    with sole_use(folder := Path(out).expanduser()):
        return _complete_cells(cells, folder, place, redo, progress_bar)


def _complete_cells(
    cells: list[Cell],
    out: Path,
    place: Callable[[list[Run]], Iterator[Result]],
    redo: bool,
    progress_bar: bool,
) -> list[Result]:
    def complete(store: Store, runs: list[Run], title: str) -> None:
        distinct = {store.path(run): run for run in runs}.values()
        missing = [run for run in distinct if redo or store.finished(run) is None]
        done, hidden = len(distinct) - len(missing), not (progress_bar and runs)
        with tqdm(desc=title, total=len(distinct), initial=done, unit="run", disable=hidden) as bar:
            for result in place(missing) if missing else ():
                store.save(result)
                bar.update()

    tuning, store = Store(out / TUNING), Store(out)
    trials = [run for cell in cells for args in cell.candidates for run in cell.tuning_runs(args)]
    complete(tuning, trials, "tuning")
    if failed := len({tuning.path(run) for run in trials if tuning.finished(run) is None}):
        logging.getLogger(__name__).warning(
            "%d tuning runs failed, and count against their settings; the tracebacks are in %s",
            failed,
            tuning.folder,
        )
    runs = [run for cell in cells for run in cell.runs(_best_candidate(cell, tuning.finished))]
    store.make_current(runs)
    complete(store, sorted(runs, key=lambda run: run.seed), "runs")  # a sweep cut short has every row
    return [Result.read(store.path(run)) for run in runs]


def _best_candidate(cell: Cell, result_of: Callable[[Run], Result | None]) -> dict[str, Any]:
    """Fewest failures, then most runs solved, then soonest solved, then the highest final value."""

    def badness(candidate: dict[str, Any]) -> tuple[float, ...]:
        results = [result for run in cell.tuning_runs(candidate) if (result := result_of(run))]
        times = [result.solved_at for result in results if result.solved_at is not None]
        return -len(results), -len(times), sum(times), -fmean([r.value or 0.0 for r in results] or [0.0])

    return min(cell.candidates, key=badness)


def check(cell: Cell) -> None:
    """Refuse a misspelt name or argument before any run starts."""
    task, method = cell.run.task, cell.run.method
    if f'"{OPAQUE}"' in json.dumps(cell.run.settings()):
        raise ValueError(
            f"{method.label!r} on {task.label!r}: a sweep's settings are compared with stored ones, so they "
            "must be plain data, or classes and functions defined at the top of a module"
        )
    try:
        metric_functions(cell.run)
        make_env(task, cell.run.seed, for_evaluation=True).close()
        make_env(cell.tuning_task, cell.run.seed).close()
        with training_env(cell.run) as env:
            for candidate in cell.candidates:
                factory = agent_factory(cell.method(candidate), cell.run.budget)
                if method.agent in AGENTS:
                    factory(env, seed=0)
                else:  # whatever else goes wrong in a user's agent is that run's failure
                    inspect.signature(factory).bind(env, seed=0)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{method.label} on {task.label}: {error}") from error
