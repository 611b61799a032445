import csv

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common import callbacks
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.logger import configure
from stable_baselines3.common.monitor import Monitor
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from bmdp_agents import Agent, DecodingAgent
from tests.agents.toys import AGENTS, Counter, Listener, lock


def test_evaluate_policy_carries_the_hidden_level_of_each_copy():
    options = {"horizon": 4, "reward_probability": 1.0}
    agent = DecodingAgent(gym.make("BMDP-LockGaussian-v0", **options), seed=0).learn(episodes=60)
    copies = make_vec_env("BMDP-LockGaussian-v0", n_envs=3, seed=1, env_kwargs=options)
    assert evaluate_policy(agent, copies, n_eval_episodes=30) == (1, 0)


@pytest.mark.parametrize("make", AGENTS.values(), ids=AGENTS)
def test_evaluation_checkpoints_monitor_and_logger(make, tmp_path):
    env = Monitor(lock())
    agent = make(env, seed=0)
    agent.set_logger(configure(str(tmp_path), ["csv"]))
    evaluation = callbacks.EvalCallback(
        Monitor(lock()), eval_freq=30, best_model_save_path=tmp_path, verbose=0
    )
    agent.learn(90, [evaluation, callbacks.CheckpointCallback(45, tmp_path, save_vecnormalize=True)])
    assert Agent.load(tmp_path / "rl_model_45_steps.zip").num_timesteps == 45
    assert type(Agent.load(tmp_path / "best_model")) is type(agent)
    with open(tmp_path / "progress.csv") as file:
        rows = list(csv.DictReader(file))
    assert [row["time/total_timesteps"] for row in rows if row["eval/mean_reward"]] == ["30", "60", "90"]
    last = [row for row in rows if row["time/episodes"] == "30"][-1]
    assert float(last["rollout/ep_rew_mean"]) == pytest.approx(np.mean(env.get_episode_rewards()))


def test_tensorboard_gets_a_point_every_log_interval(tmp_path):
    agent = Listener(lock())
    agent.set_logger(configure(str(tmp_path), ["tensorboard"]))
    agent.learn(episodes=12, log_interval=5).logger.close()
    events = EventAccumulator(str(tmp_path)).Reload().Scalars("rollout/ep_len_mean")
    assert [(each.step, each.value) for each in events] == [(15, 3), (30, 3), (36, 3)]


def test_training_stops_at_a_reward_threshold():
    stop = callbacks.StopTrainingOnRewardThreshold(0.99)
    evaluation = callbacks.EvalCallback(Monitor(lock(reward_probability=1.0)), stop, eval_freq=30, verbose=0)
    agent = DecodingAgent(lock(reward_probability=1.0), seed=0).learn(3000, evaluation)
    assert agent.num_timesteps < 300 and evaluation.best_mean_reward == 1


@pytest.mark.parametrize("copies", [None, 2])
def test_callbacks_see_the_ends_of_episodes(copies):
    env = make_vec_env(lock, copies) if copies else lock()
    agent = Listener(env).learn(1000, callbacks.StopTrainingOnMaxEpisodes(4))
    assert agent.num_episodes == 4 * (copies or 1)


def test_evaluating_on_the_training_environment_spoils_no_trajectory():
    env = Monitor(Counter([5]))
    agent = Listener(env).learn(40, callbacks.EvalCallback(env, eval_freq=7, n_eval_episodes=1, verbose=0))
    assert [len(each.actions) for each in agent.heard] == [5, 2] * 5 + [5]
    assert all(len(set(each.observations[:, 0])) == 1 for each in agent.heard)


def test_a_function_stops_learning_only_with_false():
    assert Listener(lock()).learn(20, lambda *_: None).num_timesteps == 20
    assert Listener(lock()).learn(20, lambda seen, _: seen["self"].num_timesteps < 7).num_timesteps == 7
