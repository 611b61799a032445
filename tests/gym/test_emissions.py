"""Emissions against their definitions, and against SciPy's distributions."""

import gymnasium as gym
import numpy as np
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bmdp_gym import BlockMDPEnv, decoding_error, emissions, tasks
from bmdp_gym.emissions import EMISSIONS, make_emission
from bmdp_gym.emissions.noise import normal
from bmdp_gym.testing import check_emission

MIXTURES = ["bernoulli", "categorical", "poisson", "dirichlet", "subspace"]


def draw(emission, state, n=20_000, level=0):
    rng = np.random.default_rng(0)
    return emission.sample(np.full(n, state), np.full(n, level), emission.initial(n, rng), rng)[0]


@pytest.mark.parametrize("name", EMISSIONS)
@settings(derandomize=True, max_examples=6, deadline=None, database=None)
@given(st.integers(1, 40), st.integers(1, 20), st.booleans(), st.integers(0, 2), st.booleans())
def test_every_combination_keeps_the_contract(name, n_states, horizon, observe_level, n_chains, rotate):
    extras = {} if name in ("pixels", "text") else {"n_chains": n_chains, "rotate": rotate}
    emission = make_emission(name, n_states, horizon, observe_level=observe_level, **extras)
    assert emission.n_states == n_states
    check_emission(emission, horizon=horizon)


@pytest.mark.parametrize("shape", [(40, 50), (999, 201)])
def test_both_samplers_give_independent_normal_noise(shape):
    values = normal(shape, 0.3, np.random.default_rng(0)).ravel()
    assert stats.kstest(values, stats.norm(scale=0.3).cdf).pvalue > 0.01
    half = (len(values) + 1) // 2  # Box-Muller's pairs lie this far apart
    assert stats.pearsonr(values[: len(values) - half] ** 2, values[half:] ** 2).pvalue > 0.01


def test_the_papers_observations():
    gaussian = draw(gym.make("BMDP-LockGaussian-v0", horizon=5, noise=0.2).unwrapped.emission, 1)
    assert gaussian.mean(axis=0) == pytest.approx(np.eye(8)[1], abs=0.01)
    assert np.cov(gaussian.T) == pytest.approx(0.04 * np.eye(8), abs=0.002)
    bits = draw(gym.make("BMDP-LockBernoulli-v0", horizon=5).unwrapped.emission, 1)
    assert set(bits.ravel()) == {0, 1}
    assert (bits[:, :3] == [0, 1, 0]).all()
    assert np.cov(bits[:, 3:].T) == pytest.approx(0.25 * np.eye(5), abs=0.01)


@pytest.mark.parametrize(("noise", "error"), [(0.2, 0.0004), (0.3, 0.017)])
def test_gaussian_overlap_has_its_known_size_until_truncated(noise, error):
    assert decoding_error(gym.make("BMDP-Lock-v0", noise=noise), samples=300_000) == pytest.approx(
        error, rel=0.2
    )
    assert decoding_error(gym.make("BMDP-Lock-v0", noise=noise, truncate=True)) == 0


def test_truncation_conditions_the_noise_and_does_not_clip_it():
    values = draw(emissions.Gaussian(2, noise=0.3, truncate=1.5), 0)[:, 1]
    assert stats.kstest(values, stats.truncnorm(-1.5, 1.5, scale=0.3).cdf).pvalue > 0.01


@pytest.mark.parametrize(("horizon", "dim"), [(12, 16), (13, 32), (25, 32)])
@pytest.mark.parametrize("observe_level", [True, False])
def test_unmixing_the_hadamard_emission_gives_noisy_one_hots_and_padding(horizon, dim, observe_level):
    env = gym.make("BMDP-DiabolicalLock-v0", horizon=horizon, observe_level=observe_level)
    unmixed = draw(env.unwrapped.emission, 2, level=horizon) @ scipy.linalg.hadamard(dim) / dim
    assert unmixed.mean(axis=0) == pytest.approx(
        np.eye(dim)[2] + observe_level * np.eye(dim)[3 + horizon], abs=0.01
    )
    assert unmixed.std(axis=0) == pytest.approx(0.1 * (np.arange(dim) < horizon + 4), abs=0.005)


