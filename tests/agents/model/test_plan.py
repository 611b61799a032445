import numpy as np
import pytest

import bmdp_gym
from bmdp_agents import DecodingAgent, PlannedPolicy, Trajectories, collect
from bmdp_agents.decoders.auto import NoCleanBlocksWarning
from bmdp_agents.model.planning import Dynamics, Objective
from bmdp_gym.planning import reachable_states
from tests.agents.model.worlds import CORRIDORS, Largest, cell, fitted, grid, reaches, walk
from tests.agents.toys import greedy_value, lock


def test_reward_free_exploration_serves_every_goal(tmp_path):
    env = grid(slip=0.1, horizon=12)
    agent = DecodingAgent(env, Largest(), reward_free=True, seed=0).learn(episodes=40)
    cells = np.flatnonzero(reachable_states(env.mdp).any(axis=0))
    assert agent.model().counts.sum(axis=0)[agent.decode(np.eye(9)[cells])].all()
    assert min(reaches(agent.plan(cell(state)), env, state) for state in cells) > 0.9
    assert agent.num_episodes == 40
    loaded = DecodingAgent.load(agent.save(tmp_path / "agent"), grid(slip=0.1, horizon=12), decoder=Largest())
    assert np.array_equal(loaded.learn(episodes=3).model().counts, agent.learn(episodes=3).model().counts)


def test_a_plan_needs_no_level_where_the_task_needs_none():
    agent = fitted(env := grid())
    policy, (observation, info) = agent.plan(cell(env.mdp.goal)), env.reset(seed=0)
    for _ in range(8):
        observation, *_, info = env.step(policy.predict(observation)[0])
    assert info["latent_state"] == env.mdp.goal and policy.value == pytest.approx(1)


def test_a_goal_that_shows_its_level_is_reached_there():
    env = lock(4, switch=0.0)
    agent, goal = fitted(env, 600, n=3), np.zeros(env.observation_space.shape)
    goal[[1, -2]] = 1  # the second live state, at level 3
    assert reaches(agent.plan(goal), env, 1, level=3) == 1


def test_where_levels_are_alike_the_level_that_a_goal_shows_does_not_bind():
    env = bmdp_gym.BlockMDPEnv(bmdp_gym.tasks.rooms(8, size=3), "onehot", observe_level=True)
    agent, far = fitted(env, n=9), env.mdp.goal
    goal = np.append(cell(far), np.eye(9)[1])  # too early for any walk
    assert reaches(agent.plan(goal), env, far) == 1
    assert reaches(agent.plan(goal, level=8), env, far, level=8) == 1


def test_a_lock_is_not_pooled_although_a_learner_seldom_fails_in_it():
    env = lock(16, reward_probability=1.0)
    agent = DecodingAgent(env, Largest(3), seed=0).learn(episodes=150)
    assert not agent.model().steps.same_at_all_levels()
    assert greedy_value(agent.plan(reward=lambda X: X[:, 0] + X[:, 1]), env) > 0.95


@pytest.mark.parametrize("kind", CORRIDORS)
def test_a_goal_is_any_kind_of_observation_and_its_plan_lasts(kind, tmp_path):
    agent = DecodingAgent(env := CORRIDORS[kind](), seed=0).learn(episodes=8)
    policy = agent.plan(env.show(4))
    agent.learn(episodes=2)
    assert walk(policy, env) == walk(PlannedPolicy.load(policy.save(tmp_path / "policy")), env) == 4
    with pytest.raises(TypeError, match="fixed"):
        policy.learn(10)


def test_a_reward_function_is_maximised():
    agent = fitted(env := grid(), 300)
    rewards = np.random.default_rng(0).permutation(9) - 4.0
    paid = np.broadcast_to(rewards, (9, 4, 9))
    task = bmdp_gym.LatentMDP(env.mdp.initial, env.mdp.transitions[0], paid, 8)
    policy = agent.plan(reward=lambda X: rewards[X.argmax(axis=1)])
    assert policy.value == pytest.approx(bmdp_gym.BlockMDPEnv(task, "latent").optimal_value)


