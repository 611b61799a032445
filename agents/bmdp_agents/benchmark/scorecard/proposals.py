"""The settings that a search tries next, from Optuna."""

from itertools import product
from typing import Any

from bmdp_agents.benchmark.catalogue.spaces import Space

RANDOM_TRIALS = 5  # before the sampler has a model to follow
REDRAWS = 20  # a sampler that has settled may never leave its best setting


class Proposals:
    """A seeded tree-structured Parzen estimator that proposes no setting twice."""

    def __init__(self, space: Space) -> None:
        try:
            import optuna
        except ImportError as error:
            raise ImportError("tuning needs Optuna: pip install 'bmdp-gym[tune]'") from error

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler = optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=0)
        self._study, self._ignored = optuna.create_study(sampler=sampler), optuna.trial.TrialState.FAIL
        self._space = space
        self._tried: list[dict[str, Any]] = []
        self._distributions = {key: _distribution(values) for key, values in space.items()}

    def ask(self) -> dict[str, Any] | None:
        """A new setting, or None once all have been tried."""
        for _ in range(REDRAWS):
            if self._draw():
                return self._trial.params
        for values in product(*(_first_values(each, len(self._tried) + 1) for each in self._space.values())):
            if (setting := dict(zip(self._space, values, strict=True))) not in self._tried:
                self._study.enqueue_trial(setting)
                self._draw()
                return self._trial.params
        return None

    def tell(self, cost: float) -> None:
        """That of the latest setting."""
        self._study.tell(self._trial, cost)

    def _draw(self) -> bool:
        self._trial = self._study.ask(self._distributions)
        if self._trial.params in self._tried:
            self._study.tell(self._trial, state=self._ignored)
            return False
        self._tried.append(self._trial.params)
        return True


def _is_whole(values: Any) -> bool:
    return type(values) is tuple and type(values[0]) is type(values[1]) is int


def _first_values(values: Any, n: int) -> Any:
    return range(values[0], values[1] + 1)[:n] if _is_whole(values) else values


def _distribution(values: Any) -> Any:
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    if type(values) is list:
        return CategoricalDistribution(values)
    return (IntDistribution if _is_whole(values) else FloatDistribution)(*values, log=True)
