"""The text of a message on the trainer's `~/teach_face`. No standard type has these fields."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from ..errors import TemplateError
from ..geometry.camera import Camera
from ..support.arrays import Floats, Image
from ..support.yaml_files import parse_yaml
from .description import checked_keys
from .views import TrainingView, view_of_cylinder, view_of_face

_SIDES = "width_m", "height_m", "thickness_m", "diameter_m"
_WHERE = "teach_face"


class FaceLesson(NamedTuple):
    """`object.yaml`'s keys of the same names, and the held frame's stamp or 0."""

    name: str
    corners_px: Floats
    width_m: float | None
    height_m: float | None
    stamp_ns: int = 0
    thickness_m: float | None = None
    diameter_m: float | None = None

    def view(self, image: Image, camera: Camera | None) -> TrainingView:
        """Of a face, a box or a cylinder. Raises `TemplateError` or `CameraError`."""
        if not self.diameter_m:
            sides_m = self.width_m, self.height_m
            return view_of_face(image, self.corners_px, *sides_m, camera, self.thickness_m)
        if not self.height_m or self.width_m or self.thickness_m:
            raise TemplateError("a cylinder has a diameter and a height, and no other size")
        return view_of_cylinder(image, self.corners_px, self.diameter_m, self.height_m, camera)

    def to_text(self) -> str:
        keys = {**self._asdict(), "corners_px": self.corners_px.tolist()}
        return yaml.safe_dump({key: value for key, value in keys.items() if value is not None})

    @classmethod
    def from_text(cls, text: str) -> "FaceLesson":
        """Raises `TemplateError`."""
        keys = parse_yaml(text.encode(), Path(_WHERE), TemplateError)
        name, stamp = str(keys.pop("name", None) or ""), str(keys.pop("stamp_ns", 0))
        keys = checked_keys(keys, _WHERE)
        if not (stamp.isdecimal() and {"corners_px"} < set(keys) <= {"corners_px", *_SIDES}):
            raise TemplateError(
                f"{_WHERE}: give name, corners_px, width_m or height_m, and perhaps stamp_ns, "
                "thickness_m or diameter_m"
            )
        width_m, height_m, *others_m = map(keys.get, _SIDES)
        return cls(name, np.array(keys["corners_px"]), width_m, height_m, int(stamp), *others_m)
