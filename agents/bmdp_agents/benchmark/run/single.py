"""One run, from its settings to its result."""

import gc
import threading
import traceback
from collections.abc import Callable
from typing import Any

from bmdp_agents.arguments import whole_number
from bmdp_agents.benchmark.catalogue.settings import Budget, Method, Metric, Run, Seeds, Task
from bmdp_agents.benchmark.catalogue.spaces import with_tuned
from bmdp_agents.benchmark.catalogue.tasks import with_horizon
from bmdp_agents.benchmark.results.result import Result, library_versions
from bmdp_agents.benchmark.run import memory
from bmdp_agents.benchmark.run.trial import play

# CPU time, peak memory and the deep baselines' random state belong to the process, so threads take turns.
_ONE_AT_A_TIME = threading.Lock()


def run_one(
    task: Task | str | Callable[..., Any],
    agent: Method | str | Callable[..., Any] = "decoding",
    *,
    seed: int = 0,
    episodes: int | None = None,
    steps: int | None = None,
    stop_when_solved: bool = False,
    metrics: dict[str, Metric] | None = None,
    policy: str = "greedy",
) -> Result:
    """Train `agent` on `task`, and evaluate it at each checkpoint. Errors are raised, and nothing is written.

    Args:
        task: a `Task`, or what one takes as its `env`.
        agent: a `Method`, or what one takes as its `agent`.
        seed: the task's instance, and the source of the run's other seeds.
        episodes, steps: the budget; give one.
        stop_when_solved: end the run at the third good checkpoint.
        metrics: functions `metric(agent, env)` by name, whose values are recorded at each checkpoint.
        policy: what is scored: the "greedy" policy, the "sampled" one, or the "better" at each checkpoint.

    Raises:
        ValueError: if a name or an argument is wrong.
    """
    budget, seed = Budget.of(episodes, steps), whole_number("seed", seed)
    if budget is None:
        raise ValueError("give a budget: episodes= or steps=")
    task = with_horizon(task if isinstance(task, Task) else Task(task))
    method = with_tuned(agent if isinstance(agent, Method) else Method(agent), task)
    run = Run(task, method, budget, seed, stop_when_solved, dict(metrics or {}), policy=policy)
    result = blank_result(run)
    _measure(run, result)
    return result


def attempt(run: Run) -> Result:
    """The result of `run`, with any failure recorded in it."""
    result = blank_result(run)
    with _ONE_AT_A_TIME:
        try:
            _measure(run, result)
        except (Exception, SystemExit):
            result.error, result.solved_at = traceback.format_exc(), None
    return result


def blank_result(run: Run, error: str | None = None) -> Result:
    seeds = Seeds.of(run.seed)._replace(instance=run.task.args.get("instance", run.seed))
    return Result(
        task=run.task.label,
        horizon=run.task.horizon,
        agent=run.method.label,
        seed=run.seed,
        budget=run.allowed,
        unit=run.budget.unit,
        settings=run.settings(),
        seeds=seeds._asdict(),
        versions=library_versions(),
        curve={"episodes": [], "steps": [], "value": [], "regret": []},
        error=error,
    )


def _measure(run: Run, result: Result) -> None:
    memory.reset_peak()
    try:
        play(run, result)
        result.peak_memory_mb = memory.peak_mb()
    finally:
        gc.collect()  # an agent and its environment often refer to each other, and can hold gigabytes
