"""The default agent: a tabular learner on states decoded from the same episodes that it learns from."""

from typing import Any

from bmdp_agents.arguments import checked_levels
from bmdp_agents.base import Agent, Horizon
from bmdp_agents.protocols import Array, LearnerFactory, TabularLearner, Trajectory
from bmdp_agents.running.learner_slot import LearnerSlot
from bmdp_agents.running.tracker import StateTracker
from bmdp_agents.saving.schema import saved

SPARE_STATES = 1.5  # a fixed-size table is made this much too large, so that it is rarely rebuilt


@saved("decoding-agent", "_slot tracker")
class DecodingAgent(Agent):
    """Learns a decoder from observations to states, and runs `learner` on those states.

    Every episode serves both. When the decoder changes materially, the log is relabelled and replayed.

    Args:
        env: As for `Agent`, like `discount`, `seed` and `env_seed`.
        decoder: A name, `module:Name`, a scikit-learn clusterer or pipeline, or a `DynamicsDecoder`.
        learner: A name, `module:Name`, or a factory `learner(spec, rng)`.
        horizon: "auto" reads the environment's. With none, the task is stationary and `discount` applies.
        pool_levels: Whether a clusterer is fitted to all levels at once. The default decoder decides itself.
        features: A function, fitted transformer or torch module from a batch of observations to features.
        memory_mb: The bound on kept observations. By default 65,536 of them, in at most 256 MB.

    Raises:
        ValueError: If a name is unknown, a space is not supported, or a number is out of range.
    """

    def __init__(
        self,
        env: Any,
        decoder: Any = "auto",
        learner: str | LearnerFactory = "auto",
        *,
        horizon: Horizon = "auto",
        discount: float = 0.99,
        pool_levels: bool | None = None,
        features: Any = None,
        memory_mb: float | None = None,
        seed: int | None = None,
        env_seed: int | None = None,
    ) -> None:
        super().__init__(env, horizon=horizon, discount=discount, seed=seed, env_seed=env_seed)
        self._slot = LearnerSlot(learner, self.rng)
        self.tracker = StateTracker(
            decoder,
            reader=self._reader,
            horizon=self.horizon,
            pool_levels=pool_levels,
            features=features,
            memory_mb=memory_mb,
            rng=self.rng,
        )
        self._slot.rebuild(self._spec(1))

    @property
    def learner(self) -> TabularLearner:
        return self._slot.learner

    @property
    def decoder(self) -> Any:
        return self.tracker.decoder

    @property
    def n_states(self) -> int:
        """How many states the decoder tells apart. A state that recurs at several levels counts once."""
        return self.tracker.n_states

    def decode(self, observations: Any, level: Any = 0) -> Any:
        """The integer label of one observation or of each in a batch, at one level or at one level each."""
        rows, batched = self._reader.read_many(observations)
        labels = self.tracker.decode(rows, checked_levels(level, len(rows), self.horizon))
        return labels if batched else labels[0]

    def _act(self, observation: Array, level: int, copy: int) -> int:
        return self._slot.act(level, self.tracker.label(observation, level))

    def _update(self, trajectory: Trajectory, copy: int) -> None:
        slot, tracker = self._slot, self.tracker
        relabelled = tracker.add(trajectory)
        outgrown = tracker.n_labels > slot.spec.n_states and not slot.grows
        if outgrown or (relabelled and not slot.relearns):
            slot.rebuild(self._spec(round(SPARE_STATES * tracker.n_labels)), tracker.episodes())
            return
        slot.update(tracker.latest())
        if relabelled:
            slot.relearn(tracker.episodes(gaps=True))

    def _greedy(self, observations: Array, levels: Array) -> Array:
        return self._slot.greedy_actions(levels, self.tracker.decode(observations, levels))
