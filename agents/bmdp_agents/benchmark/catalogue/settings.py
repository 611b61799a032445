"""Everything that decides the outcome of one run: a task, an agent, a budget and a seed."""

import hashlib
import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from bmdp_agents.arguments import check_fields
from bmdp_agents.benchmark.run.solved import EVAL_EPISODES
from bmdp_agents.names import resolve, unknown

OPAQUE = "opaque object"  # marks a setting of which only the repr could be kept
MAX_EVALUATION = 1_000_000  # episodes in one evaluation, and evaluations in one run

POLICIES = {"greedy": ["greedy"], "sampled": ["sampled"], "better": ["greedy", "sampled"]}

Metric = str | Callable[[Any, Any], float]  # metric(agent, env), or its module:Name


@dataclass(frozen=True)
class Task:
    """An environment, and how policies are judged on it.

    Args:
        env: a Gymnasium id, a name in `tasks.TASKS`, or a function (or its `module:Name`) that makes one.
        args: the environment's arguments.
        horizon: by default the environment's own.
        label: its name in reports; by default `env` and `args`.
        eval_args: override `args` in evaluation alone.
        threshold: the value that counts as solved, for tasks with no known optimum.
        eval_episodes: played at each checkpoint.
        checkpoints: so many evenly spaced evaluations, in place of one every 5%.

    Raises:
        ValueError: if a number is of the wrong type or out of range.
    """

    env: str | Callable[..., Any]
    args: dict[str, Any] = field(default_factory=dict)
    horizon: int | None = None
    label: str = ""
    eval_args: dict[str, Any] = field(default_factory=dict)
    threshold: float | None = None
    eval_episodes: int = EVAL_EPISODES
    checkpoints: int | None = None

    def __post_init__(self) -> None:
        check_fields(self)
        for name in ("eval_episodes", "checkpoints"):
            count = getattr(self, name)
            if count is not None and not 1 <= count <= MAX_EVALUATION:
                raise ValueError(f"{name} must be from 1 to {MAX_EVALUATION:,}, not {count:,}")
        object.__setattr__(self, "label", self.label or default_label(self.env, self.args))


@dataclass(frozen=True)
class Method:
    """An agent with its arguments.

    Args:
        agent: a name in `AGENTS`, `module:Name`, or such a class or function itself.
        args: its arguments. They override the tuned settings that a name may come with.
        label: its name in reports; by default `agent` and `args`.
        tuned_on: what some of `args` were tuned on. The benchmark fills it in.
    """

    agent: str | Callable[..., Any]
    args: dict[str, Any] = field(default_factory=dict)
    label: str = ""
    tuned_on: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "label", self.label or default_label(self.agent, self.args))


@dataclass(frozen=True)
class Budget:
    """How much a run may take from its environment.

    Args:
        amount: at least 1.
        unit: "episodes" or "steps".

    Raises:
        ValueError: if either is anything else.
    """

    amount: int
    unit: str = "episodes"

    def __post_init__(self) -> None:
        check_fields(self)
        if self.unit not in ("episodes", "steps"):
            raise ValueError(f"a budget is in 'episodes' or 'steps', not {self.unit!r}")
        if self.amount < 1:
            raise ValueError(f"{self.unit} must be at least 1, not {self.amount}")

    @classmethod
    def of(cls, episodes: int | None = None, steps: int | None = None) -> "Budget | None":
        """The budget in whichever is given, or None. Raises ValueError if both are."""
        if episodes is not None and steps is not None:
            raise ValueError("give a budget in episodes or in steps, not both")
        if steps is not None:
            return cls(steps, "steps")
        return None if episodes is None else cls(episodes)


class Seeds(NamedTuple):
    instance: int
    env: int
    agent: int
    evaluation: int

    @classmethod
    def of(cls, seed: int) -> "Seeds":
        """Seed n plays task instance n; the other three streams are independent of it and each other."""
        return cls(seed, *np.random.SeedSequence(seed).generate_state(3).tolist())


@dataclass(frozen=True)
class Run:
    """With `times_skyline`, it ends at the checkpoint `cutoff`, which follows from the skyline's run."""

    task: Task
    method: Method
    budget: Budget
    seed: int = 0
    stop_when_solved: bool = False
    metrics: dict[str, Metric] = field(default_factory=dict)
    times_skyline: float | None = None
    cutoff: int | None = None
    follow_up: float = 1.0
    policy: str = "greedy"

    def __post_init__(self) -> None:
        if not isinstance(self.policy, str) or self.policy not in POLICIES:
            raise unknown("policy", self.policy, POLICIES)

    @property
    def allowed(self) -> int:
        return self.cutoff or self.budget.amount

    def settings(self) -> dict[str, Any]:
        """The run as plain data, with classes and functions by name."""
        data = plain(asdict(self))
        del data["cutoff"]
        return data


def load(name: str, kind: str) -> Callable[..., Any]:
    """The class or function that `module:Name` stands for. Importing the module runs its code."""
    found = resolve(name, kind)
    if not callable(found):
        raise ValueError(f"{name!r} is not a class or a function")
    return found


def digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]


def default_label(part: Any, args: dict[str, Any]) -> str:
    name = part if isinstance(part, str) else getattr(part, "__name__", type(part).__name__)
    return " ".join([name, *(f"{key}={getattr(value, '__name__', value)}" for key, value in args.items())])


def plain(data: Any) -> Any:
    return json.loads(json.dumps(data, default=_plain))


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    name = getattr(value, "__qualname__", "<")
    if "<" not in name:
        return f"{value.__module__}:{name}"
    return {OPAQUE: repr(value)}


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)
