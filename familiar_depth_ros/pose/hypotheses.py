"""From the several poses that may fit an image to the one that is reported.

A small plane looks the same if it is tilted either way about the viewing ray: these are its two
"leans". A symmetric print fits at several rotations. All such poses stay in the detection with
their weights, and the reported covariance is wide enough to cover each likely one.
"""

from collections.abc import Sequence
from operator import sub
from typing import Any

import numpy as np

from ..detection import Detection, PoseHypothesis
from ..geometry.pose import Pose
from ..geometry.rotations import turn_between
from ..geometry.symmetry import Symmetry
from ..support.arrays import Floats
from ..support.records import changed

_SPREAD_PER_WEIGHT = 6.0
"""Another pose widens the covariance as if it were so many times as likely. One with a weight of
1/24 or more then lies within two standard deviations."""
LEAST_WEIGHT = 1e-3
_SAME_POSE_RAD = 0.1
"""Between a pose and the nearest that a symmetry allows, for the symmetry to explain it."""


def with_poses(found: Detection, poses: Sequence[PoseHypothesis], **changes: Any) -> Detection:
    """The detection at the first of the poses, whose weights need not add up to 1."""
    (chosen, *others), total = poses, sum(each.weight for each in poses)
    kept = [chosen, *(each for each in others if each.weight > LEAST_WEIGHT * total)]
    kept = [each._replace(weight=each.weight / total) for each in kept]
    return found.with_covariance(
        chosen.covariance + spread(kept),
        position_m=chosen.pose.position_m,
        orientation=chosen.pose.orientation,
        poses=tuple(kept),
        **changes,
    )


def spread(poses: Sequence[PoseHypothesis]) -> Floats:
    """(6, 6): what must be added to the first pose's covariance to cover the others."""
    (chosen, *others), result = poses, np.zeros((6, 6))
    shares = [min(_SPREAD_PER_WEIGHT * each.weight, 0.5) for each in others]
    total = max(sum(shares), 1)
    for share, other in zip(shares, others, strict=True):
        shift = map(sub, other.pose.position_m, chosen.pose.position_m)
        step = np.array([*shift, *turn_between(chosen.pose.rotation, other.pose.rotation)])
        result += share / total * step[:, None] * step
    return result


def modulo_symmetry(found: Detection, symmetry: Symmetry, prior: Detection | None) -> Detection:
    """The detection with one pose for all that the symmetry makes the same.

    That is the one nearest to the track's last, or else to upright and facing the camera.
    """
    if (pose := found.pose) is None:
        return changed(found, symmetry=symmetry)
    reference = (prior and prior.pose) or Pose()
    distinct: list[PoseHypothesis] = []
    for each in found.poses or (PoseHypothesis(1.0, pose, found.covariance),):
        nearest = symmetry.nearest(each.pose, distinct[0].pose if distinct else reference)
        twin = next((n for n, other in enumerate(distinct) if _is_same(nearest, other.pose)), None)
        if twin is None:
            distinct.append(each._replace(pose=nearest))
        else:
            distinct[twin] = distinct[twin]._replace(weight=distinct[twin].weight + each.weight)
    return with_poses(found, distinct, symmetry=symmetry)


def _is_same(first: Pose, second: Pose) -> bool:
    """Whether they differ by little, in angle and in position as a share of the distance."""
    relative, range_m = first.inverse() @ second, np.linalg.norm(first.position_m)
    is_aligned = abs(relative.orientation[3]) > np.cos(_SAME_POSE_RAD / 2)
    return bool(is_aligned and np.linalg.norm(relative.position_m) < _SAME_POSE_RAD**2 * range_m)
