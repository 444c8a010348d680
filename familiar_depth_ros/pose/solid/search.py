"""Which starts of a solid's fit are tried, and how far each is taken."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from ...alignment.frame import Frame
from ...detection import Detection
from ...geometry.boxes import Box
from ...geometry.rotations import turn_between
from ...shape.closeups import holds
from ...support.arrays import Floats
from .appearance import COARSE, FINE, MEDIUM, SHADING, Appearance
from .fitting import Attempt, Scene
from .starts import other_lean
from .twins import twin_of
from .uncertainty import print_log_odds

_MAX_STARTS = 5
"""Three views, and the first one tilted both ways."""
_DECISIVE_CORRELATION = 0.95
"""No wrong side reaches it at the coarse level, so the other starts need not be tried."""
_CONTENDER_MARGIN = 0.2
"""In correlation and agreement: a coarse fit that is so much worse than the best stays worse."""
_SAME_POSE_RAD = np.radians(8)
"""Fits that are nearer to each other end at the same pose."""
_SURE_SHARE = 0.7
"""Of the patches. If so many match from a track's last pose, no other start is needed."""
_FLAT = 0.9
"""The length of the mean normal of patches that are nearly in one plane."""
_TRACK_LOG_ODDS = 1.5
"""What another pose must gain on a track's own before the track takes it."""
_LOG_ODDS_PER_QUALITY = 25.0
_LOG_ODDS_PER_GAIN, _LOG_ODDS_PER_MISMATCH = 0.8, 3.0
"""Patches share their light and their blur, so that each is less than independent evidence."""


class Fitted(NamedTuple):
    """A solid in a close-up.

    Attributes:
        fits: The distinct poses that fit, the chosen one first.
        weights: (fits,): the probability of each by this frame alone.
        log_odds: `print_log_odds` of the solid.
    """

    scene: Scene
    fits: list[Attempt]
    weights: Floats
    log_odds: float


def search(
    solid: Appearance, twins: list[Floats], frame: Frame, starts: Iterator[Floats]
) -> Fitted | None:
    """From (3, 4) poses of the centre in the real camera's frame, the likeliest first."""
    if (first := next(starts, None)) is None:
        return None
    scene, coarse = Scene(solid, frame, first[:, 3]), []
    for start in islice(chain([first], starts), _MAX_STARTS):
        coarse.append(scene.fit(scene.aim.rotation.T @ start, COARSE))
        if coarse[-1].correlation > _DECISIVE_CORRELATION:
            break
    coarse.sort(key=lambda fit: -_coarse_quality(fit))
    if not coarse[0].pose[2, 3] > solid.radius_m:
        return None
    if not holds(scene.aim, coarse[0].pose[:, 3], solid.radius_m):
        pose = scene.aim.rotation @ coarse[0].pose
        scene = Scene(solid, frame, pose[:, 3])
        coarse = [scene.fit(scene.aim.rotation.T @ pose, COARSE)]
    least = _coarse_quality(coarse[0]) - _CONTENDER_MARGIN
    contenders = _distinct([fit for fit in coarse if not _coarse_quality(fit) < least])
    fits = [scene.fit(scene.fit(fit.pose, SHADING).pose, MEDIUM) for fit in contenders]
    fits = [fit for fit in fits if fit.pose[2, 3] > solid.radius_m]
    fits.sort(key=lambda fit: -fit.quality)
    return _weighed(scene, _distinct(fits), twins, 0.0) if fits else None


