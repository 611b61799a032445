"""A network's first layer for observations that show their label too. Importing this imports torch."""

from typing import Any

import torch
from stable_baselines3.common.torch_layers import CombinedExtractor

from bmdp_agents.running.codebook import LABEL


class LabelFirstExtractor(CombinedExtractor):
    """A `features_extractor_class` for `keep_observation="both"`, with `CombinedExtractor`'s arguments.

    The observation's many noisy inputs would drown the label's one. So their features are multiplied by a
    learned weight that starts at 0: the network begins with the label, and adds the rest as far as it helps.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.gate = torch.nn.Parameter(torch.zeros(()))

    def forward(self, observations: dict[str, torch.Tensor]) -> torch.Tensor:
        """The features [n, features_dim] of a batch."""
        parts = {key: extract(observations[key]) for key, extract in self.extractors.items()}
        return torch.cat([part if key == LABEL else self.gate * part for key, part in parts.items()], dim=1)
