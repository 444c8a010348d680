"""What a photo's `corners_px`, or its `position_m` and `orientation`, say of the object's frame."""

from typing import NamedTuple

import numpy as np

from ..geometry.boxes import Box
from ..geometry.rotations import from_quaternion, make_pose
from ..geometry.warps import jacobians, warp_between, warp_points
from ..pose.rectangles import check_corners, face_pose, face_size, rectangle
from ..support.arrays import Floats
from .description import PhotoFacts

_CORNER_SLACK_PX = 1.0  # A corner on the photo's edge may have been rounded outwards.
_ORIGIN_SLACK = 3.0  # The origin may lie beside the object, but in this multiple of the photo.
_MAX_DISTANCES_RATIO = 1.2


class StatedPose(NamedTuple):
    """`Template`'s fields of the same names, in the photo's pixels; None where nothing is said."""

    pose: "Floats | None" = None
    metres_per_px: float | None = None
    corners_px: "Floats | None" = None
    face_size_m: tuple[float, float] | None = None


def principal_point(facts: PhotoFacts, photo: Box) -> Floats:
    """(2,), in `Box` coordinates. The key counts from the first pixel's centre, as ROS does."""
    stated = facts.principal_point_px
    return np.add(stated, 0.5) if stated else np.array(photo.centre)


def stated_pose(facts: PhotoFacts, photo: Box) -> StatedPose:
    """Raises `ValueError` if the keys are incomplete or at odds with each other or the photo."""
    camera_matrix = None
    if facts.focal_px:
        camera_matrix = np.diag([facts.focal_px, facts.focal_px, 1])
        camera_matrix[:2, 2] = principal_point(facts, photo)
    if facts.position_m or facts.orientation:
        stated = _posed_view(facts, photo, camera_matrix)
    elif facts.corners_px:
        stated = _face(facts, photo, camera_matrix)
    else:
        return StatedPose()
    if facts.distance_m and stated.pose is not None:
        distances_m = facts.distance_m, stated.pose[2, 3]
        if max(distances_m) > _MAX_DISTANCES_RATIO * min(distances_m):
            raise ValueError(
                "distance_m is {:.3g}, but its other keys put it at {:.3g} m".format(*distances_m)
            )
    return stated


def _posed_view(facts: PhotoFacts, photo: Box, camera_matrix: "Floats | None") -> StatedPose:
    if facts.corners_px:
        raise ValueError("corners_px and a pose each fix the object's frame: give only one")
    if not (facts.position_m and facts.orientation) or camera_matrix is None:
        raise ValueError("a pose needs position_m, orientation and focal_px together")
    x, y, z = facts.position_m
    u, v = warp_points(camera_matrix, np.array([[x, y]]) / z)[0]
    near = photo.enlarged(_ORIGIN_SLACK)
    if not (near.x0 <= u <= near.x1 and near.y0 <= v <= near.y1):
        raise ValueError(
            f"position_m lies at pixel ({u:.0f}, {v:.0f}), far outside the photo: "
            "if the photo is a crop, give its principal_point_px"
        )
    pose = make_pose(from_quaternion(facts.orientation), facts.position_m)
    return StatedPose(pose, z / camera_matrix[0, 0])


def _face(facts: PhotoFacts, photo: Box, camera_matrix: "Floats | None") -> StatedPose:
    corners_px = np.array(facts.corners_px)
    for x, y in corners_px:
        if max(-x, -y, x - photo.x1, y - photo.y1) > _CORNER_SLACK_PX:
            raise ValueError(
                f"the corner [{x:g}, {y:g}] is outside the photo, "
                f"which is {photo.width}×{photo.height} pixels"
            )
    check_corners(corners_px)
    facts.check_size_unit()
    if not (facts.width_m or facts.height_m):
        raise ValueError("corners_px needs width_m or height_m")
    size_m = face_size(corners_px, camera_matrix, facts.width_m, facts.height_m)
    if camera_matrix is not None:
        pose = face_pose(corners_px, camera_matrix, size_m)
        return StatedPose(pose, pose[2, 3] / camera_matrix[0, 0], corners_px, size_m)
    # The direction that the slant does not shorten has the true scale.
    stretch = jacobians(warp_between(rectangle(size_m), corners_px))
    return StatedPose(None, 1 / float(np.linalg.norm(stretch, 2)), corners_px, size_m)
