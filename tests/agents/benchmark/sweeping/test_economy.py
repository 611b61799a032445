"""Budgets that follow the skyline, and evaluations that are given up early."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bmdp_agents.benchmark import (
    Method,
    Sweep,
    Task,
    TaskEntry,
    read_results,
    run_one,
    run_sweep,
    summary_table,
)
from bmdp_agents.benchmark.report import tables
from bmdp_agents.benchmark.run.evaluation import FIRST_LOOK, Evaluator
from bmdp_agents.benchmark.run.solved import checkpoints, cutoff, first_solved
from bmdp_gym import planning


def relative(agents, **options):
    options = {"seeds": 3, "episodes": 300, "stop_when_solved": True, "times_skyline": 2, **options}
    return Sweep(["BMDP-Lock-v0"], agents, horizons=[4], **options)


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 900), st.floats(1, 900))
def test_a_run_is_confirmed_by_its_cutoff_exactly_if_it_solves_in_time(solves, latest):
    schedule = checkpoints(2000)
    reached = [point for point in schedule if point <= cutoff(schedule, latest)]
    in_time = min(point for point in schedule if point >= solves) <= latest
    assert (first_solved([point >= solves for point in reached], 1) is not None) == in_time


def test_each_seed_gets_a_multiple_of_its_own_skylines_episodes(tmp_path):
    runs = run_sweep(relative(["random", "latent"]), tmp_path).set_index(["agent", "seed"])
    needed = runs.solved_at["latent"]
    assert needed.nunique() > 1
    confirming = [[point for point in checkpoints(300) if point > 2 * each][1] for each in needed]
    assert runs.episodes["random"].tolist() == confirming
    assert runs.skyline_ratio.tolist() == [1] * 3 + [np.inf] * 3
    assert summary_table(read_results(tmp_path)).runs.tolist() == [3, 3]
    assert "2× the skyline's episodes" in str(tables.details(read_results(tmp_path)))


def test_an_unlisted_skyline_is_run_once_and_not_redone(tmp_path):
    assert set(run_sweep(relative(["random"], seeds=1), tmp_path).agent) == {"latent", "random"}
    before = {path: path.read_bytes() for path in tmp_path.glob("*latent*")}
    run_sweep(relative(["random"], seeds=1), tmp_path, redo=True)
    assert {path: path.read_bytes() for path in tmp_path.glob("*latent*")} == before


def test_an_unsolved_skyline_leaves_the_whole_budget(tmp_path):
    assert run_sweep(relative(["random"], seeds=1, episodes=2), tmp_path).episodes.tolist() == [2, 2]


def test_procedural_instances_keep_their_own_horizons(tmp_path):
    runs = run_sweep(Sweep(["BMDP-Procedural-v0"], ["random"], seeds=3, episodes=1), tmp_path)
    horizons = [gym.make("BMDP-Procedural-v0", instance=k).unwrapped.horizon for k in range(3)]
    assert runs.steps.tolist() == horizons and len(set(horizons)) > 1


class Slipping:
    """Plays the best action on true states, or with chance `slip` a random one."""

    def __init__(self, mdp, slip):
        self.best, self.slip, self.episodes = planning.optimal_policy(mdp), slip, 0
        self.rng, self.n_actions = np.random.default_rng(0), mdp.n_actions

    def predict(self, states, state, episode_start, deterministic):
        self.episodes += episode_start.sum()
        level, slips = state or 0, self.rng.random(len(states)) < self.slip
        strays = self.rng.integers(self.n_actions, size=len(states))
        return np.where(slips, strays, self.best[level, states]), level + 1


@pytest.mark.parametrize("env_id", ["BMDP-Lock-v0", "BMDP-Maze-v0", "BMDP-Random-v0"])
def test_only_a_hopeless_evaluation_is_given_up(env_id):
    judge = Evaluator(lambda: gym.make(env_id), true_states=True)
    needed = judge.uniform_value + 0.9 * (judge.optimal_value - judge.uniform_value)
    for slip, episodes in [(1, FIRST_LOOK), (0.03, 200), (0, 200)]:
        for seed in range(5):
            agent = Slipping(judge.env.unwrapped.mdp, slip)
            judge.checkpoint_value(agent, 200, seed, judge.env, needed)
            assert agent.episodes == episodes


def test_stopping_when_solved_does_not_change_when_that_is():
    task = Task("BMDP-Random-v0", {"n_states": 4}, horizon=3)
    for seed in range(2):
        stopped, whole = (
            run_one(task, "latent", seed=seed, episodes=600, stop_when_solved=stop) for stop in (True, False)
        )
        assert stopped.solved and stopped.solved_at == whole.solved_at


def test_a_solved_run_is_followed_up_and_a_task_may_take_its_whole_budget(tmp_path, own_agents):
    tasks = [Task("BMDP-Lock-v0"), TaskEntry(Task("BMDP-Lock-v0", label="whole"), whole_budget=True)]
    agent = Method("own_agents:Scripted", {"knows_after": 10})
    sweep = Sweep(tasks, [agent], horizons=[2], seeds=1, episodes=30, stop_when_solved=True, follow_up=2)
    assert run_sweep(sweep, tmp_path)[["episodes", "collapsed"]].values.tolist() == [[20, False], [30, False]]
