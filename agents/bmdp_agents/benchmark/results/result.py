"""What one run found, and its form on disk."""

import json
from dataclasses import asdict, dataclass, field
from functools import cache
from importlib import metadata
from pathlib import Path
from platform import python_version
from typing import Any

import bmdp_gym
from bmdp_agents.benchmark.run.solved import collapses

FORMAT = 3
LIBRARIES = (
    "gymnasium",
    "numpy",
    "scipy",
    "scikit-learn",
    "stable-baselines3",
    "sb3-contrib",
    "torch",
    "minigrid",
    "bsuite",
)


@dataclass
class Result:
    """What one run found. Each value that is not known is None.

    Attributes:
        task, horizon, agent, seed: the run's place in a report.
        budget, unit: the most "episodes" or "steps" that it could take.
        settings, seeds, versions: all that decides the outcome.
        episodes, steps, regret: totals at the last checkpoint.
        optimal_value, uniform_value, threshold: of the best and the uniform policy, and for solved.
        n_states, stable_after: the agent's attributes of these names.
        solved_at: in the budget's `unit`, and None for a run that was unsolved at its budget.
        value: the policy's, at the last checkpoint.
        scored_by: "expected rewards" where ground truth applies, and otherwise "returns".
        curve: a list each of episodes, steps, value and regret, with an entry for each checkpoint.
        metrics: likewise for "accuracy", "coverage", "training return" and the sweep's own metrics.
        ari: the adjusted Rand index of the final labels and the true states that training visited.
        clean: the decoder's own verdict on whether it has found the states.
        cpu_seconds: of training, without evaluation.
        peak_memory_mb: of the whole process while the run lasted, libraries included (Linux only).
        device, hyperparameters: where a deep agent ran, and what it had in place of its library's defaults.
        error: the traceback of a run that failed.
    """

    task: str
    horizon: int | None
    agent: str
    seed: int
    budget: int
    unit: str
    settings: dict[str, Any] = field(repr=False)
    seeds: dict[str, int] = field(repr=False)
    versions: dict[str, str] = field(repr=False)
    curve: dict[str, list[Any]] = field(repr=False)
    solved_at: int | None = None
    episodes: int = 0
    steps: int = 0
    value: float | None = None
    optimal_value: float | None = None
    uniform_value: float | None = None
    threshold: float | None = None
    regret: float | None = None
    n_states: int | None = None
    stable_after: int | None = None
    cpu_seconds: float | None = None
    peak_memory_mb: float | None = None
    error: str | None = None
    scored_by: str | None = None
    ari: float | None = None
    clean: bool | None = None
    metrics: dict[str, list[float | None]] = field(default_factory=dict, repr=False)
    device: str | None = None
    hyperparameters: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def solved(self) -> bool:
        """Whether it was solved within its budget."""
        return self.solved_at is not None

    @property
    def collapsed(self) -> bool | None:
        """Whether a solved run later fell below half of the way to the optimum, where that is known."""
        if not self.solved or self.threshold is None or self.optimal_value is None:
            return None
        return collapses(self.curve["value"], self.threshold, self.optimal_value)

    def to_json(self) -> str:
        """The content of its file, in the newest format."""
        return json.dumps({"format": FORMAT, **asdict(self)})

    @classmethod
    def read(cls, path: str | Path) -> "Result":
        """The result in a file of this or an older format. Nothing that it names is imported.

        Raises:
            ValueError: if the format is newer, or a field is missing, unknown or of the wrong type.
        """
        return cls.parse(Path(path).read_bytes(), path)

    @classmethod
    def parse(cls, content: bytes, path: str | Path) -> "Result":
        """Like `read`, for the `content` of `path`. Raises `ValueError` likewise."""
        from bmdp_agents.benchmark.results.result_file import FIELDS, current_fields

        try:
            data = json.loads(content)
            version = data.pop("format", None) if isinstance(data, dict) else None
            if type(version) is not int or version < 1:
                raise ValueError("it states no format")
            if version in FIELDS:
                return cls(**current_fields(data, version))
        except (ValueError, RecursionError) as error:
            raise DamagedResult(f"{path} is not a result file, or is damaged: {error}") from error
        raise ValueError(f"{path} has format {version} and this bmdp-gym reads up to {FORMAT}: upgrade it")


class DamagedResult(ValueError):
    """A file is no result of any format that this release knows."""


@cache
def library_versions() -> dict[str, str]:
    """Ours is read from the code, since a clone's installed metadata may be old or missing."""
    found = {name: dist.version for name in LIBRARIES for dist in metadata.distributions(name=name)}
    return {"python": python_version(), "bmdp-gym": bmdp_gym.__version__, **found}
