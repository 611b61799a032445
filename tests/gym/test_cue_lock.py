import gymnasium as gym
import numpy as np
import pytest

import bmdp_gym
from bmdp_gym import LatentMDP, planning


def episode(env, seed):
    policy = planning.optimal_policy(env.unwrapped.mdp)
    observation, info = env.reset(seed=seed)
    cue, seen, rewards = info["latent_state"], [observation], []
    for level in range(env.unwrapped.horizon):
        observation, reward, _, _, info = env.step(policy[level, info["latent_state"]])
        seen.append(observation)
        rewards.append(reward)
    return cue, np.array(seen), rewards


@pytest.mark.parametrize(("horizon", "n_actions"), [(2, 2), (3, 4), (7, 3)])
def test_values_in_closed_form(horizon, n_actions):
    plain, locked = (
        gym.make("BMDP-CueLock-v0", horizon=horizon, n_actions=n_actions, n_cues=3, locked=each).unwrapped
        for each in (False, True)
    )
    passing = np.mean([n_actions**-cells for cells in range(1, horizon - 1)] or [1])
    assert [plain.optimal_value, locked.optimal_value] == pytest.approx([1, 1])
    assert [plain.uniform_value, locked.uniform_value] == pytest.approx([1 / n_actions, passing / n_actions])


@pytest.mark.parametrize("options", [{"emission": "onehot"}, {"emission": "pixels", "brightness": 0}])
@pytest.mark.parametrize("show_cue", [False, True])
def test_only_the_first_observation_tells_the_cue_unless_it_stays_on_show(options, show_cue):
    env = gym.make("BMDP-CueLock-v0", horizon=5, noise=0, show_cue=show_cue, **options)
    episodes = {(cue, rewards.index(1)): seen for cue, seen, rewards in (episode(env, k) for k in range(60))}
    assert set(episodes) == {(cue, paid_at) for cue in (0, 1) for paid_at in (2, 3, 4)}
    for paid_at in (2, 3, 4):
        differs = (episodes[0, paid_at] != episodes[1, paid_at]).reshape(6, -1).any(axis=1)
        assert differs[: paid_at + 1].tolist() == [True] + [show_cue] * paid_at


def test_without_memory_the_door_is_a_guess():
    mdp = bmdp_gym.tasks.cue_lock(4, n_cues=3)
    values = [planning.policy_value(mdp, np.full((4, mdp.n_states), action)) for action in range(4)]
    assert sorted(values) == pytest.approx([0, 1 / 3, 1 / 3, 1 / 3])


def test_the_decoding_error_is_that_of_the_appearances():
    assert bmdp_gym.decoding_error(gym.make("BMDP-CueLock-v0"), samples=2000) == 0


@pytest.mark.parametrize("appearances", [[0], [0, 2], [0, 0.5]])
def test_bad_appearances_are_named(appearances):
    with pytest.raises(ValueError, match="appearances"):
        LatentMDP([1, 0], np.eye(2)[:, None], np.zeros((2, 1)), 3, appearances=appearances)
