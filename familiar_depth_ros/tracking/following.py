"""Finding tracked objects again, at a fraction of the cost of searching for them.

Its last image only tells where an object has gone. There it is fitted to its templates, so that its
pose cannot drift, and it is reported only while they fit, so that a lost one is not invented.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import exp

import numpy as np

from ..alignment.patterns import FINE, MEDIUM
from ..alignment.verification import Fits
from ..detection import Detection
from ..geometry.boxes import Box
from ..geometry.warps import jacobians
from ..recognition.places import same_place
from ..recognition.search import Finds, Search
from ..recognition.sightings import gather_sightings
from ..support.arrays import Floats
from .track import Track

_HOPEFUL_FRAMES = 2
"""For so long a lost object is fitted even where nothing looks like it, as in a blurred frame."""
_CARRIED_SUPPORT = 0.5
"""Votes were cast in an earlier frame, and must not keep alive what has gone since."""
_SURE_LOG_ODDS, _SHAKY_LOG_ODDS = 6.0, 4.0
"""A track with less tries its best template, or all, again at the finest level alone, since glare
or something in front may have pulled the coarser one off."""
_FAINT_SHARE = 0.2
"""Of the threshold: the least score that a member's past can lift above it."""
_DEFORMATION_SD = 0.07
"""From one frame to the next. A fit that changes much more has latched on to something else."""


def follow(tracks: Sequence[Track], search: Search) -> Finds:
    """What the searched frame shows where these tracks are expected."""
    hopeful = [t for t in tracks if t.unseen_frames <= _HOPEFUL_FRAMES or t.trust.is_recognisable]
    starts = [_moved_fits(track, track.fits) for track in hopeful if track.fits]
    sightings = gather_sightings(_refit(starts, search), search.catalogue) if starts else []
    return Finds(sightings, _members([track for track in hopeful if not track.fits], search))


def _moved_fits(track: Track, fits: Fits) -> Fits:
    """A track's fits where it has gone, with its prior as their log odds."""
    shift, moved = np.eye(3), track.box - track.seen.box
    shift[:2, 2] = (moved[:2] + moved[2:]) / 2
    supports = np.minimum(fits.supports, _CARRIED_SUPPORT)
    priors = np.full(len(fits), track.prior_log_odds)
    return Fits(fits.templates, shift @ fits.warps, supports, fits.cues, priors)


def _refit(starts: list[Fits], search: Search) -> Fits:
    """From each track's fits."""
    start, counts = Fits.joined(starts), [len(each) for each in starts]
    fits = search.verifier.fit(start, MEDIUM, FINE)
    firsts = np.cumsum([0, *counts[:-1]])
    bests = np.maximum.reduceat(fits.log_odds, firsts)
    retried = np.repeat(bests < _SHAKY_LOG_ODDS, counts)
    retried[firsts] = bests < _SURE_LOG_ODDS
    again = start[retried]
    if len(again):
        fits = Fits.joined([fits, search.verifier.fit(again, FINE)])
        start = Fits.joined([start, again])
    with np.errstate(all="ignore"):  # A fit may have collapsed.
        surprises = squared_deformations(start.warps, fits.warps) / (2 * _DEFORMATION_SD**2)
    fits = replace(fits, log_odds=fits.log_odds + start.log_odds - surprises)
    return fits[np.isfinite(fits.log_odds)]


def squared_deformations(before: Floats, after: Floats) -> Floats:
    """(n,): the squared strain between two lists of warps. A shift or a roll is none."""
    change = np.linalg.solve(*(jacobians(warps).transpose(0, 2, 1) for warps in (before, after)))
    return (((change @ change.transpose(0, 2, 1) - np.eye(2)) / 2) ** 2).sum((1, 2))


def _members(tracks: Sequence[Track], search: Search) -> list[Detection]:
    """The categories' members near these tracks, each with the prior of the track that it fits."""
    if not tracks:
        return []
    near = [replace(track.seen, box=Box(*track.box.tolist())) for track in tracks]
    settings = replace(search.settings, threshold=search.settings.threshold * _FAINT_SHARE)
    members = []
    for found in replace(search, settings=settings).members(near):
        priors = [
            track.prior_log_odds
            for track, expected in zip(tracks, near, strict=True)
            if same_place(found.box, expected.box)
        ]
        total = found.score + sum(rival.score for rival in found.rivals)
        factor = 1 / (total + max(1 - total, 0.0) * exp(-max(priors, default=0.0)))
        rivals = tuple(replace(rival, score=rival.score * factor) for rival in found.rivals)
        members.append(replace(found, score=found.score * factor, rivals=rivals))
    return members
