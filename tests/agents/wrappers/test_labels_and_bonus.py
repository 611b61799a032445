import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bmdp_agents import DecodeObservation


class Corridor(gym.Env):
    """Action 1 leads to the exit, which pays 0.1. Action 0 moves back or, if `lethal`, ends the episode."""

    observation_space, action_space = gym.spaces.Discrete(8), gym.spaces.Discrete(2)

    def __init__(self, lethal=False):
        self.lethal = lethal

    def reset(self, *, seed=None, options=None):
        self.place = self.steps = 0
        return 0, {}

    def step(self, action):
        self.place, self.steps = max(0, self.place + 2 * int(action) - 1), self.steps + 1
        out = self.place == 7
        return self.place, 0.1 * out, out or (self.lethal and not action), self.steps == 30, {}


class Told:
    """Decodes a `Corridor` by a table of its places, which `walk` replaces at the next refit."""

    surprised = True
    table = coming = np.arange(8)

    def refit(self, experience, rng):
        self.table = self.coming

    def decode(self, observations, levels):
        return self.table[observations.argmax(axis=1)]


class Calm(Told):
    surprised = False


def told(env=None, **options):
    return DecodeObservation(env or Corridor(), Told(), memory=False, **options)


def walk(env, table=None, actions=(1,) * 7):
    """The labels along one episode, after which the decoder becomes `table`."""
    if table is not None:
        env._codebook.tracker.decoder.coming = np.array(table)
    return [env.reset()[0]] + [env.step(action)[0] for action in actions]


def settled(**options):
    env = told(**options)
    return env, [walk(env) for _ in range(6)][-1]


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.permutations(range(8)), st.integers(2, 8))
def test_labels_come_back_after_the_decoder_merges_states_and_numbers_them_anew(order, n_merged):
    env, before = settled()
    walk(env, np.array(order) // n_merged)
    assert len(set(walk(env, order))) < 8
    assert walk(env) == before and len(set(before)) == 8


def test_a_split_leaves_the_label_with_most_of_its_steps_and_is_reported():
    env, merged = told(), [0, 1, 1, 2, 3, 4, 5, 6]
    walk(env, merged)
    dawdling = [1, 1, 0, 1, 1, 0, 1, 1, 1, 1, 1]  # at place 1 twice, and at place 2 three times
    for _ in range(9):
        walk(env, actions=dawdling)
    before, changes = walk(env, range(8)), env.n_relabellings
    after = walk(env)
    assert after[1] not in before and after[:1] + after[2:] == before[:1] + before[2:]
    assert changes == env.n_relabellings == 2
    # The first episode had one label for all eight places. Place 1 has come up 19 times since.
    assert env.stale_share == pytest.approx((7 + 19) / (3 * 8 + 9 * 12))


@pytest.mark.parametrize(("max_states", "n_labels"), [(20, 8), (9, 8), (5, 5)])
def test_states_that_a_refit_tells_apart_have_their_own_labels_at_once(max_states, n_labels, tmp_path):
    env = told(max_states=max_states)
    assert len(set(walk(env, range(8)))) == 1
    labels = env.decode(np.arange(8)).tolist()
    assert len(set(labels)) == n_labels and walk(env.share(Corridor())) == labels
    loaded = DecodeObservation.load(env.save(tmp_path / "decoder"), Corridor(), frozen=True, decoder=Told())
    assert walk(loaded) == labels


@pytest.mark.parametrize("horizon", [None, 7])
def test_states_that_the_decoder_notices_between_refits_have_their_own_labels_at_once(horizon):
    env = DecodeObservation(Corridor(), seed=0, memory=False, horizon=horizon)
    for _ in range(30):
        walk(env, actions=[1, 1, 0, 0, 1, 1, 0])
    walk(env)
    labels = walk(env.share(Corridor()))
    assert len(set(labels)) == 8 and env.observation_space.n - 1 not in labels


@pytest.mark.parametrize("steps", range(1, 7))
def test_no_two_states_share_a_label_while_some_await_their_next_visit(steps):
    env = told(max_states=9)
    walk(env, range(8))
    walk(env, actions=[1] * steps)
    labels = [label for label in env.decode(np.arange(8)).tolist() if label != 8]
    assert len(set(labels)) == len(labels) > steps


def test_a_new_state_takes_a_dropped_states_label_only_when_none_is_left():
    for max_states, reused in [(20, False), (9, True)]:
        env, before = settled(max_states=max_states)
        walk(env, [0, 0, 1, 2, 3, 4, 5, 6])
        assert env.n_labels == 7
        assert (env._codebook.visit((0, 99)) in before) == reused


@pytest.mark.parametrize(("counts", "n"), [("run", [4, 4, 1]), ("episode", [1, 1, 2]), ("both", [4, 4, 2])])
def test_the_bonus_counts_in_the_run_in_the_episode_or_in_both(counts, n):
    env = told(bonus=2.0, bonus_counts=counts, horizon=3)
    for _ in range(3):
        walk(env, actions=[1, 1, 1])
    env.reset()
    assert [env.step(action)[1] for action in (1, 1, 0)] == pytest.approx(2 / np.sqrt(n))


def last_returns(env, seed, episodes=100):
    """Of Q-learning, in its last 20 episodes."""
    rng, returns = np.random.default_rng(seed), []
    Q = rng.random((env.observation_space.n, 2)) * 1e-9
    for _ in range(episodes):
        (state, _), done = env.reset(), False
        while not done:
            action = int(rng.integers(2) if rng.random() < 0.05 else Q[state].argmax())
            after, reward, terminated, truncated, info = env.step(action)
            Q[state, action] += 0.3 * (reward + 0.99 * (not terminated) * Q[after].max() - Q[state, action])
            state, done = after, terminated or truncated
        returns.append(info["extrinsic_reward"])
    return np.mean(returns[-20:])


@pytest.mark.parametrize("counts", ["run", "episode", "both"])
@pytest.mark.parametrize("lethal", [False, True])
def test_a_large_bonus_teaches_neither_to_dawdle_nor_to_give_up(counts, lethal):
    envs = [
        DecodeObservation(Corridor(lethal), Calm(), memory=False, bonus=1.0, bonus_counts=counts)
        for _ in range(3)
    ]
    for env in envs:
        walk(env)  # so that the test is of the bonus, and not of how soon a new state is told apart
    assert np.median([last_returns(env, seed) for seed, env in enumerate(envs)]) > 0.06


def test_with_a_horizon_the_mean_is_taken_off_once_an_episode_has_ended_early():
    env = told(bonus=1.0, horizon=10)
    for expected in 1, 2**-0.5:
        env.reset()
        assert [env.step(0)[1] for _ in range(10)] == pytest.approx([expected] * 10)
    walk(env)
    env.reset()
    assert env.step(0)[1] < 0
