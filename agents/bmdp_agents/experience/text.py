"""Turns text into rows of bits, by feature hashing (Weinberger et al. 2009)."""

import functools
import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from bmdp_agents.protocols import Array

WORD_COLUMNS = 512  # a few hundred distinct words seldom collide, and a row stays cheap to fit
PAIR_COLUMNS = 512  # neighbouring words show the order, and tell apart two words that did collide
TEXT_COLUMNS = WORD_COLUMNS + PAIR_COLUMNS
TOKEN = re.compile(r"\w+|[^\w\s]")  # a word, a number or a punctuation mark


def hashed(texts: Sequence[str]) -> Array:
    """Rows [n, TEXT_COLUMNS] of `uint8` that show which words occur, and then which pairs of words.

    Each half equals that of scikit-learn's binary `HashingVectorizer`, which is too slow to call every step.
    """
    rows = np.zeros((len(texts), TEXT_COLUMNS), np.uint8)
    for row, text in zip(rows, texts, strict=True):
        words = TOKEN.findall(text.lower())
        row[[_hash(word) % WORD_COLUMNS for word in words]] = 1
        row[[WORD_COLUMNS + _hash(" ".join(pair)) % PAIR_COLUMNS for pair in pairwise(words)]] = 1
    return rows


@functools.lru_cache(maxsize=2**16)
def _hash(token: str) -> int:
    from sklearn.utils import murmurhash3_32

    return abs(murmurhash3_32(token.encode(errors="surrogatepass")))
