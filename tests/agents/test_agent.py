"""The default agent from end to end, on seeds that it was not tuned on."""

from itertools import islice

import gymnasium as gym
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from bmdp_agents import DecodingAgent, collect
from bmdp_agents.benchmark import Task, run_one
from bmdp_agents.decoders.auto import NoCleanBlocksWarning

pytestmark = pytest.mark.filterwarnings("error:The decoder found no clean blocks")


@pytest.mark.parametrize(
    ("task", "episodes"),
    [
        (Task("BMDP-Lock-v0", horizon=20), 100),
        (Task("BMDP-LockGaussian-v0", {"noise": 0.2}, horizon=20), 120),
        (Task("BMDP-LockBernoulli-v0", horizon=20), 120),
        (Task("BMDP-DiabolicalLock-v0", horizon=10), 200),
        (Task("BMDP-Lock-v0", {"emission": "pixels", "observe_level": False}, horizon=4), 80),
        (Task("BMDP-DigitsLock-v0", horizon=5, eval_args={"split": "test"}), 300),
        (Task("BMDP-DistractedLock-v0", horizon=5), 300),
        (Task("wine-lock", horizon=5), 300),
        (Task("BMDP-DeepSea-v0", horizon=10), 300),
    ],
    ids=lambda value: getattr(value, "label", None),
)
def test_it_solves_on_two_seeds_of_three(task, episodes):
    solved = (run_one(task, seed=seed, episodes=episodes, stop_when_solved=True).solved for seed in range(3))
    assert len(list(islice(filter(None, solved), 2))) == 2  # the third runs only if it is needed


def test_hundreds_of_clean_clusters_do_not_displace_the_states_that_actions_steer():
    """Random play, so that no run's luck decides what the decoder sees."""
    env = gym.make("BMDP-DistractedLock-v0", horizon=3, n_chains=4, loudness=5.0)
    agent = DecodingAgent.from_data(collect(env, episodes=600, seed=0), seed=0)
    fresh = env.unwrapped.batch(300, 1)
    fresh.reset()
    observations, _ = fresh.step(np.arange(300) % 4)
    assert adjusted_rand_score(fresh.states, agent.decode(observations, 1)) > 0.95


def test_it_walks_the_cliff_from_noisy_vectors():
    result = run_one(Task("cliff-walking", checkpoints=1, eval_episodes=5), steps=4000)
    assert result.value == -13 and result.n_states == 38


def test_it_tells_the_grids_of_minigrid_apart():
    from bmdp_agents.benchmark.catalogue.named_tasks import door_key

    agent = DecodingAgent(door_key(), seed=0).learn(600)
    seen = np.unique(agent.tracker.log.observations, axis=0)
    assert len(set(agent.decode(seen.reshape(-1, 5, 5, 3)))) == len(seen) > 10


def test_it_ignores_info():
    class Silent(gym.Wrapper):
        def reset(self, **options):
            return self.env.reset(**options)[0], {}

        def step(self, action):
            return *self.env.step(action)[:4], {}

    envs = gym.make("BMDP-Lock-v0"), Silent(gym.make("BMDP-Lock-v0"))
    told, untold = (DecodingAgent(env, seed=0).learn(episodes=30).tracker.log.experience() for env in envs)
    assert told.actions.tolist() == untold.actions.tolist()


class LateDoor(gym.Env):
    """Two steps. The middle state is 1, or after `opens` episodes sometimes 2. Each pays for one action."""

    horizon, action_space = 2, gym.spaces.Discrete(3)
    observation_space = gym.spaces.Box(-9, 9, (8,))

    def __init__(self, opens):
        self.opens, self.episodes, self.rng = opens, 0, np.random.default_rng(0)

    def show(self, state):
        return np.float32(np.eye(8)[state] + self.rng.normal(0, 0.1, 8))

    def reset(self, *, seed=None, options=None):
        self.episodes, self.state = self.episodes + 1, 0
        return self.show(0), {}

    def step(self, action):
        if self.state:
            return self.show(3), float(action == self.state), True, False, {}
        self.state = 2 if self.episodes > self.opens and self.rng.random() < 0.2 else 1
        return self.show(self.state), 0.0, False, False, {}


def test_a_state_first_seen_after_ten_thousand_episodes_is_learned_within_the_memory_bound():
    env = LateDoor(opens=10_000)
    agent = DecodingAgent(env, memory_mb=0.1, seed=0).learn(episodes=10_100)
    assert agent.tracker.log.observations.nbytes <= 0.1 * 2**20
    actions, _ = agent.predict([env.show(1), env.show(2)], (np.ones(2, int),), deterministic=True)
    assert actions.tolist() == [1, 2]


def test_it_says_that_cartpole_has_no_blocks_and_stays_small():
    with pytest.warns(NoCleanBlocksWarning, match="no clean blocks"):
        agent = DecodingAgent(gym.make("CartPole-v1"), seed=0).learn(4600)
    assert agent.n_states <= agent.num_timesteps / 20
