"""The first keyframe: the lesson gives its pose, and a guess at its points' depths the scale."""

import numpy as np

from ..detection import Detection
from ..geometry.camera import Camera
from ..geometry.rotations import facing, from_quaternion, make_pose
from ..objects import FamiliarObject
from ..shape.hull import posed_views
from ..shape.rendering import render
from ..support.arrays import Floats, Image
from .corners import filled, new_corners
from .odometry import MIN_CORNERS, spacing_px
from .reconstruction import Keyframe, Reconstruction

_MIN_SIDE_PX = 75
"""On a smaller object the tracker's windows are so large a part that the poses drift widely."""
_GUESSED_RAD = 0.1
"""With a greater deviation, the axis of the turn gives better axes than the lesson's slant."""
_RIM = 0.06
"""The share of the outline's size at which corners may be the background's."""
_BULGE = 0.3
"""An unknown shape starts as a dome whose rim lies this many radii behind its middle."""


def begin(
    found: Detection, known: FamiliarObject, image: Image, camera: Camera
) -> Reconstruction | None:
    """The reconstruction of what was `found` in an image, unless it is too small or too plain."""
    x0, y0, x1, y1 = found.box
    outline = np.array(found.corners_px or [(x0, y0), (x1, y0), (x1, y1), (x0, y1)])
    area = filled(outline, image.shape, -_RIM * np.sqrt(found.box.area))
    places = new_corners(image, area, np.empty((0, 2)), spacing_px(area))
    if len(places) < 2 * MIN_CORNERS or found.box.area < _MIN_SIDE_PX**2:
        return None
    position = np.array(found.position_m)
    rotation = facing(position[:2] / position[2])
    if has_frame(found, known):
        rotation = from_quaternion(found.orientation)
    pose, rays = make_pose(rotation, position), camera.rays(places)
    directions = np.column_stack([rays, np.ones(len(rays))])
    points = (
        directions * _depths_m(known, pose, directions, camera)[:, None] - position
    ) @ rotation
    given = known.surface if known.surface and known.surface.is_given else None
    first = Keyframe(image, pose, np.arange(len(rays)), rays)
    return Reconstruction(first, points, camera, _is_face(known), given)


def has_frame(found: Detection, known: FamiliarObject) -> bool:
    """Whether the object's axes are given. One lesson with a distance only guesses at them."""
    stated = any(t.pose is not None or t.face_size_m for t in known.templates)
    return found.angle_sd_rad < (np.inf if stated else _GUESSED_RAD)


def _is_face(known: FamiliarObject) -> bool:
    """Whether the user has said that what was taught is flat, by its corners."""
    return not posed_views(known) and any(each.corners_px is not None for each in known.templates)


def _depths_m(known: FamiliarObject, pose: Floats, directions: Floats, camera: Camera) -> Floats:
    """(n,): where the (n, 3) rays, whose z is 1, probably meet the object."""
    normal, position = pose[:3, 2], pose[:3, 3]
    if known.surface and not _is_face(known):
        depths_m = render(known.surface, pose, camera.matrix, camera.size_px).depths_m
        columns, rows = camera.pixels(directions[:, :2]).astype(int).T
        return np.minimum(depths_m[rows, columns], pose[2] @ np.append(known.surface.centre_m, 1))
    if _is_face(known):
        return normal @ position / (directions @ normal)
    off_centre_m = np.linalg.norm(directions * position[2] - position, axis=1)
    return position[2] + _BULGE * off_centre_m**2 / off_centre_m.max()
