"""A decoder that keeps what helps to tell which action was taken."""

import zlib
from dataclasses import replace

import numpy as np

from bmdp_agents.arguments import finite_number, whole_number
from bmdp_agents.decoders.inverse.model import Model, Settings
from bmdp_agents.neural import checked_device, require_torch, training_on
from bmdp_agents.neural.settings import positive
from bmdp_agents.protocols import NONE, Array, Experience
from bmdp_agents.schema import saved

LEAST_UPDATES = 8  # in a refit; many more would learn the first few episodes by heart
LEAST_NEW_SHARE = 0.1  # a store at its bound stops growing, while its observations still change


@saved("inverse-decoder", "settings model _rows _checksum _longest")
class InverseDecoder:
    """A multi-step inverse model with a discrete bottleneck, which is what `decoder="inverse"` means.

    It encodes two observations up to `max_steps` apart and predicts the first action between them (AC-State:
    Lamb et al., "Guaranteed Discovery of Control-Endogenous Latent States with Multi-Step Inverse Models",
    TMLR 2023). It also predicts the next code from the code and the action (ACDF: Levine, Stone and Zhang,
    "Multistep Inverse Is Not All You Need", RLC 2024). It sees neither rewards nor levels.

    docs/baselines.md lists how it differs from ACDF's code and settings.

    Args:
        max_codes: The most states that it tells apart.
        max_steps: The most steps between two observations. The theory asks for the task's diameter.
        hidden: The width of the encoder's hidden layer. With 0 the encoder is linear.
        updates: The most gradient steps in a refit.
        epochs: Within that bound, a refit draws this many examples for each new observation.
        learning_rate, batch_size: Of Adam.
        bottleneck: The weight of the information that passes the noise.
        sparsity: The strength of the group lasso, as a share of Adam's step.
        forward_weight: The weight of ACDF's forward loss. With 0 the method is AC-State.
        device: Where it trains, such as "cuda". A loaded one trains on the CPU.

    Raises:
        ValueError: If a number is out of range, or the device is not available.
        ImportError: If torch is not installed.
    """

    _unsaved = ("device",)
    device = "cpu"

    def __init__(
        self,
        *,
        max_codes: int = 120,
        max_steps: int = 5,
        hidden: int = 0,
        updates: int = 2000,
        epochs: int = 10,
        batch_size: int = 256,
        learning_rate: float = 0.01,
        bottleneck: float = 0.001,
        sparsity: float = 0.15,
        forward_weight: float = 0.1,
        device: str = "cpu",
    ) -> None:
        self.settings = Settings(
            whole_number("max_codes", max_codes, 1),
            whole_number("max_steps", max_steps, 1),
            whole_number("hidden", hidden),
            whole_number("updates", updates, 1),
            whole_number("epochs", epochs, 1),
            whole_number("batch_size", batch_size, 1),
            positive("learning_rate", learning_rate),
            finite_number("bottleneck", bottleneck, 0),
            finite_number("sparsity", sparsity, 0),
            finite_number("forward_weight", forward_weight, 0),
        )
        require_torch("The inverse decoder")
        self.device = checked_device(device)
        self.model: Model | None = None
        self._rows, self._checksum = 0, NONE  # of the observations at the last refit
        self._longest = 0  # the most updates in a refit so far

    def refit(self, experience: Experience, rng: np.random.Generator) -> None:
        """Train further on everything kept. It does nothing without a step, or without a new observation."""
        from bmdp_agents.decoders.inverse.training import train

        checksum = zlib.crc32(np.ascontiguousarray(experience.observations).data)
        if checksum == self._checksum or (experience.successors == NONE).all():
            return
        settings, n = self.settings, len(experience.observations)
        wanted = settings.epochs * max(n - self._rows, LEAST_NEW_SHARE * n) / settings.batch_size
        updates = min(settings.updates, max(LEAST_UPDATES, round(wanted)))
        self._longest = max(self._longest, updates)
        # At the full rate, a short refit would only shake the weights that a long one has settled.
        rate = settings.learning_rate * min(1, (2 * updates / self._longest) ** 2)
        with training_on(self.device):
            self.model = train(experience, self.model, replace(settings, learning_rate=rate), updates, rng)
        self._rows, self._checksum = n, checksum

    def decode(self, observations: Array, levels: Array) -> Array:
        """The codes [n] of observations [n, features]. Before any training they are all 0."""
        return np.zeros(len(observations), np.int64) if self.model is None else self.model(observations)
