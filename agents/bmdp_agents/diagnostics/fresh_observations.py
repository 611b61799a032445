"""Fresh observations with their true states, spread evenly over the states that can be reached."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from bmdp_agents.diagnostics.exploring import explore
from bmdp_agents.diagnostics.playing import stacked
from bmdp_agents.diagnostics.states import StateNumbers
from bmdp_agents.diagnostics.truth import Env, GroundTruth, ground_truth, is_bare
from bmdp_agents.protocols import Array
from bmdp_gym import sample_observations

LEAST_EACH = 4  # observations of a state: with fewer, neither a split nor a probe's accuracy shows
STEPS_PER_SAMPLE = 10  # spent on exploring where there is no model, as most steps land in common states
MAX_NUMBERS = 2**28  # in one sample: 1 GB of float32

Cell = tuple[int, int]  # a level and a state


@dataclass(frozen=True)
class StateSample:
    """Observations with their levels [n] and true states [n] and, if known, exogenous state [n, k]."""

    space: Any
    observations: list[Any]
    levels: Array
    states: Array
    exogenous: Array | None = None
    categorical: Array | None = None  # [k], true for a column of codes and false for a quantity
    alike: Array | None = None  # as `GroundTruth` has it

    @property
    def appearances(self) -> Array:
        """The states as far as one observation can show them, [n]."""
        return self.states if self.alike is None else self.alike[self.states]

    def batch(self, rows: Array) -> Any:
        return stacked(self.space, [self.observations[row] for row in rows])


def sample_states(
    env: Env, samples: int, rng: np.random.Generator, *, per_level: bool, numbers: StateNumbers | None = None
) -> StateSample:
    """About `samples` observations, and `LEAST_EACH` of each state at least. Plays in `env`.

    A bare block MDP emits them directly. Any other environment is explored, and a state that is hard to reach
    may then fall short of its share.

    Args:
        env: gives `info["latent_state"]`.
        samples: how many observations.
        rng: the source of all chance.
        per_level: spread them evenly over (level, state) pairs, at as many levels as `samples` can cover.
            Otherwise they are spread evenly over states, at any level.
        numbers: numbers the states of an environment that is explored.

    Raises:
        ValueError: if the sample would hold more than `MAX_NUMBERS` numbers.
    """
    size = int(np.prod(env.observation_space.shape or ()))
    if samples * size > MAX_NUMBERS:
        raise ValueError(f"At most {MAX_NUMBERS // size:,} samples of this size fit, not {samples:,}")
    if is_bare(env) and (truth := ground_truth(env)):
        reachable = truth.reachable[:-1] if per_level else truth.reachable
        cells = [(level, state) for level, state in np.argwhere(reachable).tolist()]
        return _emitted(truth, _shares(cells, samples, per_level, rng), rng)
    kept = _explored(env, numbers or StateNumbers(), samples, per_level, rng)
    shares = _shares(sorted(kept), samples, per_level, rng)
    rows = [(*cell, each) for cell, count in shares.items() for each in kept[cell][:count]]
    levels, states, observations = zip(*rows, strict=True)
    return StateSample(env.observation_space, list(observations), np.array(levels), np.array(states))


def _shares(cells: list[Cell], samples: int, per_level: bool, rng: np.random.Generator) -> Counter[Cell]:
    """How many observations to take of each state at each level."""
    if per_level:
        levels = sorted({level for level, _ in cells}, reverse=True)
        chosen = set(levels[:: -(-LEAST_EACH * len(cells) // samples)])
        cells = [cell for cell in cells if cell[0] in chosen]
        return Counter(dict.fromkeys(cells, max(LEAST_EACH, samples // len(cells))))
    levels_of = defaultdict(list)
    for level, state in cells:
        levels_of[state].append(level)
    each = max(LEAST_EACH, samples // len(levels_of))
    spread = {state: np.resize(rng.permutation(levels), each).tolist() for state, levels in levels_of.items()}
    return Counter((level, state) for state, levels in spread.items() for level in levels)


def _emitted(truth: GroundTruth, shares: Counter[Cell], rng: np.random.Generator) -> StateSample:
    levels, states = np.array(sorted(shares.elements())).T
    observations, exogenous, categorical = sample_observations(truth.core, states, levels, seed=rng)
    known = exogenous if exogenous.shape[1] else None
    return StateSample(
        truth.core.emission.space, list(observations), levels, states, known, categorical, truth.alike
    )


def _explored(
    env: Env, numbers: StateNumbers, samples: int, per_level: bool, rng: np.random.Generator
) -> dict[Cell, list[Any]]:
    kept: dict[Cell, list[Any]] = defaultdict(list)
    visits: Counter[Cell] = Counter()
    for episode in explore(env, numbers, STEPS_PER_SAMPLE * samples, rng):
        seen = [((step.level * per_level, step.state), step.observation) for step in episode]
        if not per_level:
            seen.append(((0, episode[-1].next_state), episode[-1].next_observation))
        for cell, observation in seen:  # a reservoir each, which shrinks as more states turn up
            visits[cell] += 1
            room, reservoir = max(LEAST_EACH, samples // len(visits)), kept[cell]
            if len(reservoir) < room:
                reservoir.append(observation)
            elif (slot := int(rng.random() * visits[cell])) < room:
                reservoir[slot] = observation
    return kept
