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
from .appearance import COARSE, MEDIUM, SHADING, Appearance
from .fitting import Attempt, Scene
from .starts import other_lean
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
_TRACK_GAIN = 2.0
"""So many matches' worth another pose must gain on a track's own."""


class Fitted(NamedTuple):
    """A close-up, and the distinct fits in it at the medium level, the best first."""

    scene: Scene
    fits: list[Attempt]


def search(solid: Appearance, frame: Frame, starts: Iterator[Floats]) -> Fitted | None:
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
    fits += _leaning_the_other_way(scene, max(fits, key=lambda fit: fit.quality))
    fits = [fit for fit in fits if fit.pose[2, 3] > solid.radius_m]
    return Fitted(scene, _distinct(sorted(fits, key=lambda fit: -fit.quality))) if fits else None


def track(solid: Appearance, frame: Frame, last: Detection, box: Box) -> Fitted | None:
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
        for other in _leaning_the_other_way(scene, best):
            best = other if other.gain > best.gain + _TRACK_GAIN else best
    return Fitted(scene, [best]) if holds(scene.aim, best.pose[:, 3], solid.radius_m) else None


def better(searched: Fitted | None, tracked: Fitted | None) -> Fitted | None:
    """A track's fit if its print shows it, unless a search has found a clearly better one."""
    if not (tracked and print_log_odds(tracked.fits[0]) > 0):
        return searched
    is_beaten = searched and searched.fits[0].gain > tracked.fits[0].gain + _TRACK_GAIN
    return searched if is_beaten else tracked


def _coarse_quality(fit: Attempt) -> float:
    return fit.correlation + fit.agreement


def _leaning_the_other_way(scene: Scene, fit: Attempt) -> list[Attempt]:
    """The fit from the other pose of the side whose print matches, if that is another."""
    start = other_lean(fit.pose, fit.plane)
    if not print_log_odds(fit) > 0 or _is_same(start, fit.pose):
        return []
    return [scene.fit(scene.fit(start, MEDIUM).pose, MEDIUM)]


def _distinct(fits: list[Attempt]) -> list[Attempt]:
    """Without those that repeat an earlier one."""
    kept: list[Attempt] = []
    for fit in fits:
        if not any(_is_same(fit.pose, other.pose) for other in kept):
            kept.append(fit)
    return kept


def _is_same(first: Floats, second: Floats) -> bool:
    return bool(np.linalg.norm(turn_between(first[:, :3], second[:, :3])) < _SAME_POSE_RAD)
