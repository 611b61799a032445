"""How earlier formats read observations. A decoder that was fitted to such rows goes on getting them."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from bmdp_agents.experience.encoder import Encoder
from bmdp_agents.experience.leaves import TextLeaf
from bmdp_agents.experience.text import token_hash
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

COLUMNS = 512  # for words, and as many for pairs
TOKEN = re.compile(r"\w+|[^\w\s]")


@saved("retired-text-leaf")
@dataclass(frozen=True)
class WordsAndPairs(TextLeaf):
    """Format 2's text: which words occur, and which pairs of neighbours."""

    @property
    def width(self) -> int:
        return 2 * COLUMNS

    def rows(self, values: Array) -> Array:
        rows = np.zeros((values.size, self.width), np.uint8)
        for row, text in zip(rows, values.flat, strict=True):
            words = TOKEN.findall(text.lower())
            row[[token_hash(word) % COLUMNS for word in words]] = 1
            row[[COLUMNS + token_hash(" ".join(pair)) % COLUMNS for pair in pairwise(words)]] = 1
        return rows


@saved("retired-encoder")
class RowEncoder(Encoder):
    """Format 1's encoder, which the reader does not know: it is applied to the rows when they are decoded."""

    def encode(self, rows: Array) -> Array:
        return self.features_of(rows, len(rows))


def encoder(old: dict[str, Any]) -> Encoder:
    """Earlier formats kept all features as float32."""
    made = object.__new__(RowEncoder if old["start"] is None else Encoder)
    vars(made).update(old, dtype="float32")
    return made