LOG_DENSITIES = {
    "bernoulli": lambda e, s, x: stats.bernoulli.logpmf(x, e.frequencies[s]).sum(),
    "poisson": lambda e, s, x: stats.poisson.logpmf(x, e.rates[s]).sum(),
    "dirichlet": lambda e, s, x: stats.dirichlet.logpdf(x / x.sum(), e.concentrations[s]),
    "categorical": lambda e, s, x: np.log(e.probabilities[s, np.arange(len(x)), x.astype(int)]).sum(),
}


@pytest.mark.parametrize("name", LOG_DENSITIES)
def test_likelihood_ratios_match_scipy(name):
    emission = make_emission(name, 3)
    for x in draw(emission, 0, n=3).astype(float):
        expected = [LOG_DENSITIES[name](emission, state, x) for state in range(3)]
        assert np.diff(emission.log_likelihood(x[None])[0]) == pytest.approx(np.diff(expected))


def test_mixtures_have_their_families_moments():
    bernoulli, categorical, poisson, dirichlet, subspace = (make_emission(name, 3) for name in MIXTURES)
    assert draw(bernoulli, 1).mean(axis=0) == pytest.approx(bernoulli.frequencies[1], abs=0.012)
    assert (draw(categorical, 1)[..., None] == range(6)).mean(axis=0) == pytest.approx(
        categorical.probabilities[1], abs=0.015
    )
    counts, shares, points = draw(poisson, 1), draw(dirichlet, 1), draw(subspace, 1)
    assert counts.mean(axis=0) == pytest.approx(poisson.rates[1], rel=0.05)
    assert counts.var(axis=0) == pytest.approx(poisson.rates[1], rel=0.06)
    assert shares.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert shares.var(axis=0) == pytest.approx(stats.dirichlet.var(dirichlet.concentrations[1]), rel=0.08)
    assert abs(points.mean(axis=0)).max() < 0.02
    assert np.linalg.eigvalsh(np.cov(points.T)) == pytest.approx([0.02**2] * 28 + [1] * 4, rel=0.1)


@pytest.mark.parametrize("name", MIXTURES)
@pytest.mark.parametrize(("n_states", "instance"), [(3, 0), (3, 1), (36, 0)])
def test_mixtures_hardly_overlap(name, n_states, instance):
    emission = make_emission(name, n_states, instance=instance)
    assert 20 <= emission.space.shape[0] <= 60
    assert decoding_error(emission) < 1e-4


def test_the_distracted_lock_is_slow_loud_chains_under_a_rotation():
    env = gym.make("BMDP-DistractedLock-v0", observe_level=False).unwrapped
    rotation = env.emission.matrix
    assert rotation @ rotation.T == pytest.approx(np.eye(35), abs=1e-5)
    assert abs(rotation).max() < 0.8
    chains = []
    for action in (0, 2):
        batch = env.batch(5000, seed=0)
        plain = np.array([batch.reset(), batch.step(np.full(5000, action))[0]]) @ rotation.T
        chains.append(plain[..., 3:].reshape(2, 5000, 8, 4).argmax(axis=-1))
        clean = np.hstack([np.eye(3)[batch.states], 2 * np.eye(4)[chains[-1][1]].reshape(5000, 32)])
        assert (plain[1] - clean).std(axis=0) == pytest.approx(0.1, abs=0.005)
    assert np.array_equal(*chains)
    assert np.mean(chains[0][0] != chains[0][1]) == pytest.approx(0.1 * 3 / 4, abs=0.005)
    assert np.bincount(chains[0].ravel()) / chains[0].size == pytest.approx(0.25, abs=0.01)


