"""Turns text into rows of bits, by feature hashing (Weinberger et al. 2009)."""

import functools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from bmdp_agents.protocols import Array

WORD_COLUMNS = 512  # a few hundred distinct words seldom collide, and a row stays cheap to fit
ORDER_COLUMNS = 512  # for neighbouring words and for places, which also tell apart words that did collide
CHECKSUMS = 8  # lines and sentences take them in turn, so that a change in one leaves the others' columns
CHECKSUM_BITS = 12  # they part all but 1 in 4,096 of the rare pairs that no other column does
CHECKSUM_COLUMNS = CHECKSUMS * CHECKSUM_BITS
TEXT_COLUMNS = WORD_COLUMNS + ORDER_COLUMNS + CHECKSUM_COLUMNS
AMBIGUOUS_REPEATS = 3  # the stretches between so many copies of a word can swap, and leave the same pairs

UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u2e80-\U0010ffff"  # from Thai to Chinese: a character is a word
MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # accents and vowel signs
TOKEN = re.compile(rf"(?:[^\W{UNSPACED}]|[{MARKS}])+|.", re.DOTALL)  # a word, or any other character
SENTENCE_END = re.compile(r"(?<=\w\w[.!?])(?:\s*\n| )|(?<=[。！？])")
LINE_OR_SENTENCE_END = re.compile(r"(?<=\w\w[.!?] )|(?<=[。！？\n])")


def hashed(texts: Sequence[str]) -> Array:
    """Rows [n, TEXT_COLUMNS] of `uint8`: which words occur, how they are arranged, and checksums."""
    rows = np.zeros((len(texts), TEXT_COLUMNS), np.uint8)
    for row, text in zip(rows, texts, strict=True):
        sentences = SENTENCE_END.split(text.lower())
        tokens = [TOKEN.findall(sentence) for sentence in sentences]
        words = [token for each in tokens for token in each if not token.isspace()]
        row[[token_hash(word) % WORD_COLUMNS for word in words]] = 1
        order = row[WORD_COLUMNS:-CHECKSUM_COLUMNS]
        order[[token_hash(" ".join(pair)) % ORDER_COLUMNS for pair in pairwise(words)]] = 1
        places = {place for each in zip(sentences, tokens, strict=True) for place in _places(*each)}
        # Places flip their columns, so that a large map cannot hide what moves on it.
        np.bitwise_xor.at(order, [token_hash(place) % ORDER_COLUMNS for place in places], 1)
        checksums = [0] * CHECKSUMS
        for number, piece in enumerate(LINE_OR_SENTENCE_END.split(text)):
            checksums[number % CHECKSUMS] ^= _hash(f"{number} {piece}")
        row[-CHECKSUM_COLUMNS:] = (np.array(checksums)[:, None] >> np.arange(CHECKSUM_BITS) & 1).ravel()
    return rows


def _places(sentence: str, tokens: list[str]) -> Iterator[str]:
    """Where each run of a token begins, in a map or a list. In prose, pairs tell it with less noise."""
    repeats = max(Counter(token for token in tokens if token != " ").values(), default=0)
    if repeats < AMBIGUOUS_REPEATS and "\n" not in sentence and "  " not in sentence:
        return
    line = column = 0
    for before, token in pairwise(["", *tokens]):
        if token != before and not token.isspace():
            yield f"{line} {column} {token}"
        line, column = (line + 1, 0) if token == "\n" else (line, column + 1)


def _hash(text: str) -> int:
    from sklearn.utils import murmurhash3_32

    return abs(murmurhash3_32(text.encode(errors="surrogatepass")))


token_hash = functools.lru_cache(maxsize=2**16)(_hash)
