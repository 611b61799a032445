"""The arguments and methods that the three decoding wrappers have in common."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

import gymnasium as gym
import numpy as np

from bmdp_agents import saving
from bmdp_agents.arguments import checked_levels, flag, optional_number
from bmdp_agents.base import Horizon
from bmdp_agents.running.bonus import CountBonus
from bmdp_agents.running.callers import EVALUATION, layers, running_call
from bmdp_agents.running.codebook import LABEL, Codebook, KeepObservation
from bmdp_agents.running.envs import EnvShape, is_sb3_vector
from bmdp_agents.running.labelling import Labeller
from bmdp_agents.running.tracker import StateTracker
from bmdp_agents.saving.loader import loader

LABELS_PER_LEVEL = 32  # by default; room for a few dozen states while a table stays small
STATIONARY_LABELS = 1024
SINGLE_FORM = "bmdp_agents.DecodeObservation"
GYMNASIUM_FORM = "bmdp_agents.vector.DecodeObservation"
SB3_FORM = "bmdp_agents.sb3.VecDecodeObservation"


class DecodingWrapper:
    """Shows `Discrete(max_states)` labels, and learns their decoder from the steps that pass through.

    With a horizon a label stands for a level and a state, so a flat `Q[state, action]` works.
    `info["decoded_state"]` holds the label, and after a step `info["extrinsic_reward"]` holds the task's own
    reward.

    Args:
        env: What to wrap.
        decoder, pool_levels, features, memory_mb, memory: As for `DecodingAgent`.
        horizon: "auto" reads the environment's `horizon` attribute. With none, or None, labels have no level.
        seed: Seeds the decoder.
        max_states: The number of labels: by default 32 a level, or 1,024 with no horizon.
        bonus: A step that reaches a decoded state for the nth time is paid `bonus` / √n more. With no
            horizon, or once an episode has terminated before it, the recent mean of that is taken off.
        bonus_counts: n counts arrivals in the "run" or in the "episode", or is the product of "both".
        keep_observation: True shows the environment's own observations in place of the labels. "both" shows a
            `Dict` of "decoded_state" and "observation", or the keys of a `Dict` observation.
        frozen: Whether to start as `freeze` leaves it.
        codebook: Another wrapper's decoder and labels, which `share` and `load` pass. Its settings apply.

    Raises:
        TypeError: If `env` needs another of the three wrappers. The message names it.
        ValueError: If a name is unknown, a space is not supported, or a value is out of range.
    """

    _form: str

    def __init__(
        self,
        env: Any,
        decoder: Any = "auto",
        *,
        horizon: Horizon = "auto",
        max_states: int | None = None,
        pool_levels: bool | None = None,
        features: Any = None,
        memory_mb: float | None = None,
        memory: bool = True,
        seed: int | None = None,
        bonus: float = 0.0,
        bonus_counts: str = "run",
        keep_observation: KeepObservation = False,
        frozen: bool = False,
        codebook: Codebook | None = None,
    ) -> None:
        if (form := _form_for(env)) != self._form:
            raise TypeError(f"{self._form} cannot wrap {env!r:.80}. Use {form}.")
        options: dict[str, Any] = {"pool_levels": pool_levels, "features": features, "memory_mb": memory_mb}
        options["memory"] = flag("memory", memory)
        self._settings = {"decoder": decoder, "horizon": horizon, "max_states": max_states, "seed": seed}
        self._settings |= {"bonus": bonus, "bonus_counts": bonus_counts, "keep_observation": keep_observation}
        self._settings |= options
        self._given = codebook
        if codebook is None:
            shape = EnvShape(env, horizon)
            rng = np.random.default_rng(optional_number("seed", seed))
            default = LABELS_PER_LEVEL * (shape.horizon + 1) if shape.horizon else STATIONARY_LABELS
            codebook = Codebook(
                shape,
                StateTracker(decoder, reader=shape.reader, horizon=shape.horizon, rng=rng, **options),
                optional_number("max_states", max_states, least=2) or default,
                CountBonus(bonus, bonus_counts, centred=not shape.horizon),
                _checked_keep(keep_observation),
            )
        codebook.shape.require(env)
        n_copies = 1 if form == SINGLE_FORM else env.num_envs
        self._codebook = codebook
        self._labeller = Labeller(codebook, n_copies, flag("frozen", frozen))
        self._wrap(env)

    @classmethod
    def _around(cls, env: Any, **arguments: Any) -> Self:
        wrapper = cls.__new__(cls)  # a subclass's constructor may take other arguments
        DecodingWrapper.__init__(wrapper, env, **arguments)
        return wrapper

    @property
    def frozen(self) -> bool:
        """Whether it is as `freeze` leaves it."""
        return self._labeller.frozen

    @frozen.setter
    def frozen(self, frozen: bool) -> None:
        self._labeller.frozen = flag("frozen", frozen)

    @property
    def n_labels(self) -> int:
        """How many labels are in use. Those of states that the decoder has since dropped do not count."""
        return self._codebook.n_in_use

    @property
    def remembers(self) -> list[str]:
        """A sentence for each thing about the episode so far that the labels carry."""
        return self._codebook.tracker.memory.describe()

    @property
    def n_relabellings(self) -> int:
        """How many times the decoder has changed its mind about earlier steps."""
        return self._codebook.n_relabellings

    @property
    def stale_share(self) -> float:
        """The share of all labels shown in training whose steps now have another label."""
        return self._codebook.n_stale / max(1, len(self._codebook.shown))

    def freeze(self) -> Self:
        """Stop learning, giving out labels and paying the bonus. A state with no label shows as the last."""
        self.frozen = True
        return self

    def unfreeze(self) -> Self:
        """Undo `freeze`."""
        self.frozen = False
        return self

    def share(self, env: Any, *, frozen: bool = True) -> Any:
        """Wrap an environment of any of the three kinds in this decoder. Unless frozen, it teaches it too."""
        wrapper = self if (form := _form_for(env)) == self._form else resolve_name(form)
        return wrapper._around(env, codebook=self._codebook, frozen=frozen, **self._settings)

    def decode(self, observations: Any, level: Any = 0) -> Any:
        """The label of one raw observation, or of each in a batch. Changes nothing.

        Where memory has split a state, this cannot tell the parts apart. A wrapper from `share` can.
        """
        book = self._codebook
        rows, batched = book.shape.reader.read_many(observations)
        levels = checked_levels(level, len(rows), book.shape.horizon)
        cells = zip(levels.tolist(), book.tracker.decode(rows, levels).tolist(), strict=True)
        labels = np.array([book.look_up_alone(*cell) for cell in cells], np.int64)
        return labels if batched else labels[0]

    def save(self, path: str | PathLike[str], metadata: dict[str, Any] | None = None) -> Path:
        """Write the decoder and its labels, in the format of `Agent.save`. All three wrappers can load it."""
        return saving.save(self._codebook, path, metadata)

    @loader
    def load(cls: Any, path: str | PathLike[str], env: Any, *, frozen: bool = False, **parts: Any) -> Any:
        """Wrap `env` in a saved decoder. Pass an own `decoder` or `features` again."""
        return cls._around(env, codebook=saving.load(path, Codebook, parts), frozen=frozen)

    def _wrap(self, env: Any) -> None:
        """Call the constructor of the library's own wrapper class, and set the observation space."""
        raise NotImplementedError

    def _shown_space(self, space: gym.Space) -> gym.Space:
        if self._codebook.keep_observation == "both" and isinstance(space, Mapping) and LABEL in space.keys():  # noqa: SIM118
            raise ValueError(f"keep_observation='both' adds the key {LABEL!r}, which the observations have")
        shown = self._shown(space, gym.spaces.Discrete(self._codebook.spare + 1))
        return gym.spaces.Dict(shown) if isinstance(shown, dict) else shown

    def _shown(self, observation: Any, label: Any) -> Any:
        """What the agent sees: of one observation, of a batch, or as a space."""
        if (keep := self._codebook.keep_observation) != "both":
            return observation if keep else label
        # Stable-Baselines3 refuses nested dicts.
        return {
            **(observation if isinstance(observation, Mapping) else {"observation": observation}),
            LABEL: label,
        }

    def _follow_evaluation(self) -> None:
        """While `evaluate_policy` drives the wrapper it is frozen, and shows the model's training labels."""
        labeller, book = self._labeller, self._codebook
        model = running_call(EVALUATION, "model")
        if model is not None and self._given is None:
            training = [
                each for each in layers(getattr(model, "env", None)) if isinstance(each, DecodingWrapper)
            ]
            if training and training[0]._codebook.n_given:
                book = training[0]._codebook
            elif (
                getattr(model, "num_timesteps", 0)
                and book.keep_observation is not True
                and not book.tracker.log.n_steps
            ):
                raise RuntimeError(
                    f"This {type(self).__name__} has learned no labels, so they cannot be those that the "
                    "model knows. Make it with the training wrapper's share(env), or with load(path, env)."
                )
        if book is not labeller.codebook:
            labeller.running.clear()
            labeller.needs_reset = True
        labeller.codebook, labeller.evaluating = book, model is not None


def _form_for(env: Any) -> str:
    if isinstance(env, gym.Env):
        return SINGLE_FORM
    if isinstance(env, gym.vector.VectorEnv):
        return GYMNASIUM_FORM
    if is_sb3_vector(env):
        return SB3_FORM
    raise TypeError(f"env must be a Gymnasium environment or a vector environment, not {env!r:.80}")


def _checked_keep(value: Any) -> KeepObservation:
    if isinstance(value, str) and value != "both":
        raise ValueError(f"keep_observation must be True, False or 'both', not {value!r}")
    return "both" if isinstance(value, str) else flag("keep_observation", value)
