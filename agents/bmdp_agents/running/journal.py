"""The calls that changed a user's learner, which rebuild it after loading."""

from array import array
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from bmdp_agents.protocols import Array, Episode
from bmdp_agents.schema import saved

RELEARN = 2  # in place of a `terminated` flag: the entry is a call of `relearn`, and its episodes follow
MASKED = 4  # added to the flag of an episode that has masks
START = 8  # the flag's multiple of this is the episode's `start`


@saved("journal", "rng_state acts updates states actions rewards masks")
class Journal:
    """Every call that has changed a learner since it was built, in flat arrays."""

    def __init__(self, rng_state: Any) -> None:
        self.rng_state = rng_state
        self.acts = array("i")  # level, state, level, state, ...; ~level if there was a mask
        self.updates = array("q")  # for each episode: len(acts) by then, its steps, and a flag
        self.states, self.actions, self.rewards = array("i"), array("i"), array("d")
        self.masks = array("B")  # of all calls, in their order

    def add_act(self, level: int, state: int, mask: Array | None) -> None:
        """Note a call of `act`."""
        self.acts.extend((level if mask is None else ~level, state))
        if mask is not None:
            self.masks.frombytes(mask.tobytes())

    def add(self, episode: Episode) -> None:
        """Note a call of `update`."""
        self.states.extend(episode.states.tolist())
        self.actions.extend(episode.actions.tolist())
        self.rewards.extend(episode.rewards.tolist())
        flag = bool(episode.terminated) + START * episode.start
        if episode.masks is not None:
            flag += MASKED
            self.masks.frombytes(episode.masks.tobytes())
        self.updates.extend((len(self.acts), len(episode.actions), flag))

    def add_relearning(self, episodes: Sequence[Episode]) -> None:
        """Note a call of `relearn`."""
        self.updates.extend((len(self.acts), len(episodes), RELEARN))
        for episode in episodes:
            self.add(episode)

    def replay(self, learner: Any, n_actions: int) -> None:
        """Make the same calls, in the same order, to a new learner."""
        states, actions = np.array(self.states, np.int64), np.array(self.actions, np.int64)
        masks = iter(np.array(self.masks, bool).reshape(-1, n_actions))
        rewards, entries = np.array(self.rewards), iter(np.reshape(self.updates, (-1, 3)).tolist())
        acted = count = step = 0

        def episode(size: int, flag: int) -> Episode:
            nonlocal count, step
            taken, visited = slice(step, step + size), slice(step + count, step + count + size + 1)
            count, step = count + 1, step + size
            allowed = np.array(list(islice(masks, size + 1))) if flag & MASKED else None
            return Episode(
                states[visited], actions[taken], rewards[taken], bool(flag & 1), allowed, flag // START
            )

        for acts, size, flag in entries:
            self._replay_acts(learner, range(acted, acted := acts, 2), masks)
            if flag == RELEARN:
                learner.relearn([episode(*entry[1:]) for entry in islice(entries, size)])
            else:
                learner.update(episode(size, flag))
        self._replay_acts(learner, range(acted, len(self.acts), 2), masks)

    def _replay_acts(self, learner: Any, positions: range, masks: Iterator[Array]) -> None:
        for position in positions:
            level, state = self.acts[position : position + 2]
            if level >= 0:
                learner.act(level, state)
            else:
                learner.act(~level, state, next(masks))
