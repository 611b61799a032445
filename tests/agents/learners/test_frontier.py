import gymnasium as gym
import numpy as np
import pytest

from bmdp_agents import TabularAgent
from bmdp_agents.learners.frontier.learner import FrontierLearner
from bmdp_agents.protocols import Episode, TabularSpec
from bmdp_gym import LatentMDP, planning
from bmdp_gym.tasks.diabolical import diabolical_lock
from tests.agents.learners.playing import agent_on, play, shortfall


def task(name, **options):
    return gym.make(f"BMDP-{name}-v0", **options).unwrapped.mdp


def learner_for(mdp, max_return=None, **options):
    spec = TabularSpec(mdp.n_states, mdp.n_actions, mdp.horizon, max_return=max_return)
    return FrontierLearner(spec, np.random.default_rng(0), **options)


def actions_of(episodes):
    return [episode.actions.tolist() for episode in episodes]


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


@pytest.mark.parametrize("seed", range(3))
def test_it_retries_a_wrongly_decoded_step_once_labels_are_seen_to_err(seed):
    mdp = two_roads(6)
    agent = agent_on(mdp, seed)
    # The third step of the best road seems to lead to the dead state, and once the first does too.
    for states in [0, 0, 0, 1, 1, 1, 1], [0, 1, 1, 1, 1, 1, 1]:
        agent.learner.update(Episode(np.array(states), np.array([1, 2, 1, 0, 0, 0]), np.zeros(6), True))
    assert shortfall(agent.learn(episodes=400), mdp) == pytest.approx(0)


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


@pytest.mark.parametrize("name", ["Lock", "Random", "RiverSwim", "DeepSea"])
def test_a_shift_or_a_scale_of_the_rewards_changes_no_action(name):
    mdp = task(name, horizon=8)
    plain = actions_of(play(learner_for(mdp), mdp, 80))
    for scale, shift in (1e-9, 0), (1e9, 0), (3, -7):
        assert actions_of(play(learner_for(mdp), mdp, 80, pay=lambda r, a=scale, b=shift: a * r + b)) == plain


@pytest.mark.parametrize("shift", [1e9, -1e9])
@pytest.mark.parametrize("name", ["Lock", "RiverSwim", "DeepSea"])
def test_an_agent_learns_under_a_huge_shift(name, shift):
    env = gym.make(f"BMDP-{name}-v0", emission="latent")
    agent = TabularAgent(gym.wrappers.TransformReward(env, lambda reward: reward + shift), seed=0)
    assert shortfall(agent.learn(episodes=150), env.unwrapped.mdp) < 0.05


@pytest.mark.parametrize(("name", "episodes"), [("Lock", 100), ("RiverSwim", 100), ("DeepSea", 100)])
def test_training_soon_loses_next_to_nothing(name, episodes):
    mdp = task(name)
    q = planning.optimal_q(mdp)
    gaps, levels = q.max(axis=2, keepdims=True) - q, np.arange(mdp.horizon)
    late = play(learner_for(mdp), mdp, episodes + 200)[episodes:]
    lost = np.mean([gaps[levels, episode.states[:-1], episode.actions].sum() for episode in late])
    assert lost < 0.05 * planning.optimal_value(mdp)


def test_exploring_stops_once_max_return_is_reached():
    mdp = task("ExoLock", horizon=5)
    failures = {}
    for max_return in None, 1.0:
        returns = np.array([each.rewards.sum() for each in play(learner_for(mdp, max_return), mdp, 300)])
        failures[max_return] = (returns[returns.argmax() :] < 1).sum()
        assert returns[-50:].mean() > 0.95
    assert failures[1.0] == 0 < failures[None]


