import io
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor

from bmdp_agents import Agent, DecodingAgent, TabularAgent
from bmdp_agents.experience.actions import Actions
from tests.agents.toys import OptimisticQ, Tape


class Gates(gym.Env):
    """Each of three states allows two of four actions, and pays for the second. Any other is an error."""

    observation_space, action_space = gym.spaces.Discrete(3), gym.spaces.Discrete(4)
    ALLOWED = ((0, 2), (3, 1), (1, 2))

    def __init__(self, by="info"):
        self.by, self.buffer = by, np.zeros(4, np.int8)
        if by == "method":
            self.action_masks = lambda: self.buffer

    def show(self):
        self.state = int(self.np_random.integers(3))
        self.buffer[:] = np.isin(range(4), self.ALLOWED[self.state])
        return self.state, {"action_mask": self.buffer} if self.by == "info" else {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.show()

    def step(self, action):
        reward = float(self.ALLOWED[self.state].index(action))
        state, info = self.show()
        return state, reward, *(self.np_random.random(2) < 0.1).tolist(), info


BEST = [second for _, second in Gates.ALLOWED]
MASKS = np.array([np.isin(range(4), allowed) for allowed in Gates.ALLOWED])
KINDS = {
    "single": lambda make: make(),
    "sb3": lambda make: VecMonitor(DummyVecEnv([make] * 2)),
    **{
        mode.value: lambda make, mode=mode: SyncVectorEnv([make] * 2, autoreset_mode=mode)
        for mode in AutoresetMode
    },
}


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
@pytest.mark.parametrize("by", ["info", "method"])
def test_no_masked_action_is_played_and_the_best_allowed_one_is_learned(kind, by):
    agent = TabularAgent(kind(partial(Gates, by)), discount=0.5, seed=0).learn(300, lambda *_: None)
    assert agent.predict([0, 1, 2], action_masks=MASKS)[0].tolist() == BEST


def test_masks_survive_relabelling_and_saving():
    whole, pieces = Tape(Gates()), Tape(Gates())
    DecodingAgent(whole, seed=0).learn(episodes=60)
    file = DecodingAgent(pieces, seed=0).learn(episodes=30).save(io.BytesIO())
    agent = Agent.load(file, pieces).learn(episodes=30)
    assert pieces.actions == whole.actions
    states = {int(agent.decode(state)): state for state in range(3)}
    for episode in agent.tracker.episodes():
        assert (episode.masks[:-1] == MASKS[[states[label] for label in episode.states[:-1]]]).all()


class Heeding(OptimisticQ):
    takes_masks = True

    def act(self, level, state, mask=None):
        return int(self.rng.choice(np.flatnonzero(mask)))

    def greedy(self, level, state, mask=None):
        return int(np.where(mask, self.q[level, state], -1).argmax())

    def update(self, episode):
        self.q += 1e-6 * episode.masks.sum()
        super().update(episode)


@pytest.mark.parametrize("learner", [OptimisticQ, Heeding])
def test_a_users_learner_learns_under_masks_and_is_restored(learner):
    agent = TabularAgent(Gates(), learner, horizon=1, seed=0).learn(episodes=100)
    assert agent.predict([0, 1, 2], action_masks=MASKS)[0].tolist() == BEST
    assert (Agent.load(agent.save(io.BytesIO()), learner=learner).learner.q == agent.learner.q).all()


def test_predict_never_gives_a_masked_action_even_if_it_is_the_best():
    agent = TabularAgent(Gates(), discount=0.5, seed=0).learn(200)
    assert agent.predict(0, action_masks=[1, 0, 0, 0])[0] == 0
    assert agent.predict([0, 1, 2], action_masks=[0, 0, 0, 1])[0].tolist() == [3] * 3
    for bad, message in ([1, 0], "each of the 4 choices"), (MASKS[:2], "2 masks for 3"), ("abcd", "0 or 1"):
        with pytest.raises(ValueError, match=message):
            agent.predict([0, 1, 2], action_masks=bad)


def test_masks_can_be_ignored():
    with pytest.raises(ValueError, match="not in tuple"):
        TabularAgent(Gates(), action_masks=False, seed=0).learn(100)


def test_a_mask_for_each_entry_allows_what_gymnasium_would_sample():
    space, parts = gym.spaces.MultiDiscrete([2, 3], seed=0), (np.int8([1, 1]), np.int8([1, 0, 1]))
    actions = Actions.of(space)
    sampled = set(actions.indices([space.sample(parts) for _ in range(100)]).tolist())
    for given in parts, np.concatenate(parts):
        assert set(np.flatnonzero(actions.mask(given)).tolist()) == sampled
