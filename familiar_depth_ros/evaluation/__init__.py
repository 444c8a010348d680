"""How good detections are, against labelled truth."""

from .figures import FIGURES, RIGHT_DEPTH_ERROR, Evaluation, evaluate
from .matching import (
    ANY_OBJECT,
    FALSE,
    HIT_IOU,
    Detections,
    Matching,
    Truth,
    TruthBox,
    average_precision,
)

__all__ = [
    "ANY_OBJECT",
    "FALSE",
    "FIGURES",
    "HIT_IOU",
    "RIGHT_DEPTH_ERROR",
    "Detections",
    "Evaluation",
    "Matching",
    "Truth",
    "TruthBox",
    "average_precision",
    "evaluate",
]
