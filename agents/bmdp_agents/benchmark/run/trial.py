"""Training an agent within its budget, and evaluating it at each checkpoint."""

import inspect
import math
import time
from bisect import bisect_right
from collections.abc import Callable
from contextlib import closing, nullcontext, suppress
from functools import partial, singledispatch
from statistics import fmean
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from bmdp_agents.base import Agent
from bmdp_agents.baselines.generators import GlobalGenerators
from bmdp_agents.benchmark.catalogue.agents import agent_factory, sees_true_states
from bmdp_agents.benchmark.catalogue.settings import POLICIES, Budget, Run, Seeds, load, plain
from bmdp_agents.benchmark.catalogue.tasks import Env, make_env, with_true_states
from bmdp_agents.benchmark.results.result import Result
from bmdp_agents.benchmark.run.decoding import DecodingScorer
from bmdp_agents.benchmark.run.evaluation import Evaluator
from bmdp_agents.benchmark.run.meter import Meter
from bmdp_agents.benchmark.run.solved import (
    CHECKPOINTS_RUNNING,
    EVAL_EPISODES,
    checkpoints,
    first_solved,
    threshold_between,
)
from bmdp_agents.diagnostics.playing import step_limit
from bmdp_agents.diagnostics.states import StateNumbers
from bmdp_agents.diagnostics.truth import ground_truth

TRAINING_RETURN = "training return"
BUILT_IN_METRICS = ("accuracy", "coverage", TRAINING_RETURN, "greedy value", "sampled value")


def training_env(run: Run, numbers: StateNumbers | None = None) -> Env:
    env = make_env(run.task, Seeds.of(run.seed).instance)
    return with_true_states(env, numbers) if sees_true_states(run.method) else env


def learn_within(agent: Any, budget: Budget, env: Env) -> None:
    if budget.unit == "steps":
        agent.learn(total_timesteps=budget.amount)
    elif "episodes" in inspect.signature(agent.learn).parameters:
        agent.learn(episodes=budget.amount)
    else:
        agent.learn(total_timesteps=budget.amount * step_limit(env))


def metric_functions(run: Run) -> dict[str, Callable[[Any, Env], Any]]:
    for name in run.metrics:
        if name in (
            *BUILT_IN_METRICS,
            "solved",
            "collapsed",
            "skyline_ratio",
            *inspect.signature(Result).parameters,
        ):
            raise ValueError(f"every run records {name!r} already: give the metric another name")
    return {
        name: metric if callable(metric) else load(metric, "metric") for name, metric in run.metrics.items()
    }


@singledispatch
def play(run: Run, result: Result) -> None:
    """Fill in `result`, which keeps the checkpoints so far if this raises."""
    instance, true_states = Seeds.of(run.seed).instance, sees_true_states(run.method)
    evaluator = Evaluator(lambda: make_env(run.task, instance, for_evaluation=True), true_states=true_states)
    with closing(evaluator), training_env(run, evaluator.numbers) as env:
        trial = _Trial(run, env, evaluator, result)
        with (
            closing(trial.meter),
            threadpool_limits(1),
        ):  # sums then add up in the same order on every machine
            trial.train()


def _device(agent: Any) -> str | None:
    device = getattr(agent, "device", None) or getattr(getattr(agent, "decoder", None), "device", None)
    return None if device is None else str(device)


class _Stop(BaseException):
    """Ends `learn` from inside the environment. An agent's `except Exception` must not catch it."""


