"""Knowing an object again when it comes back into view where it was left in the fixed frame."""

from collections.abc import Sequence
from math import hypot, inf
from typing import NamedTuple

import numpy as np

from ..detection import Detection
from ..support.arrays import Floats
from .association import pair_off
from .camera_motion import Viewpoint
from .track import Track

_DRIFT_SHARE = 0.03
"""Of the way driven and of the angle turned: the error of usual wheel odometry."""
_MOST_DRIFT_M, _MOST_DRIFT_RANGES = 1.0, 0.3
"""With more than both, a place no longer tells one object from another of its name."""
_PLACE_SD_SIZES = 0.2
"""Three deviations stay short of the next of a row of identical objects."""
_DEPTH_SD = 0.03
"""Relative, beside the stated deviation: an object is last and first seen at the image's edge."""
_MOVING_SDS = 3.0
_MAX_COST = 14.0
"""Squared deviations, which a true pair exceeds in 3 of 1,000 cases."""


class LeftObject(NamedTuple):
    """An object that has gone out of view, and where it was in the fixed frame.

    Attributes:
        covariance: (3, 3), of the position.
        range_m: From the camera.
    """

    id: str
    name: str
    position_m: Floats
    covariance: Floats
    range_m: float
    viewpoint: Viewpoint

    def drift_sd_m(self, now: Viewpoint) -> float:
        """By how much the odometry may have drifted since."""
        path_m, turned_rad = (
            now.path_m - self.viewpoint.path_m,
            now.turned_rad - self.viewpoint.turned_rad,
        )
        return _DRIFT_SHARE * hypot(path_m, turned_rad * self.range_m)

    def is_useful(self, now: Viewpoint) -> bool:
        """Whether its position is still known well enough to tell it from its neighbours."""
        return self.drift_sd_m(now) < max(_MOST_DRIFT_M, _MOST_DRIFT_RANGES * self.range_m)


def left_behind(tracks: Sequence[Track]) -> list[LeftObject]:
    """The objects of those lost tracks that had a position, stood still, and got their ids here."""
    left = (
        _placed(found, track.viewpoint)
        for track in tracks
        if (found := track.reported) and not track.seen.id and not _moves(found)
    )
    return [each for each in left if each]


def recognise(
    found: Sequence[Detection], left: Sequence[LeftObject], now: Viewpoint
) -> dict[int, str]:
    """By its index, the id of each new object that is where one of its name was left."""
    costs = np.full((len(found), len(left)), inf)
    for row, each in enumerate(found):
        columns = [index for index, old in enumerate(left) if old.name == each.name]
        if columns and (new := _placed(each, now)):
            olds = [left[index] for index in columns]
            errors = np.array([old.position_m for old in olds]) - new.position_m
            spreads = np.array(
                [old.covariance + old.drift_sd_m(now) ** 2 * np.eye(3) for old in olds]
            )
            solved = np.linalg.solve(spreads + new.covariance, errors[..., None])
            costs[row, columns] = (errors * solved[..., 0]).sum(1)
    return {row: left[column].id for row, column in pair_off(costs, _MAX_COST)}


def _moves(found: Detection) -> bool:
    return hypot(*found.world_velocity_mps) > _MOVING_SDS * max(found.world_velocity_sd_mps)


def _placed(found: Detection, viewpoint: Viewpoint) -> LeftObject | None:
    pose, depth_m, range_m = viewpoint.pose, found.depth_m, hypot(*found.position_m)
    if pose is None or not (depth_m > 1e-3 and range_m < 1e6):
        return None
    sight_m = pose.rotation @ found.position_m
    depth_sd = hypot(_DEPTH_SD, found.depth_sd_m / depth_m if found.depth_sd_m < depth_m else 0.0)
    size_m = min(found.box.width, found.box.height) * depth_m / viewpoint.camera.fx_px
    place_variance = (_PLACE_SD_SIZES * size_m) ** 2 / 2
    covariance = depth_sd**2 * np.outer(sight_m, sight_m) + place_variance * np.eye(3)
    position_m = sight_m + pose.position_m
    return LeftObject(found.id, found.name, position_m, covariance, range_m, viewpoint)
