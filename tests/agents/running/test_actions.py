import itertools

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st

from bmdp_agents import Agent, DecodeObservation, TabularAgent
from bmdp_agents.baselines.uniform import RandomAgent
from bmdp_agents.experience.actions import Actions
from tests.agents.toys import AGENTS, OptimisticQ, lock

SPACES = {  # each has the lock's four actions, listed in their order
    "start": (spaces.Discrete(4, start=-2), [-2, -1, 0, 1]),
    "multi": (
        spaces.MultiDiscrete([[2], [2]], start=[[1], [5]]),
        [[[a], [b]] for a in (1, 2) for b in (5, 6)],
    ),
    "binary": (spaces.MultiBinary(2), [[0, 0], [0, 1], [1, 0], [1, 1]]),
}
every_space = pytest.mark.parametrize("name", SPACES)


class Respaced(gym.ActionWrapper):
    def __init__(self, name=None, **options):
        super().__init__(lock(**options))
        self.action_space, self.choices = SPACES[name] if name else (spaces.Discrete(4), [0, 1, 2, 3])
        self.taken = []

    def action(self, action):
        assert action in self.action_space
        self.taken.append(self.choices.index(np.asarray(action).tolist()))
        return self.taken[-1]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.tuples(st.integers(1, 3), st.integers(-3, 3)), min_size=1, max_size=4))
def test_actions_are_numbered_in_the_order_of_a_product(entries):
    sizes, start = zip(*entries, strict=True)
    actions = Actions.of(space := spaces.MultiDiscrete(sizes, np.int8, start=start))
    expected = [list(each) for each in itertools.product(*(range(low, low + n) for n, low in entries))]
    assert actions.many_to_env(range(actions.n)).tolist() == expected
    assert actions.indices(expected).tolist() == list(range(len(expected)))
    assert actions.to_env(actions.n - 1) in space


@pytest.mark.parametrize("action", [[2, 0], [0.5, 0], [0], "01", None, [np.nan, 0]])
def test_an_action_outside_the_space_has_no_index(action):
    with pytest.raises(ValueError, match="does not hold"):
        Actions.of(spaces.MultiBinary(2)).index(action)


@pytest.mark.parametrize("make", [*AGENTS.values(), RandomAgent], ids=[*AGENTS, "random"])
def test_every_agent_plays_as_it_does_with_plain_actions(make):
    runs = []
    for name in (None, *SPACES):
        agent = make(env := Respaced(name), seed=0).learn(episodes=14)
        observation, _ = env.reset(seed=0)
        env.step(agent.predict(observation, episode_start=True)[0])
        env.step(agent.predict([observation] * 3, episode_start=True)[0][2])
        runs.append(env.taken)
    assert runs[1:] == [runs[0]] * len(SPACES)


@every_space
def test_copies_the_wrapper_and_a_saved_agent_take_them_too(name, tmp_path):
    copies = gym.vector.SyncVectorEnv([lambda: Respaced(name, emission="latent")] * 2)
    path = TabularAgent(copies, seed=0).learn(episodes=8).save(tmp_path / "agent")
    assert Agent.load(path, copies).learn(episodes=2).num_episodes == 10
    with pytest.raises(ValueError, match="but training had"):
        Agent.load(path, lock(emission="latent"))
    wrapped = DecodeObservation(env := Respaced(name), seed=0)
    TabularAgent(wrapped, seed=0).learn(episodes=3)
    logged = [action for each in wrapped._codebook.tracker.episodes() for action in each.actions]
    assert logged == env.taken


@every_space
@pytest.mark.parametrize("algorithm", ["A2C", "DQN"])
def test_the_deep_baselines_stay_in_the_space(name, algorithm):
    deep = pytest.importorskip("bmdp_agents.baselines.deep")
    agent = deep.DeepAgent(env := Respaced(name), algorithm).learn(episodes=10)
    assert set(env.taken) == {0, 1, 2, 3}
    assert agent.predict(env.reset()[0])[0] in env.action_space


@pytest.mark.parametrize(("bits", "count"), [(13, "8,192"), (20_000, r"about 10\^6021")])
def test_too_many_combinations_are_refused(bits, count):
    with pytest.raises(ValueError, match=f"{count} combinations.*4,096"):
        TabularAgent(gym.wrappers.TransformAction(lock(), sum, spaces.MultiBinary(bits)))


def test_the_learner_is_told_the_best_return_even_after_loading(tmp_path):
    told = []

    def learner(spec, rng):
        told.append(spec.max_return)
        return OptimisticQ(spec, rng)

    path = TabularAgent(lock(), learner, max_return=0.5).save(tmp_path / "agent")
    assert Agent.load(path, learner=learner).max_return == 0.5 and told == [0.5, 0.5]
