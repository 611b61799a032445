"""The third decoder of Feng et al. (2020): a Gaussian mixture on the raw observations."""

from sklearn.mixture import GaussianMixture

STARTS = 10  # as many as k-means gets, for the same reason: a single start loses the rare states


def make_gmm(n_states: int = 3) -> GaussianMixture:
    """An unfitted mixture with one component per state."""
    return GaussianMixture(n_states, n_init=STARTS)
