"""The whole agent on data that is exact, or that comes from a finite set."""

import gymnasium as gym
import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

from bmdp_agents import DecodingAgent, Trajectories, collect
from bmdp_agents.benchmark.catalogue.outside import minigrid
from bmdp_agents.decoders.auto import AutoDecoder, decoder
from tests.agents.decoders.trajectories import experience_of, ring_walks


def agreement_on_random_play(agent, env, steps):
    observation, info = env.reset(seed=1)
    pairs, rng = [], np.random.default_rng(1)
    for _ in range(steps):
        pairs.append((info["latent_state"], int(agent.decode(observation, level=info.get("level", 0)))))
        observation, _, terminated, truncated, info = env.step(int(rng.integers(env.action_space.n)))
        if terminated or truncated:
            observation, info = env.reset()
    return adjusted_rand_score(*zip(*pairs, strict=True))


def test_logged_frames_with_no_noise_but_the_lighting_give_the_cells():
    env = gym.make("bmdp_gym:BMDP-Maze-v0", size=4, horizon=12, noise=0)
    agent = DecodingAgent.from_data(collect(env, episodes=50, seed=0), seed=0)
    assert agreement_on_random_play(agent, env, 200) > 0.95


@pytest.mark.parametrize("noise", [0, 8])
def test_minigrids_frames_give_its_states(noise):
    env, states = minigrid(name="DoorKey-5x5", noise=noise), []

    class Noting(gym.Wrapper):
        def step(self, action):
            outcome = super().step(action)
            states.append((outcome[0], outcome[4]["latent_state"]))
            return outcome

    agent = DecodingAgent(Noting(env), seed=0).learn(800)
    frames, true = zip(*states, strict=True)
    assert len(set(true)) > 20 and adjusted_rand_score(true, agent.decode(np.array(frames))) > 0.95


@pytest.mark.filterwarnings("ignore:The decoder found no clean blocks")
def test_a_bandit_on_handwriting_is_right_on_rows_that_it_never_saw():
    rng, (images, digits) = np.random.default_rng(0), load_digits(return_X_y=True)
    order = rng.permutation(len(digits))
    shown, held_out = rng.choice(order[:1200], 4000), order[1200:]
    actions = np.where(rng.random(4000) < 0.5, digits[shown], rng.integers(10, size=4000))
    rows = images[shown, None].repeat(2, axis=1).astype(np.float32)
    data = Trajectories(rows, actions[:, None], 1.0 * (actions == digits[shown])[:, None], horizon=1)
    agent = DecodingAgent.from_data(data, seed=0)
    assert agent.n_states < 200
    assert np.mean(agent.predict(images[held_out].astype(np.float32))[0] == digits[held_out]) > 0.85


def test_a_table_is_not_judged_by_a_log_too_small_to_show_its_states_twice(monkeypatch):
    rng = np.random.default_rng(0)
    states, actions = ring_walks(41, 40, 60, rng)
    experience, fitted = experience_of(np.sqrt(states[..., None]), actions), AutoDecoder()
    fitted.refit(experience, rng)
    for _ in range(20):
        labels = fitted.watch(experience.observations, experience.levels)
    monkeypatch.setattr(decoder, "search", lambda *_: pytest.fail("it searched"))
    fitted.refit(experience_of(np.sqrt(states[:2, :10, None]), actions[:2, :10]), rng)
    assert adjusted_rand_score(labels, fitted.decode(experience.observations, experience.levels)) == 1
