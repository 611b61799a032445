"""The procedural ids keep their promises, and never change."""

import hashlib
from dataclasses import FrozenInstanceError, astuple

import gymnasium as gym
import numpy as np
import pytest

from bmdp_gym import decoding_error, planning, sample_observations
from bmdp_gym.procedural import PictureRecipe, Recipe, RichRecipe, TextRecipe
from bmdp_gym.testing import check_emission

ID, RICH = "BMDP-Procedural-v0", "BMDP-ProceduralRich-v0"


@pytest.fixture(scope="module")
def recipes():
    return [Recipe.draw(instance) for instance in range(1000, 1300)]


def test_the_generator_has_not_changed(recipes):
    digest = hashlib.sha256(repr([astuple(recipe) for recipe in recipes]).encode()).hexdigest()
    assert digest[:12] == "ad217e888926"


def test_every_factor_covers_its_range(recipes):
    def values(name):
        return {getattr(recipe, name) for recipe in recipes}

    assert values("task") == {"lock", "diabolical", "rooms", "random"}
    assert (min(values("n_states")), max(values("n_states"))) == (3, 100)
    assert values("n_looks") == {1, 2, 3, 4, 5}
    assert len(values("family")) == 11
    assert min(values("n_exogenous")) == 0 and 90 < max(values("n_exogenous")) <= 100
    assert min(values("loudness")) < 0.3 and max(values("loudness")) > 3.5
    assert min(values("rate")) < 0.03 and max(values("rate")) > 0.9
    assert values("mixed") == values("observe_level") == {False, True}
    for name, least in (("n_starts", 1), ("n_fixed", 0), ("n_drifting", 0)):
        assert min(values(name)) == least < max(values(name))


@pytest.mark.parametrize("instance", range(1000, 1024))
def test_an_instance_is_a_block_mdp_that_chance_does_not_solve(instance):
    env = gym.make(ID, instance=instance).unwrapped
    recipe, mdp = env.recipe, env.mdp
    assert (mdp.n_states, mdp.horizon) == (recipe.n_states, recipe.horizon)
    assert np.count_nonzero(mdp.initial) == recipe.n_starts
    assert planning.reachable_states(mdp).any(axis=0).all()
    assert env.optimal_value >= max(0.499, 9.99 * env.uniform_value)
    assert env.observation_space.shape[0] < 600
    check_emission(env.emission, mdp.n_states, 1)
    if recipe.family != "digits":  # disjoint, as no image is in two classes, but with no likelihood
        assert decoding_error(env, samples=3000) < 1e-3


@pytest.mark.parametrize("instance", range(1000, 1004))
def test_the_skyline_has_the_same_task(instance):
    env, skyline = (gym.make(ID, instance=instance, emission=name).unwrapped for name in (None, "latent"))
    assert skyline.observation_space == gym.spaces.Discrete(env.mdp.n_states)
    assert np.array_equal(env.mdp.transitions, skyline.mdp.transitions)
    assert env.optimal_value == skyline.optimal_value


def test_a_factor_can_be_replaced():
    plain = {"n_looks": 1, "n_exogenous": 0, "family": "onehot", "noise": 0, "mixed": False}
    env = gym.make(ID, instance=1000, observe_level=False, **plain)
    observation, info = env.reset(seed=0)
    assert np.flatnonzero(observation).tolist() == [info["latent_state"]]
    with pytest.raises(FrozenInstanceError):
        env.unwrapped.recipe.n_looks = 2
    with pytest.raises(TypeError, match=r"unknown option 'looks'.*takes task, n_states"):
        gym.make(ID, looks=2)


def test_the_rich_generator_has_not_changed_and_varies():
    recipes = [RichRecipe.draw(instance) for instance in range(1000, 1100)]
    digest = hashlib.sha256(repr([astuple(recipe) for recipe in recipes]).encode()).hexdigest()
    assert digest[:12] == "62bca2b33c48"
    pictures = [recipe for recipe in recipes if isinstance(recipe, PictureRecipe)]
    for name, n_values in {"marker": 6, "frame": 5, "sprites": 6, "jitter": 3}.items():
        assert len({getattr(recipe, name) for recipe in pictures}) == n_values
    assert len({recipe.wording for recipe in recipes if isinstance(recipe, TextRecipe)}) == 3


def read_picture(recipe, scene, frames):
    """The state whose marker, at some shift and under some light, best fits each frame."""
    colour, reach = np.array(recipe.marker_colour), recipe.jitter
    padded = np.pad(frames.astype(np.float32), [(0, 0), (reach, reach), (reach, reach), (0, 0)])
    light = (padded @ colour / (colour @ colour)).clip(1 - recipe.brightness, 1 + recipe.brightness)
    misfit = ((padded - light[..., None] * colour) ** 2).sum(axis=3)
    markers = [np.nonzero((picture == colour).all(axis=2)) for picture in scene.pictures]
    shifts = list(np.ndindex(2 * reach + 1, 2 * reach + 1))
    costs = [[misfit[:, ys + y, xs + x].mean(axis=1) for y, x in shifts] for ys, xs in markers]
    return np.min(costs, axis=1).argmin(axis=0)


@pytest.mark.parametrize("instance", range(1000, 1016))
def test_a_rich_instance_is_a_block_mdp(instance):
    env = gym.make(RICH, instance=instance, observe_level=False).unwrapped
    states = np.arange(100) % env.mdp.n_states
    shown = sample_observations(env, states, seed=0).observations
    if isinstance(env.recipe, PictureRecipe):
        assert np.array_equal(read_picture(env.recipe, env.emission, shown), states)
    else:
        assert len(set(zip(shown, states, strict=True))) == len(set(shown))
    assert all(observation in env.observation_space for observation in shown)
