"""Choosing each cell's settings on the tuning seeds, from its grid or by the search of `bmdp tune`."""

import logging
import math
from dataclasses import replace
from statistics import fmean
from typing import Any

from bmdp_agents.benchmark.catalogue.settings import Run
from bmdp_agents.benchmark.report.aggregate import share_of_gap
from bmdp_agents.benchmark.results.result import Result
from bmdp_agents.benchmark.results.store import Store
from bmdp_agents.benchmark.run.solved import checkpoints, cutoff
from bmdp_agents.benchmark.scorecard.proposals import Proposals
from bmdp_agents.benchmark.sweeping.completing import Execution
from bmdp_agents.benchmark.sweeping.entries import Cell

Args = dict[str, Any]
Trial = tuple[Args, list[Result]]


def chosen_settings(cells: list[Cell], store: Store, execution: Execution) -> list[Args]:
    """The best of each cell. All searches take their trials in step, so that their runs share the cores."""
    searches = {k: Proposals(cell.space) for k, cell in enumerate(cells) if cell.space}
    tried: list[list[Trial]] = [[] for _ in cells]
    asked = [(k, args) for k, cell in enumerate(cells) for args in cell.candidates]
    while asked:
        for (k, args), own in zip(asked, _raced(cells, asked, tried, store, execution), strict=True):
            tried[k].append((args, own))
            if k in searches and args:
                searches[k].tell(math.inf if any(r.error for r in own) else fmean(map(cost, own)))
        going_on = [k for k, _ in asked if k in searches and len(tried[k]) < cells[k].trials]
        asked = [(k, proposal) for k in going_on if (proposal := searches[k].ask()) is not None]
    if failed := sum(bool(result.error) for each in tried for _, own in each for result in own):
        message = "%d tuning runs failed, and count against their settings; the tracebacks are in %s"
        logging.getLogger(__name__).warning(message, failed, store.folder)
    return [min(each, key=lambda trial: _badness(trial[1]))[0] for each in tried]


def _raced(
    cells: list[Cell],
    asked: list[tuple[int, Args]],
    tried: list[list[Trial]],
    store: Store,
    execution: Execution,
) -> list[list[Result]]:
    """The results of each setting asked for, one seed after another."""
    results: list[list[Result]] = [[] for _ in asked]
    for _ in range(max(cells[k].tuning_seeds for k, _ in asked)):
        due = [
            (own, run)
            for (k, args), own in zip(asked, results, strict=True)
            if (run := _next_run(cells[k], args, own, tried[k]))
        ]
        for (own, _), result in zip(
            due, execution.complete(store, [run for _, run in due], "tuning"), strict=True
        ):
            own.append(result)
    return results


def _next_run(cell: Cell, args: Args, done: list[Result], earlier: list[Trial]) -> Run | None:
    """A search drops a setting at its first unsolved seed, and ends a run that cannot beat the best."""
    run = next(iter(cell.tuning_runs(args)[len(done) :]), None)
    if run is None or not cell.space:
        return run
    if any(not result.solved and result.threshold is not None for result in done):
        return None
    best = min((sum(map(cost, own)) for _, own in earlier if all(r.solved for r in own)), default=math.inf)
    schedule = checkpoints(run.budget.amount, run.task.checkpoints)
    return replace(run, cutoff=cutoff(schedule, best - sum(map(cost, done))))


def cost(result: Result) -> float:
    """What solving took. An unsolved run counts as twice its budget, or less the nearer it came."""
    return result.solved_at or result.budget * (2 - min(max(share_of_gap(result), 0), 1))


def _badness(results: list[Result]) -> tuple[float, ...]:
    """Fewest failures, then most runs solved, then soonest solved, then the highest final value."""
    values = [result.value or 0.0 for result in results if not result.error]
    times = [result.solved_at for result in results if result.solved_at is not None]
    return len(results) - len(values), -len(times), sum(times), -fmean(values or [0.0])
