"""Following objects from frame to frame, at a fraction of the cost of searching for them.

An object is always fitted to its templates, never to its last image, so that its depth cannot
drift; and it is reported only while they still fit, so that a lost object is not invented.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..geometry.boxes import Box
from .patterns import COARSE, FINE, MEDIUM
from .pruning import same_object
from .search import Search
from .sightings import Sighting
from .verification import Fits, Verifier
from .votes import unit_sizes_px

_TRUST_SHARE = 0.5
_MAX_TRUST = 4.5
_TRUST_FADE = 0.02
"""An object that was plain to see earns log odds that carry it through blur and glare."""
_CARRIED_SUPPORT = 1.0
"""Votes were cast in an earlier frame, and must not keep alive what has gone since."""
_SURE_LOG_ODDS = 5.0
_PATIENCE_FRAMES = 3
_MAX_TRACKS = 64
_OFFSETS_UNITS = np.mgrid[-4:5, -4:5].reshape(2, -1).T * 0.2
_OFFSET_PRIOR = np.exp(-0.1 * (_OFFSETS_UNITS**2).sum(1))


@dataclass(eq=False)
class _Track:
    sighting: Sighting
    velocity_px: Floats
    expected: Box
    """Where it is taken to be in the newest frame."""
    trust: float
    frames_lost: int = 0

    def shows(self, sighting: Sighting) -> bool:
        return self.sighting.label == sighting.label and same_object(self.expected, sighting.box)

    def advance(self, verifier: Verifier) -> Fits:
        """Its fits at the place, near where it was heading, that looks most like it."""
        fits = self.sighting.fits
        shifts = np.tile(np.eye(3), (len(_OFFSETS_UNITS), 1, 1))
        heading_px = self.velocity_px * (self.frames_lost + 1)
        shifts[:, :2, 2] = heading_px + _OFFSETS_UNITS * unit_sizes_px(fits.warps[:1])
        likeness = verifier.glance(fits.templates[:1].repeat(len(shifts)), shifts @ fits.warps[0])
        shift = shifts[np.argmax(likeness * _OFFSET_PRIOR)]
        self.expected = self.sighting.box.shifted(*shift[:2, 2].tolist())
        supports = np.minimum(fits.supports, _CARRIED_SUPPORT)
        return Fits(
            fits.templates, shift @ fits.warps, supports, fits.cues, np.full(len(fits), self.trust)
        )


class Follower:
    """Remembers the last frame's sightings, and looks for them again in the next."""

    def __init__(self) -> None:
        self._tracks: list[_Track] = []

    def add(self, sightings: Sequence[Sighting]) -> None:
        """Take in what a search of the last frame found: new objects, and better fits of old."""
        velocities_px = [track.velocity_px for track in self._tracks] or [np.zeros(2)]
        for sighting in sightings:
            track = next((each for each in self._tracks if each.shows(sighting)), None)
            if track is None:
                # Most motion is the camera's, and so the same for all.
                self._tracks.append(
                    _Track(
                        sighting,
                        np.median(velocities_px, 0),
                        sighting.box,
                        _earned(sighting.log_odds),
                    )
                )
            elif track.frames_lost:
                track.sighting, track.frames_lost = sighting, 0
            else:
                fresh = ~np.isin(sighting.fits.templates, track.sighting.fits.templates)
                fresh |= sighting.fits.log_odds > track.sighting.log_odds - track.trust + 1
                fits = Fits.joined([track.sighting.fits, sighting.fits[fresh]])
                track.sighting = replace(track.sighting, fits=fits)

    def follow(self, search: Search) -> Fits:
        """The remembered objects' fits in a new frame."""
        start = Fits.joined([track.advance(search.verifier) for track in self._tracks])
        if not len(start):
            return start
        fits = search.verifier.fit(start, COARSE, MEDIUM, FINE)
        # Something in front may have pulled the coarse levels off.
        again = start[fits.log_odds < _SURE_LOG_ODDS]
        if len(again):
            fits, start = (
                Fits.joined([fits, search.verifier.fit(again, FINE)]),
                Fits.joined([start, again]),
            )
        fits = replace(fits, log_odds=fits.log_odds + start.log_odds)
        return fits[np.isfinite(fits.log_odds)]

    def misses_any(self, sightings: Sequence[Sighting]) -> bool:
        """Whether an object that was plain to see a frame ago is not among these."""
        return any(
            track.sighting.log_odds > _SURE_LOG_ODDS
            and not track.frames_lost
            and not any(map(track.shows, sightings))
            for track in self._tracks
        )

    def remember(self, sightings: Sequence[Sighting]) -> None:
        """Keep this frame's sightings and, for a moment, those that it did not confirm."""
        lost, tracks = self._tracks, []
        for sighting in sightings:
            velocity_px, trust = np.zeros(2), 0.0
            if earlier := next((track for track in lost if track.shows(sighting)), None):
                lost.remove(earlier)
                trust = earlier.trust
                moved_px = np.subtract(sighting.box.centre, earlier.sighting.box.centre)
                velocity_px = moved_px / (earlier.frames_lost + 1)
            trust = max(trust - _TRUST_FADE, _earned(sighting.log_odds - trust))
            tracks.append(_Track(sighting, velocity_px, sighting.box, trust))
        for track in lost:
            track.frames_lost += 1
        tracks += [track for track in lost if track.frames_lost <= _PATIENCE_FRAMES]
        self._tracks = tracks[:_MAX_TRACKS]


def _earned(log_odds: float) -> float:
    return min(max(_TRUST_SHARE * log_odds, 0.0), _MAX_TRUST)
