"""States told in sentences."""

import string

import gymnasium as gym
import numpy as np

from bmdp_gym.arguments import instance_rng, integer, number, one_of
from bmdp_gym.emissions import vocabulary
from bmdp_gym.emissions.dataset import SPLITS

WORDINGS = ("names", "things", "invented")
REMARKS = [f"{subject} {end}." for subject in vocabulary.REMARK_SUBJECTS for end in vocabulary.REMARK_ENDINGS]
CHARACTERS = string.ascii_letters + " .,"
MAX_REMARKS, MAX_INVENTED, SYLLABLES = 100, 100_000, 3


class Sentences:
    """One sentence that tells the room, at a random place among remarks that mean nothing.

    A batch is an array of Python strings. `words[s]` holds the words that can tell state s.

    Args:
        n_states: the states to show; at most 108 unless the names are invented.
        wording: "names" calls a room by one of its names, and "invented" by a made-up one. "things" never
            names it, and mentions two of the 20 things found there, so that few descriptions share a word.
        n_names: the names that each room goes by, up to 4; "things" ignores it.
        n_phrasings: the forms of the telling sentence, up to 8.
        n_remarks: the remarks, each one of 144.
        remark_redraw: each remark's chance of being replaced at each step.
        split: "train" and "test" each use half of every room's words, and share none; None uses all.
        instance: seeds which room each state is, and which names and phrasings are used.

    Raises:
        ValueError: an argument is out of range.
    """

    def __init__(
        self,
        n_states: int,
        *,
        wording: str = "names",
        n_names: int = 3,
        n_phrasings: int = 6,
        n_remarks: int = 2,
        remark_redraw: float = 0.5,
        split: str | None = None,
        instance: int = 0,
    ) -> None:
        self.wording = one_of("wording", wording, WORDINGS)
        most = MAX_INVENTED // 4 if wording == "invented" else len(vocabulary.ROOMS) * len(vocabulary.WINGS)
        self.n_states = integer(f"n_states, for the wording {wording!r},", n_states, 1, most)
        self.n_remarks = integer("n_remarks", n_remarks, 0, MAX_REMARKS)
        self.remark_redraw = number("remark_redraw", remark_redraw, 0, 1)
        rng = instance_rng(instance, "emission")
        forms = vocabulary.DESCRIBING if wording == "things" else vocabulary.NAMING
        self.phrasings = rng.permutation(forms)[: integer("n_phrasings", n_phrasings, 1, len(forms))].tolist()
        n_names = integer("n_names", n_names, 1 if split is None else 2, 4)
        half = slice(None) if split is None else slice(SPLITS.index(one_of("split", split, SPLITS)), None, 2)
        self.words = [words[half] for words in _words(self.n_states, wording, n_names, rng)]
        self._wings = _wings(self.n_states, wording)
        word = max(len(word) for words in self.words for word in words)
        wing = max(len(wing) for wings in self._wings for wing in wings)
        longest = max(map(len, forms)) + 2 * word + wing + self.n_remarks * (1 + max(map(len, REMARKS)))
        self.space = gym.spaces.Text(longest, charset=CHARACTERS)

    def initial(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """The first remarks of `n` copies, as indices [n, n_remarks]."""
        return rng.integers(len(REMARKS), size=(n, self.n_remarks))

    def sample(
        self, states: np.ndarray, levels: np.ndarray, carry: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Strings [n] for states [n] at levels [n], and the next remarks."""
        rows = zip(states.tolist(), carry.tolist(), rng.random((len(states), 5)).tolist(), strict=True)
        texts = np.array([self._text(*row) for row in rows], dtype=object)
        coins, fresh = rng.random((2, *carry.shape))
        return texts, np.where(coins < self.remark_redraw, (fresh * len(REMARKS)).astype(np.int64), carry)

    def _text(self, state: int, remarks: list[int], draws: list[float]) -> str:
        words, wings = self.words[state], self._wings[state]
        counts = len(self.phrasings), len(wings), len(words), len(words) - 1, len(remarks) + 1
        form, wing, first, apart, place = (
            int(draw * count) for draw, count in zip(draws, counts, strict=True)
        )
        second = words[(first + 1 + apart) % len(words)]  # a naming sentence has no place for it
        sentences = [REMARKS[remark] for remark in remarks]
        sentences.insert(place, self.phrasings[form].format(wings[wing] + words[first], second))
        return " ".join(sentences)


def _words(n_states: int, wording: str, n_names: int, rng: np.random.Generator) -> list[list[str]]:
    if wording == "invented":
        syllables = np.array(
            [first + second for first in vocabulary.CONSONANTS for second in vocabulary.VOWELS]
        )
        codes = rng.choice(len(syllables) ** SYLLABLES, (n_states, n_names), replace=False)
        parts = syllables[np.stack(np.unravel_index(codes, (len(syllables),) * SYLLABLES), axis=-1)]
        return [["".join(name) for name in names] for names in parts.tolist()]
    rooms = [
        things.split() if wording == "things" else rng.permutation(names.split())[:n_names].tolist()
        for names, things in vocabulary.ROOMS.items()
    ]
    order = rng.permutation(len(rooms))
    return [rooms[order[state % len(rooms)]] for state in range(n_states)]


def _wings(n_states: int, wording: str) -> list[list[str]]:
    """The words, each with a space after it, that tell apart the states that share a room."""
    if wording == "invented" or n_states <= len(vocabulary.ROOMS):
        return [[""]] * n_states
    wings = [[f"{word} " for word in wing.split()] for wing in vocabulary.WINGS]
    return [wings[state // len(vocabulary.ROOMS)] for state in range(n_states)]
