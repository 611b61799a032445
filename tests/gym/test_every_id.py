"""What must hold for every registered id."""

import copy
import hashlib
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence

import bmdp_gym
from bmdp_gym.emissions import EMISSIONS
from bmdp_gym.planning import optimal_policy

every_id = pytest.mark.parametrize("env_id", bmdp_gym.ENV_IDS)

# Tables and latent trajectories hashed, then projections of single and of batched observations.
# If one changes, the id's dynamics changed: register a new version instead of editing this table.
FINGERPRINTS = {
    "BMDP-Lock-v0": ("acc1b20a29b8", -0.0346, -0.0333),
    "BMDP-LockGaussian-v0": ("acc1b20a29b8", -0.1148, -0.0296),
    "BMDP-LockBernoulli-v0": ("acc1b20a29b8", 0.0562, 0.0982),
    "BMDP-DiabolicalLock-v0": ("6197cfbbce61", 1.3067, -0.1826),
    "BMDP-DigitsLock-v0": ("acc1b20a29b8", -2.1532, -1.2109),
    "BMDP-DistractedLock-v0": ("6564642e8ef1", 0.0001, -0.1248),
    "BMDP-DeepSea-v0": ("563f12ba7a75", 0.0775, 0.036),
    "BMDP-Maze-v0": ("46975be44a39", 3.2924, -7.6272),
    "BMDP-Random-v0": ("dd371cfd3d5f", 0.0594, -0.1649),
    "BMDP-ExoLock-v0": ("412a717d50dc", -1.8095, -0.3524),
    "BMDP-ChainLock-v0": ("1a4996ec32cf", 0.1721, 0.0771),
    "BMDP-MultiMaze-v0": ("a2b721d465d4", 0.0112, 0.0436),
    "BMDP-TextRooms-v0": ("65ab49862589", -24.6009, 19.5418),
    "BMDP-ProceduralRich-v0": ("56feb90fad48", -3.3415, -0.1418),
    "BMDP-RiverSwim-v0": ("b6d7196251e5", -0.0284, 0.0543),
    "BMDP-CueLock-v0": ("2974a87bd337", 0.0235, -0.0934),
    "BMDP-Procedural-v0": ("3a3b768d2e1a", 0.1361, -0.0348),
}


def play(env, seed, steps=None):
    """A transcript of optimal play, which visits the states that random play never does."""
    policy = optimal_policy(env.unwrapped.mdp)
    transcript = [env.reset(seed=seed)]
    for level in range(steps or env.unwrapped.horizon):
        transcript.append(env.step(policy[level, transcript[-1][-1]["latent_state"]]))
    return transcript


def is_text(env):
    return isinstance(env.observation_space, gym.spaces.Text)


def is_picture(env):
    return env.observation_space.dtype == np.uint8


def fingerprint(env_id):
    env = gym.make(env_id)
    mdp = env.unwrapped.mdp
    steps = [step for seed in range(5) for step in play(env, seed)[1:]]
    batch = env.unwrapped.batch(256, seed=0)
    batch.reset()
    actions = np.arange(256) % mdp.n_actions
    batched, rewards = zip(*(batch.step(actions) for _ in range(3)), strict=True)
    latent = [
        mdp.initial,
        mdp.transitions,
        [mdp.expected_rewards(level) for level in range(mdp.horizon)],
        [(step[1], step[4]["latent_state"]) for step in steps],
        rewards,
        batch.states,
    ]
    digest = hashlib.sha256(
        b"".join(np.rint(np.multiply(part, 1e6)).astype("<i8").tobytes() for part in latent)
    )
    # Observations may differ in the last bit between processors, so they are compared with a tolerance.
    shown = np.ravel([step[0] for step in steps]), np.ravel(batched)
    if is_text(env):
        shown = [np.frombuffer("".join(texts).encode(), np.uint8) for texts in shown]
    projections = [values @ np.cos(np.arange(values.size)) / np.sqrt(values.size) for values in shown]
    return digest.hexdigest()[:12], *(round(float(value), 4) for value in projections)


@every_id
def test_dynamics_have_not_changed(env_id):
    digest, *projections = fingerprint(env_id)
    assert digest == FINGERPRINTS[env_id][0]
    assert projections == pytest.approx(
        FINGERPRINTS[env_id][1:], abs=0.02 if is_picture(gym.make(env_id)) else 2e-4
    )


@every_id
def test_both_checkers_pass_without_a_warning(env_id):
    from stable_baselines3.common.env_checker import check_env as sb3_check_env

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(env_id, render_mode="rgb_array").unwrapped)
        if not is_text(env := gym.make(env_id)):  # Stable-Baselines3 takes no text
            sb3_check_env(env)


@every_id
def test_an_episode_has_horizon_steps_of_plain_types(env_id):
    env = gym.make(env_id, horizon=7)
    (_, first_info), *steps = play(env, seed=0)
    assert first_info["level"] == 0
    assert [step[2] for step in steps] == [False] * 6 + [True]
    assert [step[4]["level"] for step in steps] == list(range(1, 8))
    for observation, reward, terminated, truncated, info in steps:
        assert observation in env.observation_space
        assert type(observation) is str if is_text(env) else observation.dtype in (np.uint8, np.float32)
        assert (type(reward), type(terminated), type(info["latent_state"])) == (float, bool, int)
        assert truncated is False
    assert is_text(env) or env.observation_space.is_bounded()
    assert len({id(step[4]) for step in steps}) == 7


