from .wrapper import CheckpointWithDecoder as CheckpointWithDecoder
from .wrapper import VecDecodeObservation as VecDecodeObservation
