"""The tabulated tasks are held to the environments that they were made from."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import find_highest_version
from minigrid.wrappers import ImgObsWrapper, RGBImgObsWrapper

from bmdp_agents.benchmark import Task, run_one
from bmdp_agents.benchmark.catalogue.outside import bandit, minigrid, toy_text
from bmdp_agents.benchmark.run.evaluation import Evaluator


@pytest.mark.parametrize("name", ["DoorKey-5x5", "KeyCorridorS3R1", "LavaGapS5"])
def test_minigrid_shows_and_pays_what_the_original_does(name):
    ours, theirs = (
        minigrid(name=name, instance=3),
        ImgObsWrapper(RGBImgObsWrapper(gym.make(f"MiniGrid-{name}-v0"))),
    )
    table, rng, paid = ours.table, np.random.default_rng(0), 0
    values = table.values(np.arange(len(table.nodes)), None, table.limit)
    best = (table.rewards + 0.9 * values[table.successors])[..., 0].argmax(axis=1)
    for _ in range(3):
        (frame, info), ended = ours.reset(), False
        np.testing.assert_array_equal(frame, theirs.reset(seed=3)[0])
        while not ended:
            action = rng.integers(7) if rng.random() < 0.6 else best[info["latent_state"]]
            (frame, *outcome, info), (original, *expected, _) = ours.step(action), theirs.step(action)
            np.testing.assert_array_equal(frame, original)
            assert outcome == pytest.approx(expected)
            ended, paid = any(outcome[1:]), paid + outcome[0]
    assert paid > 0


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
@pytest.mark.parametrize("name", ["Taxi", "FrozenLake", "CliffWalking"])
def test_toy_text_shows_and_pays_what_the_original_does(name, mode):
    ours, rng = toy_text(name=name, text=mode == "ansi"), np.random.default_rng(0)
    theirs = gym.make(f"{name}-v{find_highest_version(None, name)}", render_mode=mode).unwrapped
    ended = True
    for _ in range(40):
        if ended:
            theirs.reset()
            shown, _ = ours.reset(seed=0)
            theirs.s, ended = ours.table.nodes[ours._node][0], False
        else:
            action = int(rng.integers(ours.action_space.n))
            shown, reward, ended, _, info = ours.step(action)
            state = ours.table.nodes[ours._node][0]
            assert (state, reward, ended) in [outcome[1:] for outcome in theirs.P[theirs.s][action]]
            theirs.s, theirs.lastaction = state, action
            assert name != "Taxi" or (info["action_mask"] == theirs.action_mask(state)).all()
        assert np.array_equal(shown, theirs.render()) and shown in ours.observation_space


def test_noise_has_its_deviation_and_is_new_in_each_frame():
    clean, noisy = minigrid().reset()[0], minigrid(noise=8)
    first, second = ((noisy.reset(seed=k)[0] - clean.astype(int))[abs(clean - 128.0) < 90] for k in (0, 1))
    assert first.std() == pytest.approx(8, rel=0.05) and abs(np.corrcoef(first, second)[0, 1]) < 0.1
    assert 0 < np.abs(minigrid(jpeg=True).reset()[0] - clean.astype(int)).mean() < 20


@pytest.mark.parametrize(("name", "optimum"), [("Taxi", 7.93), ("FrozenLake", 0.744), ("CliffWalking", -13)])
def test_the_optima_are_the_known_ones(name, optimum):
    assert Evaluator(lambda: toy_text(name=name, text=True)).optimal_value == pytest.approx(optimum, abs=1e-3)


class Fixed:
    def __init__(self, actions, state):
        self.actions, self.state = actions, state

    def predict(self, states, **_):
        return self.actions[states], self.state


def test_an_exact_value_agrees_with_playing():
    judge = Evaluator(lambda: toy_text(text=True), true_states=True)
    actions = np.full(16, 1)
    exact = judge.value(Fixed(actions, None), 1, 0)
    assert judge.scored_by == "expected rewards" and exact > 0.04
    assert judge.value(Fixed(actions, "a memory"), 3000, 0) == pytest.approx(exact, abs=0.015)
    assert judge.scored_by == "returns"


def test_a_bandit_is_judged_on_rows_that_it_never_showed():
    train, test = (set(bandit(name="wine", split=split).table.nodes) for split in ("train", "test"))
    assert not train & test and len(train | test) == 178
    task = Task("bandit", {"name": "wine"}, eval_args={"split": "test"}, checkpoints=1)
    assert run_one(task, "latent", steps=100).value == 1
    told = run_one(task, "told", steps=300)
    assert told.value > 0.9 and told.ari > 0.75


def test_told_is_as_quick_as_the_skyline_where_states_are_plain_and_not_where_they_overlap():
    def value(agent, noise):
        return run_one(Task("BMDP-Lock-v0", {"noise": noise}, 4, checkpoints=1), agent, episodes=60).value

    assert value("told", 0.1) == value("latent", 0.1) == pytest.approx(0.5)
    assert value("told", 1.0) < 0.3


@pytest.mark.parametrize(
    "env", ["CliffWalking-v1", "minigrid:MiniGrid-Empty-8x8-v0", "cliff-walking", "minigrid"]
)
def test_a_horizon_ends_the_episodes_of_another_suite(env):
    from bmdp_agents.benchmark.catalogue.tasks import make_env

    made = make_env(Task(env, horizon=3))
    made.reset(seed=0)
    assert [made.step(0)[3] for _ in range(3)] == [False, False, True]
    assert made.get_wrapper_attr("horizon") == 3
