import gymnasium as gym
import numpy as np
import pytest

from bmdp_agents.benchmark import AGENTS, Method, Task, run_one
from bmdp_agents.benchmark.catalogue.tasks import TASKS, make_env
from bmdp_agents.benchmark.run.evaluation import Evaluator
from bmdp_gym import BlockMDPEnv, LatentMDP
from bmdp_gym.planning import optimal_q, policy_value

LOCK = Task("BMDP-Lock-v0", horizon=3)
DEEP = {name for name in AGENTS if name.startswith(("ppo", "a2c", "dqn"))}


class TablePolicy:
    def __init__(self, table):
        self.table, self.calls = table, 0

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        self.calls += 1
        return self.table[state or 0, observation], (state or 0) + 1


def scripted(**args):
    return Method("own_agents:Scripted", args)


def test_the_runner_counts_and_stops_an_agent_that_does_neither(own_agents):
    result = run_one(LOCK, scripted(knows_after=17), episodes=50)
    assert (result.solved_at, result.episodes, result.steps) == (17, 50, 150)
    assert result.curve["value"][15:17] == [0, pytest.approx(0.5)]


def test_a_run_may_stop_at_the_third_good_checkpoint(own_agents):
    result = run_one(LOCK, scripted(knows_after=17), episodes=50, stop_when_solved=True)
    assert (result.solved_at, result.episodes) == (17, 19)


def test_two_good_checkpoints_at_the_budget_are_not_enough(own_agents):
    result = run_one(LOCK, scripted(knows_after=9), episodes=10)
    assert not result.solved and result.value == pytest.approx(0.5)


def test_a_budget_in_steps(own_agents):
    result = run_one(LOCK, scripted(knows_after=4), steps=31)
    assert (result.solved_at, result.unit, result.steps, result.episodes) == (12, "steps", 31, 11)


def test_regret_uses_expected_rewards_and_not_the_coin(own_agents):
    task = Task("BMDP-Lock-v0", horizon=1)
    q = optimal_q(make_env(task, 0).unwrapped.mdp)[0, 0]
    for action in range(4):
        assert run_one(task, scripted(action=action), episodes=9).regret == pytest.approx(
            9 * (0.5 - q[action])
        )


def test_an_agent_that_finishes_early_is_judged_where_it_stopped(own_agents):
    from own_agents import Scripted

    class Quitter(Scripted):
        def learn(self, total_timesteps):
            self.env.reset()
            self.env.step(0)

    result = run_one(LOCK, Method(Quitter, {"knows_after": 0}), episodes=50)
    assert (result.solved_at, result.episodes) == (1, 1)


def test_evaluation_does_not_disturb_training():
    def final(checkpoints):
        result = run_one(Task("BMDP-Lock-v0", horizon=4, checkpoints=checkpoints), "decoding", episodes=40)
        return result.regret, result.n_states

    assert final(1) == final(None)


def test_each_seed_has_its_own_instance_and_streams():
    first, second = (run_one(LOCK, "random", seed=seed, episodes=1).seeds for seed in (0, 1))
    assert len({*first.values(), *second.values()}) == 8
    assert run_one(Task("BMDP-Lock-v0", {"instance": 5}), "random", episodes=1).seeds["instance"] == 5


def test_evaluation_arguments_apply_to_evaluation_alone():
    task = Task("BMDP-Lock-v0", horizon=3, eval_args={"reward": 4.0})
    richer, plain = run_one(task, "latent", episodes=60), run_one(LOCK, "latent", episodes=60)
    assert richer.regret == plain.regret and (richer.value, plain.value) == (2, 0.5)


@pytest.mark.parametrize("wrap", [lambda env: env, gym.wrappers.RecordEpisodeStatistics])
def test_evaluation_agrees_with_exact_planning(wrap):
    rng = np.random.default_rng(0)
    mdp = LatentMDP(
        np.full(5, 0.2), rng.dirichlet(np.ones(5), (4, 5, 2)), rng.normal(size=(4, 5, 2)), terminal=[4]
    )
    table = rng.integers(2, size=(4, 5))
    evaluator = Evaluator(lambda: wrap(BlockMDPEnv(mdp)), true_states=True)
    assert evaluator.value(TablePolicy(table), 3010, 0) == pytest.approx(policy_value(mdp, table), abs=0.1)


def test_evaluation_stops_once_every_copy_is_dead():
    evaluator = Evaluator(lambda: make_env(Task("BMDP-DiabolicalLock-v0", horizon=100)), true_states=True)
    policy = TablePolicy(np.zeros((100, 3), int))
    assert evaluator.value(policy, 200, 0) == pytest.approx(0.05)
    assert policy.calls < 10


def test_a_foreign_environment_is_scored_by_its_returns():
    table = np.ones((200, 48), int)  # up from the start, right along the cliff, then down
    table[:, 36], table[:, 35] = 0, 2
    evaluator = Evaluator(lambda: make_env(Task("cliff-walking")), true_states=True)
    assert evaluator.value(TablePolicy(table), 3, 0) == -13
    assert evaluator.value(TablePolicy(table * 0), 3, 0) == -200


def test_a_foreign_environment_is_solved_at_its_stated_threshold():
    task = Task("FrozenLake-v1", {"is_slippery": False}, threshold=1.0, checkpoints=10, eval_episodes=2)
    result = run_one(task, "latent", steps=3000, stop_when_solved=True)
    assert result.solved and result.solved_at % 300 == 0 and result.regret is None


@pytest.mark.parametrize("name", TASKS)
def test_each_named_task_gives_observations_in_its_space(name):
    env = make_env(Task(name), instance=1)
    assert env.reset(seed=0)[0] in env.observation_space
    assert env.step(0)[0] in env.observation_space


@pytest.mark.parametrize("name", sorted(set(AGENTS) - DEEP - {"random"}))
def test_each_named_agent_solves_a_short_lock(name):
    args = {"episodes_per_level": 300} if name in ("pcid", "ppe") else {}
    task = Task("BMDP-LockBernoulli-v0" if name.endswith("raw") else "BMDP-LockGaussian-v0", horizon=2)
    assert run_one(task, Method(name, args), episodes=3000, stop_when_solved=True).solved


def test_the_random_agent_has_the_uniform_value():
    result = run_one(Task("BMDP-Lock-v0", horizon=2), "random", episodes=30)
    assert np.mean(result.curve["value"]) == pytest.approx(0.5 / 4, abs=0.02)


def test_a_predict_that_takes_no_batch_is_named(own_agents):
    from own_agents import Scripted

    class Single(Scripted):
        def predict(self, observation, **_):
            return 0, None

    with pytest.raises(ValueError, match="predict must take a batch"):
        run_one(LOCK, Single, episodes=3)
