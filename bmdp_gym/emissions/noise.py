"""Bounded Gaussian noise in float32."""

import numpy as np

SIGMA_BOUND = 6.0  # boxes need finite bounds; one draw in 500 million lies beyond this
BULK = 2048  # from here on, vectorised Box-Muller beats NumPy's one-at-a-time sampler
MAX_SCALE = 1e12  # keeps observations and their squares within float32


def normal(shape: tuple[int, int], scale: float, rng: np.random.Generator) -> np.ndarray:
    """N(0, scale²) draws, none beyond SIGMA_BOUND deviations."""
    size = shape[0] * shape[1]
    if size < BULK:
        draws = rng.standard_normal(shape, dtype=np.float32)
        draws.clip(-SIGMA_BOUND, SIGMA_BOUND, out=draws)
        draws *= scale
        return draws
    pairs = rng.random((2, (size + 1) // 2), dtype=np.float32)
    radius = np.sqrt(np.log(1 - pairs[0]) * -2)  # 24-bit uniforms keep this under 5.8
    radius *= scale
    angle = pairs[1] * (2 * np.pi)
    np.cos(angle, out=pairs[0])
    np.sin(angle, out=pairs[1])
    pairs *= radius
    return pairs.ravel()[:size].reshape(shape)


def truncated_normal(
    shape: tuple[int, int], scale: float, cut: float, rng: np.random.Generator
) -> np.ndarray:
    """N(0, scale²) draws, conditioned to lie within `cut` deviations."""
    from scipy.special import ndtr, ndtri

    return (scale * ndtri(rng.uniform(ndtr(-cut), ndtr(cut), shape))).astype(np.float32)
