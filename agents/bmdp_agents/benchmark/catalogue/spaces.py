"""What tuning searches for each baseline, and the settings that it found."""

import json
import math
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

from bmdp_agents.benchmark.catalogue.agents import AGENTS
from bmdp_agents.benchmark.catalogue.settings import Method, Task
from bmdp_agents.names import unknown

# A tuple (low, high) is a range on a logarithmic scale, of whole numbers if both are. A list is a choice.
Space = dict[str, tuple[float, float] | list[Any]]

_ON_POLICY: Space = {"learning_rate": (1e-4, 1e-2), "ent_coef": (1e-3, 0.1), "gae_lambda": [0.8, 0.95, 1.0]}
_PPO: Space = _ON_POLICY | {"n_steps": [64, 128, 256, 512], "n_epochs": [4, 10]}
_ORACLEQ: Space = {"learning_rate": (0.01, 1.0), "confidence": (1e-4, 1.0)}
_QLEARNING: Space = {"learning_rate": (0.01, 1.0), "exploration_fraction": (0.01, 1.0)}
_URL: Space = _ORACLEQ | {"batch": (2, 200)}
_BONUS: Space = {"bonus": (0.01, 2.0)}
_DQN: Space = {
    "learning_rate": (1e-4, 1e-2),
    "target_update_interval": (10, 1000),
    "exploration_fraction": (0.01, 0.5),
    "exploration_final_eps": (0.01, 0.2),
    "batch_size": [32, 64, 128],
}

SPACES: dict[str, Space] = {
    **dict.fromkeys(["url-kmeans", "url-dbscan"], _URL | {"standardise": [True, False]}),
    "url-gmm": _URL,
    **dict.fromkeys(["oracleq-latent", "oracleq-raw"], _ORACLEQ),
    **dict.fromkeys(["qlearning-latent", "qlearning-raw"], _QLEARNING),
    "pcid": {"episodes_per_level": (50, 1000), "regressor": ["linear", "neural"], "penalty": (0.1, 100.0)},
    "ppe": {
        "episodes_per_level": (100, 2000),
        "learning_rate": (1e-3, 0.01),
        "batch_size": [64, 128, 256],
        "threshold": (0.5, 1.2),
    },
    "homer": {
        "episodes_per_level": (20, 1200),
        "learning_rate": (3e-3, 0.1),
        "batch_size": [128, 256],
        "restarts": [2, 4, 8],
    },
    "briee": {
        "episodes_per_level": (10, 300),
        "bonus": (0.03, 0.5),
        "learning_rate": (0.3, 3.0),
        "rounds": [2, 3, 5],
    },
    "inverse": {
        "learning_rate": (3e-3, 0.05),
        "bottleneck": (1e-4, 0.03),
        "sparsity": (0.02, 0.5),
        "max_steps": [1, 2, 5],
    },
    **dict.fromkeys(["ppo", "ppo-recurrent", "ppo-maskable"], _PPO),
    **dict.fromkeys(["ppo-rnd", "ppo-decoded", "ppo-latent"], _PPO | _BONUS),
    "ppo-hash": _PPO | _BONUS | {"bits": (8, 256)},
    "a2c": _ON_POLICY | {"n_steps": [8, 16, 32, 64]},
    "dqn": _DQN,
    "dqn-decoded": _DQN | _BONUS,
}
TUNED = {path.stem: path for path in (Path(__file__).parents[1] / "tuned").glob("*.json")}  # from `tune`


def with_tuned(method: Method, task: Task) -> Method:
    """The agent with the settings that ship for its name beneath its own, if they were tuned on such a task.

    That is the same id, or one that only adds a word, as BMDP-LockGaussian-v0 does, with its own emission.
    """
    if not isinstance(method.agent, str) or method.agent not in TUNED or "emission" in task.args:
        return method
    shipped = json.loads(TUNED[method.agent].read_bytes())
    tasks, name = shipped["search"]["tasks"], str(task.env).removeprefix("bmdp_gym:")
    if not any(name.startswith(each["env"].rpartition("-v")[0]) for each in tasks):
        return method
    tuned_on = " and ".join(f"{each['env']} at H={each['horizon']}" for each in tasks)
    used = shipped["args"].keys() - method.args.keys()
    return replace(method, args=shipped["args"] | method.args, tuned_on=tuned_on if used else "")


def own_space(method: Method) -> Space:
    """The agent's, without the arguments that `method` fixes."""
    return {key: v for key, v in SPACES.get(str(method.agent), {}).items() if key not in method.args}


def checked_space(method: Method, space: Space | None) -> Space:
    """`space`, or by default the agent's own without the arguments that `method` fixes."""
    if isinstance(method.agent, str) and ":" not in method.agent and method.agent not in AGENTS:
        raise unknown("agent", method.agent, AGENTS)
    if space is None:
        space = own_space(method)
    if not space:
        raise ValueError(
            f"{method.label} has no arguments to search. Name some, as in --search learning_rate=0.001..0.1 "
            f"(in Python, space=), or choose from {', '.join(SPACES)}"
        )
    for key, values in space.items():
        is_range = type(values) is tuple and len(values) == 2 and all(isinstance(v, Real) for v in values)
        if not (0 < values[0] < values[1] < math.inf if is_range else type(values) is list and values):
            raise ValueError(
                f"{key} needs a list of values, or a range with 0 < low < high, not {values!r:.60}"
            )
        if key in method.args:
            raise ValueError(f"{key} is both fixed and searched")
    return space
