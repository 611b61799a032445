"""One run of the battery. bsuite scores the training episodes themselves, so nothing is evaluated."""

import inspect
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from typing import Any

import gymnasium as gym
import numpy as np
from threadpoolctl import threadpool_limits

from bmdp_agents.benchmark.catalogue.agents import agent_factory
from bmdp_agents.benchmark.catalogue.bsuite_tasks import PREFIX, bsuite_settings, bsuite_task
from bmdp_agents.benchmark.catalogue.settings import Budget, Method, Run, Seeds, Task
from bmdp_agents.benchmark.results.result import Result
from bmdp_agents.benchmark.run.trial import play
from bmdp_agents.benchmark.scorecard.bsuite.rules import RULES, Setting
from bmdp_agents.diagnostics.playing import Policy

SCORE = "bsuite_score"  # a run's, among its result's metrics
QUICK_SETTINGS = 3  # the middle one of each third of an experiment's list


class BsuiteRun(Run):
    """Sweeps store, resume and share it out as any other run."""


def runs_of(method: Method, experiments: Sequence[str], quick: bool) -> list[Run]:
    """Each setting has a seed of its own, since many differ in nothing else."""
    runs: list[Run] = []
    for experiment in experiments:
        n = sum(each.startswith(f"{experiment}/") for each in bsuite_settings())
        sample = [n * (2 * k + 1) // (2 * QUICK_SETTINGS) for k in range(QUICK_SETTINGS)]
        budget = Budget(RULES[experiment].episodes)
        runs += [
            BsuiteRun(Task(f"{PREFIX}{experiment}/{number}"), method, budget, seed=number)
            for number in (sample if quick else range(n))
        ]
    return runs


def setting_of(task: str) -> tuple[str, Setting]:
    """The experiment that a task belongs to, and its arguments."""
    bsuite_id = task.removeprefix(PREFIX)
    return bsuite_id.partition("/")[0], bsuite_settings()[bsuite_id]


class _Scored(BaseException):
    """Ends `learn` from inside the environment. An agent's `except Exception` must not catch it."""


class Tally(gym.Wrapper[Any, Any, Any, Any]):
    """Keeps bsuite's totals, and ends the run once they fix its score.

    The environment's chance comes from `seed` alone. An episode that the agent abandons is played out at
    random and counted, or it would be experience for free.
    """

    def __init__(self, task: str, seed: int) -> None:
        super().__init__(bsuite_task(task))
        experiment, self._setting = setting_of(task)
        self._rule, self._rng = RULES[experiment], np.random.default_rng(seed)
        self.episodes, self.steps, self.total_return, self._under_way = 0, 0, 0.0, False
        self.score: float | None = None
        self.env.reset(seed=seed)
        self._info = self.env.get_wrapper_attr("source").bsuite_info

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        while self._under_way:
            self.step(self._rng.integers(self.action_space.n))  # type: ignore[attr-defined]
        return self.env.reset()

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        outcome: Any = self.env.step(action)
        self.steps += 1
        self.total_return += outcome[1]
        self._under_way = not outcome[2]
        if outcome[2]:
            self.episodes += 1
            totals = {"episode": self.episodes, "total_return": self.total_return, **self._info()}
            self.score = self._rule.run_score(self._setting, totals)
            if self.score is not None:
                raise _Scored
        return outcome


@play.register
def _play(run: BsuiteRun, result: Result) -> None:
    seeds, task = Seeds.of(run.seed), str(run.task.env)
    with Tally(task, seeds.env) as env, threadpool_limits(1):
        agent, start = agent_factory(run.method, run.budget)(env, seed=seeds.agent), time.process_time()
        with suppress(_Scored):
            if "episodes" in inspect.signature(agent.learn).parameters:
                agent.learn(episodes=run.budget.amount)
            else:
                agent.learn(total_timesteps=run.budget.amount * _episode_length(task))
            while True:  # an agent that stops by itself plays its policy for the rest
                _play_greedily(agent, env)
    result.cpu_seconds, result.episodes, result.steps = time.process_time() - start, env.episodes, env.steps
    result.value, result.scored_by = env.total_return / env.episodes, "returns"
    for name, entries in result.curve.items():
        entries.append(getattr(result, name))
    result.metrics[SCORE] = [env.score]


def _episode_length(task: str) -> int:
    """In these experiments it is the same whatever is played."""
    env = bsuite_task(task)
    env.reset()
    return next(steps for steps in count(1) if env.step(0)[2])


def _play_greedily(agent: Any, env: Tally) -> None:
    policy, observation, ended = Policy(agent, 1, env.action_space), env.reset()[0], False
    while not ended:
        observation, _, ended, _, _ = env.step(policy(observation[None])[0])