class _Trial:
    """The agent gets one `learn` call for its whole budget, so its schedules run as they would alone."""

    def __init__(self, run: Run, env: Env, evaluator: Evaluator, result: Result) -> None:
        self.run, self.evaluator, self.result, self.truth = run, evaluator, result, evaluator.truth
        seeds = Seeds.of(run.seed)
        if run.task.eval_args:  # regret and coverage belong to the task that is trained on
            with make_env(run.task, seeds.instance) as twin:
                self.truth = ground_truth(twin)
        self.evaluation_seeds = np.random.default_rng(seeds.evaluation)
        self.evaluation_seconds = 0.0
        self.schedule = checkpoints(run.budget.amount, run.task.checkpoints)
        self.end: float = run.allowed
        self.meter = Meter(
            env,
            run.budget.unit,
            seeds.env,
            self._checkpoint,
            self.truth,
            evaluator.numbers,
            partial(training_env, run, evaluator.numbers),
        )
        self.meter.due = self.schedule[0]
        self.decoding = DecodingScorer(evaluator.env, env, evaluator.numbers, seeds.evaluation)
        self.decodes, self.metrics = not sees_true_states(run.method), metric_functions(run)
        self.agent = agent_factory(run.method, run.budget)(self.meter, seed=seeds.agent)
        self.policies = POLICIES[
            "greedy" if isinstance(self.agent, Agent) else run.policy
        ]  # ours never sample
        result.device, result.hyperparameters = (
            _device(self.agent),
            plain(getattr(self.agent, "hyperparameters", {})),
        )
        result.optimal_value, result.uniform_value = evaluator.optimal_value, evaluator.uniform_value
        result.threshold = run.task.threshold
        if result.threshold is None and result.optimal_value is not None and result.uniform_value is not None:
            result.threshold = threshold_between(result.uniform_value, result.optimal_value)

    def train(self) -> None:
        start, result = time.process_time(), self.result
        with suppress(_Stop):
            learn_within(self.agent, self.run.budget, self.meter)
            # An agent that stops by itself keeps its policy, so it may be confirmed where it stands.
            for _ in range(CHECKPOINTS_RUNNING):
                self._checkpoint()
        result.cpu_seconds = time.process_time() - start - self.evaluation_seconds
        for name in ("n_states", "stable_after"):
            count = getattr(self.agent, name, None)
            setattr(result, name, int(count) if isinstance(count, int | np.integer) else None)
        clean = getattr(getattr(self.agent, "decoder", None), "clean", None)
        result.clean = bool(clean) if isinstance(clean, bool | np.bool_) else None
        result.ari = self.decoding.ari(self.agent, self.meter.visited) if self.decodes else None

    def _checkpoint(self) -> None:
        start, meter, result = time.process_time(), self.meter, self.result
        last = meter.spent >= self.end and not (result.solved and self.run.stop_when_solved)
        episodes = max(self.run.task.eval_episodes, EVAL_EPISODES if last else 0)
        needed = result.threshold if self.run.stop_when_solved and not last else None
        seed = int(self.evaluation_seeds.integers(2**31))
        values = {}
        for policy in self.policies:
            self.evaluator.sampled = policy == "sampled"
            with GlobalGenerators(seed).in_use() if self.evaluator.sampled else nullcontext():
                values[f"{policy} value"] = self.evaluator.checkpoint_value(
                    self.agent, episodes, seed, meter, needed
                )
        value = max(values.values())
        result.scored_by = self.evaluator.scored_by
        for name, measured in (self._measured() | (values if len(values) > 1 else {})).items():
            result.metrics.setdefault(name, []).append(measured)
        result.value, result.episodes, result.steps, result.regret = (
            value,
            meter.episodes,
            meter.steps,
            meter.regret,
        )
        for name, entries in result.curve.items():
            entries.append(getattr(result, name))
        latest = result.curve["value"][-CHECKPOINTS_RUNNING:]
        if not result.solved and first_solved(latest, result.threshold) is not None:
            result.solved_at = result.curve[result.unit][-CHECKPOINTS_RUNNING]
            if self.run.stop_when_solved:
                self.end = min(self.run.follow_up * result.solved_at, self.run.budget.amount)
        self.evaluation_seconds += time.process_time() - start
        if meter.spent >= self.end:
            raise _Stop
        meter.due = self.schedule[bisect_right(self.schedule, meter.spent)]

    def _measured(self) -> dict[str, float | None]:
        visited = self.meter.visited
        found = {
            "accuracy": self.decoding.accuracy(self.agent, visited) if self.decodes else None,
            "coverage": len(visited) / int(self.truth.reachable[:-1].sum()) if self.truth else None,
            TRAINING_RETURN: fmean(self.meter.returns) if self.meter.returns else None,
        }
        self.meter.returns.clear()
        for name, metric in self.metrics.items():
            value = metric(self.agent, self.evaluator.env)
            try:
                found[name] = None if value is None or not math.isfinite(value) else float(value)
            except TypeError:
                raise TypeError(f"the metric {name!r} must return a number, not {value!r:.60}") from None
        return found
