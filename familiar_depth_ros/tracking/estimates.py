"""From single frames' detections to filtered poses, speeds and times to collision.

Most of a frame's error stays from frame to frame: an object's true size, a template's slant, the
calibration. Only the rest goes through the Kalman filter, so the covariance that is reported never
falls much below a single frame's.

A fitted pose is measured afresh in each frame, and the filter only steadies it. A box's depth is
carried by the growth of its pixels, and the familiar size settles the one factor that is left.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import isfinite, nan

import numpy as np

from ..detection import Detection
from ..geometry.rotations import from_quaternion, from_rotation_vector, to_quaternion, turn_between
from ..support.arrays import Flags, Floats
from .collision import time_to_collision_s
from .kalman import UNMEASURED, Measurements, State, correct, first_states, loosened, outer, predict
from .track import Track
from .views import Views

_FRESH_SHARE = 0.1
"""Of a frame's variance, the part that is independent of the last frame's."""
_USUAL_SD = 0.1
"""Relative, for a depth that comes without a deviation."""
_LEAST_VARIANCE = 1e-10
_BOX_JITTER = 0.03
"""Of a box's size and of its middle, as a share of its size."""
_POOR_FRAME_FACTOR = 4.0
"""What a frame's variance has beyond the best frame's is a bias that lasts for some frames."""
_CUT_VARIANCE = 0.05
"""Relative, in the depth of a box that shows only a part of its object."""
_BIAS_LASTS_S = 1.0
"""Where pixels give the growth, this long a run of boxes counts as one measurement of the size."""


def estimate(
    tracks: Sequence[Track], found: Sequence[Detection], views: Views, timed: bool
) -> list[Detection]:
    """Filter each track with its detection; the detections with the results and the tracks' ids."""
    stated = np.array([(*each.position_m, *each.position_sd_m) for each in found], float)
    posed = np.array([_is_posed(*pair) for pair in zip(tracks, found, strict=True)])
    positions, variances, kinds = _positions(found, stated, views, posed)
    old = [
        t.state if t.state and t.state.kind == k else None
        for t, k in zip(tracks, kinds, strict=True)
    ]
    going = np.array([state is not None for state in old])
    states = [o or State(np.empty(0), np.empty(0), k) for o, k in zip(old, kinds, strict=True)]
    durations_s = np.array([track.unseen_s for track in tracks])

    whole = np.array([each.whole for each in found]) * views.whole(kinds)
    gains, noises = _weigh_sizes(states, variances, whole, durations_s, views.has_pixels)
    covariances = _along_rays(
        positions, np.where(posed, variances, noises), _BOX_JITTER * views.sizes
    )
    poses = np.hstack([positions, np.zeros_like(positions)])
    lasting = {
        i: _measure_pose(found[i], states[i], poses[i], covariances[i])
        for i in np.flatnonzero(posed).tolist()
    }
    measured = Measurements(poses, covariances, views.rates, views.rate_variances, posed)

    means, spreads = first_states(measured)
    if going.any():
        before = np.array([o.mean for o in old if o]), np.array([o.covariance for o in old if o])
        expected, uncertainty = predict(*before, durations_s[going], posed[going], views.has_pixels)
        uncertainty = loosened(expected, uncertainty, (gains * ~posed)[going])
        after = correct(expected, uncertainty, Measurements(*(part[going] for part in measured)))
        # A track that has been predicted past the camera begins again.
        valid = np.isfinite(after[0]).all(1) & (after[0][:, 2] > 0) & (expected[:, 2] > 0)
        going[going] = valid
        means[going], spreads[going] = after[0][valid], after[1][valid]
    differences = (positions[:, 2] / means[:, 2] - 1) * whole
    for index, (track, state) in enumerate(zip(tracks, states, strict=True)):
        if state.rotation is not None:
            state.rotation = from_rotation_vector(means[index, 3:6]) @ state.rotation
        share = min(track.unseen_s / _BIAS_LASTS_S, 1.0)
        state.disagreement += share * (differences[index] - state.disagreement)
        state.mean, state.covariance, track.state = means[index], spreads[index], state
    means[:, 3:6] = 0

    size_variances = np.array([state.size_variance + state.disagreement**2 for state in states])
    size_variances = np.where(posed, variances, size_variances)
    speeds = _speeds(means, spreads, size_variances, going & timed)
    speeds[:, :6][np.isnan(np.tile(stated[:, :3], 2))] = nan
    totals = _box_covariances(
        stated, means[:, 2], np.maximum(size_variances, spreads[:, 2, 2] / means[:, 2] ** 2)
    )
    for index, covariance in lasting.items():
        totals[index] = covariance + spreads[index, :6, :6]
    return _detections(tracks, found, means[:, 2] / positions[:, 2], totals, speeds)


