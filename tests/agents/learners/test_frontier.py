import gymnasium as gym
import numpy as np
import pytest

from bmdp_agents import TabularAgent
from bmdp_agents.learners.frontier import FrontierLearner
from bmdp_agents.protocols import Episode, TabularSpec
from bmdp_gym import BlockMDPEnv, LatentMDP, planning
from bmdp_gym.emissions import Latent
from bmdp_gym.tasks.diabolical import diabolical_lock


def shortfall(agent, mdp):
    """The share of the way from the uniform policy to the optimum that is still to go."""
    policy = [[agent.learner.greedy(h, s) for s in range(mdp.n_states)] for h in range(mdp.horizon)]
    best = planning.optimal_value(mdp)
    return (best - planning.policy_value(mdp, policy)) / (best - planning.uniform_value(mdp))


def agent_on(mdp, seed=0):
    return TabularAgent(BlockMDPEnv(mdp, Latent(mdp.n_states)), seed=seed)


def two_roads(horizon, scale=1.0, shift=0.0):
    """Action 0 pays at once. A chain of actions 1 and 2 pays three times as much, at its end."""
    transitions, rewards = np.zeros((horizon, 2, 3, 2)), np.zeros((horizon, 2, 3))
    transitions[..., 1] = 1
    for level in range(horizon):
        transitions[level, 0, 1 + level % 2] = 1, 0
    rewards[:, 0, 0], rewards[-1, 0, 1 + (horizon - 1) % 2] = 1, 3
    return LatentMDP([1, 0], transitions, scale * rewards + shift)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e6, 0), (1e-6, 0), (1, -50)])
def test_the_first_reward_found_does_not_end_the_search_at_any_scale(scale, shift):
    mdp = two_roads(12, scale, shift)
    assert shortfall(agent_on(mdp).learn(episodes=120), mdp) == pytest.approx(0, abs=1e-9)


def test_it_presses_on_before_it_has_tried_every_action():
    mdp = diabolical_lock(30)
    assert shortfall(agent_on(mdp).learn(episodes=15 * 30), mdp) < 0.1  # trying all takes 19 a level


def test_it_recovers_from_a_wrongly_decoded_transition():
    mdp = two_roads(6)
    agent = agent_on(mdp)
    # The third step of the best road seems to lead to the dead state.
    states, actions = np.array([0, 0, 0, 1, 1, 1, 1]), np.array([1, 2, 1, 0, 0, 0])
    agent.learner.update(Episode(states, actions, np.zeros(6), True))
    assert shortfall(agent.learn(episodes=200), mdp) == pytest.approx(0)


def test_it_walks_the_cliff_by_the_shortest_way():
    agent = TabularAgent(gym.make("CliffWalking-v1"), seed=0).learn(4000)
    env = gym.make("CliffWalking-v1")
    state, total = env.reset()[0], 0
    for _ in range(13):
        state, reward, ended, _, _ = env.step(int(agent.predict(state, deterministic=True)[0]))
        total += reward
    assert ended and total == -13


def test_a_stationary_task_needs_a_discount_below_one():
    with pytest.raises(ValueError, match="discount"):
        FrontierLearner(TabularSpec(2, 2, None, 1.0), np.random.default_rng(0))
