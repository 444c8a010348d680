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
    from .mapping.localizer import Localizer
    from .mapping.mapper import Mapper
    from .mapping.object_map import MappedObject, ObjectMap
    from .media.map_files import read_map, write_map
    from .model import Model
    from .ranger import Ranger
    from .ranging.sizes import Size
    from .rescorer import Rescorer
    from .settings import (
        BoxSettings,
        DetectorSettings,
        MapSettings,
        RangerSettings,
        RescorerSettings,
    )
    from .training.build import train

__all__ = [
    "Box",
    "BoxSettings",
    "Camera",
    "Detection",
    "Detector",
    "DetectorSettings",
    "FamiliarDepthError",
    "Localizer",
    "MapSettings",
    "MappedObject",
    "Mapper",
    "Model",
    "ObjectMap",
    "Pose",
    "Ranger",
    "RangerSettings",
    "Rescorer",
    "RescorerSettings",
    "Size",
    "read_map",
    "train",
    "write_map",
]

_HOMES = {
    "Box": ".geometry.boxes",
    "BoxSettings": ".settings",
    "Camera": ".geometry.camera",
    "Detection": ".detection",
    "Detector": ".detector",
    "DetectorSettings": ".settings",
    "FamiliarDepthError": ".errors",
    "Localizer": ".mapping.localizer",
    "MapSettings": ".settings",
    "MappedObject": ".mapping.object_map",
    "Mapper": ".mapping.mapper",
    "ObjectMap": ".mapping.object_map",
    "Model": ".model",
    "Pose": ".geometry.pose",
    "Ranger": ".ranger",
    "RangerSettings": ".settings",
    "Rescorer": ".rescorer",
    "RescorerSettings": ".settings",
    "Size": ".ranging.sizes",
    "read_map": ".media.map_files",
    "train": ".training.build",
    "write_map": ".media.map_files",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` does not wait for Numba and OpenCV.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