def _is_posed(track: Track, found: Detection) -> bool:
    return track.fits is not None or isfinite(found.orientation[3])


def _positions(
    found: Sequence[Detection], stated: Floats, views: Views, posed: Flags
) -> tuple[Floats, Floats, list[tuple[str, str]]]:
    """Positions (n, 3) in the best unit that each has, their relative variances, and that unit.

    A pose's unit also names the object, because a look-alike has another frame and size.
    """
    relative = np.array([each.relative_depth for each in found], float)
    metric = (stated[:, 2] > 0) & np.isfinite(stated[:, 2])
    scaled = posed & (relative > 0)
    depths = np.where(metric, stated[:, 2], np.where(scaled, relative, 1 / views.heights))
    positions = np.column_stack([views.rays * depths[:, None], depths])
    np.copyto(positions, stated[:, :3], where=np.isfinite(stated[:, :3]) & metric[:, None])
    variances = (stated[:, 5] / depths) ** 2
    variances = np.where(metric & np.isfinite(variances), variances + _LEAST_VARIANCE, _USUAL_SD**2)
    units = np.where(metric, "m", np.where(scaled, "template", "box")).tolist()
    names = [each.name if is_posed else "" for each, is_posed in zip(found, posed, strict=True)]
    return positions, variances, list(zip(units, names, strict=True))


def _weigh_sizes(
    states: Sequence[State], variances: Floats, whole: Floats, durations_s: Floats, has_pixels: bool
) -> tuple[Floats, Floats]:
    """Compare each frame with its track's best so far, and remember the better.

    Returns the relative variance (n,) by which the frame is better, so that the filter lets go of
    its old scale, and the relative variance (n,) with which the frame's depth enters it.
    """
    penalties = variances + _CUT_VARIANCE * (1 - whole)
    before = np.array([state.size_penalty for state in states])
    best = np.minimum(before, penalties)
    for index in np.flatnonzero(penalties < before).tolist():
        states[index].size_penalty, states[index].size_variance = best[index], variances[index]
    noises = np.maximum(_FRESH_SHARE * best, _BOX_JITTER**2) + _POOR_FRAME_FACTOR * (
        penalties - best
    )
    if has_pixels:
        noises *= _BIAS_LASTS_S / np.clip(durations_s, _BIAS_LASTS_S / 30, _BIAS_LASTS_S)
    return _POOR_FRAME_FACTOR * np.where(np.isfinite(before), before - best, 0.0), noises


def _along_rays(positions: Floats, variances: Floats, bearing_sds: Floats) -> Floats:
    """(n, 6, 6) without a turn, from relative variances (n,) and errors (n,) of x/z and y/z."""
    covariances = np.zeros((len(positions), 6, 6))
    covariances[:, :3, :3] = outer(positions, variances)
    covariances[:, (0, 1), (0, 1)] += (bearing_sds * positions[:, 2])[:, None] ** 2
    covariances[:, (3, 4, 5), (3, 4, 5)] = UNMEASURED
    return covariances


