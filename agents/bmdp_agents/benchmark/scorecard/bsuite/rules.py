"""How bsuite scores each experiment. Its own functions no longer all run, and tests hold these to them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, pstdev
from typing import Any, Protocol

Setting = Mapping[str, Any]
Totals = Mapping[str, float]  # "episode", "total_return", and what the environment's `bsuite_info` gives

EPISODES = 10_000
# bsuite logs after these episodes alone, so deep sea can be found solved at no other.
LOGGED = frozenset(
    10**power * tenths // 10
    for power in range(4)
    for tenths in (10, 12, 14, 17, 20, 25, 30, 40, 50, 60, 70, 80, 90, 100)
)
FORGIVEN_EPISODES = 100  # beyond the 2 ** size that dithering needs in deep sea


class Rule(Protocol):
    @property
    def episodes(self) -> int:
        """The most that a run lasts."""

    def run_score(self, setting: Setting, totals: Totals) -> float | None:
        """A run's score as soon as no later episode could change it, and None until then."""

    def combine(self, runs: Sequence[tuple[Setting, float]]) -> float:
        """The experiment's score."""


@dataclass(frozen=True)
class Regret:
    """1 less the mean regret over `baseline`. Where a `scale` varies, the spread across it costs too."""

    baseline: float
    scale: str | None = None
    episodes: int = EPISODES
    best_return: float | None = None  # for an environment that does not count its own regret

    def run_score(self, setting: Setting, totals: Totals) -> float | None:
        if totals["episode"] < self.episodes:
            return None
        if self.best_return is None:
            return 1 - totals["total_regret"] / self.episodes / self.baseline
        return 1 - (self.best_return - totals["total_return"] / self.episodes) / self.baseline

    def combine(self, runs: Sequence[tuple[Setting, float]]) -> float:
        groups = defaultdict(list)
        for setting, score in runs:
            groups[setting[self.scale] if self.scale else None].append(score)
        scores = [min(max(fmean(group), 0), 1) for group in groups.values()]
        return (fmean(scores) + max(fmean(scores) - pstdev(scores), 0)) / 2


class _PassOrFail:
    episodes = EPISODES

    def combine(self, runs: Sequence[tuple[Setting, float]]) -> float:
        return fmean(score for _, score in runs)


@dataclass(frozen=True)
class FewMistakes(_PassOrFail):
    """Passes if under a `share` of all episodes end in the wrong answer, which has a regret of 2."""

    share: float

    def run_score(self, setting: Setting, totals: Totals) -> float | None:
        mistakes, allowed = totals["total_regret"] / 2, self.share * self.episodes
        if mistakes >= allowed:
            return 0.0
        return 1.0 if mistakes + self.episodes - totals["episode"] < allowed else None


@dataclass(frozen=True)
class BeatsDithering(_PassOrFail):
    """Passes once under a `share` of the episodes so far have left the path, sooner than by dithering."""

    share: float
    first_episode: int = 1

    def run_score(self, setting: Setting, totals: Totals) -> float | None:
        episode, bad = totals["episode"], totals["total_bad_episodes"]
        last = min(2 ** setting["size"] + FORGIVEN_EPISODES - 1, self.episodes)
        if episode in LOGGED and episode >= self.first_episode and bad / episode < self.share:
            return 1.0
        return 0.0 if episode >= last or bad / last >= self.share else None


RULES: dict[str, Rule] = {
    "bandit": Regret(0.5),
    "bandit_noise": Regret(0.5, "noise_scale"),
    "bandit_scale": Regret(0.5, "reward_scale"),
    "catch": Regret(1.6),
    "catch_noise": Regret(1.6, "noise_scale"),
    "catch_scale": Regret(1.6, "reward_scale"),
    "deep_sea": BeatsDithering(0.9),
    "deep_sea_stochastic": BeatsDithering(0.8, first_episode=100),
    "discounting_chain": Regret(0.1, episodes=1_000, best_return=1.1),
    "memory_len": FewMistakes(0.375),
    "memory_size": FewMistakes(0.375),
    "umbrella_length": FewMistakes(0.25),
    "umbrella_distract": FewMistakes(0.25),
}
