"""The one solver for a rigid pose: Levenberg–Marquardt on SE(3), over any kinds of evidence.

A pose is [R t], of 3 or 4 rows, and takes an object's points to the camera's optical frame. A step
is a shift and then a small rotation about the camera's axes through the object's origin, which is
the order of a ROS covariance.

Each kind of evidence gives the (7, 7) matrix [J r]ᵀ W [J r] at a pose. There r is what was measured
less what the pose predicts, J the prediction's derivative by a step, and W the residuals' weights.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..support.arrays import Floats
from ..support.compiled import inlined, kernel
from ..support.least_squares import solve_step

Evidence = Callable[[Floats], Floats]
"""From a pose to the normal equations there."""

_SETTLED_COST = 1e-3
"""In squared deviations: a step that promises less changes nothing that matters."""
_FIRST_DAMPING, _DAMPING_FALL, _DAMPING_RISE = 1e-3, 10.0, 30.0


class Solution(NamedTuple):
    """A fitted pose.

    Attributes:
        information: (6, 6): Jᵀ W J, the inverse of the pose's covariance.
        cost: rᵀ W r, in squared deviations.
    """

    pose: Floats
    information: Floats
    cost: float


def solve_pose(
    start: Floats, evidence: Sequence[Evidence], max_steps: int = 20, overshoot: float = 0.0
) -> Solution:
    """The pose near `start` that best explains all of the evidence.

    Args:
        overshoot: Give it for evidence that chooses its weights or its matches anew at each pose,
            so that two costs cannot be compared. Every Gauss–Newton step is then taken, times this
            factor, and the information and the cost are those before the last.
    """
    pose, system, damping = start, np.full((7, 7), np.inf), _FIRST_DAMPING
    trial = np.array(start, float)
    for _ in range(max_steps):
        tried = evidence[0](trial)
        for more in evidence[1:]:
            tried = tried + more(trial)
        if overshoot or tried[6, 6] < system[6, 6]:
            pose, system, damping = trial, tried, damping / _DAMPING_FALL
        else:
            damping = max(damping * _DAMPING_RISE, _FIRST_DAMPING)
        trial, gain = _stepped(pose, system, 0.0 if overshoot else damping, overshoot or 1.0)
        if overshoot:
            pose = trial
        elif not gain > _SETTLED_COST:
            break
    return Solution(pose, system[:6, :6].copy(), float(system[6, 6]))


def points_seen(points_m: Floats, rays: Floats, weights: Floats) -> Evidence:
    """The evidence of an object's (n, 3) points that are seen along the (n, 2) rays x/z, y/z.

    `weights` (2n, 2n) is the inverse of the covariance of the rays in their flat order.
    """

    def equations(pose: Floats) -> Floats:
        rows = reprojection_rows(pose, points_m, rays)
        return np.dot(rows.T, weights.dot(rows))

    return equations


@kernel
def reprojection_rows(pose: Floats, points_m: Floats, rays: Floats) -> Floats:
    """(2n, 7): [J r] of an object's (n, 3) points that are seen along the (n, 2) rays."""
    rows, arm = np.zeros((2 * len(rays), 7)), np.empty(3)
    for k in range(len(rays)):
        x, y, z = points_m[k, 0], points_m[k, 1], points_m[k, 2]
        for i in range(3):
            arm[i] = pose[i, 0] * x + pose[i, 1] * y + pose[i, 2] * z
        depth = arm[2] + pose[2, 3]
        for i in range(2):
            row, ray = 2 * k + i, (arm[i] + pose[i, 3]) / depth
            rows[row, i], rows[row, 2], rows[row, 6] = 1 / depth, -ray / depth, rays[k, i] - ray
            for j in range(3):
                one, other = (j + 1) % 3, (j + 2) % 3
                rows[row, 3 + j] = arm[one] * rows[row, other] - arm[other] * rows[row, one]
    return rows


@kernel
def _stepped(pose: Floats, system: Floats, damping: float, factor: float) -> tuple[Floats, float]:
    """The pose after the step that solves the damped normal equations, and the cost it saves."""
    damped, result = system.copy(), pose.copy()
    for i in range(6):
        damped[i, i] *= 1 + damping
        damped[i, 6] *= factor
    step, _, cost = solve_step(damped)
    take_step(result, step)
    return result, system[6, 6] - cost


@inlined
def take_step(pose: Floats, step: Floats) -> None:
    """Shift and rotate a pose in place. Cayley's formula is Rodrigues' for a small rotation."""
    x, y, z = step[3] / 2, step[4] / 2, step[5] / 2
    scale = 2 / (1 + x * x + y * y + z * z)
    for j in range(3):
        a, b, c = pose[0, j], pose[1, j], pose[2, j]
        u, v, w = y * c - z * b, z * a - x * c, x * b - y * a
        pose[0, j] += scale * (u + y * w - z * v)
        pose[1, j] += scale * (v + z * u - x * w)
        pose[2, j] += scale * (w + x * v - y * u)
        pose[j, 3] += step[j]
