from .measure import diagnose as diagnose
from .report import Diagnosis as Diagnosis
from .report import LevelReport as LevelReport
from .representation import RepresentationScore as RepresentationScore
from .representation import score_representation as score_representation
