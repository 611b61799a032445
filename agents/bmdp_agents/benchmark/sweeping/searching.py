"""Choosing each cell's settings on the tuning seeds, from its grid or by the search of `bmdp tune`."""

import logging
import math
from statistics import fmean
from typing import Any

from bmdp_agents.benchmark.report.aggregate import share_of_gap
from bmdp_agents.benchmark.results.result import Result
from bmdp_agents.benchmark.results.store import Store
from bmdp_agents.benchmark.scorecard.proposals import Proposals
from bmdp_agents.benchmark.sweeping.completing import Execution
from bmdp_agents.benchmark.sweeping.entries import Cell

Args = dict[str, Any]


def chosen_settings(cells: list[Cell], store: Store, execution: Execution) -> list[Args]:
    """The best of each cell. All searches take their trials in step, so that their runs share the cores."""
    searches = {k: Proposals(cell.space) for k, cell in enumerate(cells) if cell.space}
    tried: list[list[tuple[Args, list[Result]]]] = [[] for _ in cells]
    asked = [(k, args) for k, cell in enumerate(cells) for args in cell.candidates]
    while asked:
        groups = [cells[k].tuning_runs(args) for k, args in asked]
        results = iter(execution.complete(store, [run for runs in groups for run in runs], "tuning"))
        for (k, args), runs in zip(asked, groups, strict=True):
            tried[k].append((args, own := [next(results) for _ in runs]))
            if k in searches and args:
                searches[k].tell(math.inf if any(r.error for r in own) else fmean(map(cost, own)))
        going_on = [k for k, _ in asked if k in searches and len(tried[k]) < cells[k].trials]
        asked = [(k, proposal) for k in going_on if (proposal := searches[k].ask()) is not None]
    if failed := sum(bool(result.error) for each in tried for _, own in each for result in own):
        message = "%d tuning runs failed, and count against their settings; the tracebacks are in %s"
        logging.getLogger(__name__).warning(message, failed, store.folder)
    return [min(each, key=lambda trial: _badness(trial[1]))[0] for each in tried]


def cost(result: Result) -> float:
    """What solving took. An unsolved run counts as twice its budget, or less the nearer it came."""
    return result.solved_at or result.budget * (2 - min(max(share_of_gap(result), 0), 1))


def _badness(results: list[Result]) -> tuple[float, ...]:
    """Fewest failures, then most runs solved, then soonest solved, then the highest final value."""
    values = [result.value or 0.0 for result in results if not result.error]
    times = [result.solved_at for result in results if result.solved_at is not None]
    return -len(values), -len(times), sum(times), -fmean(values or [0.0])