@every_id
def test_the_seed_fixes_the_chance_and_the_instance_fixes_the_task(env_id):
    env, twin, other = gym.make(env_id), gym.make(env_id), gym.make(env_id, instance=1)
    play(twin, seed=9, steps=3)
    assert data_equivalence(play(env, 1), play(twin, 1), exact=True)
    assert not data_equivalence(play(env, 1), play(twin, 2))
    assert np.array_equal(env.unwrapped.mdp.transitions, twin.unwrapped.mdp.transitions)
    assert not np.array_equal(env.unwrapped.mdp.transitions, other.unwrapped.mdp.transitions)


@every_id
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_in_mid_episode_continues_identically(env_id, duplicate):
    def go_on(env):
        return [*(env.step(1) for _ in range(env.unwrapped.horizon - 3)), env.reset(), env.step(0)]

    env = gym.make(env_id)
    play(env, seed=0, steps=3)
    twin = duplicate(env)
    assert data_equivalence(go_on(env), go_on(twin), exact=True)


@every_id
def test_misuse_names_its_cause_and_loses_nothing(env_id):
    env, twin = gym.make(env_id, horizon=2).unwrapped, gym.make(env_id, horizon=2)
    with pytest.raises(ResetNeeded, match="before reset"):
        env.step(0)
    env.reset(seed=0), twin.reset(seed=0)
    for action in (-1, env.action_space.n, 0.5, "0", None, [0, 1]):
        with pytest.raises(ValueError, match="action must be an integer from 0"):
            env.step(action)
    assert data_equivalence([env.step(np.array(1)), env.step(np.int8(0))], [twin.step(1), twin.step(0)])
    with pytest.raises(ResetNeeded, match="ended after 2 steps"):
        env.step(0)


@every_id
def test_every_emission_goes_with_it(env_id):
    for name in EMISSIONS:
        no_chains = {"n_chains": 0, "rotate": False} if name in ("pixels", "text") else {}
        env = gym.make(env_id, horizon=3, emission=name, **no_chains)
        assert all(step[0] in env.observation_space for step in play(env, seed=0)), name


@every_id
def test_the_latent_emission_is_the_state_itself(env_id):
    env = gym.make(env_id, emission="latent", noise=0.2)
    assert env.observation_space == gym.spaces.Discrete(env.unwrapped.mdp.n_states)
    assert all(step[0] == step[-1]["latent_state"] for step in play(env, seed=0))


@every_id
def test_a_separate_batch_leaves_the_environment_alone(env_id):
    env, twin = gym.make(env_id), gym.make(env_id)
    env.reset(seed=0), twin.reset(seed=0)
    env.unwrapped.batch(4, seed=0).reset()
    assert data_equivalence(env.step(0), twin.step(0), exact=True)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"horizon": 0}, ValueError, "horizon must be a whole number from 1"),
        ({"horizon": 2.5}, ValueError, "horizon must be a whole number"),
        ({"horizon": 10**9}, ValueError, "horizon must be a whole number from 1 to 100,000"),
        ({"n_live": 10**6}, ValueError, "too large: transitions"),
        ({"switch": 1.5}, ValueError, "switch must be a finite number from 0 to 1"),
        ({"noise": float("nan")}, ValueError, "noise must be a finite number"),
        ({"n_chains": 10**7}, ValueError, "n_chains must be a whole number from 1 to 1,000"),
        ({"loudness": -1}, ValueError, "loudness must be a finite number"),
        ({"instance": -1}, ValueError, "instance must be a whole number"),
        ({"observe_level": "no"}, ValueError, "observe_level must be True or False"),
        ({"emission": "gauss"}, ValueError, "unknown emission 'gauss'; the names are gaussian"),
        ({"emission": 3}, TypeError, "emission must be a name"),
        ({"emission": "bits", "noise": 0.1}, TypeError, "unknown option 'noise': emission 'bits'"),
        ({"emission": "digits", "split": "dev"}, ValueError, "split must be 'train' or 'test'"),
        ({"emission": "pixels", "rotate": True}, ValueError, "needs an emission of vectors"),
        ({"swich": 0.2}, TypeError, "unknown option 'swich'.*takes horizon, switch"),
        ({"emission": "latent", "swich": 0.2}, TypeError, "unknown option 'swich'"),
    ],
)
def test_bad_options_are_named(options, error, message):
    with pytest.raises(error, match=message):
        gym.make("BMDP-Lock-v0", **options)


def test_a_fresh_process_needs_no_import_and_loads_nothing_heavy():
    script = (
        "import sys, gymnasium\n"
        "env = gymnasium.make('bmdp_gym:BMDP-Lock-v0'); env.reset(); env.step(0)\n"
        "heavy = {'sklearn', 'torch', 'matplotlib', 'scipy', 'pandas', 'PIL', 'bmdp_agents'}\n"
        "print(sorted(heavy & set(sys.modules)))"
    )
    root = Path(bmdp_gym.__file__).parents[1]
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=root, check=True
    )
    assert result.stdout.strip() == "[]"
