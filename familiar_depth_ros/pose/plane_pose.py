"""The pose of a plane from four of its points, by generalised least squares.

A small plane looks almost the same when it leans as far the other way about the viewing ray. Both
poses start from Collins and Bartoli's closed form (IPPE, 2014), and are refined by
the solver on the eight misses of the points' rays, whose errors are correlated.
"""

from typing import NamedTuple

import numpy as np

from ..geometry.rotations import facing
from ..geometry.warps import warp_between
from ..support.arrays import Floats
from ..support.compiled import inlined, kernel
from ..support.linear import invert, product
from .solver import points_seen, solve_pose

_STRETCH_SDS = 6.0
"""Seen square on, a tilt t only shortens a face by t² / 2, which a linear model cannot see. That
bounds the tilt's variance at this multiple of the scale's deviation, as simulated fits show."""


class PlanePose(NamedTuple):
    """A (4, 4) pose, its (6, 6) covariance as in ROS, and its cost in squared deviations."""

    pose: Floats
    covariance: Floats
    cost: float


def plane_poses(
    points_m: Floats, rays: Floats, ray_covariance: Floats, point_covariance: Floats
) -> list[PlanePose]:
    """Both poses, the better first.

    Args:
        points_m: (4, 2): on the plane z = 0, whose origin is in front of the camera.
        rays: (4, 2): x/z and y/z at which they are seen.
        ray_covariance: (8, 8), of `rays` in their flat order.
        point_covariance: (8, 8), of `points_m` likewise.
    """
    warp = warp_between(points_m, rays)
    weights = ray_weights(warp, points_m, ray_covariance, point_covariance)
    starts = _closed_form(warp, facing(warp[:2, 2]))
    evidence, solved = [points_seen(points_m @ np.eye(2, 3), rays, weights)], []
    for start in starts:
        pose, information, cost = solve_pose(start, evidence)
        solved.append(PlanePose(pose, _covariance(pose, information), cost))
    return solved if solved[0].cost <= solved[1].cost else solved[::-1]


def lean(xx: Floats, xy: Floats, yx: Floats, yy: Floats) -> tuple[Floats, Floats, Floats]:
    """From a plane's Jacobian along the viewing ray, in radians a metre: its range, and how much
    the range grows along its x and y. The plane may as well lean by the opposite."""
    aa, ab, bb = xx * xx + yx * yx, xx * xy + yx * yy, xy * xy + yy * yy
    largest = (aa + bb) / 2 + np.sqrt((aa - bb) ** 2 / 4 + ab * ab)
    along_x, along_y = np.sqrt(np.abs(1 - aa / largest)), np.sqrt(np.abs(1 - bb / largest))
    return 1 / np.sqrt(largest), along_x, np.copysign(along_y, -ab)


_lean = inlined(lean)


@kernel
def _closed_form(warp: Floats, towards: Floats) -> Floats:
    """(2, 4, 4). `towards` turns the optical axis to the plane's origin."""
    g = product(towards.T.copy(), warp)
    xx, xy, yx, yy = g[0, 0] / g[2, 2], g[0, 1] / g[2, 2], g[1, 0] / g[2, 2], g[1, 1] / g[2, 2]
    range_m, along_x, along_y = _lean(xx, xy, yx, yy)
    poses, r = np.zeros((2, 4, 4)), np.zeros((3, 4))
    r[0, 0], r[0, 1], r[1, 0], r[1, 1] = xx * range_m, xy * range_m, yx * range_m, yy * range_m
    for way in range(2):
        r[2, 0], r[2, 1], r[2, 3] = (1 - 2 * way) * along_x, (1 - 2 * way) * along_y, range_m
        for i in range(3):
            r[i, 2] = r[i - 2, 0] * r[i - 1, 1] - r[i - 1, 0] * r[i - 2, 1]
        turned = product(towards, r)
        for i in range(12):
            poses[way, i // 4, i % 4] = turned[i // 4, i % 4]
        poses[way, 3, 3] = 1
    return poses


@kernel
def ray_weights(
    warp: Floats, points_m: Floats, ray_covariance: Floats, point_covariance: Floats
) -> Floats:
    """C⁻¹: the points' own errors count as much as the warp shows them."""
    slopes = np.zeros((8, 8))
    for k in range(4):
        x, y = points_m[k, 0], points_m[k, 1]
        w = warp[2, 0] * x + warp[2, 1] * y + warp[2, 2]
        for i in range(2):
            ray = (warp[i, 0] * x + warp[i, 1] * y + warp[i, 2]) / w
            for j in range(2):
                slopes[2 * k + i, 2 * k + j] = (warp[i, j] - ray * warp[2, j]) / w
    total = product(product(slopes, point_covariance), slopes.T.copy())
    for i in range(64):
        total[i // 8, i % 8] += ray_covariance[i // 8, i % 8]
    return invert(total)


@kernel
def _covariance(pose: Floats, information: Floats) -> Floats:
    """(6, 6): the inverse of the information, with the bound of `_STRETCH_SDS` on the tilt."""
    bounded, scale_information, squared_range = information.copy(), 0.0, 0.0
    for i in range(3):
        squared_range += pose[i, 3] ** 2
        for j in range(3):
            scale_information += pose[i, 3] * information[i, j] * pose[j, 3]
    for i in range(3):
        for j in range(3):
            across_ray = (i == j) - pose[i, 3] * pose[j, 3] / squared_range
            bounded[3 + i, 3 + j] += across_ray * np.sqrt(scale_information) / _STRETCH_SDS
    return invert(bounded)