@pytest.mark.parametrize("seed", range(3))
def test_with_ample_data_a_plan_is_the_optimum_of_the_model(seed):
    env = bmdp_gym.BlockMDPEnv(bmdp_gym.tasks.random_mdp(4, n_states=5, instance=seed), "onehot")
    model = fitted(env, 100, n=5).model()
    steps = model.steps._replace(counts=model.steps.counts * 1e9)
    dynamics, objective = Dynamics(steps, model.n_states, 4, 4, pooled=False), Objective(1.0)
    value = model.initial @ dynamics.evaluate(objective, dynamics.plan(objective))
    assert value == pytest.approx(bmdp_gym.BlockMDPEnv(model.to_mdp(), "latent").optimal_value)


@pytest.mark.parametrize("horizon", [1, None])
@pytest.mark.parametrize(("lucky_tries", "best"), [(1, 0), (30, 1)])
def test_luck_in_thin_data_is_not_trusted(horizon, lucky_tries, best):
    actions = [[0]] * 100 + [[1]] * lucky_tries
    rewards = [[1]] * 60 + [[0]] * 40 + [[1]] * lucky_tries
    data = Trajectories([[0, 1]] * len(actions), actions, rewards, True, horizon=horizon)
    assert DecodingAgent.from_data(data).predict(0)[0] == best


def test_bad_goals_say_what_is_wrong():
    agent = fitted(env := grid())
    with pytest.raises(ValueError, match="matches no known state"):
        agent.plan(np.full(9, 3.0))
    with pytest.raises(ValueError, match="cannot be reached"):
        agent.plan(cell(env.mdp.goal), level=1)
    with pytest.raises(ValueError, match="shape"):
        agent.plan(np.zeros(4))
    with pytest.raises(ValueError, match="not a batch of 2"):
        agent.plan([cell(0), cell(1)])
    assert agent.plan([cell(0)]).value == agent.plan(cell(0)).value
    with pytest.raises(ValueError, match="a number for each"):
        agent.plan(reward=lambda X: 1.0)
    for arguments in {}, {"goal": cell(0), "reward": len}:
        with pytest.raises(ValueError, match="either a goal"):
            agent.plan(**arguments)


def test_a_plan_on_doubtful_states_warns_unless_it_is_too_early_to_tell(recwarn):
    data, decoder = collect(grid(), episodes=10, seed=0), Largest()
    decoder.doubt, decoder.undecided = "the labels ignore the actions", True
    assert DecodingAgent.from_data(data, decoder=decoder).model().doubt is None
    assert not recwarn
    decoder.undecided = False
    with pytest.warns(NoCleanBlocksWarning, match="The plan rests on.*ignore the actions"):
        assert DecodingAgent.from_data(data, decoder=decoder).model().doubt == decoder.doubt


@pytest.mark.parametrize(
    "options", [{"reward_free": "no"}, {"reward_free": True, "learner": "psrl"}, {"pool_levels": "no"}]
)
def test_a_wrong_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        DecodingAgent(lock(), **options)


@pytest.mark.parametrize("noise", [0, 0.05])
def test_a_goal_that_differs_in_one_quiet_feature_is_refused_with_any_decoder(noise):
    """Beside the room there are 20 coins, and a lamp that the log never shows lit."""
    rng = np.random.default_rng(0)

    def shown(rooms, lamp):
        quiet = np.column_stack([np.eye(4)[rooms], np.full(len(rooms), lamp)])
        return np.hstack([quiet + rng.normal(0, noise, quiet.shape), rng.integers(2, size=(len(rooms), 20))])

    rooms = np.column_stack([np.zeros(60, int), actions := rng.integers(4, size=(60, 5))])
    data = Trajectories(shown(rooms.ravel(), 0).reshape(60, 6, -1), actions)
    agent = DecodingAgent.from_data(data, decoder=Largest(4))
    for dark, lit in zip(shown(np.arange(4), 0), shown(np.arange(4), 1), strict=True):
        assert agent.plan(dark).value == pytest.approx(1)
        with pytest.raises(ValueError, match="matches no known state"):
            agent.plan(lit)
