"""What one run found, and its form on disk."""

import json
from dataclasses import asdict, dataclass, field
from functools import cache
from importlib import metadata
from pathlib import Path
from platform import python_version
from typing import Any

FORMAT = 1
LIBRARIES = ("bmdp-gym", "gymnasium", "numpy", "scipy", "scikit-learn", "stable-baselines3", "torch")


@dataclass
class Result:
    """`solved_at` is in the budget's `unit`, and None for a run that was unsolved at its budget.

    `value` is the greedy policy's at the last checkpoint. `curve` holds a list each of episodes, steps, value
    and regret, with an entry per checkpoint. `cpu_seconds` leaves out evaluation. `peak_memory_mb` is the
    whole process's while the run lasted (Linux only). `error` is the traceback of a run that failed.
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

    @property
    def solved(self) -> bool:
        return self.solved_at is not None

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)})

    @classmethod
    def read(cls, path: Path) -> "Result":
        """The result in a file. Nothing that it names is imported."""
        try:
            data = json.loads(path.read_bytes())
            version = data.pop("format")
            if version == FORMAT:
                return cls(**data)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise DamagedResult(f"{path} is not a result file, or is damaged ({error})") from error
        raise ValueError(f"{path} has format {version!r} and this bmdp-gym reads format {FORMAT}: upgrade it")


class DamagedResult(ValueError):
    pass


@cache
def library_versions() -> dict[str, str]:
    found = {name: dist.version for name in LIBRARIES for dist in metadata.distributions(name=name)}
    return {"python": python_version(), **found}
