"""From a reconstruction to the views that are worth keeping."""

from collections.abc import Iterable

import cv2
import numpy as np

from ..geometry.boxes import Box
from ..geometry.camera import Camera
from ..geometry.rotations import to_quaternion
from ..shape.sides import angles_between
from ..support.arrays import Flags, Floats
from ..templates.photos import MIN_OBJECT_SIDE_PX, SURROUNDINGS
from ..templates.views import TrainingView
from .body import body_points
from .bundle import project
from .odometry import MIN_CORNERS
from .outlines import own_colours, silhouette
from .reconstruction import MAX_ERROR_PX, Keyframe, Reconstruction

MAX_VIEWS = 60

_NEW_SIDE_RAD = np.radians(14)
"""A little over two keyframes. A solid's view is still found from about twice as far aside."""
_NEW_SIZE_RATIO = 1.5
"""From so much nearer or further, the same side shows other detail."""


def new_sides(poses: Iterable[Floats], taught: Floats) -> list[int]:
    """Those of (n, 4, 4) poses that show a side which no earlier chosen or `taught` one does."""
    chosen, known = [], taught
    for index, pose in enumerate(poses):
        ratios = np.linalg.norm(known[:, :3, 3], axis=1) / np.linalg.norm(pose[:3, 3])
        aside = angles_between(known, pose) / _NEW_SIDE_RAD
        if (np.hypot(aside, np.log(ratios) / np.log(_NEW_SIZE_RATIO)) > 1).all():
            chosen.append(index)
            known = np.concatenate([known, pose[None]])
    return chosen[:MAX_VIEWS]


def cut_views(scene: Reconstruction, camera: Camera, taught: Floats) -> list[TrainingView]:
    """A view of each of the `new_sides`, from keyframes of that pinhole camera."""
    body = body_points(scene)
    sound = [frame for frame in scene.keyframes if _support(scene, frame, body) >= MIN_CORNERS]
    frames = [sound[index] for index in new_sides([frame.pose for frame in sound], taught)]
    colours = own_colours(
        [frame.image for frame in frames],
        [camera.pixels(frame.rays[body[frame.ids]]) for frame in frames],
    )
    views = []
    for frame in frames:
        places = camera.pixels(project(frame.pose, scene.points[body]))
        mask = silhouette(frame.image, places, colours)
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        if min(width, height) >= MIN_OBJECT_SIDE_PX:
            around = Box(x, y, x + width, y + height).enlarged(SURROUNDINGS)
            x0, y0, x1, y1 = map(round, around.intersection(Box(0, 0, *camera.size_px)))
            keys = {
                "focal_px": round(float(camera.fx_px), 4),
                "principal_point_px": _rounded((camera.cx_px - x0, camera.cy_px - y0), 2),
                "position_m": _rounded(frame.pose[:3, 3], 5),
                "orientation": _rounded(to_quaternion(frame.pose[:3, :3]), 6),
            }
            views.append(TrainingView(frame.image[y0:y1, x0:x1], keys, mask[y0:y1, x0:x1]))
    return views


def _support(scene: Reconstruction, frame: Keyframe, body: Flags) -> int:
    """How many of the object's points bear out a keyframe's pose."""
    fits = scene.errors_px(frame.pose, frame.ids, frame.rays) < MAX_ERROR_PX
    return int(np.count_nonzero(fits & body[frame.ids]))


def _rounded(values: "Floats | tuple[float, ...]", digits: int) -> list[float]:
    return [round(float(value), digits) for value in values]
