"""Emissions turn latent states into observations. Any of them goes with any task."""

from bmdp_gym.emissions.base import Emission
from bmdp_gym.emissions.bernoulli import Bernoulli
from bmdp_gym.emissions.bits import Bits
from bmdp_gym.emissions.categorical import Categorical
from bmdp_gym.emissions.chain_bits import ChainBits
from bmdp_gym.emissions.dataset import Dataset
from bmdp_gym.emissions.digits import Digits
from bmdp_gym.emissions.dirichlet import Dirichlet
from bmdp_gym.emissions.distracted import Distracted
from bmdp_gym.emissions.drifting import Drifting
from bmdp_gym.emissions.exo_bits import ExoBits
from bmdp_gym.emissions.flipping import FlippingBits
from bmdp_gym.emissions.gaussian import Embedding, Gaussian
from bmdp_gym.emissions.hadamard import Hadamard
from bmdp_gym.emissions.latent import Latent
from bmdp_gym.emissions.looks import Looks
from bmdp_gym.emissions.mazes import Mazes
from bmdp_gym.emissions.named import EMISSIONS, make_emission
from bmdp_gym.emissions.pixels import Pixels
from bmdp_gym.emissions.poisson import Poisson
from bmdp_gym.emissions.rotated import Rotated
from bmdp_gym.emissions.scene import Scene
from bmdp_gym.emissions.sentences import Sentences
from bmdp_gym.emissions.sprites import Sprites
from bmdp_gym.emissions.subspace import Subspace

__all__ = [
    "EMISSIONS",
    "Bernoulli",
    "Bits",
    "Categorical",
    "ChainBits",
    "Dataset",
    "Digits",
    "Dirichlet",
    "Distracted",
    "Drifting",
    "Embedding",
    "Emission",
    "ExoBits",
    "FlippingBits",
    "Gaussian",
    "Hadamard",
    "Latent",
    "Looks",
    "Mazes",
    "Pixels",
    "Poisson",
    "Rotated",
    "Scene",
    "Sentences",
    "Sprites",
    "Subspace",
    "make_emission",
]
