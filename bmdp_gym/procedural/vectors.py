"""The recipes of `BMDP-Procedural-v0`, whose observations are vectors."""

from dataclasses import asdict, dataclass

import numpy as np

from bmdp_gym.arguments import instance_rng, integer, number, one_of
from bmdp_gym.emissions import Distracted, Drifting, Emission, FlippingBits, Looks, make_emission
from bmdp_gym.emissions.distracted import MAX_CHAINS
from bmdp_gym.mdp import LatentMDP
from bmdp_gym.procedural.draws import amount, coin, count, pick, two_digits
from bmdp_gym.procedural.latent import TaskRecipe, draw_task

MOST_STATES, MOST_LOOKS, MOST_EXOGENOUS = 100, 5, 100
ONE_HOT_FAMILIES = ("gaussian", "onehot", "bits", "hadamard")
DENSE_FAMILIES = ("embedding", "subspace", "bernoulli", "categorical", "poisson", "dirichlet", "digits")
MOST_ONE_HOTS, MOST_CHAIN_FEATURES = 200, 300  # these keep an observation under 600 features
# The largest noises leave the Bayes error under 0.01% with the most looks.
NOISES = {"embedding": (0.05, 0.4)} | dict.fromkeys(("gaussian", "onehot", "hadamard"), (0.03, 0.13))
LOUDNESS, RATES = (0.25, 4.0), (0.02, 1.0)
EXOGENOUS_NOISE = 0.05  # as a share of the loudness; that of the distracted lock
SPREAD_SAMPLES = 1000


@dataclass(frozen=True)
class Recipe(TaskRecipe):
    """Every factor of an instance of `BMDP-Procedural-v0`: those of `TaskRecipe`, and the following.

    Attributes:
        family: the name of the emission that shows the state.
        noise: that emission's `noise`; None where it has none or keeps its default.
        n_looks: the unrelated looks of each state, one of which is drawn at every step.
        exogenous: "chains" or "bits".
        n_exogenous: the exogenous sources, the fixed and the drifting ones included.
        n_fixed: the chains or bits that keep one value for a whole episode.
        n_drifting: the sources that are Gaussian AR(1) processes.
        n_values: the values of a chain.
        loudness: the height of a chain's one-hot or of a bit, and twice the deviation of a drifting value.
            The unit is the root mean square distance of the state's observations from their overall mean.
        rate: a chain's or a bit's chance of being redrawn at a step. Every source that is not fixed has
            the correlation 1 - `rate` with its next value.
        mixed: whether a random rotation mixes the state's coordinates with the exogenous ones.
        observe_level: whether the level is shown.
    """

    family: str
    noise: float | None
    n_looks: int
    exogenous: str
    n_exogenous: int
    n_fixed: int
    n_drifting: int
    n_values: int
    loudness: float
    rate: float
    mixed: bool
    observe_level: bool

    @classmethod
    def draw(cls, instance: int) -> "Recipe":
        """The recipe of an instance, which is a non-negative integer."""
        rng = instance_rng(instance, "recipe")
        task = draw_task(MOST_STATES, rng)
        n_looks = count(1, MOST_LOOKS, rng)
        one_hots_fit = task.n_states * n_looks <= MOST_ONE_HOTS
        family = pick(DENSE_FAMILIES + ONE_HOT_FAMILIES if one_hots_fit else DENSE_FAMILIES, rng)
        n_exogenous = count(1, MOST_EXOGENOUS + 1, rng) - 1
        n_fixed, n_drifting = (int(rng.integers(n_exogenous // 2 + 1)) * coin(rng) for _ in range(2))
        return cls(
            **asdict(task),
            family=family,
            noise=amount(*NOISES[family], rng) if family in NOISES else None,
            n_looks=n_looks,
            exogenous=pick(("chains", "bits"), rng),
            n_exogenous=n_exogenous,
            n_fixed=n_fixed,
            n_drifting=n_drifting,
            n_values=pick(
                [values for values in (3, 4, 5) if values * n_exogenous <= MOST_CHAIN_FEATURES], rng
            ),
            loudness=amount(*LOUDNESS, rng),
            rate=amount(*RATES, rng),
            mixed=coin(rng),
            observe_level=coin(rng),
        )

    def emission(self, mdp: LatentMDP, instance: int) -> Emission:
        """Build the emission for this recipe's task; `instance` seeds its parameters.

        Raises:
            ValueError: a factor is out of range.
        """
        family = one_of("family", self.family, DENSE_FAMILIES + ONE_HOT_FAMILIES)
        n_shown = mdp.n_states * integer("n_looks", self.n_looks, 1)
        options: dict = {"instance": instance}
        if family in NOISES and self.noise is not None:
            options["noise"] = self.noise
        spread = _spread(make_emission(family, n_shown, mdp.horizon, **options), n_shown, instance)
        level_inside = family == "hadamard" and self.observe_level
        shown = make_emission(family, n_shown, mdp.horizon, observe_level=level_inside, **options)
        shown = self._among_exogenous(Looks(shown, self.n_looks) if self.n_looks > 1 else shown, spread)
        level_after = family != "hadamard" and self.observe_level
        return make_emission(
            shown, mdp.n_states, mdp.horizon, instance=instance, rotate=self.mixed, observe_level=level_after
        )

    def _among_exogenous(self, shown: Emission, spread: float) -> Emission:
        n_exogenous = integer("n_exogenous", self.n_exogenous, 0, MAX_CHAINS)
        n_drifting = min(integer("n_drifting", self.n_drifting, 0), n_exogenous)
        n_discrete = n_exogenous - n_drifting
        height, rate = spread * number("loudness", self.loudness, 0), number("rate", self.rate, 0, 1)
        n_fixed = min(integer("n_fixed", self.n_fixed, 0), n_discrete)
        options: dict = {"loudness": height, "noise": EXOGENOUS_NOISE * height, "n_fixed": n_fixed}
        are_chains = one_of("exogenous", self.exogenous, ("chains", "bits")) == "chains"
        if n_discrete and are_chains:
            shown = Distracted(shown, n_discrete, n_values=self.n_values, redraw=rate, **options)
        elif n_discrete:
            shown = FlippingBits(shown, n_discrete, flip=rate / 2, **options)
        return Drifting(shown, n_drifting, scale=height / 2, memory=1 - rate) if n_drifting else shown


def _spread(emission: Emission, n_states: int, instance: int) -> float:
    """The root mean square distance of observations from their mean, all states being equally likely."""
    states = np.arange(SPREAD_SAMPLES) % n_states
    rows, _ = emission.sample(states, np.zeros_like(states), None, instance_rng(instance, "exogenous"))
    return two_digits(np.sqrt(rows.var(axis=0, dtype=np.float64).sum()))
