"""Running a sweep: check it, tune, then do whichever runs the folder does not hold yet."""

import inspect
import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from bmdp_agents.benchmark.catalogue.agents import AGENTS, SKYLINE, agent_factory
from bmdp_agents.benchmark.catalogue.settings import OPAQUE, Method, Run
from bmdp_agents.benchmark.catalogue.tasks import make_env
from bmdp_agents.benchmark.report.skyline import spent
from bmdp_agents.benchmark.report.summary import runs_table
from bmdp_agents.benchmark.results.result import Result
from bmdp_agents.benchmark.results.store import TUNING, Store, sole_use
from bmdp_agents.benchmark.run.solved import checkpoints, cutoff
from bmdp_agents.benchmark.run.trial import metric_functions, training_env
from bmdp_agents.benchmark.sweeping.completing import Execution
from bmdp_agents.benchmark.sweeping.entries import Cell
from bmdp_agents.benchmark.sweeping.searching import chosen_settings
from bmdp_agents.benchmark.sweeping.sweep import Sweep
from bmdp_agents.benchmark.sweeping.sweep_file import load_sweep

if TYPE_CHECKING:
    import pandas as pd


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
    return runs_table(cell_results(sweep.cells(), out, Execution(jobs, scheduler, redo, progress_bar)))


def cell_results(cells: list[Cell], out: str | Path, execution: Execution) -> list[Result]:
    for cell in cells:
        check(cell)
    skylines = _skylines(cells)
    with sole_use(folder := Path(out).expanduser()):
        store, chosen = Store(folder), chosen_settings(cells, Store(folder / TUNING), execution)
        runs = [run for cell, args in zip(cells, chosen, strict=True) for run in cell.runs(args)]
        relative = [run for run in runs if run.times_skyline]
        theirs = [replace(skylines[run.task.label, run.task.horizon], seed=run.seed) for run in relative]
        store.make_current(runs + theirs)
        results = execution.complete(store, [run for run in runs if not run.times_skyline], "runs")
        # A skyline that the sweep does not list is run where it is missing, and never redone.
        bounds = replace(execution, redo=False).complete(store, theirs, "skyline")
        listed = {(r.task, r.horizon, r.agent, r.seed): r for r in (*results, *bounds)}
        return [*listed.values(), *execution.complete(store, list(map(_cut_off, relative, bounds)), "runs")]


def _skylines(cells: list[Cell]) -> dict[tuple[str, int | None], Run]:
    """For each task and horizon, the skyline's run: the sweep's first, or else one with another's budget."""
    skylines: dict[tuple[str, int | None], Run] = {}
    for cell in sorted(cells, key=lambda cell: cell.run.method.agent != SKYLINE):
        run, place = cell.run, (cell.run.task.label, cell.run.task.horizon)
        if run.times_skyline and place not in skylines:
            run = replace(run, method=Method(SKYLINE), times_skyline=None)
            check(replace(cell, run=run, candidates=[{}]))
        skylines.setdefault(place, run)
    return skylines


def _cut_off(run: Run, skyline: Result) -> Run:
    """Where the skyline is unsolved, the run keeps its whole budget."""
    if not (skyline.solved and run.times_skyline):
        return run
    schedule = checkpoints(run.budget.amount, run.task.checkpoints)
    return replace(run, cutoff=cutoff(schedule, run.times_skyline * spent(skyline, run.budget.unit)))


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
