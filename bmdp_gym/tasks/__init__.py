"""Latent tasks. Each takes a horizon and an `instance`, and gives a `LatentMDP`."""

from bmdp_gym.tasks.chain_lock import chain_lock
from bmdp_gym.tasks.cue_lock import cue_lock
from bmdp_gym.tasks.deep_sea import deep_sea
from bmdp_gym.tasks.diabolical import diabolical_lock
from bmdp_gym.tasks.exo_lock import exo_lock
from bmdp_gym.tasks.lock import lock
from bmdp_gym.tasks.maze import Maze
from bmdp_gym.tasks.random_mdp import random_mdp
from bmdp_gym.tasks.river_swim import river_swim
from bmdp_gym.tasks.rooms import four_rooms, rooms

__all__ = [
    "Maze",
    "chain_lock",
    "cue_lock",
    "deep_sea",
    "diabolical_lock",
    "exo_lock",
    "four_rooms",
    "lock",
    "random_mdp",
    "river_swim",
    "rooms",
]
