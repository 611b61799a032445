"""Compares two sets of states by what each tells of the dynamics that the other does not."""

import numpy as np
from scipy import special

from bmdp_agents.decoders.auto.arrays import combine, compact, group_sizes
from bmdp_agents.decoders.auto.steps import Steps
from bmdp_agents.protocols import NONE, Array

SHUFFLES = 2  # enough, since chance is judged from many groups at once
DEVIATIONS = 2.0  # of chance, by which a dependence is understated
LEAST_VARIANCE = 0.25  # a few shuffles may all agree by luck
TOLL = 0.02  # of each nat that merely persists, charged against a distinction
LEVEL_SHARE = 0.25  # of what actions tell; if levels tell more, the dynamics differ between them


def dependence(outcomes: Array, contexts: Array, given: Array) -> float:
    """How much, in nats over all rows, the contexts surely tell of the outcomes beyond `given`.

    This is their conditional mutual information, less what shuffling within each `given` group leaves of it.
    """
    _, excess, variances = excesses(outcomes, contexts, given, SHUFFLES)
    return max(0.0, float(excess.sum() - DEVIATIONS * np.sqrt(variances.sum() + LEAST_VARIANCE)))


def excesses(outcomes: Array, contexts: Array, given: Array, shuffles: int) -> tuple[Array, Array, Array]:
    """For each `given` group: one of its rows, its part of the dependence, and that part's variance."""
    seen = np.flatnonzero((outcomes != NONE) & (contexts != NONE) & (given != NONE))
    if not len(seen):
        return seen, np.zeros(0), np.zeros(0)
    seen = seen[np.argsort(given[seen], kind="stable")]
    given, outcomes = compact(given[seen]), outcomes[seen]
    contexts, rng = combine(given, contexts[seen]), np.random.default_rng(len(seen))

    def concentration(values: Array) -> Array:
        cells = combine(contexts, values)
        return np.bincount(given, np.log(group_sizes(cells))[cells])

    orders = (np.argsort(given + rng.random(len(seen))) for _ in range(shuffles))
    chance = np.array([concentration(outcomes[order]) for order in orders])
    variances = chance.var(0, ddof=1) * (1 + 1 / shuffles)
    return seen[np.cumsum(group_sizes(given)) - 1], concentration(outcomes) - chance.mean(0), variances


def entropy(outcomes: Array, given: Array) -> float:
    """Of the outcomes within each `given` group, in nats a row."""
    cells = combine(given, outcomes)
    counts, totals = group_sizes(cells), group_sizes(np.where(cells == NONE, NONE, given))
    return float(special.xlogy(totals, totals).sum() - special.xlogy(counts, counts).sum()) / max(
        counts.sum(), 1
    )


def clock(steps: Steps, states: Array) -> Array:
    """The levels, if these states' dynamics differ between levels; or else zeros."""
    if steps.levels.any():
        ahead = steps.following(states)
        by_level = dependence(ahead, steps.levels, combine(states, steps.actions))
        if by_level >= LEVEL_SHARE * dependence(ahead, steps.actions, states):
            return steps.levels
    return np.zeros(len(states), np.int64)


def control(steps: Steps, states: Array) -> float:
    """How much the actions tell of the next state and the reward."""
    if (key := states.tobytes()) not in steps.controls:
        outcomes = combine(steps.following(states), steps.rewards)
        steps.controls[key] = dependence(outcomes, steps.actions, combine(states, clock(steps, states)))
    return steps.controls[key]


def merit(steps: Steps, states: Array, rival: Array, times: Array) -> float:
    """The evidence, in nats, that the distinctions which `states` add to `rival` are worth making.

    They are if they tell what the rival's next state will be, or if actions decide them. What does neither,
    and yet carries over from step to step, is exogenous, and counts against them.
    """
    both = combine(states, rival)
    if both.max() == rival.max():
        return 0.0
    ahead, rival_ahead = steps.following(states), combine(steps.following(rival), steps.rewards)
    foresight = dependence(rival_ahead, states, combine(rival, steps.actions, times))
    steering = dependence(ahead, steps.actions, combine(both, rival_ahead, times))
    if not (at_stake := control(steps, rival)):  # against a rival that explains nothing, nothing is lost
        return foresight + steering
    passage = combine(rival, rival_ahead)
    toll = TOLL * dependence(ahead, states, combine(passage, steps.levels)) + 4 * entropy(ahead, passage)
    return foresight + steering - min(toll, at_stake)


def _seen_once(steps: Steps, states: Array) -> Array:
    visits = combine(states, steps.episodes)
    return np.bincount(states, 1 / group_sizes(visits)[visits])[states] < 1.5


def count_recurring(steps: Steps, states: Array) -> int:
    """How many states were seen in more than one episode."""
    return len(np.unique(states[~_seen_once(steps, states)]))


def lone_share(steps: Steps, states: Array) -> float:
    """The share of rows whose state was seen in one episode only."""
    return float(_seen_once(steps, states).mean()) if steps.episodes.any() else 0.0


def liveliness(steps: Steps, states: Array, blur: float = 0.0) -> float:
    """The entropy of the states that come and go, less twice that of those which linger or are seen once.

    It decides while the steps are too few to show what actions do. Nuisances linger, and accidents are rare.
    In a `blur` of 1, labels come and go by accident too.
    """
    surprises = np.log(len(states) / group_sizes(states))[states]
    once = _seen_once(steps, states)
    lingers = steps.following(states) == states
    weights = np.where(lingers, -2, np.where(once, -0.5, 1 - 1.5 * blur))
    return float((surprises * weights)[steps.taken].sum() / len(states))


def advantage(steps: Steps, states: Array, rival: Array) -> float:
    """Positive if the dynamics favour `states`."""
    # Labels that only tell the level would hide the need for it, and get the credit for what it explains.
    clocks = (clock(steps, labels) for labels in (combine(states, rival), states, rival))
    times = next((each for each in clocks if each.any()), 0 * states)
    return merit(steps, states, rival, times) - merit(steps, rival, states, times)
