"""Drawing the hidden task of a procedural instance."""

import math
from dataclasses import dataclass, fields

import numpy as np

from bmdp_gym import planning, tasks
from bmdp_gym.arguments import integer, number, one_of, typed
from bmdp_gym.mdp import LatentMDP
from bmdp_gym.procedural.draws import coin, count, pick
from bmdp_gym.tasks.maze import MAX_SIZE

TASKS = ("lock", "diabolical", "rooms", "random")
MOST_STARTS = 8  # but for the diabolical lock, which may start anywhere
MOST_PAPER_LOCK_STATES = 6  # it moves on one state a step, so more would seldom be met
MOST_LOCK_LEVELS, MOST_LOCK_ACTIONS = 20, 10
LOCK_FAILURES = 400  # the most fatal tries that any learner expects; the skyline needs up to thrice as many
SLIPS = (0.0, 0.05, 0.1)
LARGEST_SLIPPERY_ROOMS = 8  # at 10×10, slips bring the skyline near 1,500 episodes
LEAST_OPTIMUM, MOST_UNIFORM_SHARE = 0.5, 0.1  # so that every instance takes exploration, and pays for it


@dataclass(frozen=True)
class TaskRecipe:
    """The factors of a procedural instance's hidden task.

    Attributes:
        task: "lock" (the paper's), "diabolical", "rooms" or "random".
        n_states: the latent states, a lock's dead one included; a square for rooms.
        n_actions: the actions; 4 in rooms.
        horizon: the steps in an episode.
        n_starts: the equally likely start states.
        slip: a lock's `switch`, or another task's `slip`. None is that task's default.
        lure: what a fatal action of the diabolical lock pays half the time.
        layout: seeds the secret actions, the doors or the successors.
    """

    task: str
    n_states: int
    n_actions: int
    horizon: int
    n_starts: int
    slip: float | None
    lure: float
    layout: int

    def __post_init__(self) -> None:
        for each in fields(self):
            object.__setattr__(self, each.name, typed(each.name, getattr(self, each.name), each.type))

    def mdp(self) -> LatentMDP:
        """Build the task.

        Raises:
            ValueError: a factor is out of range, or does not suit the task.
        """
        task, n_states = one_of("task", self.task, TASKS), integer("n_states", self.n_states, 2)
        options: dict = {"n_starts": self.n_starts, "instance": integer("layout", self.layout, 0)}
        if self.slip is not None:
            options["slip" if task in ("rooms", "random") else "switch"] = number("slip", self.slip, 0, 1)
        if task == "rooms":
            if math.isqrt(n_states) ** 2 != n_states or self.n_actions != 4:
                given = f"n_states={n_states}, n_actions={self.n_actions!r}"
                raise ValueError(f"rooms need a square number of states and 4 actions, got {given}")
            size = math.isqrt(integer("n_states, in rooms,", n_states, 4, MAX_SIZE**2))
            return tasks.rooms(self.horizon, size=size, **options)
        options["n_actions"] = self.n_actions
        if task == "random":
            return tasks.random_mdp(self.horizon, n_states=n_states, **options)
        if task == "lock":
            return tasks.lock(self.horizon, n_live=n_states - 1, **options)
        return tasks.diabolical_lock(self.horizon, n_live=n_states - 1, lure=self.lure, **options)


def draw_task(most_states: int, rng: np.random.Generator) -> TaskRecipe:
    """A lock, rooms or a random task, whose states can all be reached and which chance seldom solves."""
    # Chance alone finds the goal of smaller rooms and random tasks.
    draw, fewest_states = pick(((_lock, 3), (_rooms, 16), (_random, 8)), rng)
    n_states, several_starts = count(fewest_states, most_states, rng), coin(rng)
    while True:
        recipe = draw(n_states, several_starts, int(rng.integers(2**31)), rng)
        if _is_worth_solving(recipe.mdp()):
            return recipe


def _is_worth_solving(mdp: LatentMDP) -> bool:
    best = round(planning.optimal_value(mdp), 6)
    repeating = [planning.policy_value(mdp, np.full(mdp.n_states, action)) for action in range(mdp.n_actions)]
    return (
        best >= LEAST_OPTIMUM
        and round(planning.uniform_value(mdp), 6) <= MOST_UNIFORM_SHARE * best
        and round(max(repeating), 6) <= best / 2  # or an agent's way of breaking ties could solve it
        and bool(planning.reachable_states(mdp).any(axis=0).all())
    )


def _starts(several: bool, most: int, rng: np.random.Generator) -> int:
    return count(2, most, rng) if several else 1


def _lock(n_states: int, several_starts: bool, layout: int, rng: np.random.Generator) -> TaskRecipe:
    n_live = n_states - 1
    n_starts = _starts(several_starts, n_live, rng)
    if n_states <= MOST_PAPER_LOCK_STATES and coin(rng):
        horizon = int(rng.integers(n_states, MOST_LOCK_LEVELS + 1))
        return TaskRecipe("lock", n_states, 4, horizon, n_starts, pick((0.2, 0.5), rng), 0.0, layout)
    sizes = [
        (n_actions, horizon)
        for n_actions in range(2, MOST_LOCK_ACTIONS + 1)
        for horizon in range(4, MOST_LOCK_LEVELS + 1)
        if n_live * horizon * (n_actions - 1) / 2 <= LOCK_FAILURES
    ]
    slip, lure = pick((None, 0.5), rng), pick((0.0, 0.1), rng)
    return TaskRecipe("diabolical", n_states, *pick(sizes, rng), n_starts, slip, lure, layout)


def _rooms(n_states: int, several_starts: bool, layout: int, rng: np.random.Generator) -> TaskRecipe:
    size = round(math.sqrt(n_states))
    n_starts = _starts(several_starts, min(MOST_STARTS, size), rng)
    horizon = tasks.rooms(size=size, n_starts=n_starts, instance=layout).horizon
    slip = pick(SLIPS, rng) if size <= LARGEST_SLIPPERY_ROOMS else 0.0
    return TaskRecipe("rooms", size * size, 4, horizon, n_starts, slip, 0.0, layout)


def _random(n_states: int, several_starts: bool, layout: int, rng: np.random.Generator) -> TaskRecipe:
    n_actions = int(rng.integers(2, 6))
    n_starts = _starts(several_starts, min(MOST_STARTS, n_states), rng)
    spread = next(level for level in range(n_states) if n_actions**level >= n_states)
    horizon = spread + int(rng.integers(2, 7))  # time for paths to fan out to every state, and then some
    return TaskRecipe("random", n_states, n_actions, horizon, n_starts, pick(SLIPS, rng), 0.0, layout)
