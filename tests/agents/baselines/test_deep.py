import random
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

from bmdp_agents.benchmark import Method, Task, run_one
from bmdp_agents.benchmark.catalogue.settings import POLICIES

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


def seen_as(space, horizon):
    env = gym.make("BMDP-Lock-v0", horizon=3) if horizon else gym.make("FrozenLake-v1")
    space.seed(0)
    return gym.wrappers.TransformObservation(env, lambda _: space.sample(), space)


def picture(*shape):
    return gym.spaces.Box(0, 255, shape, np.uint8)


@pytest.mark.parametrize(
    ("space", "horizon", "asked", "policy", "convolves"),
    [
        (picture(36, 40, 3), False, {}, "CnnPolicy", True),
        (picture(3, 36, 36), True, {}, "MultiInputPolicy", True),
        (picture(12, 12), True, {"policy": "CnnPolicy"}, "CnnPolicy", True),
        (picture(36, 36, 1), True, {"policy": "MlpPolicy"}, "MlpPolicy", False),
        (picture(7, 7, 3), False, {}, "MlpPolicy", False),
        (
            gym.spaces.Dict(eye=picture(36, 36, 3), hand=gym.spaces.Discrete(3)),
            False,
            {},
            "MultiInputPolicy",
            True,
        ),
    ],
)
def test_the_policy_follows_from_the_space(space, horizon, asked, policy, convolves):
    from bmdp_agents.baselines.deep import DeepAgent

    agent = DeepAgent(env := seen_as(space, horizon), "A2C", n_steps=2, **asked).learn(2)
    assert agent.hyperparameters["policy"] == policy
    assert any(isinstance(each, torch.nn.Conv2d) for each in agent.model.policy.modules()) == convolves
    assert agent.predict(space.sample())[0] in env.action_space
    assert agent.predict(gym.vector.utils.batch_space(space, 5).sample())[0].shape == (5,)


def test_a_task_from_elsewhere_gets_the_librarys_defaults_and_a_lock_its_tuned_settings():
    lake, lock = (run_one(Task(env, checkpoints=1), "ppo", steps=1) for env in ("FrozenLake-v1", LOCK.env))
    assert (lake.hyperparameters, lake.device) == ({"policy": "MlpPolicy"}, "cpu")
    assert not lake.settings["method"]["tuned_on"] and "H=4" in lock.settings["method"]["tuned_on"]
    assert lock.hyperparameters["n_steps"] == lock.settings["method"]["args"]["n_steps"]


@pytest.mark.parametrize("name", ["ppo", "homer", "briee", "ppe"])
def test_a_device_that_is_not_there_is_named(name):
    with pytest.raises(ValueError, match="device 'cuda:99' is not available"):
        run_one(LOCK, Method(name, {"device": "cuda:99"}), steps=1)


def test_either_policy_can_be_scored_and_neither_disturbs_training():
    task = Task(LOCK.env, horizon=2, checkpoints=3)
    greedy, sampled, better = (run_one(task, "a2c", episodes=24, policy=each) for each in POLICIES)
    assert greedy.regret == sampled.regret == better.regret
    assert sampled.value == pytest.approx(sampled.uniform_value, abs=0.05) != greedy.value
    assert better.curve["value"] == np.maximum(greedy.curve["value"], sampled.curve["value"]).tolist()


def test_maskable_ppo_takes_no_masked_action_and_recurrent_ppo_carries_its_memory():
    task = Task("toy-text", {"name": "Taxi", "text": True}, checkpoints=1, horizon=20)
    masked = run_one(task, Method("ppo-maskable", {"n_steps": 64, "n_epochs": 1}), steps=80, policy="sampled")
    assert masked.metrics["training return"] == [-20] and masked.value > -21  # a masked pickup costs 10

    from bmdp_agents.baselines.deep import DeepAgent

    agent = DeepAgent(gym.make("FrozenLake-v1"), "RecurrentPPO")
    _, first = agent.predict(0)
    carried, restarted = (agent.predict(0, first, start)[1][1][0] for start in (False, True))
    assert np.array_equal(restarted, first[1][0]) and not np.array_equal(carried, restarted)


@pytest.mark.parametrize(
    ("name", "args"),
    [
        *((name, {"n_steps": 8}) for name in ("ppo-rnd", "ppo-hash", "ppo-decoded", "ppo-latent")),
        ("dqn-decoded", {"both": True}),
    ],
)
def test_the_steps_of_all_copies_count(name, args):
    result = run_one(
        Task(LOCK.env, horizon=3, checkpoints=1), Method(name, {"copies": 8, **args}), episodes=48
    )
    assert (result.episodes, result.steps) == (48, 5 * 24 + 8 * 3) and result.metrics["coverage"][0] > 0.8


def test_simhash_pays_less_for_each_return_to_an_observation():
    from bmdp_agents.baselines.simhash import SimHashAgent

    env = gym.make("BMDP-Lock-v0", horizon=1, reward=1e-9)
    env = gym.wrappers.TransformObservation(env, np.ones_like, env.observation_space)
    paid = SimHashAgent(env, bonus=2, n_steps=4, batch_size=4).learn(4).model.rollout_buffer.rewards
    assert paid.ravel() == pytest.approx(2 / np.sqrt([1, 2, 3, 4]))


@pytest.mark.parametrize(("levels", "n_labels"), [(True, 3), (False, 1)])
def test_the_decoded_agent_can_give_a_state_one_label_at_all_levels(levels, n_labels):
    from bmdp_agents.baselines.decoded import DecodedAgent

    env = gym.make("BMDP-Lock-v0", horizon=3)
    env = gym.wrappers.TransformObservation(env, np.ones_like, env.observation_space)
    agent = DecodedAgent(env, levels=levels, n_steps=12, batch_size=12).learn(12)
    observations = np.ones((3, *env.observation_space.shape), np.float32)
    assert len(set(agent.decode(observations, np.arange(3)).tolist())) == n_labels


@pytest.mark.parametrize(("counts", "arrivals"), [("episode", [2, 2, 2, 2]), ("both", [2, 4, 6, 8])])
def test_the_decoded_agent_can_count_within_an_episode(counts, arrivals):
    from bmdp_agents.baselines.decoded import DecodedAgent

    env = gym.make("BMDP-Lock-v0", horizon=1, reward=1e-9)
    env = gym.wrappers.TransformObservation(env, np.ones_like, env.observation_space)
    agent = DecodedAgent(env, bonus=2, bonus_counts=counts, n_steps=4, batch_size=4).learn(4)
    assert agent.model.rollout_buffer.rewards.ravel() == pytest.approx(2 / np.sqrt(arrivals))