def track(
    solid: Appearance, twins: list[Floats], frame: Frame, last: Detection, box: Box
) -> Fitted | None:
    """From a track's `last` pose, moved to the `box` where it is expected.

    If that fits poorly, it also starts where it was: the box may have followed something in front.
    """
    assert frame.camera and last.pose
    before = np.column_stack([last.pose.rotation, last.pose.apply(solid.centre_m)])
    if not before[2, 3] > solid.radius_m:
        return None
    rays, expected = frame.camera.rays(np.array([last.box.centre, box.centre])), before.copy()
    expected[:2, 3] += np.nan_to_num(rays[1] - rays[0]) * before[2, 3]
    scene = Scene(solid, frame, expected[:, 3])
    expected, before = scene.aim.rotation.T @ [expected, before]
    best = scene.fit(expected, MEDIUM)
    if best.matches < _SURE_SHARE * best.patches:
        starts = [best.pose, scene.fit(expected, COARSE).pose, before]
        best = max((scene.fit(start, MEDIUM) for start in starts), key=lambda fit: fit.matches)
    is_held = holds(scene.aim, best.pose[:, 3], solid.radius_m)
    return _weighed(scene, [best], twins, _TRACK_LOG_ODDS) if is_held else None


def better(searched: Fitted | None, tracked: Fitted | None) -> Fitted | None:
    """A track's fit if its print shows it, unless a search has found a clearly better one."""
    if not (tracked and tracked.log_odds > 0):
        return searched
    is_beaten = searched and searched.log_odds > tracked.log_odds + _TRACK_LOG_ODDS
    return searched if is_beaten else tracked


def _weighed(scene: Scene, fits: list[Attempt], twins: list[Floats], head_start: float) -> Fitted:
    """The fits at the medium level, the best first, against each other.

    If its print matches, the best is instead refined and weighed against the poses that a print
    leaves open: the other lean of a flat side, and the `twins`. They must beat its `head_start`.
    """
    best, log_odds = fits[0], print_log_odds(fits[0])
    if log_odds > 0:
        level = FINE if scene.resolves(FINE) else MEDIUM
        fits, logits = [scene.fit(best.pose, level)], [0.0]
        if other := _other_lean(scene, best):
            log_odds = max(log_odds, print_log_odds(other))
            fits.append(scene.fit(other.pose, level))
            own, gained = (fit.gain / max(fit.patches, 1) for fit in fits)
            logits.append(_LOG_ODDS_PER_GAIN * fits[0].patches * (gained - own))
        # Twins are compared with different views, of which one may be the sharper.
        likeliest, logit = fits[np.argmax(logits)], max(logits)
        for twin in twins:
            start = scene.fit(twin_of(likeliest.pose, twin), MEDIUM)
            if print_log_odds(start) > 0:
                fits.append(scene.fit(start.pose, level))
                logits.append(
                    logit + _LOG_ODDS_PER_MISMATCH * (likeliest.mismatches - fits[-1].mismatches)
                )
    else:
        logits = [_LOG_ODDS_PER_QUALITY * fit.quality for fit in fits]
    odds = np.exp(np.fmax(logits, -np.inf) - np.fmax.reduce(logits))
    order = np.argsort(-odds * np.where(np.arange(len(fits)) == 0, np.exp(head_start), 1))
    return Fitted(scene, [fits[each] for each in order], odds[order] / odds.sum(), log_odds)


def _other_lean(scene: Scene, fit: Attempt) -> Attempt | None:
    """The fit at the other slant of a flat side, unless that falls back into the first."""
    start = other_lean(fit.pose, fit.plane)
    if np.linalg.norm(fit.plane[3:]) < _FLAT or _is_same(start, fit.pose):
        return None
    other = scene.fit(start, MEDIUM)
    return None if _is_same(other.pose, fit.pose) else other


def _coarse_quality(fit: Attempt) -> float:
    return fit.correlation + fit.agreement


def _distinct(fits: list[Attempt]) -> list[Attempt]:
    """Without those that repeat an earlier one."""
    kept: list[Attempt] = []
    for fit in fits:
        if not any(_is_same(fit.pose, other.pose) for other in kept):
            kept.append(fit)
    return kept


def _is_same(first: Floats, second: Floats) -> bool:
    return bool(np.linalg.norm(turn_between(first[:, :3], second[:, :3])) < _SAME_POSE_RAD)
