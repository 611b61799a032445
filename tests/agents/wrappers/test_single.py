import collections
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from bmdp_agents import DecodeObservation, TabularAgent
from tests.agents.toys import Counter, lock, table_value, tutorial_q_learning
from tests.agents.wrappers.decoders import Largest


def wander(env, episodes, seed=0):
    """The (label, level, true state) of each step of random play."""
    rng, seen = np.random.default_rng(seed), []
    for episode in range(episodes):
        (label, info), done = env.reset(seed=1000 * seed + episode), False
        while not done:
            seen.append((label, info["level"], info["latent_state"]))
            label, _, done, _, info = env.step(rng.integers(env.action_space.n))
    return seen


def test_a_tutorials_loop_solves_the_lock():
    """With a constant step size, the coin that the lock pays can mislead the loop on any one seed."""
    envs = {seed: DecodeObservation(lock(5, instance=seed), seed=seed) for seed in range(3)}
    values = [table_value(tutorial_q_learning(env, 500, seed), env) for seed, env in envs.items()]
    assert np.median(values) > 0.45


def test_each_level_and_state_has_one_label_and_keeps_it():
    env = DecodeObservation(lock(), seed=0)
    wander(env, 40)
    later = set(wander(env, 200, seed=1))
    assert len(later) == len({label for label, *_ in later}) == len({(h, s) for _, h, s in later}) == 7


def test_a_shared_copy_follows_the_decoder_and_leaves_it_alone():
    plain, watched = DecodeObservation(lock(), seed=0), DecodeObservation(lock(), seed=0)
    copy = watched.share(lock())
    assert {label for label, *_ in wander(copy, 5)} == {copy.observation_space.n - 1}
    assert wander(plain, 50) == wander(watched, 50)
    assert wander(copy, 20, seed=1) == wander(plain.freeze(), 20, seed=1)
    assert gym.make(copy.spec).observation_space == watched.observation_space
    with pytest.raises(ValueError, match="horizon"):
        watched.share(lock(4))


def test_freezing_stops_learning_and_a_shared_copy_can_teach():
    env = DecodeObservation(lock(), seed=0).freeze()
    wander(env, 10)
    assert env.n_labels == 0
    wander(env.share(lock(), frozen=False), 40)
    assert env.n_labels >= 7


def test_a_saved_wrapper_goes_on_exactly(tmp_path):
    env = DecodeObservation(lock(), seed=0)
    wander(env, 5)
    loaded = DecodeObservation.load(env.save(tmp_path / "decoder"), lock())
    assert loaded.observation_space == env.observation_space
    assert wander(loaded, 40, seed=1) == wander(env, 40, seed=1)
    assert DecodeObservation.load(tmp_path / "decoder", lock(), frozen=True).frozen


def test_a_shared_copy_rebuilt_from_its_spec_has_the_same_decoder():
    env = DecodeObservation(lock(), "gaussian", bonus=0.5, seed=0)
    wander(env, 20)
    spec = env.share(lock()).spec
    assert spec.additional_wrappers[-1].kwargs["decoder"] == "gaussian"
    assert wander(gym.make(spec), 10, seed=1) == wander(env.freeze(), 10, seed=1)


def test_the_bonus_falls_with_the_root_of_a_states_visits(tmp_path):
    env, plain = (lock(emission="latent", observe_level=True) for _ in range(2))
    env = DecodeObservation(env, Largest(), bonus=2.0, keep_observation=True, seed=0)
    assert env.observation_space == plain.observation_space
    rng, visits, gaps = np.random.default_rng(0), collections.Counter(), []
    for episode in range(150):
        if episode == 100:
            env = DecodeObservation.load(env.save(tmp_path / "decoder"), env.env, decoder=Largest())
        assert env.reset(seed=episode)[0] == plain.reset(seed=episode)[0]
        for action in rng.integers(4, size=3):
            (shown, paid, *_, info), (observation, reward, *_) = env.step(action), plain.step(action)
            assert (shown, info["extrinsic_reward"]) == (observation, reward)
            visits[observation] += 1
            gaps.append(abs((2 / (paid - reward)) ** 2 - visits[observation]))
    assert max(gaps[-150:]) < 1.01  # a state's first visit may have been taken for another's
    assert info["decoded_state"] == env.decode(observation, 3)
    frozen = env.share(plain)
    frozen.reset()
    assert frozen.step(0)[1] == 0


class Repentant:
    """Gives each observation a state of its own at first, and later puts all in one."""

    def refit(self, experience, rng):
        self.settled = len(experience.levels) > 60

    def decode(self, observations, levels):
        return np.zeros(len(levels), int) if self.settled else (observations[:, 0] * 1e4).astype(int) % 5 + 1


def test_labels_of_dropped_states_are_no_longer_in_use():
    env = DecodeObservation(lock(), Repentant(), seed=0)
    wander(env, 12)
    assert env.n_labels > 12
    wander(env, 30, seed=1)
    assert env.n_labels == 4


@pytest.mark.parametrize(
    "option",
    [
        {"bonus": -1},
        {"bonus": "0,3"},
        {"bonus": np.nan},
        {"keep_observation": "no"},
        {"frozen": "no"},
        {"bonus_counts": "ever"},
    ],
)
def test_a_value_of_the_wrong_kind_is_named(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must"):
        DecodeObservation(lock(), **option)


def test_running_out_of_labels_warns_once():
    with pytest.warns(UserWarning, match="max_states") as caught:
        seen = wander(DecodeObservation(lock(), max_states=4, seed=0), 30)
    assert len(caught) == 1 and {label for label, *_ in seen} == {0, 1, 2, 3}


def test_a_stationary_task_has_labels_without_levels():
    env = DecodeObservation(lock(), horizon=None, features=lambda X: X[:, :3], seed=0)
    wander(env, 60)
    assert len({(label, state) for label, _, state in wander(env, 30, seed=1)}) == 3


def test_a_given_horizon_truncates():
    env = DecodeObservation(Counter([9]), horizon=2)
    env.reset()
    assert [env.step(1)[2:4] for _ in range(2)] == [(False, False), (False, True)]
    with pytest.raises(gym.error.ResetNeeded):
        env.step(1)


def test_gymnasiums_checker_and_our_agents_accept_it():
    env = DecodeObservation(lock(), seed=0)
    agent = TabularAgent(env, seed=0).learn(episodes=80)
    assert agent.predict(env.reset(seed=0)[0])[0] in range(4)  # the label tells the level
    with warnings.catch_warnings(action="ignore"):
        check_env(env, skip_render_check=True)
    with pytest.raises(TypeError, match=r"bmdp_agents\.vector\.DecodeObservation"):
        DecodeObservation(gym.make_vec("BMDP-Lock-v0", 2))


@pytest.mark.parametrize("name", ["DQN", "PPO"])
def test_stable_baselines3_learns_on_it(name):
    import stable_baselines3

    env = DecodeObservation(lock(2, reward_probability=1.0), max_states=24, seed=0)
    settings = {"n_steps": 128} if name == "PPO" else {"train_freq": 2, "target_update_interval": 50}
    model = getattr(stable_baselines3, name)("MlpPolicy", env, 0.003, seed=0, **settings).learn(900)
    actions, _ = model.predict(np.arange(24), deterministic=True)
    assert table_value(np.eye(4)[actions], env) > 0.9
