"""A policy that was planned in a learned model."""

from functools import partial
from typing import Any, NoReturn

from bmdp_agents.base import Agent
from bmdp_agents.model.goals import Plan
from bmdp_agents.protocols import Array
from bmdp_agents.running.collector import Progress
from bmdp_agents.running.predicting import table_actions, with_memory
from bmdp_agents.running.tracker import StateTracker
from bmdp_agents.schema import DECLARED, saved


@saved("planned-policy", "tracker actions value")
class PlannedPolicy(Agent):
    """What `DecodingAgent.plan` returns. It has an agent's `predict`, `save` and `load`, and never changes.

    Attributes:
        value: By the model, the chance of reaching the goal, or the expected sum of the rewards.
        actions: The action for each level and state, counted from 0, as [H, S], or [1, S] for all levels.
    """

    def __init__(self, agent: Agent, tracker: StateTracker, plan: Plan) -> None:
        for attribute in DECLARED["agent"].fields.values():
            if hasattr(agent, attribute):  # some are optional
                setattr(self, attribute, getattr(agent, attribute))
        self._progress = Progress(0)
        self.tracker = tracker
        self.actions, self.value = plan

    def __repr__(self) -> str:
        return (
            f"PlannedPolicy(n_states={self.actions.shape[1]}, horizon={self.horizon}, value={self.value:.3g})"
        )

    def learn(self, *_: Any, **__: Any) -> NoReturn:
        """Raises `TypeError`: a plan is fixed."""
        raise TypeError("A planned policy is fixed. Let the agent learn further, and call its plan again.")

    def _policy(
        self, rows: Array, levels: Array, masks: Array | None, memories: Array
    ) -> tuple[Array, Array | None]:
        choose, labels = partial(table_actions, self.actions), self.tracker.decode(rows, levels)
        return with_memory(self.tracker.memory, choose, levels, labels, masks, memories)
