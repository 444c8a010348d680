"""From a reconstruction to the views that are worth keeping."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from ...geometry.boxes import Box
from ...geometry.camera import Camera
from ...geometry.rotations import to_quaternion
from ...pose.solid.sides import angles_between
from ...support.arrays import Flags, Floats, Image
from ..photos import MIN_OBJECT_SIDE_PX, SURROUNDINGS
from .body import body_points
from .bundle import project
from .outlines import own_colours, silhouette
from .reconstruction import Reconstruction

MAX_VIEWS = 60

_NEW_SIDE_RAD = np.radians(14)
"""A little over two keyframes. A solid's view is still found from about twice as far aside."""
_NEW_SIZE_RATIO = 1.5
"""From so much nearer or further, the same side shows other detail."""


@dataclass(frozen=True, eq=False)
class PosedView:
    """A template as it is saved.

    Attributes:
        image: BGR, cut to the object's surroundings and free of lens distortion.
        mask: The object's silhouette, of the same size.
        keys: Its entry in `object.yaml`.
    """

    image: Image
    mask: Flags
    keys: dict[str, Any]


def new_sides(poses: Floats) -> list[int]:
    """Those of (n, 4, 4) poses that show a side which no earlier chosen one does."""
    chosen, distances = [0], np.linalg.norm(poses[:, :3, 3], axis=1)
    for index in range(1, len(poses)):
        aside = angles_between(poses[chosen], poses[index]) / _NEW_SIDE_RAD
        away = np.log(distances[chosen] / distances[index]) / np.log(_NEW_SIZE_RATIO)
        if np.hypot(aside, away).min() > 1:
            chosen.append(index)
    return chosen[:MAX_VIEWS]


def posed_views(scene: Reconstruction, camera: Camera) -> list[PosedView]:
    """A view of each side, from keyframes of that pinhole camera."""
    body = body_points(scene)
    frames = [scene.keyframes[index] for index in new_sides(scene.poses)]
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
            views.append(PosedView(frame.image[y0:y1, x0:x1], mask[y0:y1, x0:x1], keys))
    return views


def _rounded(values: "Floats | tuple[float, ...]", digits: int) -> list[float]:
    return [round(float(value), digits) for value in values]
