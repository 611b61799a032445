import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers

from bmdp_gym import RecordRegret, decoding_error, from_toy_text
from bmdp_gym.planning import optimal_policy, policy_value


def run(env, policy, episodes):
    for episode in range(episodes):
        _, info = env.reset(seed=episode)
        for actions in policy:
            assert "regret" not in info
            *_, info = env.step(actions[info["latent_state"]])
        assert info["regret"] == env.regrets[-1]


def test_optimal_play_has_none_even_through_an_action_wrapper():
    inner = gym.make("BMDP-Lock-v0")
    env = RecordRegret(gym.wrappers.TransformAction(inner, lambda action: 3 - action, inner.action_space))
    run(env, 3 - optimal_policy(env.unwrapped.mdp), 20)
    assert env.regrets == [0] * 20


def test_its_mean_is_the_gap_in_value():
    env = RecordRegret(gym.make("BMDP-Random-v0", horizon=5))
    policy = np.random.default_rng(0).integers(4, size=(5, 10))
    run(env, policy, 2000)
    gap = env.unwrapped.optimal_value - policy_value(env.unwrapped.mdp, policy)
    assert gap > 0.1
    assert env.cumulative_regret / 2000 == pytest.approx(gap, abs=4 * np.std(env.regrets) / 2000**0.5)


def test_it_needs_ground_truth():
    with pytest.raises(TypeError, match="needs a single BlockMDPEnv"):
        RecordRegret(gym.make("CartPole-v1"))


class Twice(gym.Wrapper):
    """Plays each action twice."""

    def step(self, action):
        self.env.step(action)
        return self.env.step(action)


class Bonus(gym.RewardWrapper):
    def reward(self, reward):
        return reward + 1


def actions_through(function, space):
    return lambda env: wrappers.TransformAction(env, function, space)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("wrap", "shift"),
    [
        (actions_through(lambda action: action - 1, gym.spaces.Discrete(4, start=1)), 1),
        (lambda env: wrappers.ClipReward(env, -1, 1), 0),
        (lambda env: wrappers.TimeLimit(env, 50), 0),
        (lambda env: wrappers.FrameStackObservation(env, 2), 0),
    ],
)
def test_wrappers_that_keep_the_task_keep_the_regret(wrap, shift):
    policy = np.random.default_rng(0).integers(4, size=(3, 3))
    plain, wrapped = (RecordRegret(each(gym.make("BMDP-Lock-v0", horizon=3))) for each in (gym.Wrapper, wrap))
    run(plain, policy, 20), run(wrapped, policy + shift, 20)
    assert wrapped.regrets == plain.regrets and plain.cumulative_regret > 0


def test_a_time_limit_is_planned_for():
    env = RecordRegret(gym.make("BMDP-RiverSwim-v0", max_episode_steps=3))
    run(env, np.zeros((3, 6), int), 1)  # the far end is out of reach, so staying is best
    run(env, np.array([[0] * 6, [0] * 6, [1] * 6]), 1)
    assert env.regrets == pytest.approx([0, 0.005])
    assert env.returns == pytest.approx([0.015, 0.01])


def test_autoreset_steps_belong_to_no_episode():
    env = RecordRegret(wrappers.Autoreset(gym.make("BMDP-RiverSwim-v0", horizon=2)))
    env.reset(seed=0)
    for _ in range(8):
        env.step(0)
    assert (env.regrets, env.returns) == ([0] * 3, [0.01] * 3)


@pytest.mark.parametrize(
    ("wrap", "change"),
    [
        (lambda env: wrappers.TransformReward(env, lambda reward: 10 * reward), "changes the rewards"),
        (wrappers.NormalizeReward, "changes the rewards"),
        (Bonus, "changes the rewards"),
        (Twice, "adds or skips steps"),
        (lambda env: wrappers.StickyAction(env, 0.9), "more than rename the actions"),
        (actions_through(lambda action: action, gym.spaces.Discrete(2)), "more than rename the actions"),
    ],
)
def test_a_changed_task_gives_returns_and_no_regret(wrap, change):
    with pytest.warns(UserWarning, match=change):
        env = RecordRegret(wrap(gym.make("BMDP-Lock-v0", horizon=20)))
        env.reset(seed=0)
        rewards, terminated = [], False
        while not terminated:  # this never opens the lock, so a scaled reward is never seen
            _, reward, terminated, *_ = env.step(len(rewards) % 2)
            rewards.append(reward)
    assert np.isnan(env.regrets).tolist() == [True]
    assert env.returns == [sum(rewards)]


def test_other_ground_truth_says_which_wrappers_it_leaves_out():
    with pytest.warns(UserWarning, match="leaves out ClipReward"):
        from_toy_text(wrappers.ClipReward(gym.make("FrozenLake-v1"), 0, 0.5))
    with pytest.warns(UserWarning, match="leaves out NormalizeObservation"):
        decoding_error(wrappers.NormalizeObservation(gym.make("BMDP-Lock-v0")), samples=10)
