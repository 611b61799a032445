"""The registered ids: each is a latent task, an emission and their defaults."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import gymnasium as gym

from bmdp_gym import tasks
from bmdp_gym.arguments import one_of, typed
from bmdp_gym.emissions import Emission
from bmdp_gym.emissions.named import UnknownOption, is_latent
from bmdp_gym.env import BlockMDPEnv
from bmdp_gym.mdp import LatentMDP
from bmdp_gym.outline import outline_then_task
from bmdp_gym.procedural import ProceduralEnv
from bmdp_gym.vector import BlockMDPVectorEnv


@dataclass(frozen=True)
class Preset:
    description: str
    task: Callable[..., LatentMDP]
    emission: str
    observe_level: bool = True
    options: dict[str, Any] = field(default_factory=dict)


PRESETS = {
    "BMDP-Lock-v0": Preset("Combination lock; Gaussian observations and the level", tasks.lock, "gaussian"),
    "BMDP-LockGaussian-v0": Preset(
        "The paper's lock with its Gaussian observations; no level", tasks.lock, "gaussian", False
    ),
    "BMDP-LockBernoulli-v0": Preset(
        "The paper's lock with its coin-flip observations; no level", tasks.lock, "bits", False
    ),
    "BMDP-DiabolicalLock-v0": Preset(
        "Ten-action lock with a lure; Hadamard-mixed observations", tasks.diabolical_lock, "hadamard"
    ),
    "BMDP-DigitsLock-v0": Preset("Combination lock seen as real handwritten digits", tasks.lock, "digits"),
    "BMDP-DistractedLock-v0": Preset(
        "Combination lock among exogenous Markov chains, rotated",
        tasks.lock,
        "onehot",
        options={"n_chains": 8, "rotate": True},
    ),
    "BMDP-DeepSea-v0": Preset("Deep sea; Gaussian observations of the column", tasks.deep_sea, "gaussian"),
    "BMDP-Maze-v0": Preset("Slippery 6x6 maze from noisy 48x48 pixels", tasks.Maze, "pixels", False),
    "BMDP-Random-v0": Preset("Sparse random MDP; Gaussian observations", tasks.random_mdp, "gaussian"),
    "BMDP-ExoLock-v0": Preset("Two-chain lock, mixed with exogenous bits", tasks.exo_lock, "exobits"),
    "BMDP-ChainLock-v0": Preset(
        "Lock that resets on a mistake, among 512 bits; no level", tasks.chain_lock, "chainbits", False
    ),
    "BMDP-MultiMaze-v0": Preset(
        "Nine four-room mazes, of which the actions move one; no level", tasks.four_rooms, "mazes", False
    ),
    "BMDP-TextRooms-v0": Preset(
        "A lock of rooms, told in sentences; no level", tasks.lock, "text", False, {"n_live": 4}
    ),
    "BMDP-RiverSwim-v0": Preset("RiverSwim; Gaussian observations", tasks.river_swim, "gaussian"),
    "BMDP-CueLock-v0": Preset("A cue, shown once, opens a door after a corridor", tasks.cue_lock, "gaussian"),
}
PROCEDURAL = {
    "BMDP-Procedural-v0": "A task, a vector emission and distractors, all drawn by instance",
    "BMDP-ProceduralRich-v0": "A task and its pictures or text, all drawn by instance",
}
ENV_IDS = {env_id: preset.description for env_id, preset in PRESETS.items()} | PROCEDURAL


class PresetEnv(BlockMDPEnv):
    """What `gym.make` builds. Each option goes to the task if it takes it, and otherwise to the emission."""

    def __init__(
        self,
        preset: str,
        *,
        emission: Emission | str | None = None,
        observe_level: bool | None = None,
        instance: int = 0,
        **options: Any,
    ) -> None:
        chosen = PRESETS[one_of("preset", preset, PRESETS)]
        emission = chosen.emission if emission is None else emission
        if observe_level is None:
            is_skyline = is_latent(emission)
            observe_level = chosen.observe_level and not is_skyline
        task_keys = inspect.signature(chosen.task).parameters
        horizon = options.pop("horizon", task_keys["horizon"].default)
        task_options = {key: options.pop(key) for key in task_keys if key in options}
        try:
            for mdp in outline_then_task(partial(chosen.task, instance=instance, **task_options), horizon):
                super().__init__(mdp, emission, instance=instance, observe_level=observe_level, **options)
        except UnknownOption as error:
            common = "emission, observe_level, n_chains, loudness, rotate, render_mode"
            raise TypeError(f"{error}; {preset} takes {', '.join(task_keys)}, {common}") from None


def make_vector_env(
    num_envs: int,
    autoreset_mode: Any = "NextStep",
    *,
    max_episode_steps: int | None = None,
    disable_env_checker: bool | None = None,
    **options: Any,
) -> BlockMDPVectorEnv:
    """What `gym.make_vec` calls, with `gym.make`'s own arguments too; a batch has no checker to disable."""
    typed("disable_env_checker", disable_env_checker, bool | None)
    single = (ProceduralEnv if options["preset"] in PROCEDURAL else PresetEnv)(**options)
    return BlockMDPVectorEnv(
        single, num_envs, autoreset_mode=autoreset_mode, max_episode_steps=max_episode_steps
    )


def register_all() -> None:
    for env_id, preset in PRESETS.items():
        horizon = inspect.signature(preset.task).parameters["horizon"].default
        gym.register(
            env_id,
            entry_point=f"{__name__}:PresetEnv",
            vector_entry_point=f"{__name__}:make_vector_env",
            kwargs={"preset": env_id, "horizon": horizon, "emission": preset.emission, **preset.options},
        )
    for env_id in PROCEDURAL:
        gym.register(
            env_id,
            entry_point="bmdp_gym.procedural:ProceduralEnv",
            vector_entry_point=f"{__name__}:make_vector_env",
            kwargs={"preset": env_id, "horizon": None},
        )
