from . import protocols as protocols
from .agent import DecodingAgent as DecodingAgent
from .base import Agent as Agent
from .baselines.briee import BrieeAgent as BrieeAgent
from .baselines.homer import HomerAgent as HomerAgent
from .baselines.pcid import PCIDAgent as PCIDAgent
from .baselines.ppe import PPEAgent as PPEAgent
from .diagnostics import Diagnosis as Diagnosis
from .diagnostics import diagnose as diagnose
from .diagnostics import score_representation as score_representation
from .experience.trajectories import Trajectories as Trajectories
from .model.learned import LearnedModel as LearnedModel
from .paper.pac import PACAgent as PACAgent
from .paper.url import URLAgent as URLAgent
from .policy import PlannedPolicy as PlannedPolicy
from .protocols import Decoder as Decoder
from .protocols import DynamicsDecoder as DynamicsDecoder
from .protocols import Episode as Episode
from .protocols import Experience as Experience
from .protocols import TabularLearner as TabularLearner
from .protocols import TabularSpec as TabularSpec
from .running.collecting import collect as collect
from .tabular import TabularAgent as TabularAgent
from .testing import check_decoder as check_decoder
from .testing import check_learner as check_learner
from .wrapper import DecodeObservation as DecodeObservation

__version__: str
