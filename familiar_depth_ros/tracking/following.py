"""Following objects from frame to frame, at a fraction of the cost of searching for them.

Its last image only tells where an object has gone. There it is fitted to its templates, so that its
depth cannot drift; and it is reported only while they fit, so that a lost one is not invented.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..alignment.patterns import FINE, MEDIUM
from ..alignment.pyramid import Pyramid
from ..alignment.verification import Fits
from ..geometry.boxes import Box
from ..recognition.pruning import same_object
from ..recognition.search import Search
from ..recognition.sightings import Sighting
from ..support.arrays import Floats
from .motion import Patch, squared_deformations

_TRUSTED_LOG_ODDS, _TRUST_SHARE = 3.0, 0.5
_MAX_TRUST = 4.5
_TRUST_FADE = 0.02
"""An object that was plain to see earns log odds that carry it through blur and glare."""
_CARRIED_SUPPORT = 0.5
"""Votes were cast in an earlier frame, and must not keep alive what has gone since."""
_SURE_LOG_ODDS = 5.0
_PATIENCE_FRAMES = 3
_MAX_TRACKS = 64
_DEFORMATION_SD = 0.07
"""From one frame to the next. A fit that changes much more has latched on to something else."""


@dataclass(eq=False)
class _Track:
    sighting: Sighting
    patch: Patch
    velocity_px: Floats
    expected: Box
    """Where it is taken to be in the newest frame."""
    trust: float
    frames_lost: int = 0

    def shows(self, sighting: Sighting) -> bool:
        return self.sighting.label == sighting.label and same_object(self.expected, sighting.box)

    def advance(self, pyramid: Pyramid) -> Fits:
        """Its fits, shifted to where it has gone."""
        fits, shift = self.sighting.fits, np.eye(3)
        shift[:2, 2] = self.patch.motion_px(pyramid, self.velocity_px * (self.frames_lost + 1))
        self.expected = self.sighting.box.shifted(*shift[:2, 2].tolist())
        supports = np.minimum(fits.supports, _CARRIED_SUPPORT)
        return Fits(
            fits.templates, shift @ fits.warps, supports, fits.cues, np.full(len(fits), self.trust)
        )


class Follower:
    """Remembers the last frame's sightings, and looks for them again in the next."""

    def __init__(self) -> None:
        self._tracks: list[_Track] = []

    def add(self, sightings: Sequence[Sighting], search: Search) -> None:
        """Take in what the search of the last frame found: new objects, and better fits of old."""
        velocities_px = [track.velocity_px for track in self._tracks] or [np.zeros(2)]
        for sighting in sightings:
            track = next((each for each in self._tracks if each.shows(sighting)), None)
            if track is None:
                # Most motion is the camera's, and so the same for all.
                velocity_px, trust = np.median(velocities_px, 0), _earned(sighting.log_odds)
                self._tracks.append(_track(sighting, search, velocity_px, trust))
            elif track.frames_lost:
                found = _track(sighting, search, track.velocity_px, track.trust)
                self._tracks[self._tracks.index(track)] = found
            else:
                fresh = ~np.isin(sighting.fits.templates, track.sighting.fits.templates)
                fresh |= sighting.fits.log_odds > track.sighting.log_odds - track.trust + 1
                fits = Fits.joined([track.sighting.fits, sighting.fits[fresh]])
                track.sighting = replace(track.sighting, fits=fits)

    def follow(self, search: Search) -> Fits:
        """The remembered objects' fits in a new frame."""
        start = Fits.joined([track.advance(search.verifier.pyramid) for track in self._tracks])
        if not len(start):
            return start
        fits = search.verifier.fit(start, MEDIUM, FINE)
        # Something in front may have pulled the coarser level off.
        again = start[fits.log_odds < _SURE_LOG_ODDS]
        if len(again):
            fits, start = (
                Fits.joined([fits, search.verifier.fit(again, FINE)]),
                Fits.joined([start, again]),
            )
        with np.errstate(all="ignore"):  # A fit may have collapsed.
            surprises = squared_deformations(start.warps, fits.warps) / (2 * _DEFORMATION_SD**2)
        fits = replace(fits, log_odds=fits.log_odds + start.log_odds - surprises)
        return fits[np.isfinite(fits.log_odds)]

    def misses_any(self, sightings: Sequence[Sighting]) -> bool:
        """Whether an object that was plain to see a frame ago is not among these."""
        return any(
            track.sighting.log_odds > _SURE_LOG_ODDS
            and not track.frames_lost
            and not any(map(track.shows, sightings))
            for track in self._tracks
        )

    def remember(self, sightings: Sequence[Sighting], search: Search) -> None:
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
            tracks.append(_track(sighting, search, velocity_px, trust))
        for track in lost:
            track.frames_lost += 1
        tracks += [track for track in lost if track.frames_lost <= _PATIENCE_FRAMES]
        self._tracks = tracks[:_MAX_TRACKS]


def _track(sighting: Sighting, search: Search, velocity_px: Floats, trust: float) -> _Track:
    half_size = search.catalogue.shapes.half_sizes[sighting.fits.templates[0]]
    patch = Patch(search.verifier.pyramid, sighting.fits.warps[0], half_size)
    return _Track(sighting, patch, velocity_px, sighting.box, trust)


def _earned(log_odds: float) -> float:
    return min(max(_TRUST_SHARE * (log_odds - _TRUSTED_LOG_ODDS), 0.0), _MAX_TRUST)
