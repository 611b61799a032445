"""Bounded Gaussian noise in float32."""

import numpy as np

SIGMA_BOUND = 6.0  # boxes need finite bounds; one draw in 500 million lies beyond this
BULK = 2048  # from here on, vectorised Box-Muller beats NumPy's one-at-a-time sampler
MAX_SCALE = 1e12  # keeps observations and their squares within float32
_LEAST, _MOST = (np.array(side * SIGMA_BOUND, np.float32) for side in (-1, 1))  # quicker than Python floats


def normal(shape: tuple[int, int], scale: float, rng: np.random.Generator) -> np.ndarray:
    """N(0, scale²) draws, none beyond SIGMA_BOUND deviations."""
    size = shape[0] * shape[1]
    if size < BULK:
        draws = rng.standard_normal(shape, dtype=np.float32)
        draws.clip(_LEAST, _MOST, out=draws)
        draws *= scale
        return draws
    pairs = rng.random((2, (size + 1) // 2), dtype=np.float32)
    radius, angle = pairs  # all in place: at this size, fresh arrays cost more than the arithmetic
    np.log(np.subtract(1, radius, out=radius), out=radius)
    radius *= -2
    np.sqrt(radius, out=radius)  # 24-bit uniforms keep this under 5.8
    radius *= scale
    angle *= 2 * np.pi
    cosine = np.cos(angle)
    np.sin(angle, out=angle)
    angle *= radius
    radius *= cosine
    return pairs.ravel()[:size].reshape(shape)


def truncated_normal(
    shape: tuple[int, int], scale: float, cut: float, rng: np.random.Generator
) -> np.ndarray:
    """N(0, scale²) draws, conditioned to lie within `cut` deviations."""
    from scipy.special import ndtr, ndtri

    return (scale * ndtri(rng.uniform(ndtr(-cut), ndtr(cut), shape))).astype(np.float32)
