"""A model's objects in consecutive frames: predict, follow, search if need be, locate, filter."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from ..alignment.verification import Fits
from ..detection import Detection
from ..geometry.boxes import Box
from ..recognition.places import same_object, same_place
from ..recognition.search import Finds, Search
from ..recognition.sightings import gather_sightings
from ..support.parallel import in_halves
from .following import follow
from .motion import at_rest
from .places import Place, likely_places, locate
from .schedule import Schedule
from .track import Track
from .tracker import Tracker

_PLAIN_LOG_ODDS = 5.0
"""An object with such evidence does not just fade. If it is gone, the camera may have jumped."""
_WORTH_SHARING = 4
"""So many poses take long enough to be split between two threads."""


class _Observation(NamedTuple):
    """A track in this frame, with the evidence of this frame alone."""

    track: Track
    found: Detection
    fits: Fits | None
    log_odds: float


def track_frame(
    search: Search, stamp_s: float | None, tracker: Tracker, schedule: Schedule
) -> list[Detection]:
    """The next frame's detections, best first."""
    tracker.advance(search.image, stamp_s, search.size_px)
    newcomers = schedule.collect(tracker)
    tracker.predict(newcomers)
    resting, places = _find(search, tracker, schedule, may_rest=not newcomers)
    tracks = tracker.assign([place.found for place in places], resting)
    observations = _one_for_each_solid(_observe(places, tracks, search), resting)
    for each in observations:
        each.track.fits = each.fits
    results = tracker.correct(
        [each.track for each in observations] + resting,
        [each.found for each in observations] + [track.seen for track in resting],
        search.camera,
    )
    for each in observations:
        each.track.trust.earn(each.log_odds, each.track.patch)
    likely = (found for found in results if found.score >= search.settings.threshold)
    return sorted(likely, key=lambda found: -found.score)


def _one_for_each_solid(
    observations: Sequence[_Observation], resting: Sequence[Track]
) -> list[_Observation]:
    """Two sides of a solid are two places, until their poses give both the box of the whole."""

    def same(first: Detection, second: Detection) -> bool:
        is_solid = bool(first.bounds_m) and first.bounds_m[0][2] < first.bounds_m[1][2]
        return is_solid and first.name == second.name and same_object(first.box, second.box)

    kept: list[_Observation] = []
    for each in observations:
        twin = next((i for i, other in enumerate(kept) if same(each.found, other.found)), None)
        if twin is not None:
            pair = kept[twin], each
            oldest = min(pair, key=lambda one: int(one.track.id) if one.track.id else inf).track
            kept[twin] = max(pair, key=lambda one: one.log_odds)._replace(track=oldest)
        elif not any(same(each.found, track.seen) for track in resting):
            kept.append(each)
    return kept


def _find(
    search: Search, tracker: Tracker, schedule: Schedule, may_rest: bool
) -> tuple[list[Track], list[Place]]:
    """The tracks whose pixels have not changed, and the places of all other objects."""
    frame = tracker.frame
    assert frame
    urgent = schedule.cannot_wait(tracker)
    resting = at_rest(tracker.tracks, frame) if may_rest and not urgent else []
    moving = [track for track in tracker.tracks if track not in resting]
    finds = follow(moving, search)
    places = likely_places(finds, search)
    if urgent or any(_has_vanished(track, places) for track in moving):
        parts = finds, follow(resting, search), schedule.search_now(search, frame)
        fits = Fits.joined([each.fits for part in parts for each in part.sightings])
        members = [each for part in parts for each in part.members]
        return [], likely_places(Finds(gather_sightings(fits, search.catalogue), members), search)
    schedule.search_if_due(search, frame)
    others = (p for p in places if not any(same_place(p.found.box, t.seen.box) for t in resting))
    return resting, list(others)


def _observe(
    places: Sequence[Place], tracks: Sequence[Track], search: Search
) -> list[_Observation]:
    """Name each place by its track's evidence and locate it, leaving out the impossible ones."""

    def observe(place: Place, track: Track) -> _Observation | None:
        named = place._replace(found=track.names.pool(place.found, track.unseen_s))
        found = locate(named, search, track.reported)
        log_odds = place.log_odds - track.prior_log_odds
        return _Observation(track, found, named.all_fits, log_odds) if found else None

    parts = in_halves(
        lambda part: list(map(observe, places[part], tracks[part])), len(places), _WORTH_SHARING
    )
    return [each for part in parts for each in part if each]


def _has_vanished(track: Track, places: Sequence[Place]) -> bool:
    """Whether an object that was plain to see a frame ago is gone."""
    if track.unseen_frames > 1 or not track.id or track.trust.log_odds < _PLAIN_LOG_ODDS:
        return False
    box = Box(*track.box.tolist())
    return not any(same_object(box, place.found.box) for place in places)
