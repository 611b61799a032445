"""Memory on constructed episodes, with no decoder and no learner."""

import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bmdp_agents.experience.history import History
from bmdp_agents.memory.automaton import Memory, Split
from bmdp_agents.memory.evidence import CONCENTRATION, log_bayes_factors
from bmdp_agents.memory.questions import FirstLabels, HasHappened, LastAction, RecentLabels
from bmdp_agents.memory.search import find_splits
from bmdp_agents.memory.trials import evidence_for_finer
from bmdp_agents.protocols import NONE, Experience

QUESTIONS = [FirstLabels(1), FirstLabels(3), RecentLabels(1), RecentLabels(3), LastAction()]
QUESTIONS += [HasHappened(1), HasHappened(1, 0)]


def history_of(episodes):
    """From lists of (label, action, reward). Each episode ends in the label 0."""
    rows = np.array([row for episode in episodes for row in [*episode, (0, NONE, 0)]], float)
    bounds = np.cumsum([0, *(len(episode) + 1 for episode in episodes)])
    return History(
        rows[:, 0].astype(int), rows[:, 1].astype(int), rows[:, 2], bounds, np.ones(len(episodes), bool)
    )


def verdict(play, episodes=300, seed=0):
    rng = np.random.default_rng(seed)
    history = history_of([play(lambda n=2: int(rng.integers(n))) for _ in range(episodes)])
    return find_splits(history, (), None, 0.99)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 1), st.just(0)), min_size=1), min_size=1)
)
def test_a_register_and_the_logged_answers_divide_the_rows_alike(episodes):
    history = history_of(episodes)
    for question in QUESTIONS:
        states = Memory([Split(question)]).applied(history).labels
        answers = zip(history.labels, question.answers(history, np.arange(len(states))), strict=True)
        pairs = set(zip(states, answers, strict=True))
        assert len(pairs) == len({state for state, _ in pairs}) == len({answer for _, answer in pairs})


def test_the_bayes_factor_is_that_of_drawing_from_an_urn():
    outcomes, answers = np.array([0, 0, 1, 0, 1, 1, 1, 2]), np.array([7, 7, 7, 7, 3, 3, 3, 3])
    shares, expected = np.bincount(outcomes) / 8, 0.0
    for index, (outcome, answer) in enumerate(zip(outcomes, answers, strict=True)):
        urn = outcomes[:index][answers[:index] == answer]
        chance = (CONCENTRATION * shares[outcome] + (urn == outcome).sum()) / (CONCENTRATION + len(urn))
        expected += math.log(chance / shares[outcome])
    assert log_bayes_factors(np.zeros(8, int), outcomes, answers[None]).item() == pytest.approx(expected)


def cue_first(draw):
    cue, last = draw(), draw()
    return [(1 + cue, draw(), 0), *[(3, draw(), 0)] * draw(5), (4, last, last == cue)]


def cue_among_noise(draw):
    cue, last = draw(), draw()
    before, after = ([(5 + draw(4), draw(), 0) for _ in range(4)] for _ in range(2))
    return [*before, (1 + cue, draw(), 0), *after, (4, last, 1000 * (last == cue) - 2000)]


def hidden_switch(draw):
    pressed, last = draw(), draw()
    return [(1, pressed, 0), (2, draw(), 0), (3, draw(), 0), (4, last, last == pressed)]


def worth_going_on(draw):
    """The cue changes nothing where the choice is made, but only what going on will pay."""
    cue, goes_on = draw(), draw()
    return [(1 + cue, 0, 0), (3, goes_on, 0), *([(4, 0, 0), (5, 0, 2 * cue - 1)] if goes_on else [])]


def two_cues_in_turn(draw):
    first, second, last = draw(), draw(), draw()
    return [
        (1 + first, 0, 0),
        (5 + second, 0, 0),
        *((k, 0, 0) for k in (7, 8, 9)),
        (4, last, last == first ^ second),
    ]


@pytest.mark.parametrize(
    ("play", "question"),
    [
        (cue_first, "the label that began the episode"),
        (cue_among_noise, "whether label"),
        (hidden_switch, "was taken at label 1"),
        (worth_going_on, "the label that began the episode"),
        (two_cues_in_turn, "first 2 labels"),
    ],
)
def test_one_split_captures_what_matters_and_leaves_no_doubt(play, question):
    splits, doubt, _ = verdict(play)
    assert len(splits) == 1 and question in str(splits[0]) and doubt is None


def test_what_needs_the_whole_episode_raises_a_doubt():
    def parity(draw):
        bits, last = [draw() for _ in range(7)], draw()
        shown = [row for bit in bits for row in [(1 + bit, 0, 0), (3, 0, 0)]]
        return [*shown, (4, last, last == sum(bits) % 2)]

    assert "history matters" in verdict(parity, 600).doubt


@pytest.mark.parametrize("steered", [True, False])
def test_history_that_changes_no_choice_is_a_doubt_only_if_it_tells_what_actions_do(steered):
    def echo(draw):
        cue, action, last = draw(), draw(), draw()
        return [(1 + cue, 0, 0), (3, action, 0), (5 + cue * (action or not steered), last, last)]

    splits, doubt, _ = verdict(echo)
    assert not splits and bool(doubt) == steered


@pytest.mark.parametrize("matters", [True, False])
def test_finer_labels_have_evidence_only_if_they_show_a_cue(matters):
    draws = np.random.default_rng(0).integers(2, size=(100, 3))
    history = history_of(
        [
            [(1 + cue, 0, 0), (3, 0, 0), (4, last, last == (cue if matters else coin))]
            for cue, last, coin in draws
        ]
    )
    rows, actions = np.arange(len(history.labels)), history.actions
    successors = np.where(actions == NONE, NONE, rows + 1)
    experience = Experience(rows[:, None], 0 * rows, actions, history.rewards, successors, history.labels)
    merged = np.where(history.labels == 2, 1, history.labels)
    nats = evidence_for_finer(experience, history.begins, rows, merged, history.labels)
    assert nats > 40 if matters else nats < 3


def markov_history(seed, wrong=0.0):
    """Random steps in a random MDP, with a share of the labels wrong."""
    rng = np.random.default_rng(seed)
    moves, pay = rng.dirichlet([0.3] * 5, (5, 2)).cumsum(2), rng.random((5, 2))
    states, actions = rng.integers(5, size=(9, 200)), rng.integers(2, size=(9, 200))
    for before, after in pairwise(range(9)):
        states[after] = (moves[states[before], actions[before]] < rng.random((200, 1))).sum(1)
    rewards = rng.random(states.shape) < pay[states, actions]
    labels = 1 + np.where(rng.random(states.shape) < wrong, rng.integers(5, size=states.shape), states)
    return history_of(np.stack([labels, actions, rewards]).T.tolist())


@pytest.mark.parametrize("wrong", [0, 0.02])
def test_a_markov_chain_is_seldom_split_or_doubted(wrong):
    verdicts = [find_splits(markov_history(seed, wrong), (), 9, 1.0) for seed in range(20)]
    assert sum(bool(splits or doubt) for splits, doubt, _ in verdicts) <= 1


def test_states_are_unknown_once_a_lasting_answer_is():
    history = history_of([[(1, 0, 0), (NONE, 0, 0), (2, 0, 0)], [(2, 0, 0)]])
    assert Memory([Split(HasHappened(3))]).applied(history).labels.tolist() == [0, NONE, NONE, NONE, 1, 2]
