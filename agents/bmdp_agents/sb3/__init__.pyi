from .extractor import LabelFirstExtractor as LabelFirstExtractor
from .wrapper import CheckpointWithDecoder as CheckpointWithDecoder
from .wrapper import VecDecodeObservation as VecDecodeObservation
