"""The first decoder of Feng et al. (2020): standardise, PCA, k-means."""

from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

STARTS = 10  # as in the authors' code; scikit-learn's default of one start loses the rare states


def make_kmeans(n_states: int = 3, *, standardise: bool = True) -> Pipeline:
    """An unfitted pipeline with one principal component and one cluster per state."""
    scaler = StandardScaler() if standardise else "passthrough"
    return make_pipeline(scaler, PCA(n_states), KMeans(n_states, n_init=STARTS))
