"""What the learners' tests share."""

import numpy as np

from bmdp_agents import Episode, TabularAgent
from bmdp_gym import BlockMDPEnv, planning
from bmdp_gym.emissions import Latent


def agent_on(mdp, seed=0, **options):
    return TabularAgent(BlockMDPEnv(mdp, Latent(mdp.n_states)), seed=seed, **options)


def shortfall(agent, mdp):
    """The share of the way from the uniform policy to the optimum that is still to go."""
    policy = [[agent.learner.greedy(h, s) for s in range(mdp.n_states)] for h in range(mdp.horizon)]
    best = planning.optimal_value(mdp)
    return (best - planning.policy_value(mdp, policy)) / (best - planning.uniform_value(mdp))


def play(learner, mdp, episodes, *, seed=0, pay=lambda reward: reward, act=None):
    """The episodes played, with the task's own rewards. The learner is paid `pay(rewards)`."""
    rng, played = np.random.default_rng(seed), []
    for _ in range(episodes):
        states, actions, rewards = mdp.sample_initial(1, rng).tolist(), [], []
        for level in range(mdp.horizon):
            actions.append((act or learner.act)(level, states[-1]))
            state, reward = mdp.sample_one(level, states[-1], actions[-1], *rng.random(2), rng)
            states.append(state)
            rewards.append(reward)
        played.append(Episode(np.array(states), np.array(actions), np.array(rewards), True))
        learner.update(Episode(np.array(states), np.array(actions), pay(np.array(rewards)), True))
    return played
