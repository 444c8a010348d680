"""Find familiar objects with one ordinary camera, and say how far away they are."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .detection import Detection
    from .detector import Detector
    from .errors import FamiliarDepthError
    from .geometry.boxes import Box
    from .geometry.camera import Camera
    from .geometry.pose import Pose
    from .model import Model
    from .ranger import Ranger
    from .ranging.sizes import Size
    from .rescorer import Rescorer
    from .settings import BoxSettings, DetectorSettings, RangerSettings, RescorerSettings
    from .training.build import train

__all__ = [
    "Box",
    "BoxSettings",
    "Camera",
    "Detection",
    "Detector",
    "DetectorSettings",
    "FamiliarDepthError",
    "Model",
    "Pose",
    "Ranger",
    "RangerSettings",
    "Rescorer",
    "RescorerSettings",
    "Size",
    "train",
]

_HOMES = {
    "Box": ".geometry.boxes",
    "BoxSettings": ".settings",
    "Camera": ".geometry.camera",
    "Detection": ".detection",
    "Detector": ".detector",
    "DetectorSettings": ".settings",
    "FamiliarDepthError": ".errors",
    "Model": ".model",
    "Pose": ".geometry.pose",
    "Ranger": ".ranger",
    "RangerSettings": ".settings",
    "Rescorer": ".rescorer",
    "RescorerSettings": ".settings",
    "Size": ".ranging.sizes",
    "train": ".training.build",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` does not wait for Numba and OpenCV.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
