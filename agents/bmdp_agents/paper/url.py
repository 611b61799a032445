"""The practical method in the experiments of Feng et al. 2020 (Appendix C)."""

import math
from functools import partial
from typing import Any

import numpy as np

from bmdp_agents.arguments import checked_levels, finite_number, flag, whole_number
from bmdp_agents.base import Agent, Horizon
from bmdp_agents.decoders import DECODERS
from bmdp_agents.learners import OracleQ
from bmdp_agents.learners.episodes import require_fraction
from bmdp_agents.names import resolve
from bmdp_agents.paper.oracle import Decoding, Oracle
from bmdp_agents.paper.standards import LabelStandards
from bmdp_agents.protocols import Array, Experience, Trajectory
from bmdp_agents.running.learner_slot import require_table
from bmdp_agents.schema import saved

MAX_TRAINING_NUMBERS = 25_000_000  # 200 MB as the float64 that clusterers fit; images reach it early


@saved(
    "url-agent",
    "n_states batch batch_growth stability max_training updates_per_refit learner stable_after _oracle "
    "_standards _decoding _training _fitted_on _numbers _updates_due _trajectories",
)
class URLAgent(Agent):
    """OracleQ on the labels of one decoder for all levels, which is refitted until it is stable.

        until the decoder is stable:
            add B trajectories of the learner's policy to the training data
            refit on all of that data; let B grow
            update the learner with `updates_per_refit` further trajectories
        from then on, every trajectory updates the learner

    This is the method of Appendix C in Feng et al. 2020, "Provably Efficient Exploration for Reinforcement
    Learning Using Unsupervised Learning". `stable_after` is the number of trajectories taken until the
    decoder was stable, or None.

    Args:
        env: As for `Agent`, like `horizon`, `discount`, `seed` and `env_seed`.
        decoder: "kmeans", "dbscan", "gmm", or anything else that `DecodingAgent` takes.
        n_states: The number of clusters to find.
        learning_rate: OracleQ's α.
        confidence: OracleQ's c.
        batch: The first B.
        batch_growth: The factor by which B grows.
        stability: The decoder is stable once it finds `n_states` clusters and, on the newest batch, each
            overlaps one of the previous decoder's by this much (intersection over union).
        max_training: After this many training trajectories the last decoder is kept, stable or not.
        updates_per_refit: The learner's trajectories between two refits.
        match_labels: Turns on the label fixing that the experiments skip.
        standardise: Whether each column is scaled before the PCA of "kmeans" and "dbscan".
        pool_levels: Whether one decoder is fitted to all levels.

    Raises:
        ValueError: If a name is unknown, or a value has the wrong type or is out of range.
    """

    def __init__(
        self,
        env: Any,
        decoder: Any = "kmeans",
        *,
        n_states: int = 3,
        horizon: Horizon = "auto",
        discount: float = 0.99,
        seed: int | None = None,
        env_seed: int | None = None,
        learning_rate: float = 0.03,
        confidence: float = 0.03,
        batch: int = 100,
        batch_growth: float = 1.5,
        stability: float = 0.95,
        max_training: int = 3000,
        updates_per_refit: int = 1,
        match_labels: bool = False,
        standardise: bool = True,
        pool_levels: bool = True,
    ) -> None:
        super().__init__(env, horizon=horizon, discount=discount, seed=seed, env_seed=env_seed)
        pool_levels, standardise = flag("pool_levels", pool_levels), flag("standardise", standardise)
        self.n_states = whole_number("n_states", n_states, 1)
        self.batch = whole_number("batch", batch, 1)
        self.batch_growth = finite_number("batch_growth", batch_growth, least=1)
        self.stability = require_fraction("stability", finite_number("stability", stability))
        self.max_training = whole_number("max_training", max_training, 1)
        self.updates_per_refit = whole_number("updates_per_refit", updates_per_refit)
        require_table(spec := self._spec(self.n_states))
        self.learner = OracleQ(
            spec,
            self.rng,
            learning_rate=finite_number("learning_rate", learning_rate),
            confidence=finite_number("confidence", confidence),
        )
        name = decoder if isinstance(decoder, str) else None
        if name in ("kmeans", "dbscan"):
            decoder = partial(resolve(name, "decoder", DECODERS), standardise=standardise)
        # The paper's clusterers would find the levels, not the states, in observations that show the level.
        hide_level = pool_levels and name in ("kmeans", "dbscan", "gmm")
        self._oracle = Oracle(decoder, self.n_states, self.horizon, pool_levels, hide_level)
        self._standards = LabelStandards() if flag("match_labels", match_labels) else None
        self._decoding = self._oracle.blank()
        self._training: list[Trajectory] = []
        self._fitted_on = 0  # how many of the training trajectories the decoder has seen
        self._numbers = 0  # in the training data
        self._updates_due: float = 0  # before training data is gathered again; infinite once refits stop
        self._trajectories = 0
        self.stable_after: int | None = None

    def decode(self, observations: Any, level: Any = 0) -> Any:
        """The learner's states for one observation or a batch, at one level or at one level each."""
        rows, batched = self._reader.read_many(observations)
        states = self._decoding(rows, checked_levels(level, len(rows), self.horizon))
        return states if batched else states[0]

    def _act(self, observation: Array, level: int, copy: int) -> int:
        return self.learner.act(level, self._decoding.state(observation, level))

    def _greedy(self, observations: Array, levels: Array) -> Array:
        return self.learner.q[levels, self._decoding(observations, levels)].argmax(axis=1)

    def _update(self, trajectory: Trajectory, copy: int) -> None:
        self._trajectories += 1
        if self._updates_due:
            self.learner.update(self._decoding.episode(trajectory))
            self._updates_due -= 1
            return
        self._training.append(trajectory)
        self._numbers += trajectory.observations.size
        full = len(self._training) >= self.max_training or self._numbers >= MAX_TRAINING_NUMBERS
        if full or len(self._training) - self._fitted_on >= self.batch:
            self._refit(last=full)

    def _refit(self, last: bool) -> None:
        batch = self._training[self._fitted_on :]
        unseen = self._oracle.experience(batch)  # by the old decoder, which makes it a fair test
        decoding = self._oracle.fit(self._training, self.rng)
        if self._standards is not None:
            decoding = self._standards.fix(decoding)
            self._standards.confirm(decoding, unseen, len(batch))
        if self._is_stable(decoding, unseen):
            self.stable_after = self._trajectories
        self._decoding = decoding
        if last or self.stable_after is not None:
            self._training, self._updates_due = [], math.inf
        else:
            self._fitted_on, self._updates_due = len(self._training), self.updates_per_refit
            self.batch = math.ceil(self.batch * self.batch_growth)

    def _is_stable(self, decoding: Decoding, data: Experience) -> bool:
        old = self._decoding.clusters(data.observations, data.levels)
        new = decoding.clusters(data.observations, data.levels)
        return len(np.unique(new)) >= self.n_states and worst_overlap(old, new) >= self.stability


def worst_overlap(old: Array, new: Array) -> float:
    """The least, over the new clusters, of the best intersection over union with an old one.

    Plain agreement would not do: the dead state is most of the data, and would hide a lost live state.
    """
    old, new = np.unique(old, return_inverse=True)[1], np.unique(new, return_inverse=True)[1]
    both = np.zeros((old.max() + 1, new.max() + 1))
    np.add.at(both, (old, new), 1)
    either = both.sum(axis=0) + both.sum(axis=1, keepdims=True) - both
    return float((both / either).max(axis=0).min())
