"""A detection as the map uses it: every pose that fits it, each with its covariance."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from math import inf, isfinite, log, tau

import numpy as np

from ..detection import Detection, PoseHypothesis
from ..geometry.pose import Pose, Vector
from ..geometry.symmetry import Symmetry
from ..support.arrays import Floats
from .residuals import linearise, propagated, transposed

UNKNOWN_ANGLE_SD_RAD = 100.0
"""Stands for an unknown orientation: half a turn then costs nothing."""
_CALIBRATION_SD = (0.004, 0.01)
"""Of a position as a share of its range, and of an orientation in radians. A focal length that is
1 % off does this near the image's edge, and a detector cannot know of it."""
_UNSTATED_SD = (0.1, 0.2)
"""Likewise, where another detector states no deviation."""
_MOST_RIVAL_COST = 12.0
"""In squared deviations. Other objects must be able to outvote a frame that is sure of a lean."""
_TURNS_OF_A_ROUND_OBJECT = 12
"""An object that looks the same at any angle gets this many poses, each free to turn further."""


@dataclass(frozen=True, eq=False)
class Observation:
    """One detection with a position.

    Attributes:
        poses: (k, 4, 4): the object's frame in the camera's, the chosen pose first.
        covariances: (k, 6, 6): of each pose if it is the true one, ordered as a `Detection`'s.
        costs: (k,): -2 log of each pose's probability over that of the likeliest.
        spreads: (j, 6, 6): the covariances of the first j poses, which are the chosen one and its
            symmetric turns, if any of the k may be the true one.
        offset: (4, 4): the camera that saw it, in the frame of the camera that is being located.
        since_s: A landmark that was seen at this time or later is another object.
    """

    name: str
    score: float
    poses: Floats
    covariances: Floats
    costs: Floats
    spreads: Floats
    bounds_m: tuple[Vector, ...] = ()
    offset: Floats = field(default_factory=lambda: np.eye(4))
    since_s: float = inf

    @property
    def position_m(self) -> Floats:
        """(3,): in the camera that saw it."""
        return self.poses[0, :3, 3]

    @property
    def range_m(self) -> float:
        return float(np.sqrt(self.position_m @ self.position_m))

    def merged(self) -> "Observation":
        """With one wide Gaussian for all rival poses, which leads no fit to the wrong one."""
        count = len(self.spreads)
        return replace(
            self, poses=self.poses[:count], covariances=self.spreads, costs=np.zeros(count)
        )

    def carried(self, offset: Floats, covariance: Floats) -> "Observation":
        """As evidence on a later camera, in whose frame its own has this pose and covariance."""
        by_camera = linearise(self.poses, np.ones(len(self.poses)), self.poses).by_camera
        covariances = self.covariances + propagated(by_camera, covariance)
        return replace(self, covariances=covariances, offset=offset)


def observe(detections: Iterable[Detection]) -> list[Observation]:
    """Those of the detections that have a name and a position."""
    return [
        _observation(found)
        for found in detections
        if found.name and isfinite(sum(found.position_m) + found.score) and found.depth_m > 0
    ]


def _observation(found: Detection) -> Observation:
    pose = found.pose
    chosen = PoseHypothesis(1.0, pose or Pose(found.position_m), _covariance(found, bool(pose)))
    hypotheses = found.poses or (chosen,)
    range_m = float(np.linalg.norm(found.position_m))
    floor = _diagonal(_CALIBRATION_SD[0] * range_m, _CALIBRATION_SD[1])
    poses = np.array([each.pose.matrix for each in hypotheses])
    covariances = _positive(np.array([each.covariance for each in (chosen, *hypotheses)])) + floor
    spreads, covariances = covariances[:1], covariances[1:]
    likeliest = max(each.weight for each in hypotheses)
    costs = np.minimum(
        [2 * log(likeliest / max(each.weight, 1e-99)) for each in hypotheses], _MOST_RIVAL_COST
    )
    if pose and found.symmetry:
        turns, free = _turns(found.symmetry)
        poses = (poses[:, None] @ turns).reshape(-1, 4, 4)
        covariances, costs = covariances.repeat(len(turns), 0), costs.repeat(len(turns))
        slack = propagated(linearise(poses, np.ones(len(poses)), poses).by_object[..., :6], free)
        covariances, spreads = covariances + slack, spreads + slack[: len(turns)]
    return Observation(found.name, found.score, poses, covariances, costs, spreads, found.bounds_m)


def _covariance(found: Detection, is_oriented: bool) -> Floats:
    """The detection's, with what it leaves unknown filled in."""
    covariance = found.covariance
    if not is_oriented:
        covariance[3:] = covariance[:, 3:] = np.nan
    known = np.isfinite(covariance)
    if not known.all():
        angle_sd_rad = _UNSTATED_SD[1] if is_oriented else UNKNOWN_ANGLE_SD_RAD
        unstated = _diagonal(_UNSTATED_SD[0] * found.depth_m, angle_sd_rad)
        covariance = np.where(known, covariance, unstated)
    return covariance


def _positive(covariances: Floats) -> Floats:
    """Rounding, or another detector's mistake, may have made a variance negative."""
    variances, axes = np.linalg.eigh(covariances)
    return axes * abs(variances)[:, None] @ transposed(axes)


@cache
def _turns(symmetry: Symmetry) -> tuple[Floats, Floats]:
    """The turns (k, 4, 4) that change nothing, and the (6, 6) covariance of a free one."""
    count = symmetry.order or _TURNS_OF_A_ROUND_OBJECT
    turns = np.array([symmetry.turn(tau * k / count).matrix for k in range(count)])
    twist = np.array([*np.cross(symmetry.centre_m, symmetry.axis), *symmetry.axis])
    return turns, np.outer(twist, twist) * (0 if symmetry.order else tau**2)


def _diagonal(position_sd_m: float, angle_sd_rad: float) -> Floats:
    return np.diag([position_sd_m**2] * 3 + [angle_sd_rad**2] * 3)
