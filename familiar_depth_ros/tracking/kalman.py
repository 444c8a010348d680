"""A Kalman filter of pose and velocity, run on all of a frame's tracks at once.

The state is (p, e, v, ω) in the optical frame: position, a small turn about the camera's axes, and
their rates, which change by white noise. A frame measures the pose and, from the growth of the
object's image, the closing rate u = v_z / p_z.

All noise is in proportion to the depth, so one set of constants serves a desk and a motorway, and
the unit of length may be unknown. The filter sees only that part of a frame's error which is new
in each frame; `estimates.py` sets the rest aside and adds it back.
"""

from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np

from ..support.arrays import Flags, Floats

UNMEASURED = 1e4
"""The variance of a turn or a rate that a frame does not give."""
_LENGTHS = np.array([1.0, 1, 1, 0, 0, 0] * 2)
"""Which entries of a state change with its scale."""

# Columns are for boxes and for poses. A pose is exact enough to show every jolt of the camera.
# Each is the change of a rate within one second: of speed in depths a second, or in rad/s.
_ACCELERATIONS = np.array([0.04, 0.3])
_CAMERA_TURNS = np.array([0.05, 1.0])
_OBJECT_TURNS = np.array([0.0, 0.3])
_FIRST_RATE_SDS = np.array([1.0, 1.0, 0.7, 1.0, 1.0, 1.0])
"""Before the second frame: in depths a second, and rad/s."""

_SCALE_DRIFT = 0.01
"""The relative error that following the growth alone adds to the depth within one second."""
_GROWTH_BIAS = 0.1
"""The share by which the growth may be off throughout, since an object has depth of its own."""
_JUMP_GATE = 12.0
"""Chi-squared. A pose beyond it has jumped, and is followed at once instead of smoothed."""
_OUTLIER_GATE = 4.0
"""Chi-squared. A box's depth or growth beyond it loses weight, as under Student's t."""


@dataclass(eq=False)
class State:
    """What a track remembers between frames.

    Attributes:
        mean: (12,). Its turn is 0, having been folded into `rotation`.
        covariance: (12, 12).
        kind: What its unit of length and its origin rest on. A frame of another kind restarts it.
        rotation: (3, 3), or None.
        size_variance: Of the best frame's depth, relative to it.
        size_penalty: The same, raised if that frame may have shown only a part of the object.
        disagreement: The mean relative difference of recent frames' depths from the filter's.
    """

    mean: Floats
    covariance: Floats
    kind: tuple[str, str]
    rotation: "Floats | None" = None
    size_variance: float = inf
    size_penalty: float = inf
    disagreement: float = 0.0


class Measurements(NamedTuple):
    """What a frame says of n tracks.

    Attributes:
        poses: (n, 6): the position, and the turn from the state's rotation.
        covariances: (n, 6, 6).
        rates: (n,): u, in 1/s.
        rate_variances: (n,).
        posed: (n,): whether the depth was measured, and not inferred from a box.
    """

    poses: Floats
    covariances: Floats
    rates: Floats
    rate_variances: Floats
    posed: Flags


def first_states(measured: Measurements) -> tuple[Floats, Floats]:
    """Means (n, 12) and covariances (n, 12, 12) after one frame."""
    count = len(measured.poses)
    means, covariances = np.zeros((count, 12)), np.zeros((count, 12, 12))
    means[:, :3], covariances[:, :6, :6] = measured.poses[:, :3], measured.covariances
    sds = np.tile(_FIRST_RATE_SDS, (count, 1))
    sds[:, :3] *= measured.poses[:, 2:3]
    covariances[:, range(6, 12), range(6, 12)] = sds**2
    return means, covariances


def predict(
    means: Floats, covariances: Floats, durations_s: Floats, posed: Flags, has_pixels: bool
) -> tuple[Floats, Floats]:
    """The states after (n,) durations."""
    kinds, dt = posed.astype(int), durations_s[:, None, None]
    # A turn of the camera moves the object by ω × p, and turns it by ω.
    lever = np.zeros((len(means), 6, 3))
    lever[:, (1, 2, 0), (2, 0, 1)], lever[:, (2, 0, 1), (1, 2, 0)] = means[:, :3], -means[:, :3]
    lever[:, 3:] = np.eye(3)
    lever *= _CAMERA_TURNS[kinds, None, None]
    density = lever @ lever.transpose(0, 2, 1)
    density[:, (0, 1, 2), (0, 1, 2)] += (_ACCELERATIONS[kinds] * means[:, 2])[:, None] ** 2
    density[:, (3, 4, 5), (3, 4, 5)] += _OBJECT_TURNS[kinds, None] ** 2
    means, covariances = means.copy(), covariances.copy()
    means[:, :6] += dt[:, 0] * means[:, 6:]
    covariances[:, :6] += dt * covariances[:, 6:]
    covariances[:, :, :6] += dt * covariances[:, :, 6:]
    covariances[:, :6, :6] += density * (dt**3 / 3)
    covariances[:, :6, 6:] += density * (dt**2 / 2)
    covariances[:, 6:, :6] += density * (dt**2 / 2)
    covariances[:, 6:, 6:] += density * dt
    drift = _SCALE_DRIFT**2 + (_GROWTH_BIAS * means[:, 8] / means[:, 2]) ** 2
    return means, loosened(means, covariances, drift * durations_s * has_pixels)


