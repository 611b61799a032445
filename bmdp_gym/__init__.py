"""Block MDP environments with exact ground truth. Importing this package registers them with Gymnasium."""

from bmdp_gym import emissions, planning, procedural, tasks
from bmdp_gym.dm_adapter import from_dm_env
from bmdp_gym.emissions import Emission
from bmdp_gym.emit import EmitObservation
from bmdp_gym.env import BlockMDPEnv
from bmdp_gym.mdp import LatentMDP
from bmdp_gym.overlap import decoding_error
from bmdp_gym.registration import ENV_IDS, register_all
from bmdp_gym.regret import RecordRegret
from bmdp_gym.sampling import sample_observations
from bmdp_gym.successors import Successors
from bmdp_gym.toy_text import from_toy_text
from bmdp_gym.vector import BlockMDPVectorEnv

__all__ = [
    "ENV_IDS",
    "BlockMDPEnv",
    "BlockMDPVectorEnv",
    "Emission",
    "EmitObservation",
    "LatentMDP",
    "RecordRegret",
    "Successors",
    "decoding_error",
    "emissions",
    "from_dm_env",
    "from_toy_text",
    "planning",
    "procedural",
    "sample_observations",
    "tasks",
]

__version__ = "0.3.0"

register_all()
