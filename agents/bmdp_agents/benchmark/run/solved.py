"""The one definition of "solved".

The greedy policy gets 90% of the way from the uniform policy's value to the optimal value, at three
checkpoints running. The first of the three is the figure.
"""

from bisect import bisect_right
from collections.abc import Sequence

SHARE_OF_GAP = 0.9
CHECKPOINTS_RUNNING = 3  # one lucky evaluation does not count
CHECKPOINT_GROWTH = 0.05  # so the figure is at most 5% late
EVAL_EPISODES = 200
COLLAPSED_SHARE = 0.5  # of the same gap
ROUNDING = 1e-9  # a mean of equal values may fall this far short of them


def threshold_between(uniform_value: float, optimal_value: float) -> float:
    return uniform_value + SHARE_OF_GAP * (optimal_value - uniform_value)


def checkpoints(budget: int, count: int | None = None) -> list[int]:
    """When to evaluate: about 5% apart or, given a `count`, evenly. The last is at the budget."""
    if count is not None:
        count = min(count, budget)
        return [budget * k // count for k in range(1, count + 1)]
    points = [1]
    while points[-1] < budget:
        points.append(min(budget, points[-1] + max(1, int(points[-1] * CHECKPOINT_GROWTH))))
    return points


def cutoff(schedule: Sequence[int], latest: float) -> int:
    """The checkpoint by which a run that is solved no later than `latest` has been confirmed."""
    return schedule[min(bisect_right(schedule, latest) + CHECKPOINTS_RUNNING - 1, len(schedule)) - 1]


def first_solved(values: Sequence[float], threshold: float | None) -> int | None:
    """The index of the checkpoint at which a learning curve counts as solved, if there is one."""
    if threshold is None:
        return None
    running = 0
    for index, value in enumerate(values):
        running = running + 1 if value >= threshold - ROUNDING else 0
        if running == CHECKPOINTS_RUNNING:
            return index - running + 1
    return None


def collapses(values: Sequence[float], threshold: float, optimal_value: float) -> bool:
    """Whether a solved curve later lies below half of the way, at three checkpoints running.

    The level follows from the threshold, so that it suits a task whose threshold is stated too.
    """
    level = optimal_value - (optimal_value - threshold) * (1 - COLLAPSED_SHARE) / (1 - SHARE_OF_GAP)
    later = values[first_solved(values, threshold) :]
    return first_solved([float(value < level - ROUNDING) for value in later], 1) is not None
