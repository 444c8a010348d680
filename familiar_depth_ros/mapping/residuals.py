"""The one residual of the map: a pose seen from another pose, against its measurement.

An object seen from a camera, a keyframe seen from the one before, and a stated pose seen from the
map's origin all have this form. Poses are (..., 4, 4) matrices. A pose's error is the small motion
(x, y, z, then a rotation vector) in its own frame, so its covariance does not change when the map
is bent. An object has a seventh error, that of the logarithm of its scale.
"""

from typing import NamedTuple

import numpy as np

from ..support.arrays import Floats

GATE = 30.0
"""In squared deviations: a right match of six numbers exceeds it once in 25,000 frames."""
_CAUCHY_SCALE = 12.0
"""In squared deviations: a residual of twice the usual six gets half its weight."""
# Row k holds the matrix of the cross product with axis k.
_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).swapaxes(1, 2).reshape(3, 9)


class Linearised(NamedTuple):
    """Residuals (n, 6), and their derivatives by the camera (n, 6, 6) and the object (n, 6, 7)."""

    residuals: Floats
    by_camera: Floats
    by_object: Floats


def linearise(seen: Floats, scales: Floats, measured: Floats) -> Linearised:
    """Compare objects' poses in their cameras, (n, 4, 4), with what was measured.

    A detector assumes the taught size, so it reports an object of `scales` (n,) times that size
    nearer by the same factor. Residuals are ordered as a `Detection`'s covariance.
    """
    rotations, shrink = seen[:, :3, :3], 1 / scales[:, None]
    positions = seen[:, :3, 3] * shrink
    residuals = np.empty((len(seen), 6))
    residuals[:, :3] = positions - measured[:, :3, 3]
    residuals[:, 3:] = _rotation_vectors(rotations @ transposed(measured[:, :3, :3]))
    by_camera, by_object = np.zeros((len(seen), 6, 6)), np.zeros((len(seen), 6, 7))
    diagonal = by_camera.reshape(-1, 36)[:, ::7]
    diagonal[:, :3], diagonal[:, 3:] = -shrink, -1
    by_camera[:, :3, 3:] = _cross(positions)
    by_object[:, :3, :3] = rotations * shrink[..., None]
    by_object[:, 3:, 3:6] = rotations
    by_object[:, :3, 6] = -positions
    return Linearised(residuals, by_camera, by_object)


def robust_weights(squared: Floats) -> Floats:
    """Cauchy's weights for residuals of these squared lengths, in deviations."""
    return 1 / (1 + squared / _CAUCHY_SCALE)


def stepped(poses: Floats, errors: Floats) -> Floats:
    """The poses after small motions (..., 6) in their own frames."""
    steps = np.zeros(poses.shape)
    angles = np.sqrt((errors[..., 3:] ** 2).sum(-1))[..., None, None] + 1e-12
    axes = _cross(errors[..., 3:]) / angles
    steps[..., :3, :3] = np.sin(angles) * axes + (1 - np.cos(angles)) * axes @ axes
    steps[..., :3, 3] = errors[..., :3]
    return poses + poses @ steps


def between(first: Floats, second: Floats) -> Floats:
    """(..., 6): the motion that takes one pose to the other; the inverse of `stepped`."""
    relative = inverse(first) @ second
    shifts = relative[..., :3, 3]
    return np.concatenate(
        [shifts, _rotation_vectors(relative[..., :3, :3]).reshape(shifts.shape)], -1
    )


def inverse(poses: Floats) -> Floats:
    """Of rigid poses."""
    return np.linalg.inv(poses)


def adjoint(poses: Floats) -> Floats:
    """(..., 6, 6): takes a small motion in each pose's own frame to the same one in its parent."""
    rotations, result = poses[..., :3, :3], np.zeros((*poses.shape[:-2], 6, 6))
    result[..., :3, :3] = result[..., 3:, 3:] = rotations
    result[..., :3, 3:] = _cross(poses[..., :3, 3]) @ rotations
    return result


def propagated(jacobians: Floats, covariances: Floats) -> Floats:
    """J C Jᵀ."""
    return jacobians @ covariances @ transposed(jacobians)


def in_parent_axes(pose: Floats, covariance: Floats) -> Floats:
    """A pose's (6, 6) covariance along its parent's axes, as ROS has it, from that in its own."""
    axes = np.zeros((6, 6))
    axes[:3, :3] = axes[3:, 3:] = pose[:3, :3]
    return propagated(axes, covariance)


def whitening(covariances: Floats) -> Floats:
    """The matrices that turn errors of these covariances into independent ones of deviation 1."""
    return np.linalg.inv(np.linalg.cholesky(covariances))


def transposed(matrices: Floats) -> Floats:
    """Each of a stack of matrices."""
    return matrices.swapaxes(-1, -2)


def _cross(vectors: Floats) -> Floats:
    return (vectors @ _CROSS).reshape(*vectors.shape, 3)


def _rotation_vectors(rotations: Floats) -> Floats:
    """(n, 3). At exactly half a turn the length is right and the axis is arbitrary."""
    flat = rotations.reshape(-1, 9)
    axes = flat @ _CROSS.T
    axes[abs(axes).sum(1) < 1e-30] = 1e-30
    sines = np.sqrt((axes * axes).sum(1))
    return axes * (np.arctan2(sines, flat[:, ::4].sum(1) - 1) / sines)[:, None]
