import random
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

from bmdp_agents.benchmark import Task, run_one

torch = pytest.importorskip("torch")
pytest.importorskip("stable_baselines3")

LOCK = Task("BMDP-LockGaussian-v0", horizon=3)  # its observations do not show the level


@pytest.mark.parametrize("name", ["ppo", "a2c", "dqn", "ppo-rnd"])
def test_each_solves_a_lock_of_three_levels(name):
    assert run_one(LOCK, name, episodes=1500, stop_when_solved=True).solved


def test_a_seed_repeats_and_global_generators_are_left_alone():
    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002

    before = states()
    sparse = Task(LOCK.env, horizon=3, checkpoints=2)
    assert run_one(sparse, "dqn", episodes=45).regret == run_one(LOCK, "dqn", episodes=45).regret
    assert states() == before


def test_dqn_lowers_epsilon_by_episodes_of_unknown_length():
    from bmdp_agents.baselines.deep import DeepAgent

    agent = DeepAgent(gym.make("FrozenLake-v1"), "DQN", learning_starts=10**6).learn(episodes=20)
    assert agent.model.exploration_rate == pytest.approx(0.05)
    assert len(agent.model.ep_info_buffer) == 19  # the callback stops it before the last is logged


def test_the_bonus_is_larger_for_what_was_never_seen():
    from bmdp_agents.baselines.rnd import RNDAgent

    env = gym.make("bmdp_gym:BMDP-Lock-v0", horizon=8)
    novelty = RNDAgent(env).learn(512).novelty
    seen = np.array(novelty.arrivals)
    late = seen[seen[:, -1] == 1]  # at the last level, where nearly every episode is dead
    alive = late.copy()
    alive[:, :3] = [1, 0, 0]
    assert novelty.errors(alive).mean() > 1.5 * novelty.errors(late).mean()


def test_a_stable_baselines3_class_may_be_named():
    assert run_one(Task(LOCK.env, horizon=3, checkpoints=1), "stable_baselines3:A2C", episodes=5).steps == 15


@pytest.mark.parametrize("name", ["ppo", "ppo-rnd"])
def test_without_the_extra_the_error_says_what_to_install(tmp_path, name):
    code = "import sys; sys.modules['stable_baselines3'] = sys.modules['torch'] = None\n"
    code += "from bmdp_agents.cli import main; sys.exit(main())"
    words = ["bench", "--envs", "BMDP-Lock-v0", "--agents", f"random,{name}", "--out", tmp_path / "out"]
    done = subprocess.run([sys.executable, "-c", code, *words], capture_output=True, text=True)
    assert done.returncode == 1 and "bmdp-gym[sb3]" in done.stderr and done.stderr.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_a_further_call_acts_on_the_first_observation_of_an_episode():
    from bmdp_agents.baselines.deep import DeepAgent

    agent = DeepAgent(gym.make("BMDP-Lock-v0", horizon=3), "DQN").learn(episodes=1).learn(episodes=1)
    buffer = agent.model.replay_buffer
    assert buffer.observations[: buffer.pos, 0, -3:].argmax(axis=1).tolist() == [0, 1, 0, 1]
