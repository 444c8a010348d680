"""The text of a message on the trainer's `~/teach_face`. No standard type has these fields."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from ..errors import TemplateError
from ..support.arrays import Floats
from ..support.yaml_files import parse_yaml
from .description import checked_keys

_SIDES = "width_m", "height_m"
_WHERE = "teach_face"


class FaceLesson(NamedTuple):
    """`object.yaml`'s keys of the same names, and the held frame's stamp or 0."""

    name: str
    corners_px: Floats
    width_m: float | None
    height_m: float | None
    stamp_ns: int = 0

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
                f"{_WHERE}: give name, corners_px, width_m or height_m, and perhaps stamp_ns"
            )
        width_m, height_m = map(keys.get, _SIDES)
        return cls(name, np.array(keys["corners_px"]), width_m, height_m, int(stamp))