def test_a_lucky_episode_at_max_return_does_not_end_exploring():
    """Action 0 pays 1 half the time, and a chain of actions 1 and 2 always does."""
    roads = two_roads(8)
    rewards, chances = np.zeros((8, 2, 3)), np.ones((8, 2, 3))
    rewards[0, 0, 0] = rewards[-1, 0, 2] = 1
    chances[0, 0, 0] = 0.5
    mdp = LatentMDP([1, 0], roads.transitions, rewards, reward_probability=chances)
    assert shortfall(agent_on(mdp, max_return=1).learn(episodes=300), mdp) == pytest.approx(0)


def test_max_return_must_be_finite():
    with pytest.raises(ValueError, match="max_return"):
        learner_for(two_roads(2), np.nan)


@pytest.mark.parametrize("name", ["Lock", "DiabolicalLock", "DeepSea"])
def test_without_rewards_every_reachable_state_and_action_is_tried(name):
    mdp = task(name, horizon=6)
    played = play(learner := learner_for(mdp, reward_free=True), mdp, 250)
    tried = np.zeros((mdp.horizon, mdp.n_states, mdp.n_actions), bool)
    for episode in played:
        tried[range(mdp.horizon), episode.states[:-1], episode.actions] = True
    assert (tried.all(axis=2) == planning.reachable_states(mdp)[:-1]).all()
    assert actions_of(play(learner_for(mdp, reward_free=True), mdp, 250, pay=np.negative)) == actions_of(
        played
    )
    policy = [[learner.greedy(h, s) for s in range(mdp.n_states)] for h in range(mdp.horizon)]
    assert planning.policy_value(mdp, policy) == pytest.approx(planning.optimal_value(mdp))


def test_relearning_forgets_the_old_labels():
    mdp = task("Random")
    played = play(first := learner_for(mdp), mdp, 60)
    relabelled = learner_for(mdp)
    play(relabelled, task("Random", instance=1), 60)
    relabelled.relearn(played)
    cells = list(np.ndindex(mdp.horizon, mdp.n_states))
    assert [relabelled.greedy(*cell) for cell in cells] == [first.greedy(*cell) for cell in cells]


@pytest.mark.parametrize("seed", range(3))
def test_noise_at_every_step_of_a_long_path_does_not_hide_its_end(seed):
    """The first action picks one of two corridors, whose ends pay 0 and 4. Summed errors would be 60 / √n."""
    transitions, rewards = np.zeros((40, 3, 2, 3)), np.zeros((40, 3, 2))
    transitions[:, 0, [0, 1], [1, 2]] = transitions[:, 1, :, 1] = transitions[:, 2, :, 2] = 1
    rewards[-1, 2] = 4
    mdp = LatentMDP([1, 0, 0], transitions, rewards, reward_noise=1)
    late = play(learner_for(mdp), mdp, 400, seed=seed)[200:]
    assert np.mean([episode.actions[0] for episode in late]) > 0.8


def test_an_old_plan_does_not_stick_on_actions_that_change_nothing():
    """A corridor of 60 cells, in which one action of 8 moves on. One plan lasts for all the steps."""
    forward = np.random.default_rng(0).integers(8, size=61)
    learner, state = FrontierLearner(TabularSpec(61, 8, None, 0.99), np.random.default_rng(0)), 0
    learner.update(Episode(np.zeros(2, int), (forward[:1] + 1) % 8, np.zeros(1), False))
    for _ in range(8 * 60):
        state = min(state + (learner.act(0, state) == forward[state]), 60)
    assert state == 60


def test_of_equal_policies_greedy_takes_the_quickest():
    """Action 0 waits, and has been played most. Action 1 ends the task with the same reward at any level."""
    learner = FrontierLearner(TabularSpec(1, 2, 4), np.random.default_rng(0))
    for waits in 0, 1, 2, 3, 3, 3:
        last = np.arange(waits + 1) == waits
        learner.update(Episode(np.zeros(waits + 2, int), last.astype(int), last.astype(float), True))
    assert [learner.greedy(level, 0) for level in range(4)] == [1] * 4