def loosened(means: Floats, covariances: Floats, relative_variances: Floats) -> Floats:
    """The covariances with (n,) more variance of scale, which all lengths and speeds share."""
    return covariances + outer(means * _LENGTHS, relative_variances)


def correct(means: Floats, covariances: Floats, measured: Measurements) -> tuple[Floats, Floats]:
    """The states after a frame.

    Bearings and rates say nothing of scale. For the linearised filter to know that too, every
    covariance is carried to the ray of the present estimate. Otherwise noise shrinks the depth.
    """
    poses, boxed, depths, count = measured.poses, ~measured.posed, means[:, 2], len(means)
    rays, seen = means / depths[:, None], poses[:, :3] / poses[:, 2:3]
    observe, noise, errors = np.zeros((count, 7, 12)), np.zeros((count, 7, 7)), np.empty((count, 7))
    observe[:, :6, :6], observe[:, 6, 8], observe[:, 6, 2] = np.eye(6), 1, -rays[:, 8]
    noise[:, :6, :6] = _carried(measured.covariances, poses, means[:, :6])
    noise[:, 6, 6] = measured.rate_variances * depths**2
    across = (seen - rays[:, :3]) * depths[:, None]
    along = means[:, :3] * np.log(poses[:, 2] / depths)[:, None]
    errors[:, :3], errors[:, 3:6] = across + along, poses[:, 3:] - means[:, 3:6]
    errors[:, 6] = measured.rates * depths - means[:, 8]

    spread = observe @ covariances @ observe.transpose(0, 2, 1) + noise
    excess = np.maximum(errors[:, (2, 6)] ** 2 / _OUTLIER_GATE - spread[:, (2, 6), (2, 6)], 0)
    noise[:, :3, :3] += outer(rays[:, :3], excess[:, 0] * boxed)
    noise[:, 6, 6] += excess[:, 1]
    # A jump, as when another template takes over, is put down to the pose and not to its rate.
    # A box can jump only across its ray.
    jumps = errors[:, :6].copy()
    jumps[:, :3] -= along * boxed[:, None]
    surprises = (jumps * np.linalg.solve(spread[:, :6, :6], jumps[..., None])[..., 0]).sum(1)
    covariances = covariances.copy()
    covariances[:, :6, :6] += outer(jumps, 1 / _JUMP_GATE - 1 / np.maximum(surprises, _JUMP_GATE))

    cross = observe @ covariances
    gains = np.linalg.solve(cross @ observe.transpose(0, 2, 1) + noise, cross).transpose(0, 2, 1)
    covariances -= gains @ cross
    steps = (gains @ errors[..., None])[..., 0]
    log_scales = steps[:, 2:3] / means[:, 2:3]
    corrected = (means + steps - means * _LENGTHS * log_scales) * np.exp(log_scales * _LENGTHS)
    covariances = _carried(covariances, means, corrected)
    return corrected, (covariances + covariances.transpose(0, 2, 1)) / 2


def _carried(covariances: Floats, before: Floats, after: Floats) -> Floats:
    """Covariances (n, k, k) about points (n, k), for other points: equal in log depth, and in all
    lengths as shares of the depth."""
    size = before.shape[1]
    lengths, ratios = _LENGTHS[:size], after[:, 2:3] / before[:, 2:3]
    transform = np.eye(size) * (ratios**lengths)[:, None]
    transform[:, :, 2] += (after - ratios * before) / before[:, 2:3] * lengths
    return transform @ covariances @ transform.transpose(0, 2, 1)


def outer(vectors: Floats, factors: Floats) -> Floats:
    """(n, k, k): each factor times the outer product of its vector (n, k) with itself."""
    return (vectors * factors[:, None])[:, :, None] * vectors[:, None]
