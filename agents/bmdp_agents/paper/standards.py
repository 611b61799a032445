"""Label standard sets, Z, and FixLabel (Algorithm 3): what keeps a state's label from one fit to the next."""

import math
from fractions import Fraction

import numpy as np

from bmdp_agents.paper.oracle import Decoding
from bmdp_agents.protocols import Array, Experience
from bmdp_agents.schema import saved

MAJORITY = Fraction(3, 5)  # the paper's: below the 2/3 of a standard set that the proof shows to be right
MAX_ERROR_BOUND = 0.1  # Lemma 1 needs ϵ·log(1/δ₁) to be at most this
DECODER_ERROR = 0.01  # ϵ. With δ₁, it confirms a label that holds 14% of a level's test observations.
DECODER_DELTA = 0.01  # δ₁


@saved("label-standards", "share sets")
class LabelStandards:
    """For each confirmed label of each level, the observations that define it."""

    def __init__(self, decoder_error: float = DECODER_ERROR, decoder_delta: float = DECODER_DELTA) -> None:
        if not 0 < decoder_delta < 1:
            raise ValueError(f"decoder_delta must be above 0 and below 1, not {decoder_delta!r}")
        bound = decoder_error * math.log(1 / decoder_delta)
        if not 0 < bound <= MAX_ERROR_BOUND:
            raise ValueError(
                f"decoder_error * log(1/decoder_delta) must be above 0 and at most {MAX_ERROR_BOUND}, "
                f"not {bound:.3g}"
            )
        self.share = 3 * bound
        self.sets: dict[tuple[int, int], Array] = {}  # (level, label) -> observations

    def confirm(self, decoding: Decoding, test: Experience, batch: int) -> None:
        """Give a standard set to each label that has none and holds 3ϵ·B·log(1/δ₁) test observations."""
        labels = decoding(test.observations, test.levels)
        places, counts = np.unique(np.column_stack([test.levels, labels]), axis=0, return_counts=True)
        for level, label in places[counts >= self.share * batch].tolist():
            if (level, label) not in self.sets:
                self.sets[level, label] = test.observations[(test.levels == level) & (labels == label)]

    def fix(self, decoding: Decoding) -> Decoding:
        """Where more than 3/5 of label s's standard set decodes to s′, swap the outputs s and s′."""
        settled = set()
        for (level, label), observations in list(self.sets.items()):
            votes = np.bincount(decoding(observations, np.full(len(observations), level)))
            winner = int(votes.argmax())
            if int(votes[winner]) <= MAJORITY * len(observations):
                continue
            if (level, winner) in settled:
                # An earlier fit split one state in two, which the paper's oracle never does. The older
                # set keeps the state, and this label is free for a state that has none.
                del self.sets[level, label]
            else:
                decoding = decoding.swapped(level, label, winner)
                settled.add((level, label))
        return decoding
