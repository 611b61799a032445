import gymnasium as gym
import numpy as np
import pytest
from sklearn.cluster import KMeans

from bmdp_agents import DecodingAgent, TabularAgent, diagnose, score_representation
from bmdp_gym import EmitObservation, planning
from tests.agents.foreign import OTHER_TASK, SAME_TASK, corridor
from tests.agents.toys import AGENTS, Tape, lock


@pytest.fixture(autouse=True)
def _small_models(monkeypatch):
    """These tasks have a handful of states, so that few steps estimate their models."""
    monkeypatch.setattr("bmdp_agents.diagnostics.measure.MODEL_STEPS", 3_000)


class Scripted:
    """Sees true states through `relabel`, and plays `policy` [levels, states]."""

    def __init__(self, policy, relabel=lambda states: states):
        self.policy, self.relabel = policy, relabel

    def decode(self, states, level):
        return self.relabel(states)

    def predict(self, states, state, episode_start, deterministic):
        return self.policy[state or 0, states], (state or 0) + 1


LATENT = lock(4, emission="latent")
BEST = planning.optimal_policy(LATENT.unwrapped.mdp)


def test_a_perfect_agent_has_a_clean_table():
    found = diagnose(Scripted(BEST), LATENT)
    assert (found.verdict, found.gap, found.accuracy) == ("solved", 0, 1)
    assert [(each.reached, each.reachable) for each in found.levels] == [(1, 1)] + [(2, 3)] * 3
    assert not any(each.merged or each.split for each in found.levels)


def test_a_wrong_action_is_found_at_its_level_and_the_gap_is_the_exact_one():
    policy = BEST.copy()
    policy[2, 0] = planning.optimal_q(LATENT.unwrapped.mdp)[2, 0].argmin()
    found = diagnose(Scripted(policy), LATENT, episodes=4000)
    assert found.verdict == "exploration"
    assert [each.level for each in found.levels if each.lost_to_exploration] == [2]
    assert found.value == pytest.approx(planning.policy_value(LATENT.unwrapped.mdp, policy), abs=0.02)


