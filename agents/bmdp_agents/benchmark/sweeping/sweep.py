"""A sweep: tasks × horizons × agents × seeds."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from bmdp_agents.arguments import check_arguments, flag, whole_number
from bmdp_agents.benchmark.catalogue.agents import AGENTS, SKYLINE
from bmdp_agents.benchmark.catalogue.settings import Budget, Method, Metric, Run, Task
from bmdp_agents.benchmark.catalogue.spaces import own_space, with_tuned
from bmdp_agents.benchmark.catalogue.tasks import is_named, unknown_env, with_horizon
from bmdp_agents.benchmark.sweeping.entries import (
    FIRST_TUNING_SEED,
    MAX_RUNS,
    AgentEntry,
    Cell,
    Grid,
    TaskEntry,
    combinations,
    varied,
)
from bmdp_agents.names import unknown

DEFAULT_BUDGET = Budget(1_000)
DEFAULT_SEEDS = 5


class Sweep:
    """Every agent on every task, at every horizon and seed.

    Args:
        envs, agents: names, `Task`s and `Method`s, or entries with settings of their own.
        horizons: by default each task's own.
        seeds, first_seed: how many seeds, and from which. Seed n plays instance n of our tasks.
        episodes, steps: each run's budget; give at most one.
        stop_when_solved: end a run at its third good checkpoint.
        tuning_seeds: how many seeds each combination in a grid is tried on.
        description: a line about the sweep.
        vary: a list of values for each of some arguments of every environment.
        metrics: functions `metric(agent, env)` by name, whose values are recorded at each checkpoint.
        times_skyline: give up a run that is unsolved at this multiple of the episodes that the `latent` agent
            needed with the same seed. That agent is run first, and the budget still bounds both.
        follow_up: with `stop_when_solved`, go on to this multiple of what solving took, to see if it lasts.
        policy: as in `run_one`.
        trials: so many settings of each baseline without a grid are tried on each task, as by `tune`.

    Raises:
        ValueError: if a value has the wrong type, or a label is unknown or listed twice.
    """

    def __init__(
        self,
        envs: Sequence[Any],
        agents: Sequence[Any],
        *,
        horizons: Sequence[int] = (),
        seeds: int = DEFAULT_SEEDS,
        episodes: int | None = None,
        steps: int | None = None,
        stop_when_solved: bool = False,
        tuning_seeds: int = 2,
        description: str = "",
        first_seed: int = 0,
        vary: Grid | None = None,
        metrics: dict[str, Metric] | None = None,
        times_skyline: float | None = None,
        follow_up: float = 1.0,
        policy: str = "greedy",
        trials: int = 1,
    ) -> None:
        self.times_skyline, self.follow_up = _factor(times_skyline), _factor(follow_up, "follow_up") or 1.0
        seeds, tuning_seeds = whole_number("seeds", seeds), whole_number("tuning_seeds", tuning_seeds)
        first_seed, stop_when_solved = (
            whole_number("first_seed", first_seed),
            flag("stop_when_solved", stop_when_solved),
        )
        check_arguments(Sweep, {"episodes": episodes, "steps": steps})
        self.first_seed, self.vary, self.metrics = first_seed, dict(vary or {}), dict(metrics or {})
        self.trials = whole_number("trials", trials, 1)
        self.envs = [_task_entry(env) for env in ([envs] if isinstance(envs, str) else envs)]
        self.agents = [_agent_entry(agent) for agent in ([agents] if isinstance(agents, str) else agents)]
        self.horizons, self.seeds, self.tuning_seeds = list(horizons), seeds, tuning_seeds
        self.budget = Budget.of(episodes, steps) or DEFAULT_BUDGET
        self.stop_when_solved, self.description, self.policy = stop_when_solved, description, policy
        labels = [entry.task.label for entry in self.envs]
        for kind, names in (("env", labels), ("agent", [a.method.label for a in self.agents])):
            if not names:
                raise ValueError(f"a sweep needs {kind}s, and has none")
            if len(set(names)) < len(names):
                raise ValueError(f"the {kind} {Counter(names).most_common(1)[0][0]!r} is listed twice")
        if len(self.envs) * len(self.agents) > MAX_RUNS:
            raise ValueError(f"the sweep pairs over {MAX_RUNS:,} envs and agents, which is the limit")
        for label in {label for agent in self.agents for label in agent.envs}.difference(labels):
            raise unknown("environment label", label, labels)

    def override(
        self,
        *,
        envs: Sequence[str] = (),
        agents: Sequence[str] = (),
        horizons: Sequence[int] = (),
        seeds: int | None = None,
        episodes: int | None = None,
        steps: int | None = None,
        env_args: dict[str, Any] | None = None,
        stop_when_solved: bool | None = None,
        first_seed: int | None = None,
        vary: Grid | None = None,
        agent_vary: Grid | None = None,
        times_skyline: float | None = None,
        policy: str | None = None,
        trials: int | None = None,
    ) -> "Sweep":
        """A copy with these in place of its own. An env or agent named by its label keeps its settings.

        The arguments are the constructor's, with `env_args` for every environment and `agent_vary` for every
        agent.

        Raises:
            ValueError: if a name is unknown.
        """
        own_envs = {entry.task.label: entry for entry in self.envs}
        own_agents = {entry.method.label: entry for entry in self.agents}
        budget, other = Budget.of(episodes, steps), Sweep.__new__(Sweep)
        vars(other).update(vars(self), envs=[], agents=[], vary={})
        for name in dict.fromkeys(envs or own_envs):
            if name not in own_envs and not is_named(name):
                raise unknown_env(name, own_envs)
            entry = own_envs.get(name) or _task_entry(name)
            task = entry.task
            if env_args:
                label = Task(task.label, env_args).label
                task = replace(task, args={**task.args, **env_args}, label=label)
            own = {
                key: values
                for key, values in {**self.vary, **entry.vary}.items()
                if key not in (env_args or {})
            }
            other.envs.append(
                replace(entry, task=task, horizons=horizons or entry.horizons, vary={**own, **(vary or {})})
            )
            for key, agent in own_agents.items():
                if name in agent.envs:
                    own_agents[key] = replace(agent, envs=[*agent.envs, task.label])
        for name in dict.fromkeys(agents or own_agents):
            if name not in own_agents and name not in AGENTS and ":" not in name:
                raise unknown("agent", name, {**own_agents, **AGENTS})
            agent = own_agents.get(name) or _agent_entry(name)
            agent = replace(
                agent,
                policy=policy or agent.policy,
                trials=trials or agent.trials,
                vary={**agent.vary, **(agent_vary or {})},
            )
            if budget is not None:
                agent = replace(agent, budget=budget, per_level=False)
            other.agents.append(agent if seeds is None else replace(agent, seeds=seeds))
        if stop_when_solved is not None:
            other.stop_when_solved = stop_when_solved
        other.first_seed = self.first_seed if first_seed is None else whole_number("first_seed", first_seed)
        other.times_skyline = _factor(times_skyline) or self.times_skyline
        return other

    def cells(self) -> list[Cell]:
        """One for each task, horizon and agent. Raises ValueError if there are none, or too many runs."""
        cells, total = [], 0
        for cell in self._cells():
            total += cell.seeds + cell.tuning_seeds * max(len(cell.candidates), cell.trials) * cell.is_tuned
            if total > MAX_RUNS:
                raise ValueError(f"the sweep has over {MAX_RUNS:,} runs, which is the limit")
            cells.append(cell)
        if not cells:
            raise ValueError("none of these agents runs on any of these environments")
        return cells

    def _cells(self) -> Iterator[Cell]:
        agents = [replace(a, method=method) for a in self.agents for method in varied(a.method, a.vary)]
        for entry in self.envs:
            for task in self._tasks(entry):
                for agent in agents:
                    if not agent.envs or entry.task.label in agent.envs:
                        yield self._cell(task, agent, entry)

    def _tasks(self, entry: TaskEntry) -> Iterator[Task]:
        vary, own = {**self.vary, **entry.vary}, entry.task.horizon or entry.task.args.get("horizon")
        horizons = vary.pop("horizon", entry.horizons) or ([own] if own else self.horizons) or [None]
        for task in varied(entry.task, vary):
            yield from (with_horizon(replace(task, horizon=horizon)) for horizon in dict.fromkeys(horizons))

    def _cell(self, task: Task, agent: AgentEntry, entry: TaskEntry) -> Cell:
        budget = entry.budget or self.budget
        seeds, label = self.seeds if agent.seeds is None else agent.seeds, agent.method.label
        if not 1 <= seeds <= FIRST_TUNING_SEED or self.tuning_seeds < 1:
            raise ValueError(f"seeds and tuning_seeds must be from 1 to {FIRST_TUNING_SEED:,}")
        grid = combinations(agent.grid, f"the grid of {label!r}")
        trials = (agent.trials or self.trials) if not agent.grid and own_space(agent.method) else 1
        space = own_space(agent.method) if trials > 1 else {}
        if (len(grid) > 1 or space) and -seeds < self.first_seed - FIRST_TUNING_SEED < self.tuning_seeds:
            raise ValueError(f"{label!r} is tuned on seeds from {FIRST_TUNING_SEED:,}: report it on others")
        run = Run(
            task,
            with_tuned(agent.method, task),
            agent.budget_on(task, budget),
            self.first_seed,
            metrics=self.metrics,
            policy=agent.policy or self.policy,
        )
        if not entry.whole_budget:
            factor = None if agent.method.agent == SKYLINE else self.times_skyline
            run = replace(
                run, stop_when_solved=self.stop_when_solved, times_skyline=factor, follow_up=self.follow_up
            )
        tuning_task = replace(task, horizon=agent.tuning_horizon or task.horizon)
        tuning_budget = agent.budget_on(tuning_task, budget)
        return Cell(run, seeds, grid, tuning_task, tuning_budget, self.tuning_seeds, space, trials)


def _factor(value: float | None, name: str = "times_skyline") -> float | None:
    check_arguments(Sweep, {name: value})
    if value is not None and not 1 <= value < math.inf:
        raise ValueError(f"{name} must be at least 1, not {value}")
    return value and float(value)


def _task_entry(env: Any) -> TaskEntry:
    return env if isinstance(env, TaskEntry) else TaskEntry(env if isinstance(env, Task) else Task(env))


def _agent_entry(agent: Any) -> AgentEntry:
    if isinstance(agent, AgentEntry):
        return agent
    return AgentEntry(agent if isinstance(agent, Method) else Method(agent))
