"""Bundle adjustment: the poses and points that explain where the points were seen.

Gauss–Newton with the Schur complement and Cauchy's loss, as in Triggs and others, "Bundle
adjustment: a modern synthesis" (2000). A pose's step is a shift and a small turn about the camera's
axes through the object's origin.
"""

from typing import NamedTuple

import numpy as np

from ..geometry.rotations import from_rotation_vector
from ..pose.solver import reprojection_rows, solve_pose
from ..support.arrays import Flags, Floats, Ints

_CAUCHY_PX = 1.0
"""A tracked corner drifts by about this much before its side turns away."""
_POSE_DAMPING = np.array([1e2, 1e2, 1e2, 10, 10, 10])
"""In px² for each m² or rad². Far below what one point adds: it holds only what none does."""


class Observations(NamedTuple):
    """Which of the poses saw which of the points, and along which ray (x/z, y/z)."""

    poses: Ints
    points: Ints
    rays: Floats


def project(poses: Floats, points: Floats) -> Floats:
    """(n, 2): the rays of (n, 3) points under one (4, 4) pose or under n poses."""
    seen = (poses[..., :3, :3] @ points[..., None])[..., 0] + poses[..., :3, 3]
    return seen[..., :2] / np.maximum(seen[..., 2:], 1e-6)


def loss(errors_px: Floats) -> float:
    """Cauchy's, summed over (n,) distances."""
    return float(np.log1p((errors_px / _CAUCHY_PX) ** 2).sum())


def fit_pose(pose: Floats, points: Floats, rays: Floats, focal_px: float, steps: int = 6) -> Floats:
    """The pose near `pose` under which most of the (n, 3) points lie on their (n, 2) rays."""
    points, rays = np.ascontiguousarray(points), np.ascontiguousarray(rays)

    def evidence(trial: Floats) -> Floats:
        rows = focal_px * reprojection_rows(trial, points, rays)
        weights = 1 / (1 + (rows[:, 6].reshape(-1, 2) ** 2).sum(1) / _CAUCHY_PX**2)
        return rows.T * np.repeat(weights, 2) @ rows + np.diag([*_POSE_DAMPING, 0])

    return solve_pose(pose, [evidence], steps, overshoot=1.0).pose


def adjust(
    poses: Floats,
    free: Flags,
    points: Floats,
    anchors: Floats,
    seen: Observations,
    focal_px: float,
    stiffness: Floats,
    steps: int,
) -> tuple[Floats, Floats, Floats]:
    """Better (k, 4, 4) poses and (n, 3) points, and the normal matrix of the free poses' steps.

    Args:
        free: (k,): which poses may move.
        anchors: (n, 3): where each point is thought to be. They hold the scale, and the depth of
            a point that was seen from one side only.
        stiffness: (n, 3, 3): the cost in px² of a point's squared distance from its anchor.
    """
    from scipy.sparse import csr_matrix

    poses, points, count = poses.copy(), points.copy(), int(free.sum())
    moves = free[seen.poses]
    slots, moved_points = (np.cumsum(free) - 1)[seen.poses[moves]], seen.points[moves]
    rows, columns = np.broadcast_arrays(
        6 * slots[:, None, None] + np.arange(6)[:, None],
        3 * moved_points[:, None, None] + np.arange(3),
    )
    for _ in range(steps):
        errors, by_pose, by_point = _linearise(
            poses[seen.poses], points[seen.points], seen.rays, focal_px
        )
        to_point, to_pose = by_point.transpose(0, 2, 1), by_pose[moves].transpose(0, 2, 1)
        point_blocks = _summed(to_point @ by_point, seen.points, len(points))
        inverses = np.linalg.inv(point_blocks + stiffness)
        point_pulls = _summed(to_point @ errors[..., None], seen.points, len(points))
        point_pulls += stiffness @ (anchors - points)[..., None]
        blocks = to_pose @ by_point[moves]
        coupling, scaled = (
            csr_matrix((each.ravel(), (rows.ravel(), columns.ravel())), (6 * count, points.size))
            for each in (blocks, blocks @ inverses[moved_points])
        )
        reduced, each = -(scaled @ coupling.T).toarray(order="C"), np.arange(count)
        pose_blocks = _summed(to_pose @ by_pose[moves], slots, count) + np.diag(_POSE_DAMPING)
        reduced.reshape(count, 6, count, 6)[each, :, each] += pose_blocks
        pose_pulls = _summed(to_pose @ errors[moves, :, None], slots, count).ravel()
        step = np.linalg.solve(reduced, pose_pulls - scaled @ point_pulls.ravel())
        points += (inverses @ (point_pulls - (coupling.T @ step).reshape(-1, 3, 1)))[..., 0]
        for index, own in zip(np.flatnonzero(free), step.reshape(-1, 6), strict=True):
            poses[index] = _stepped(poses[index], own)
    return poses, points, reduced


def _linearise(
    poses: Floats, points: Floats, rays: Floats, focal_px: float
) -> tuple[Floats, Floats, Floats]:
    """Weighted errors (n, 2) in pixels, and their Jacobians (n, 2, 6) and (n, 2, 3)."""
    turned = (poses[..., :3, :3] @ points[..., None])[..., 0]
    depths = np.maximum(turned[:, 2:] + poses[..., 2, 3:], 1e-6)
    expected = (turned[:, :2] + poses[..., :2, 3]) / depths
    errors = focal_px * (rays - expected)
    weights = 1 / np.sqrt(1 + (errors**2).sum(1, keepdims=True) / _CAUCHY_PX**2)
    by_shift = np.zeros((len(points), 2, 3))
    by_shift[:, 0, 0] = by_shift[:, 1, 1] = 1
    by_shift[:, :, 2] = -expected
    by_shift *= (focal_px * weights / depths)[..., None]
    by_pose = np.concatenate([by_shift, np.cross(turned[:, None], by_shift)], axis=2)
    return weights * errors, by_pose, by_shift @ poses[..., :3, :3]


def _summed(blocks: Floats, owners: Ints, count: int) -> Floats:
    """(count, rows, columns): the sum of each owner's blocks."""
    size = blocks.shape[1] * blocks.shape[2]
    cells = (owners[:, None] * size + np.arange(size)).ravel()
    return np.bincount(cells, blocks.ravel(), count * size).reshape(count, *blocks.shape[1:]) * 1.0


def _stepped(pose: Floats, step: Floats) -> Floats:
    pose = pose.copy()
    pose[:3, 3] += step[:3]
    pose[:3, :3] = from_rotation_vector(step[3:]) @ pose[:3, :3]
    return pose
