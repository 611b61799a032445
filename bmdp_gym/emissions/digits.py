"""Real handwritten digits.

The data is "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak (UCI Machine
Learning Repository), in the copy of 1,797 images that scikit-learn bundles.
"""

from functools import cache
from typing import Any

import numpy as np

from bmdp_gym.arguments import instance_rng, integer
from bmdp_gym.emissions.base import Memoryless, float_box
from bmdp_gym.emissions.dataset import Dataset
from bmdp_gym.limits import check_entries

MAX_INK = 16


class Digits(Memoryless):
    """An 8×8 image, flattened, with values from 0 to 16, of the digit that `instance` gives the state.

    Beyond ten states each state is a number of several digits, shown as that many images; `codes`
    [S, digits] holds them. The data is by E. Alpaydin and C. Kaynak (UCI Machine Learning Repository).

    Args:
        n_states: the states to show.
        split: "test" shows the 30% of each digit's images that "train" never does.
        instance: seeds which digits show each state.

    Raises:
        ValueError: an argument is out of range.
    """

    def __init__(self, n_states: int, *, split: str = "train", instance: int = 0) -> None:
        if not isinstance(split, str) or split not in ("train", "test"):
            raise ValueError(f"split must be 'train' or 'test', got {split!r}")
        self.n_states, self.split, self.instance = integer("n_states", n_states, 1), split, instance
        places = len(str(self.n_states - 1))
        check_entries("the digit codes", 10**places)
        numbers = instance_rng(instance, "emission").permutation(10**places)[: self.n_states]
        self.codes = numbers[:, None] // 10 ** np.arange(places)[::-1] % 10
        self.images = _images(split)
        self.space = float_box(0, MAX_INK, 64 * places)

    def sample(
        self, states: np.ndarray, levels: np.ndarray, carry: Any, rng: np.random.Generator
    ) -> tuple[np.ndarray, Any]:
        """Images [n, 64 * digits] for states [n] at levels [n], and the carry as it came."""
        images, _ = self.images.sample(self.codes[states].ravel(), levels, None, rng)
        return images.reshape(len(states), -1), carry

    def held_out_pair(self) -> tuple["Digits", "Digits"]:
        """This emission on the training images, and on the test images."""
        return (
            Digits(self.n_states, split="train", instance=self.instance),
            Digits(self.n_states, split="test", instance=self.instance),
        )


@cache
def _images(split: str) -> Dataset:
    from sklearn.datasets import load_digits

    return Dataset(*load_digits(return_X_y=True), bounds=(0, MAX_INK), split=split)
