"""Which objects a frame should have shown, and did not."""

from collections.abc import Iterator, Sequence
from math import cos, radians

import numpy as np

from ..geometry.camera import Camera
from ..support.arrays import Floats
from .landmarks import Landmark, radius_m
from .observations import Observation
from .odometry import Reading
from .residuals import inverse

_SHARP_TURN_RATE_RADPS = 0.5
"""A camera that turns faster blurs an object by 5 pixels in a fiftieth of a second."""
_SAME_SIDE_COSINE = cos(radians(25))
_RANGES = 0.5, 1.05
"""A place is judged only from about a direction and within these shares of a range from which its
object has been seen. So a wall, or a side that was never taught, does not make an object gone."""
_SAME_RANGE = 0.25
"""An object in line with a landmark, whose range differs by less than this share, is that one."""
_IN_FRONT = 0.9
"""Another object that is nearer than this share of the range may hide the place."""


def missed(
    landmarks: Sequence[Landmark],
    observations: Sequence[Observation],
    camera: Camera,
    pose: Floats,
    reading: Reading,
) -> Iterator[Landmark]:
    """Those of the landmarks that the camera at this pose has in plain view, and does not see."""
    if reading.turn_rate_radps > _SHARP_TURN_RATE_RADPS or not landmarks:
        return
    seen = inverse(pose) @ np.array([each.pose for each in landmarks])
    centres_px = camera.project(seen[:, :3, 3] - camera.origin_m)
    margins_px = np.minimum(centres_px, camera.size_px - centres_px).min(1)
    for k in np.flatnonzero(margins_px > 0).tolist():
        landmark, depth_m = landmarks[k], seen[k, 2, 3]
        radius_px = camera.fx_px * landmark.radius_m / depth_m
        is_whole = margins_px[k] > min(radius_px, min(camera.size_px) / 4)
        if not (is_whole and _is_known_view(landmark, inverse(seen[k])[:3, 3])):
            continue
        if not any(_may_hide(each, landmark, seen[k, :3, 3]) for each in observations):
            yield landmark


def is_in_place(observation: Observation, landmark: Landmark, camera: Floats) -> bool:
    """Whether a camera at that pose saw the object about where the landmark is, however turned."""
    aside_m, share = _compare(
        observation, (inverse(camera @ observation.offset) @ landmark.pose)[:3, 3]
    )
    within_m = min(landmark.radius_m, landmark.scale * radius_m(observation.bounds_m))
    return aside_m < within_m and abs(share * landmark.scale - 1) < _SAME_RANGE


def _may_hide(observation: Observation, landmark: Landmark, expected_m: Floats) -> bool:
    """Whether it stands in front of the place, or is its object with a pose that is off."""
    aside_m, share = _compare(observation, expected_m)
    if share < _IN_FRONT and observation.name != landmark.name:
        return aside_m < landmark.radius_m + radius_m(observation.bounds_m) / share
    return observation.name == landmark.name and aside_m < landmark.radius_m


def _compare(observation: Observation, expected_m: Floats) -> tuple[float, float]:
    """By how far the observation's ray misses the point, and its range over the point's."""
    share = observation.range_m / float(np.linalg.norm(expected_m))
    return float(np.linalg.norm(observation.position_m / share - expected_m)), share


def _is_known_view(landmark: Landmark, viewpoint_m: Floats) -> bool:
    known_m = np.reshape(landmark.viewpoints_m, (-1, 3))
    ranges_m, range_m = np.linalg.norm(known_m, axis=1), np.linalg.norm(viewpoint_m)
    is_same_side = known_m @ viewpoint_m > _SAME_SIDE_COSINE * ranges_m * range_m
    is_as_near = (range_m > _RANGES[0] * ranges_m) & (range_m < _RANGES[1] * ranges_m)
    return bool((is_same_side & is_as_near).any())