def test_merged_and_split_states_are_named():
    rng = np.random.default_rng(0)
    merging = diagnose(Scripted(BEST[:, [0, 0, 2]], lambda states: states // 2), LATENT)
    assert merging.verdict == "decoding" and merging.levels[2].merged == ((0, 1),)
    splitting = diagnose(Scripted(BEST, lambda s: s + (s == 2) * rng.integers(2, size=len(s))), LATENT)
    assert splitting.levels[2].split == (2,) and splitting.accuracy == 1


@pytest.mark.parametrize(
    ("clusters", "episodes", "verdict"), [(2, 60, "decoding"), (4, 6, "exploration"), (4, 0, "exploration")]
)
def test_a_decoder_is_blamed_only_for_states_that_training_saw(clusters, episodes, verdict):
    agent = DecodingAgent(lock(8), KMeans(clusters), seed=0).learn(episodes=episodes)
    assert diagnose(agent, lock(8)).verdict == verdict


def test_giving_up_before_a_merge_is_laid_to_decoding():
    policy = BEST.copy()
    policy[0] = planning.optimal_q(LATENT.unwrapped.mdp)[0].argmin(axis=1)
    found = diagnose(Scripted(policy, lambda states: states > 0), LATENT)
    assert found.levels[0].lost_to_decoding == 0.5 and not found.levels[0].merged


def test_a_label_for_every_observation_is_no_decoding():
    found = diagnose(TabularAgent(lock(6), seed=0).learn(episodes=30), lock(6))
    assert found.verdict == "decoding" and found.accuracy < 0.4


@pytest.mark.parametrize("make", AGENTS.values(), ids=AGENTS)
def test_diagnosing_changes_neither_agent_nor_environment(make):
    plain, watched = Tape(lock()), Tape(lock())
    make(plain, seed=0).learn(60)
    agent = make(watched, seed=0).learn(40)
    assert len(diagnose(agent, watched, episodes=20).levels) == 3
    agent.learn(20)
    assert watched.actions == plain.actions


def test_observation_wrappers_apply_and_the_result_prints_and_plots(tmp_path):
    env = gym.wrappers.TransformObservation(lock(), lambda row: 7 - 1000 * row, None)
    found = diagnose(DecodingAgent(env, seed=0).learn(episodes=60), env)
    lines = str(found).splitlines()
    assert lines[0].split()[:4] == ["level", "states", "reached", "accuracy"] and len(lines) == 6
    assert lines[4] == "Value 0.5, optimal 0.5, gap 0."
    assert len(found.plot(tmp_path / "new" / "figure.png").axes) == 3
    assert (tmp_path / "new" / "figure.png").read_bytes().startswith(b"\x89PNG")


def test_a_long_table_joins_equal_rows():
    env = lock(100, emission="latent")
    table = str(diagnose(Scripted(planning.optimal_policy(env.unwrapped.mdp)), env))
    assert "1-99" in table and len(table.splitlines()) == 5


def test_it_needs_ground_truth():
    env = gym.make("FrozenLake-v1")
    with pytest.raises(TypeError, match="from_toy_text"):
        diagnose(TabularAgent(env), env)


@pytest.mark.parametrize("name", SAME_TASK)
def test_wrappers_that_keep_the_task_keep_the_exact_diagnosis(name):
    env = SAME_TASK[name](lock())
    found = diagnose(DecodingAgent(env, seed=0).learn(episodes=60), env, episodes=30)
    assert (found.verdict, found.value, found.mean_return) == ("solved", 0.5, None)


def test_under_a_reward_wrapper_the_value_is_the_played_return_and_it_says_so():
    env = OTHER_TASK["scaled reward"](lock(reward_probability=1.0))
    found = diagnose(DecodingAgent(env, seed=0).learn(episodes=60), env, episodes=30)
    assert (found.verdict, found.value, found.optimal_value) == ("solved", 10, pytest.approx(10))
    assert "estimated from play" in str(found)


def test_an_environment_from_elsewhere_is_diagnosed_by_its_latent_state():
    class Stuck:
        def decode(self, rows, level):
            return np.minimum(rows.argmax(axis=1), 1)

        def predict(self, rows, **_):
            return 2 - self.decode(rows, 0), None

    found = diagnose(DecodingAgent(corridor(), seed=0).learn(episodes=60), corridor(), episodes=30)
    assert (found.verdict, found.value, found.accuracy) == ("solved", 1, 1)
    found = diagnose(Stuck(), corridor(), episodes=100)
    assert (found.value, found.gap) == (0, pytest.approx(1))
    assert any((("room", 1), ("room", 2)) in each.merged for each in found.levels)


def test_a_recorder_around_the_environment_writes_nothing(tmp_path):
    monitor = pytest.importorskip("stable_baselines3.common.monitor")
    with monitor.Monitor(lock(4, emission="latent"), str(tmp_path / "log")) as env:
        assert diagnose(Scripted(BEST), env).verdict == "solved" and not env.episode_returns


class Wanderer:
    """Reads each state off its one-hot, or gives every observation a label of its own, and acts at random."""

    def __init__(self, perfect=True):
        self.perfect, self.rng = perfect, np.random.default_rng(0)

    def decode(self, rows, level):
        return rows.argmax(axis=1) if self.perfect else np.arange(len(rows))

    def predict(self, rows, **_):
        return self.rng.integers(4, size=len(rows)), None


@pytest.mark.parametrize("perfect", [True, False])
def test_levels_that_few_episodes_reach_do_not_bend_the_accuracy(perfect, tmp_path):
    env = EmitObservation(gym.make("FrozenLake-v1"), "onehot", noise=0)
    found = diagnose(Wanderer(perfect), env, episodes=20)
    assert found.accuracy == perfect and {each.accuracy for each in found.levels} == {perfect, None}
    assert not perfect or not any(each.lost_to_decoding or each.merged or each.split for each in found.levels)
    assert " - " in str(found) and found.plot()


def test_labels_are_not_asked_to_part_states_that_look_alike():
    env = gym.make("BMDP-CueLock-v0", horizon=4, emission="onehot", noise=0, observe_level=False)
    assert diagnose(Wanderer(), env, episodes=50).accuracy == 1
    assert score_representation(lambda rows: rows.argmax(axis=1), env, samples=200, seed=0).ari == 1


def test_the_policy_is_given_the_action_masks():
    class Obedient:
        def decode(self, states, level):
            return states

        def predict(self, states, action_masks=None, **_):
            return action_masks.argmax(axis=1), None

    class Masked(gym.Wrapper):
        def action_masks(self):
            path = self.unwrapped._path
            return np.arange(4) == BEST[len(path) - 1, path[-1]]

    assert diagnose(Obedient(), Masked(lock(4, emission="latent")), episodes=10).gap == 0
