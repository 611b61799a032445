"""One run: train an agent within its budget, and evaluate it at each checkpoint."""

import inspect
import threading
import time
import traceback
from bisect import bisect_right
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from bmdp_agents.benchmark import memory
from bmdp_agents.benchmark.agents import agent_factory, sees_true_states
from bmdp_agents.benchmark.evaluation import Evaluator, step_limit
from bmdp_agents.benchmark.meter import Meter
from bmdp_agents.benchmark.result import Result, library_versions
from bmdp_agents.benchmark.settings import Budget, Method, Run, Seeds, Task
from bmdp_agents.benchmark.solved import (
    CHECKPOINTS_RUNNING,
    EVAL_EPISODES,
    checkpoints,
    first_solved,
    threshold_between,
)
from bmdp_agents.benchmark.tasks import Env, make_env, show_true_states, with_horizon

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
) -> Result:
    """Train `agent` on `task` for so many episodes or steps. Errors are raised, and nothing is written."""
    budget = Budget.of(episodes, steps)
    if budget is None:
        raise ValueError("give a budget: episodes= or steps=")
    task = with_horizon(task if isinstance(task, Task) else Task(task))
    method = agent if isinstance(agent, Method) else Method(agent)
    run = Run(task, method, budget, seed, stop_when_solved)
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
        budget=run.budget.amount,
        unit=run.budget.unit,
        settings=run.settings(),
        seeds=seeds._asdict(),
        versions=library_versions(),
        curve={"episodes": [], "steps": [], "value": [], "regret": []},
        error=error,
    )


def training_env(run: Run) -> Env:
    env = make_env(run.task, Seeds.of(run.seed).instance)
    return show_true_states(env) if sees_true_states(run.method) else env


def learn_within(agent: Any, budget: Budget, env: Env) -> None:
    if budget.unit == "steps":
        agent.learn(total_timesteps=budget.amount)
    elif "episodes" in inspect.signature(agent.learn).parameters:
        agent.learn(episodes=budget.amount)
    else:
        agent.learn(total_timesteps=budget.amount * step_limit(env))


def _measure(run: Run, result: Result) -> None:
    memory.reset_peak()
    evaluator = Evaluator(
        lambda: make_env(run.task, Seeds.of(run.seed).instance, for_evaluation=True),
        true_states=sees_true_states(run.method),
    )
    with closing(evaluator), training_env(run) as env:
        _Trial(run, env, evaluator, result).play()
    result.peak_memory_mb = memory.peak_mb()


class _Stop(BaseException):
    """Ends `learn` from inside the environment. An agent's `except Exception` must not catch it."""


class _Trial:
    """The agent gets one `learn` call for its whole budget, so its schedules run as they would alone."""

    def __init__(self, run: Run, env: Env, evaluator: Evaluator, result: Result) -> None:
        self.run, self.evaluator, self.result = run, evaluator, result
        seeds = Seeds.of(run.seed)
        self.evaluation_seeds = np.random.default_rng(seeds.evaluation)
        self.evaluation_seconds = 0.0
        self.schedule = checkpoints(run.budget.amount, run.task.checkpoints)
        self.meter = Meter(env, run.budget.unit, seeds.env, self._checkpoint)
        self.meter.due = self.schedule[0]
        self.agent = agent_factory(run.method, run.budget)(self.meter, seed=seeds.agent)
        result.optimal_value, result.uniform_value = evaluator.optimal_value, evaluator.uniform_value
        result.threshold = run.task.threshold
        if result.threshold is None and result.optimal_value is not None and result.uniform_value is not None:
            result.threshold = threshold_between(result.uniform_value, result.optimal_value)

    def play(self) -> None:
        with threadpool_limits(1):  # sums then add up in the same order on every machine
            start = time.process_time()
            with suppress(_Stop):
                learn_within(self.agent, self.run.budget, self.meter)
                # An agent that stops by itself keeps its policy, so it may be confirmed where it stands.
                for _ in range(CHECKPOINTS_RUNNING):
                    self._checkpoint()
            self.result.cpu_seconds = time.process_time() - start - self.evaluation_seconds
        for name in ("n_states", "stable_after"):
            count = getattr(self.agent, name, None)
            setattr(self.result, name, int(count) if isinstance(count, int | np.integer) else None)

    def _checkpoint(self) -> None:
        start, meter, result = time.process_time(), self.meter, self.result
        last = meter.spent >= self.run.budget.amount
        episodes = max(self.run.task.eval_episodes, EVAL_EPISODES if last else 0)
        result.value = self.evaluator.value(self.agent, episodes, int(self.evaluation_seeds.integers(2**31)))
        result.episodes, result.steps, result.regret = meter.episodes, meter.steps, meter.regret
        for name, entries in result.curve.items():
            entries.append(getattr(result, name))
        latest = result.curve["value"][-CHECKPOINTS_RUNNING:]
        if not result.solved and first_solved(latest, result.threshold) is not None:
            result.solved_at = result.curve[result.unit][-CHECKPOINTS_RUNNING]
        self.evaluation_seconds += time.process_time() - start
        if last or (result.solved and self.run.stop_when_solved):
            raise _Stop
        meter.due = self.schedule[bisect_right(self.schedule, meter.spent)]
