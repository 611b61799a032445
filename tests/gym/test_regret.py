import gymnasium as gym
import numpy as np
import pytest

from bmdp_gym import RecordRegret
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
