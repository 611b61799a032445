"""The calls that changed a user's learner, which rebuild it after loading."""

from array import array
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from bmdp_agents.protocols import Episode
from bmdp_agents.schema import saved

RELEARN = 2  # in place of a `terminated` flag: the entry is a call of `relearn`, and its episodes follow


@saved("journal", "rng_state acts updates states actions rewards")
class Journal:
    """Every call that has changed a learner since it was built, in flat arrays."""

    def __init__(self, rng_state: Any) -> None:
        self.rng_state = rng_state
        self.acts = array("i")  # level, state, level, state, ...
        self.updates = array("q")  # for each episode: len(acts) by then, its steps, whether it terminated
        self.states, self.actions, self.rewards = array("i"), array("i"), array("d")

    def add(self, episode: Episode) -> None:
        """Note a call of `update`."""
        self.states.extend(episode.states.tolist())
        self.actions.extend(episode.actions.tolist())
        self.rewards.extend(episode.rewards.tolist())
        self.updates.extend((len(self.acts), len(episode.actions), bool(episode.terminated)))

    def add_relearning(self, episodes: Sequence[Episode]) -> None:
        """Note a call of `relearn`."""
        self.updates.extend((len(self.acts), len(episodes), RELEARN))
        for episode in episodes:
            self.add(episode)

    def replay(self, learner: Any) -> None:
        """Make the same calls, in the same order, to a new learner."""
        entries, acted = self._entries(), 0
        for acts, entry in entries:
            self._replay_acts(learner, acted, acts)
            acted = acts
            if isinstance(entry, Episode):
                learner.update(entry)
            else:
                learner.relearn([episode for _, episode in islice(entries, entry)])
        self._replay_acts(learner, acted, len(self.acts))

    def _entries(self) -> Iterator[tuple[int, Episode | int]]:
        """How far `acts` had got, with an episode or with the number of episodes in a call of `relearn`."""
        states, actions = np.array(self.states, np.int64), np.array(self.actions, np.int64)
        rewards = np.array(self.rewards)
        count = step = 0
        for acts, size, flag in np.reshape(self.updates, (-1, 3)).tolist():
            if flag == RELEARN:
                yield acts, size
                continue
            taken, visited = slice(step, step + size), slice(step + count, step + count + size + 1)
            yield acts, Episode(states[visited], actions[taken], rewards[taken], bool(flag))
            count, step = count + 1, step + size

    def _replay_acts(self, learner: Any, start: int, stop: int) -> None:
        for position in range(start, stop, 2):
            learner.act(self.acts[position], self.acts[position + 1])
