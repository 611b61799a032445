"""Estimates with 95% percentile bootstrap intervals, through SciPy."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bmdp_agents.protocols import Array

RESAMPLES = 2_000
BATCH_NUMBERS = 2**22  # resampled at a time, which bounds the memory
_NEVER = 1e200  # stands for infinity, between which and a number no quantile can be interpolated

Estimate = tuple[Any, Any, Any]  # a statistic, and the low and high ends of its interval


def estimate(statistic: Callable[..., Any], samples: Sequence[Array]) -> Estimate:
    """`statistic(*samples)` and its interval. Each sample is resampled apart: a stratified bootstrap.

    Runs lie along the last axis of each sample, which `statistic` must reduce whatever axes come before it.
    """
    from scipy.stats import bootstrap

    point = statistic(*samples)
    free = [k for k, sample in enumerate(samples) if sample.shape[-1] > 1]  # SciPy refuses single runs
    if not free:
        return point, point, point

    def resampled(*drawn: Array, axis: int) -> Any:
        whole = dict(zip(free, drawn, strict=True))
        singles = [np.broadcast_to(sample[..., :1], (*drawn[0].shape[:-1], 1)) for sample in samples]
        return statistic(*(whole.get(k, single) for k, single in enumerate(singles)))

    with np.errstate(over="ignore"):  # in the standard error, which is not used
        low, high = bootstrap(
            [samples[k] for k in free],
            resampled if len(samples) > 1 else lambda drawn, axis: statistic(drawn),
            n_resamples=RESAMPLES,
            batch=max(1, BATCH_NUMBERS // sum(sample.size for sample in samples)),
            axis=-1,
            method="percentile",
            rng=np.random.default_rng(0),
        ).confidence_interval
    return point, low, high


def mean_with_interval(samples: Array) -> Estimate:
    """The mean over the first axis, and its interval."""
    return estimate(lambda values: values.mean(axis=-1), [samples.T])


def median_with_interval(values: Array) -> Estimate:
    """The median of values [n], some of which may be infinite, and its interval."""
    found = estimate(lambda drawn: np.median(drawn, axis=-1), [np.minimum(values, _NEVER)])
    median, low, high = (np.inf if each > np.sqrt(_NEVER) else float(each) for each in found)
    return median, low, high
