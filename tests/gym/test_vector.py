"""The native vector environments."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as wrappers
from scipy import stats

import bmdp_gym
from bmdp_gym.planning import optimal_policy
from docs.measure import env_speed

MODES = [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP]


@pytest.mark.parametrize("env_id", bmdp_gym.ENV_IDS)
def test_copies_have_the_single_environments_distribution(env_id):
    n, horizon = 400, 3
    env, envs = gym.make(env_id, horizon=horizon), gym.make_vec(env_id, n, horizon=horizon)
    assert isinstance(envs, bmdp_gym.BlockMDPVectorEnv)
    rng = np.random.default_rng(0)
    policy, strays = optimal_policy(envs.mdp), rng.random((horizon, n)) < 0.2
    direction = rng.normal(size=env.observation_space.shape or 1).ravel()

    def project(observation):
        return len(observation) if isinstance(observation, str) else observation.ravel() @ direction

    def act(level, states, copies):
        return (policy[level, states] + strays[level, copies]) % envs.mdp.n_actions

    single = np.zeros((3, n))
    for copy in range(n):
        _, info = env.reset(seed=copy + 1)
        for level in range(horizon):
            observation, reward, *_, info = env.step(act(level, info["latent_state"], copy))
        single[:, copy] = project(observation), reward, info["latent_state"]
    _, info = envs.reset(seed=0)
    for level in range(horizon):
        observations, rewards, *_, info = envs.step(act(level, info["latent_state"], slice(None)))
    assert observations in envs.observation_space
    batched = np.array(list(map(project, observations))), rewards, info["latent_state"]
    for ours, theirs in zip(batched, single, strict=True):
        assert stats.ks_2samp(ours.round(3), theirs.round(3), method="asymp").pvalue > 0.001


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("emission", ["gaussian", "latent"])
@pytest.mark.parametrize("limit", [None, -1, 2, 4, 5])
def test_a_chance_free_task_equals_gymnasiums_own_vectorisation(mode, emission, limit):
    options = {"id": "BMDP-DeepSea-v0", "num_envs": 3, "horizon": 4, "noise": 0, "emission": emission}
    options |= {"max_episode_steps": limit, "disable_env_checker": True}
    ours = gym.make_vec(autoreset_mode=mode, **options)
    theirs = gym.make_vec(vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **options)
    assert ours.metadata["autoreset_mode"] is mode
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    assert data_equivalence(ours.reset(seed=0), theirs.reset(seed=0))
    for actions in np.random.default_rng(0).integers(2, size=(12, 3)):
        mine, reference = ours.step(actions), theirs.step(actions)
        assert np.array_equal(*(list(step[4].pop("final_obs", [])) for step in (mine, reference)))
        assert data_equivalence(mine, reference)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.filterwarnings("error")
def test_gymnasiums_vector_wrappers_work(mode):
    if mode is AutoresetMode.SAME_STEP:
        pytest.importorskip("gymnasium", "1.4")  # before which RecordEpisodeStatistics misses a step
    envs = gym.make_vec("BMDP-DiabolicalLock-v0", 8, horizon=3, dense=True, autoreset_mode=mode)
    policy = optimal_policy(envs.mdp)
    envs = wrappers.NormalizeReward(wrappers.RecordEpisodeStatistics(envs))
    if mode is AutoresetMode.NEXT_STEP:  # Gymnasium's observation wrappers refuse the other mode
        envs = wrappers.ReshapeObservation(wrappers.NormalizeObservation(envs), (4, 2))
    envs = wrappers.DictInfoToList(envs)
    _, infos = envs.reset(seed=0)
    episodes = []
    for _ in range(8):
        actions = np.array([policy[info["level"] % 3, info["latent_state"]] for info in infos])
        observations, *_, infos = envs.step(actions)
        episodes += [(info["episode"]["r"], info["episode"]["l"]) for info in infos if "episode" in info]
    assert observations.shape == envs.observation_space.shape
    assert np.array(episodes) == pytest.approx(np.tile([1.2, 3], (16, 1)))


@pytest.mark.parametrize("seed", [5, [5, 6]])
def test_a_seed_repeats_and_copies_differ(seed):
    envs = gym.make_vec("BMDP-Lock-v0", 2)
    first, again, later = envs.reset(seed=seed)[0], envs.reset(seed=seed)[0], envs.reset()[0]
    assert np.array_equal(first, again)
    assert not np.array_equal(first, later)
    assert not np.array_equal(*first)


def test_per_copy_wrappers_work_in_sync_mode():
    envs = gym.make_vec("BMDP-Lock-v0", 2, "sync", wrappers=[bmdp_gym.RecordRegret], horizon=1)
    envs.reset(seed=0)
    assert envs.step(optimal_policy(envs.get_attr("mdp")[0])[0, [0, 0]])[4]["regret"].tolist() == [0, 0]


def test_a_time_limit_survives_the_spec():
    single = gym.make("BMDP-Lock-v0", max_episode_steps=2)
    for spec in (gym.make_vec("BMDP-Lock-v0", 2, max_episode_steps=2).spec, single.spec):
        envs = gym.make_vec(spec, 2)
        envs.reset(seed=0)
        assert [envs.step([0, 0])[3].all() for _ in range(2)] == [False, True]


def test_misuse_names_its_cause():
    envs = gym.make_vec("BMDP-Lock-v0", 2, horizon=1, autoreset_mode="disabled")
    with pytest.raises(ResetNeeded, match="before reset"):
        envs.step([0, 0])
    envs.reset()
    for actions, message in [([0, 4], r"actions\[1\] is 4"), ([0], "2 integers"), ([0.0, 1.0], "2 integers")]:
        with pytest.raises(ValueError, match=message):
            envs.step(actions)
    envs.step([0, 0])
    with pytest.raises(ResetNeeded, match="ended after 1 steps"):
        envs.step([0, 0])
    with pytest.raises(ValueError, match="partial reset_mask"):
        envs.reset(options={"reset_mask": np.array([True, False])})
    with pytest.raises(ValueError, match="autoreset_mode must be"):
        gym.make_vec("BMDP-Lock-v0", 2, autoreset_mode="later")


def test_the_speed_benchmark_counts_only_real_steps():
    assert env_speed.batched("BMDP-Lock-v0")() == 1024 * (400 - 400 // 21)
