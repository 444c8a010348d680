"""Checking a new view against what the model knew before it."""

import shlex
from math import isnan

import cv2

from ..detection import Detection
from ..detector import Detector
from ..geometry.boxes import Box
from ..geometry.camera import Camera
from ..model import Model
from ..settings import DetectorSettings
from ..templates.description import composed
from ..templates.views import TrainingView

_LEAST_CONFLICT, _CERTAIN_CONFLICT = 0.12, 0.25
"""Relative differences of distance. Two tape measurements agree far better than the first, and
between the two a difference must also exceed the found depth's error bar."""
_CONFLICT_SDS = 3.0
_SEARCHED_SIDE_PX = 480
"""The object of a large photo is shrunk to this, which is all that its templates have."""
_SAME_PLACE_SHARE = 0.5


def notes_on_lesson(known: Model, name: str, view: TrainingView) -> list[str]:
    """Where the view of `name` is at odds with the `known` model, and what to do about it."""
    name = composed(name)
    earlier = next((each for each in known.objects if each.name == name), None)
    if earlier and earlier.category:
        return []  # Its members are meant to differ.
    found = _found_in(view, known)
    undo = f"`familiar-depth forget {shlex.quote(name)} --last` takes it back"
    same = next((each for each in found if each.name == name), None)
    if found and not same:
        return [
            f"this looks like {found[0].name}, which is known already, so the two may be "
            f"confused: if the name is wrong, {undo}"
        ]
    if same and not isnan(ratio := view.distance_m / same.depth_m):
        allowed = max(_LEAST_CONFLICT, _CONFLICT_SDS * same.depth_sd_m / same.depth_m)
        if max(ratio, 1 / ratio) - 1 > min(allowed, _CERTAIN_CONFLICT):
            return [
                f"this lesson puts {name} at {view.distance_m:.3g} m, but its earlier views put "
                f"it at {same.depth_m:.3g} m: one measurement is wrong; if it is this one, {undo}"
            ]
    elif not same and earlier and earlier.templates:
        return [
            f"this looks like none of the earlier views of {name}: that is right for a new side, "
            f"but if it is another object, {undo}"
        ]
    return []


def _found_in(view: TrainingView, known: Model) -> list[Detection]:
    """What the model finds at the view's object, best first."""
    assert view.box is not None
    image, box, camera = view.image, view.box, None
    height, width = image.shape[:2]
    if focal_px := view.keys.get("focal_px"):
        scale = min(_SEARCHED_SIDE_PX / max(box.width, box.height), 1.0)
        size_px = max(round(width * scale), 1), max(round(height * scale), 1)
        camera = Camera(width, height, focal_px, focal_px, *view.keys["principal_point_px"])
        camera, box = camera.resized(size_px), Box(*(scale * edge for edge in box))
        image = cv2.resize(image, size_px, interpolation=cv2.INTER_AREA)
    else:  # An uncalibrated camera's templates give a depth only in frames of its size.
        frame_width, frame_height = view.keys["camera_size_px"]
        margins = 0, frame_height - height, 0, frame_width - width
        image = cv2.copyMakeBorder(image, *margins, cv2.BORDER_CONSTANT)
    return [
        each
        for each in Detector(known, DetectorSettings(track=False)).detect(image, camera)
        if each.box.intersection(box).area > _SAME_PLACE_SHARE * min(each.box.area, box.area)
    ]
