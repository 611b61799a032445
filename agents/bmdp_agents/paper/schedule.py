"""How many times each loop of the provable algorithm runs, by the formulas of the paper's Appendix A."""

import math
from dataclasses import asdict, dataclass

from bmdp_agents.arguments import whole_number
from bmdp_agents.schema import saved


@saved("pac-schedule")
@dataclass(frozen=True)
class Schedule:
    """The paper's N, K, J, B and L."""

    restarts: int  # N
    learner_episodes: int  # K
    rounds: int  # J
    batch: int  # B
    eval_episodes: int  # L

    @property
    def budget(self) -> int:
        """N·Σₖ (1 + Σᵢ ((k−1)J + i + 1)·B) + N·L trajectories, for k up to K+1 and i up to J."""
        calls = self.learner_episodes + 1
        fits = calls * self.rounds
        return self.restarts * (calls + self.batch * fits * (fits + 3) // 2 + self.eval_episodes)

    def __str__(self) -> str:
        counts = ", ".join(f"{name}={count}" for name, count in asdict(self).items())
        return f"{self.budget:,} trajectories ({counts})"


def make_schedule(
    horizon: int,
    n_states: int,
    epsilon: float,
    delta: float,
    *,
    restarts: int | None,
    learner_episodes: int,
    rounds: int | None,
    batch: int,
    eval_episodes: int | None,
) -> Schedule:
    """The schedule for an ε-optimal policy with probability 1 − δ. None stands for the paper's formula."""
    if not 0 < epsilon < math.inf:
        raise ValueError(f"epsilon must be finite and above 0, not {epsilon!r}")
    if not 0 < delta < 1:
        raise ValueError(f"delta must be above 0 and below 1, not {delta!r}")
    if restarts is None:
        restarts = math.ceil(math.log(2 / delta) / 2)
    restarts = whole_number("restarts", restarts, 1)
    if rounds is None:
        rounds = (horizon + 1) * n_states + 1
    if eval_episodes is None:
        eval_episodes = math.ceil(9 * horizon**2 / (2 * epsilon**2) * math.log(2 * restarts / delta))
    return Schedule(
        restarts,
        whole_number("learner_episodes", learner_episodes, 1),
        whole_number("rounds", rounds, 1),
        whole_number("batch", batch, 1),
        whole_number("eval_episodes", eval_episodes, 1),
    )