def test_a_single_environments_chains_run_on_across_blocks_of_noise():
    env = gym.make("BMDP-DistractedLock-v0", horizon=1000, observe_level=False, rotate=False, n_chains=40)
    steps = [env.reset(seed=0), *(env.step(0) for _ in range(1000))]
    observations = np.array([step[0] for step in steps])
    assert observations[:, :3].argmax(axis=1).tolist() == [step[-1]["latent_state"] for step in steps]
    chains = observations[:, 3:].reshape(1001, 40, 4).argmax(axis=2)
    changed = chains[1:] != chains[:-1]
    assert changed.mean() == pytest.approx(0.1 * 3 / 4, abs=0.005)
    assert changed.mean(axis=1).max() < 0.35


@pytest.mark.parametrize("name", MIXTURES)
def test_a_single_environment_shows_the_state_it_is_in(name):
    env = gym.make("BMDP-Random-v0", n_states=4, horizon=30, emission=name, observe_level=False)
    steps = [env.reset(seed=0), *(env.step(0) for _ in range(30))]
    scores = env.unwrapped.emission.log_likelihood(np.array([step[0] for step in steps]))
    assert scores.argmax(axis=1).tolist() == [step[-1]["latent_state"] for step in steps]


def test_the_digit_splits_are_one_task_on_disjoint_real_images():
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    label_of = {row.astype(np.float32).tobytes(): label for row, label in zip(X, y, strict=True)}
    train, test = (
        gym.make("BMDP-DigitsLock-v0", split=split, instance=2, observe_level=False).unwrapped
        for split in ("train", "test")
    )
    assert train.observation_space == test.observation_space
    assert np.array_equal(train.mdp.transitions, test.mdp.transitions)
    digits = []
    for state in range(3):
        seen, unseen = ({row.tobytes() for row in draw(env.emission, state, 3000)} for env in (train, test))
        assert not seen & unseen
        assert len(unseen) / len(seen | unseen) == pytest.approx(0.3, abs=0.01)
        digits += {label_of[row] for row in seen | unseen}
    assert len(digits) == len(set(digits)) == 3


def test_maze_pixels_vary_in_brightness_and_noise():
    emission = gym.make("BMDP-Maze-v0").unwrapped.emission
    assert len(np.unique(emission.pictures, axis=0)) == 36
    clean = emission.pictures[7].ravel().astype(float)
    images = draw(emission, 7, n=300).reshape(300, -1)
    light = images @ clean / (clean @ clean)
    assert (light.min(), light.max()) == pytest.approx((0.8, 1.2), abs=0.01)
    assert (images - np.outer(light, clean)).std() == pytest.approx(10, abs=0.1)


@pytest.mark.parametrize("horizon", [4, 300])  # one block of noise, and several
@pytest.mark.parametrize("name", ["gaussian", "poisson"])
def test_the_default_lock_shows_its_level(name, horizon):
    env = gym.make("BMDP-Lock-v0", horizon=horizon, emission=name)
    observations = np.array([env.reset(seed=0)[0], *(env.step(0)[0] for _ in range(horizon))])
    assert np.array_equal(observations[:, -horizon - 1 :], np.eye(horizon + 1))
    assert len(np.unique(observations[:, : -horizon - 1], axis=0)) == horizon + 1


def test_images_and_indices_can_show_the_level():
    maze = gym.make("BMDP-Maze-v0", observe_level=True).unwrapped.emission
    lit = [(draw(maze, 0, 1, level)[..., 3] == 255).mean() for level in range(31)]
    assert lit == pytest.approx(np.arange(31) / 30, abs=0.001)
    assert draw(make_emission("latent", 3, 5, observe_level=True), 2, 1, level=4) == 4 * 3 + 2


def test_a_subclass_that_overrides_sample_is_obeyed():
    class Silent(emissions.Gaussian):
        def sample(self, states, levels, carry, rng):
            return np.zeros((len(states), 3), dtype=np.float32), carry

    assert not BlockMDPEnv(tasks.lock(), Silent(3), observe_level=True).reset(seed=0)[0][:3].any()