def _measure_pose(found: Detection, state: State, pose: Floats, covariance: Floats) -> Floats:
    """Write the turn into `pose` and the fresh part into `covariance`; the part that lasts."""
    stated = found.covariance
    known = np.isfinite(stated)
    if isfinite(found.orientation[3]) and known[3:, 3:].all():
        rotation = from_quaternion(found.orientation)
        if state.rotation is None:
            state.rotation = rotation
        pose[3:] = turn_between(state.rotation, rotation)
    else:
        state.rotation = None
        known[3:], known[:, 3:] = False, False
    if not known[:3, :3].all():
        known[:3], known[:, :3] = False, False
    np.copyto(covariance, stated, where=known)
    covariance *= _FRESH_SHARE
    covariance += _LEAST_VARIANCE * np.eye(6)
    return (1 - _FRESH_SHARE) * stated


def _speeds(means: Floats, covariances: Floats, size_variances: Floats, known: Flags) -> Floats:
    """(n, 7): the velocity, its standard deviations, and the time to collision."""
    velocities, depths = means[:, 6:9], means[:, 2]
    variances = covariances[:, (6, 7, 8), (6, 7, 8)] + velocities**2 * size_variances[:, None]
    # An error of scale cancels in the closing rate.
    rates = -velocities[:, 2] / depths
    spread = covariances[:, 8, 8] + rates * (
        2 * covariances[:, 2, 8] + rates * covariances[:, 2, 2]
    )
    closing = np.column_stack([depths, velocities[:, 2], np.sqrt(abs(spread))]).tolist()
    times_s = [time_to_collision_s(*row) for row in closing]
    speeds = np.column_stack([velocities, np.sqrt(variances), times_s])
    speeds[~known] = nan
    return speeds


def _box_covariances(stated: Floats, depths: Floats, variances: Floats) -> Floats:
    """(n, 6, 6): each frame's own error across the ray, and the track's along it."""
    with np.errstate(all="ignore"):  # Another detector's numbers may be anything.
        rays, sds = stated[:, :3] / stated[:, 2:3], stated[:, 3:] / stated[:, 2:3]
        covariances = np.full((len(stated), 6, 6), nan)
        covariances[:, :3, :3] = outer(rays, variances + 0 * sds[:, 2])
        across = np.maximum(sds[:, :2] ** 2 - (rays[:, :2] * sds[:, 2:]) ** 2, 0)
        covariances[:, (0, 1), (0, 1)] += across
        return covariances * depths[:, None, None] ** 2


def _detections(
    tracks: Sequence[Track],
    found: Sequence[Detection],
    scales: Floats,
    covariances: Floats,
    speeds: Floats,
) -> list[Detection]:
    """Each detection moved along its ray, so that its bearing never lags."""
    with np.errstate(all="ignore"):
        sds = np.sqrt(covariances.diagonal(axis1=1, axis2=2))
        correlations = covariances / (sds[:, :, None] * sds[:, None])
    correlations[~np.isfinite(correlations)] = 0
    correlations[:, range(6), range(6)] = 1
    rows = zip(
        tracks,
        found,
        scales.tolist(),
        sds.tolist(),
        correlations.reshape(-1, 36).tolist(),
        speeds.tolist(),
        strict=True,
    )
    results = []
    for track, each, scale, sd, correlation, speed in rows:
        (x, y, z), rotation = each.position_m, track.state and track.state.rotation
        results.append(
            replace(
                each,
                id=track.id,
                position_m=(x * scale, y * scale, z * scale),
                relative_depth=each.relative_depth * scale,
                orientation=each.orientation if rotation is None else to_quaternion(rotation),
                position_sd_m=tuple(sd[:3]),
                orientation_sd_rad=tuple(sd[3:]),
                correlations=tuple(correlation),
                velocity_mps=tuple(speed[:3]),
                velocity_sd_mps=tuple(speed[3:6]),
                ttc_s=speed[6],
            )
        )
    return results
