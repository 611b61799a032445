"""Stable-Baselines3 on our environments."""

import gymnasium as gym
import numpy as np
import pytest

from bmdp_gym.planning import optimal_policy


@pytest.mark.parametrize("processes", [False, True])
@pytest.mark.filterwarnings("ignore:.*fork")
def test_seeded_copies_share_one_lock(processes):
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import SubprocVecEnv

    options = {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": "fork"}} if processes else {}
    envs = make_vec_env("BMDP-Lock-v0", n_envs=4, seed=1, env_kwargs={"reward_probability": 1}, **options)
    policy = optimal_policy(gym.make("BMDP-Lock-v0").unwrapped.mdp)
    observations = envs.reset()
    assert len(np.unique(observations, axis=0)) == 4
    for level in range(10):
        observations, rewards, _, _ = envs.step(policy[level, observations[:, :3].argmax(axis=1)])
    envs.close()
    assert rewards.tolist() == [1, 1, 1, 1]


@pytest.mark.parametrize(("policy", "env_id"), [("MlpPolicy", "BMDP-Lock-v0"), ("CnnPolicy", "BMDP-Maze-v0")])
def test_ppo_trains_on_a_bare_id(policy, env_id):
    from stable_baselines3 import PPO

    model = PPO(policy, env_id, n_steps=32, batch_size=32, n_epochs=1, device="cpu").learn(32)
    assert model.get_env().render_mode == "rgb_array"
    assert model.predict(gym.make(env_id).reset(seed=0)[0])[0] in range(4)
