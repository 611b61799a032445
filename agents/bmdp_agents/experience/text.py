"""Turns text into rows of bits, by feature hashing (Weinberger et al. 2009)."""

import functools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise, product, starmap
from typing import NamedTuple

import numpy as np

from bmdp_agents.protocols import Array

WORD_COLUMNS = 512  # a few hundred distinct words seldom collide, and a row stays cheap to fit
ORDER_COLUMNS = 512  # for neighbouring words and for places, which also tell apart words that did collide
CHECKSUMS = 8  # lines and sentences take them in turn, so that a change in one leaves the others' columns
CHECKSUM_BITS = 12  # they part all but 1 in 4,096 of the rare pairs that no other column does
CHECKSUM_COLUMNS = CHECKSUMS * CHECKSUM_BITS
TEXT_COLUMNS = WORD_COLUMNS + ORDER_COLUMNS + CHECKSUM_COLUMNS
AMBIGUOUS_REPEATS = 3  # the stretches between so many copies of a word can swap, and leave the same pairs
CACHED = 1024  # texts, and sentences: most come again
BITS = [bytes(bits[::-1]) for bits in product((0, 1), repeat=CHECKSUM_BITS)]  # by number, lowest first

UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u2e80-\U0010ffff"  # from Thai to Chinese: a character is a word
MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # accents and vowel signs
TOKEN = re.compile(rf"(?:[^\W{UNSPACED}]|[{MARKS}])+|.", re.DOTALL)  # a word, or any other character
SENTENCE_END = re.compile(r"(?<=\w\w[.!?])(?:\s*\n| )|(?<=[。！？])")
LINE_OR_SENTENCE_END = re.compile(r"(?<=\w\w[.!?] )|(?<=[。！？\n])")


def hashed(texts: Sequence[str]) -> Array:
    """Rows [n, TEXT_COLUMNS] of `uint8`: which words occur, how they are arranged, and checksums."""
    return np.frombuffer(bytearray().join(map(_row, texts)), np.uint8).reshape(len(texts), TEXT_COLUMNS)


@functools.lru_cache(CACHED)
def _row(text: str) -> bytes:
    sentences = [each for each in map(_sentence, SENTENCE_END.split(text.lower())) if each.words]
    row = bytearray(TEXT_COLUMNS - CHECKSUM_COLUMNS)
    joints = [_pair_column(before.words[-1], after.words[0]) for before, after in pairwise(sentences)]
    for column in chain(joints, *(each.columns for each in sentences)):
        row[column] = 1
    for place in {place for each in sentences for place in each.places}:
        row[WORD_COLUMNS + token_hash(place) % ORDER_COLUMNS] ^= 1  # so a large map cannot hide what moves
    checksums = [0] * CHECKSUMS
    for number, piece in enumerate(LINE_OR_SENTENCE_END.split(text)):
        checksums[number % CHECKSUMS] ^= _hash(f"{number} {piece}")
    return bytes(row) + b"".join(BITS[each % len(BITS)] for each in checksums)


class _Sentence(NamedTuple):
    words: list[str]
    columns: list[int]  # of its words and their pairs
    places: list[str]


@functools.lru_cache(CACHED)
def _sentence(sentence: str) -> _Sentence:
    tokens = TOKEN.findall(sentence)
    words = [token for token in tokens if not token.isspace()]
    columns = [token_hash(word) % WORD_COLUMNS for word in words] + list(
        starmap(_pair_column, pairwise(words))
    )
    return _Sentence(words, list(set(columns)), list(_places(sentence, tokens)))


def _pair_column(first: str, second: str) -> int:
    return WORD_COLUMNS + token_hash(f"{first} {second}") % ORDER_COLUMNS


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
