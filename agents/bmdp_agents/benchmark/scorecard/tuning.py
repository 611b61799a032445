"""One search for every baseline's settings, through Optuna."""

import json
import math
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any
from zlib import crc32

from tqdm import tqdm

from bmdp_agents.arguments import whole_number
from bmdp_agents.benchmark.catalogue.settings import Budget, Method, Run, Task
from bmdp_agents.benchmark.catalogue.spaces import Space, checked_space
from bmdp_agents.benchmark.catalogue.tasks import make_env, with_horizon
from bmdp_agents.benchmark.results.result import library_versions
from bmdp_agents.benchmark.results.store import SUPERSEDED, Store, in_file_name, sole_use
from bmdp_agents.benchmark.run.evaluation import Evaluator
from bmdp_agents.benchmark.scorecard.proposals import Proposals
from bmdp_agents.benchmark.sweeping.completing import Execution
from bmdp_agents.benchmark.sweeping.entries import FIRST_TUNING_SEED, MAX_RUNS, Cell
from bmdp_agents.benchmark.sweeping.runner import TUNING, check
from bmdp_agents.benchmark.sweeping.searching import cost
from bmdp_agents.files import write_whole

# Short enough that every baseline solves some runs, since a search among failures has nothing to go on.
TASKS = (Task("BMDP-Lock-v0", horizon=4), Task("BMDP-DiabolicalLock-v0", horizon=3))
TRIALS, SEEDS, BUDGET = 10, 2, Budget(1_000)


@dataclass(frozen=True)
class Tuning:
    """What a search found.

    Attributes:
        agent: the agent's label.
        args: its arguments in the best trial.
        trials: the `args`, `score`, and runs `solved` and `failed` of each. The first has the defaults. The
            score is the mean of the episodes to solve, and None if a run failed.
        search: the space, tasks, seeds, budget and library versions.
    """

    agent: str
    args: dict[str, Any]
    trials: list[dict[str, Any]]
    search: dict[str, Any]

    @property
    def file_name(self) -> str:
        """Of its copy in the folder."""
        return f"{in_file_name(self.agent)}.json"


def tune(
    agent: Any,
    out: str | Path,
    *,
    space: Space | None = None,
    envs: Sequence[Task | str] = TASKS,
    trials: int = TRIALS,
    seeds: int = SEEDS,
    episodes: int | None = None,
    steps: int | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    progress_bar: bool = False,
) -> Tuning:
    """Search for the arguments with which an agent solves soonest, on seeds from 1,000.

    The first trial has the agent's defaults. The others come from a seeded tree-structured Parzen estimator
    (Bergstra et al. 2011), so a repeated search asks for the same runs and finds them in the folder. No
    setting is tried twice, and the search ends once none is left. An unsolved run counts as twice the budget,
    falling to once as its final value nears the optimum.

    Args:
        agent: a `Method`, or what one takes as its `agent`. Its own arguments stay fixed.
        out: a folder for the runs, and for the result as `LABEL.json`, which is written after each trial.
            If that holds more trials of the same search, they stay; another search moves to `superseded`.
        space: for each argument a list to choose from, or a range `(low, high)` on a logarithmic scale. Our
            baselines have one already.
        envs: tasks with a known optimum or a threshold; by default two short locks.
        trials, seeds: how many settings are tried, and on how many seeds of each task.
        episodes, steps: each run's budget; by default 1,000 episodes.
        jobs, scheduler, progress_bar: as in `run_sweep`.

    Raises:
        ValueError: before any run if a setting is wrong, and afterwards if every trial failed.
        ImportError: without Optuna.
    """
    method = agent if isinstance(agent, Method) else Method(agent)
    space, budget = checked_space(method, space), Budget.of(episodes, steps) or BUDGET
    trials, seeds = whole_number("trials", trials, 1), whole_number("seeds", seeds, 1)
    if not 1 <= trials * seeds * len(envs) <= MAX_RUNS:
        raise ValueError(f"a search needs from 1 to {MAX_RUNS:,} runs: trials × seeds × envs")
    cells = [_cell(env, method, budget, seeds, space) for env in ([envs] if isinstance(envs, str) else envs)]
    proposals, execution, error = Proposals(space), Execution(jobs, scheduler), None
    search = {
        "space": {key: list(v) if type(v) is list else {"range": v} for key, v in space.items()},
        "tasks": [cell.run.settings()["task"] for cell in cells],
        "seeds": [FIRST_TUNING_SEED + k for k in range(seeds)],
        "budget": asdict(budget),
        "versions": library_versions(),
    }
    found = Tuning(method.label, method.args, [], search)
    with sole_use(folder := Path(out).expanduser()):
        record = _Record(folder, found)
        for number in tqdm(range(max(trials, record.n_trials)), unit="trial", disable=not progress_bar):
            if (args := proposals.ask() if number else {}) is None:
                break
            runs = [run for cell in cells for run in cell.runs(args)]
            results = execution.complete(Store(folder / TUNING), runs, "")
            errors = [result.error for result in results if result.error]
            score, error = None if errors else fmean(map(cost, results)), (*errors, error)[0]
            if number:
                proposals.tell(score or math.inf)
            solved = sum(result.solved for result in results)
            tried = [*found.trials, {"args": args, "score": score, "solved": solved, "failed": len(errors)}]
            best = min(tried, key=lambda each: each["score"] or math.inf)
            found = replace(found, args=method.args | best["args"], trials=tried)
            if not best["failed"]:
                record.write(found)
    if best["failed"]:
        raise ValueError(f"every trial of {method.label} had a run that failed. The last:\n{error}")
    return found


class _Record:
    """A search's file. What it held before is carried on if it is of this search, and else set aside."""

    def __init__(self, folder: Path, search: Tuning) -> None:
        self._path, self._trials = folder / search.file_name, []
        self._earlier = self._path.read_bytes() if self._path.is_file() else b""
        with suppress(ValueError, LookupError, TypeError):
            earlier, own = json.loads(self._earlier), _plain(search)
            if (earlier["agent"], earlier["search"]) == (own["agent"], own["search"]):
                self._trials = list(earlier["trials"])
        self.n_trials = len(self._trials)

    def write(self, found: Tuning) -> None:
        data = _plain(found)
        if data["trials"] == self._trials[: len(found.trials)]:
            return
        if self._earlier and not (self._trials and data["trials"][: self.n_trials] == self._trials):
            aside = self._path.parent / SUPERSEDED / f"{self._path.stem}-{crc32(self._earlier):08x}.json"
            write_whole(aside, self._earlier)
        self._earlier = b""
        write_whole(self._path, f"{json.dumps(data, indent=1)}\n".encode())


def _plain(found: Tuning) -> dict[str, Any]:
    return json.loads(json.dumps(asdict(found), default=repr))


def _cell(env: Task | str, method: Method, budget: Budget, seeds: int, space: Space) -> Cell:
    task = with_horizon(env if isinstance(env, Task) else Task(env))
    extremes = [{key: value} for key, values in space.items() for value in values]
    cell = Cell(Run(task, method, budget, FIRST_TUNING_SEED, True), seeds, [{}], task, budget, seeds)
    check(replace(cell, candidates=extremes))
    with closing(Evaluator(lambda: make_env(task, FIRST_TUNING_SEED, for_evaluation=True))) as judge:
        if task.threshold is None and judge.optimal_value is None:
            raise ValueError(f"{task.label} has no known optimum: give a threshold that counts as solved")
    return cell
