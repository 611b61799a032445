"""Whatever scores a policy scores the task that the agent faces."""

import gc
import weakref

import gymnasium as gym
import numpy as np
import pytest

from bmdp_agents import DecodingAgent, TabularAgent
from bmdp_agents.benchmark import Task, run_one
from bmdp_agents.benchmark.run.evaluation import Evaluator
from bmdp_agents.diagnostics.states import show_true_states
from bmdp_agents.diagnostics.truth import ground_truth
from bmdp_gym import ENV_IDS
from bmdp_gym.planning import policy_value
from tests.agents.foreign import OTHER_TASK, SAME_TASK, Corridor, corridor
from tests.agents.toys import lock


def really_earned(agent, env, episodes):
    total = 0
    for seed in range(episodes):
        (observation, _), state, start, ended = env.reset(seed=seed), None, True, False
        while not ended:
            action, state = agent.predict(observation, state, start)
            observation, reward, terminated, truncated, _ = env.step(action)
            total, start, ended = total + reward, False, terminated or truncated
    return total / episodes


@pytest.mark.parametrize(
    ("name", "agent"), [*((name, "latent") for name in SAME_TASK), ("from 1", "decoding")]
)
def test_wrappers_that_keep_the_task_keep_its_exact_scores(name, agent):
    result = run_one(Task(lambda: SAME_TASK[name](lock(3)), checkpoints=4), agent, episodes=120)
    assert result.solved and result.scored_by == "expected rewards" and result.optimal_value == 0.5
    assert result.value == pytest.approx(0.5, abs=0.011)
    assert 0 < result.regret < 30  # scored on the actions as the agent numbers them, it would be near 60


@pytest.mark.parametrize("name", OTHER_TASK)
def test_ground_truth_does_not_apply_to_another_task(name):
    assert ground_truth(OTHER_TASK[name](lock(12))) is None


@pytest.mark.parametrize(("name", "value"), [("scaled reward", 5), ("own step", 1), ("cut short", 0)])
def test_another_task_is_scored_by_its_returns_and_says_so(name, value):
    result = run_one(Task(lambda: OTHER_TASK[name](lock(3)), checkpoints=1), "latent", episodes=80)
    assert result.scored_by == "returns" and result.value == pytest.approx(value, rel=0.25)
    assert result.optimal_value is result.regret is result.threshold is None


def test_the_score_is_what_a_plain_loop_earns_under_sticky_actions():
    def make():
        return gym.wrappers.StickyAction(lock(4, reward_probability=1.0), 0.3)

    agent = TabularAgent(show_true_states(make()), seed=0).learn(episodes=200)
    earned = really_earned(agent, show_true_states(make()), 1000)
    assert 0.2 < earned < 0.95
    assert Evaluator(make, true_states=True).value(agent, 1000, 0) == pytest.approx(earned, abs=0.07)


def test_evaluation_normalises_observations_as_training_does():
    class Remembers:
        def predict(self, observations, **_):
            self.seen = observations
            return np.zeros(len(observations), int), None

    trained_in = gym.wrappers.NormalizeObservation(lock(1, noise=0))
    trained_in.obs_rms.mean += 100
    Evaluator(lambda: gym.wrappers.NormalizeObservation(lock(1, noise=0))).value(
        agent := Remembers(), 5, 0, trained_in
    )
    assert agent.seen[:, 0] == pytest.approx([-99] * 5) and (trained_in.obs_rms.mean == 100).all()


@pytest.mark.parametrize("true_states", [True, False])
def test_leaving_spent_copies_out_keeps_the_value(true_states):
    def make():
        return gym.make("BMDP-Random-v0", horizon=4, n_states=5, noise=0.01, n_chains=1, loudness=0.01)

    table = np.random.default_rng(1).integers(4, size=(4, 5))
    agent, sizes = TabularAgent(make()), []

    def predict(shown, state, episode_start, deterministic):
        levels = np.zeros(len(shown), int) if state is None else state[0]
        sizes.append(len(shown))
        return table[levels, shown if true_states else shown[:, :5].argmax(axis=1)], (levels + 1,)

    agent.predict = predict
    exact = policy_value(make().unwrapped.mdp, table)
    assert exact > 0.05 and Evaluator(make, true_states=true_states).value(agent, 4000, 0) == pytest.approx(
        exact, abs=0.03
    )
    assert min(sizes) < 1000


@pytest.mark.parametrize("agent", ["decoding", "latent"])
def test_an_environment_from_elsewhere_has_a_skyline_and_decoding_scores(agent):
    result = run_one(Task(corridor, threshold=1, checkpoints=5, eval_episodes=5), agent, episodes=100)
    assert result.solved and result.scored_by == "returns"
    assert result.ari == (pytest.approx(1) if agent == "decoding" else None)


def test_a_latent_state_that_is_no_discrete_state_does_not_stop_a_run():
    class Vague(Corridor):
        def shown(self):
            return super().shown()[0], {"latent_state": {1, 2}}

    result = run_one(Task(lambda: gym.wrappers.TimeLimit(Vague(), 8), checkpoints=1), episodes=5)
    assert result.episodes == 5 and result.ari is None


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_seed_k_plays_instance_k_of_every_id_with_the_agent_and_its_skyline(env_id):
    core = gym.make(env_id, instance=3).unwrapped
    for agent in ("latent", "decoding"):
        result = run_one(Task(env_id, checkpoints=1), agent, seed=3, steps=2)
        assert (result.optimal_value, result.uniform_value) == (core.optimal_value, core.uniform_value)
        assert result.horizon in (None, core.horizon)


def test_checkpoints_record_accuracy_coverage_and_own_metrics():
    metrics = {"seen": lambda agent, env: agent.num_episodes * env.unwrapped.horizon}
    result = run_one(Task("BMDP-Lock-v0", horizon=3, checkpoints=40), episodes=40, metrics=metrics)
    assert result.metrics["seen"] == result.curve["steps"]
    assert result.metrics["coverage"][0] == 3 / 7 and result.metrics["coverage"][-1] == 1
    assert result.metrics["accuracy"][-1] > 0.99 and result.ari > 0.99 and result.clean is True
    hashed = run_one(Task("BMDP-Lock-v0", horizon=3, checkpoints=1), "oracleq-raw", episodes=40)
    assert abs(hashed.ari) < 0.02 and hashed.metrics["accuracy"][-1] < 0.1 and hashed.clean is None


def test_a_finished_run_is_freed():
    made = []

    def remembered(env, seed):
        made.append(weakref.ref(agent := DecodingAgent(env, seed=seed)))
        return agent

    gc.disable()
    try:
        run_one(Task("BMDP-Lock-v0", horizon=2), remembered, episodes=3)
        assert made[0]() is None
    finally:
        gc.enable()


def paying(change):
    return Task(lambda: gym.wrappers.TransformReward(lock(2), change), eval_episodes=10, checkpoints=3)


def test_a_reward_in_an_array_of_one_keeps_exact_scores():
    result = run_one(paying(lambda reward: np.array([reward])), "latent", episodes=30)
    assert (result.value, result.scored_by) == (0.5, "expected rewards")


@pytest.mark.parametrize("reward", [None, np.zeros(2)])
def test_a_reward_that_is_no_number_is_named(reward):
    with pytest.raises(ValueError, match="gave the reward"):
        run_one(paying(lambda _: reward), "random", episodes=1)
