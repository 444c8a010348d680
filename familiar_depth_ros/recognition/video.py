"""The pipeline on consecutive frames: tracks propose, a full search runs now and then, and the
tracker filters the results."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ..detection import Detection
from ..geometry.boxes import Box
from ..geometry.suppression import same_object, same_place
from ..support.records import changed
from ..tracking.prediction import at_rest
from ..tracking.track import Track
from ..tracking.tracker import Tracker
from .hypothesis import Hypothesis, merged
from .pipeline import find, resolve
from .schedule import Schedule, is_jolt
from .search import Search
from .track_proposer import Memory, propose_tracks

_CLEAR_LOG_ODDS = 4.0
"""An object with such evidence does not just fade. If it is gone, the camera may have jumped."""
_IN_VIEW_SHARE = 0.7
"""With less of its box in the image, it has only left the picture."""
_SURE_SCORE = 0.7
"""A new object with less waits for a second frame, which most false ones never get."""


class VideoPipeline:
    """One camera's frames under one model. The `tracker`, and so the ids, may outlast the model."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker, self._schedule = tracker, Schedule()
        self._memories: dict[Track, Memory] = {}

    def detect(self, search: Search) -> list[Detection]:
        """The next frame's objects that reach the threshold, best first."""
        tracker, frame = self._tracker, search.frame
        # Predict where the tracks are. Objects that a background search has found join them.
        tracker.advance(frame.image, frame.camera, frame.stamp_s, frame.camera_pose)
        newcomers = self._schedule.collect(tracker)
        tracker.predict(list(newcomers))
        known = self._memories | newcomers
        self._memories = {track: known.get(track) or Memory() for track in tracker.tracks}
        self._update_trust()

        # Run the pipeline. A track at rest keeps its last detection, and is not measured again.
        resting, hypotheses = self._find(search, may_rest=not newcomers)
        hypotheses = [
            each
            for each in resolve(search, hypotheses, _expected(tracker.tracks))
            if not any(_shows(each, track.seen) for track in resting)
        ]

        # Associate the results with the tracks, settle their names, and filter them.
        tracks = tracker.assign([each.detection for each in hypotheses], resting)
        named = []
        for track, each in zip(tracks, hypotheses, strict=True):
            track.is_rigid, memory = each.is_rigid, self._memories.setdefault(track, Memory())
            named.append(memory.names.pool(each.detection, track.unseen_s).covering_rivals())
        new = [track for track in tracks if not track.id]
        results = tracker.correct(tracks + resting, named + [track.seen for track in resting])
        for track, each in zip(tracks, hypotheses, strict=True):
            self._memories[track].learn(each, track.patch)
        tentative = {track.id for track in new if tracker.is_continuous}
        likely = (
            found
            for found in results
            if found.score >= max(search.settings.threshold, _SURE_SCORE * (found.id in tentative))
        )
        return sorted(likely, key=lambda found: -found.score)

    def _update_trust(self) -> None:
        """Age each track's trust, and correlate its reference patch with the newest frame."""
        older, pixels = [], self._tracker.pixels
        assert pixels
        for track, memory in self._memories.items():
            memory.trust.fade(self._tracker.step.duration_s)
            if np.isfinite(track.correlation):
                memory.trust.likeness = track.correlation
                if memory.trust.reference is not None and memory.trust.reference is not track.patch:
                    older.append((memory.trust, track.expected_box))
        if older:
            patches = np.array([trust.reference for trust, _ in older])
            matches = pixels.match(patches, np.array([box for _, box in older]))
            for (trust, _), likeness in zip(older, matches.correlations.tolist(), strict=True):
                trust.likeness = likeness

    def _find(self, search: Search, may_rest: bool) -> tuple[list[Track], list[Hypothesis]]:
        """The tracks whose pixels have not changed, and hypotheses of all other objects.

        Tracks that move are always fitted again. New objects are sought in one of three ways: all
        over and at once, only in what a jolt has uncovered, or now and then on another thread.
        """
        tracker, schedule, pixels = self._tracker, self._schedule, self._tracker.pixels
        assert pixels

        def refit(tracks: Sequence[Track]) -> list[Hypothesis]:
            return find(search, [partial(propose_tracks, tracks, self._memories)])

        urgent = schedule.cannot_wait(tracker)
        resting = at_rest(tracker.tracks, pixels) if may_rest and not urgent else []
        moving = [track for track in tracker.tracks if track not in resting]
        tracked = refit(moving)
        if urgent or any(self._has_vanished(track, tracked) for track in moving):
            searched = schedule.search_now(search, pixels)
            return [], merged([*tracked, *refit(resting), *searched], search.catalogue)
        if is_jolt(tracker):
            new = schedule.search_new(search, tracker, _doubted(moving, tracked))
            return resting, merged([*tracked, *new], search.catalogue) if new else tracked
        schedule.search_if_due(search, tracker)
        return resting, tracked

    def _has_vanished(self, track: Track, hypotheses: Sequence[Hypothesis]) -> bool:
        """Whether an object that was clearly seen a frame ago is gone."""
        was_clear = self._memories[track].trust.log_odds >= _CLEAR_LOG_ODDS
        if track.unseen_frames > 1 or not track.id or not was_clear:
            return False
        box, pixels = track.expected_box, self._tracker.pixels
        assert pixels
        if box.intersection(Box(0, 0, *pixels.size_px)).area < _IN_VIEW_SHARE * box.area:
            return False
        likely = (each for each in hypotheses if each.log_odds + each.prior_log_odds > 0)
        return not any(same_object(box, each.detection.box) for each in likely)


def _doubted(tracks: Sequence[Track], hypotheses: Sequence[Hypothesis]) -> list[Box]:
    """The predicted boxes of the tracks that fitted poorly, where another template may fit."""
    clear = [each.detection.box for each in hypotheses if each.log_odds >= _CLEAR_LOG_ODDS]
    boxes = (track.expected_box for track in tracks)
    return [box for box in boxes if not any(same_object(box, other) for other in clear)]


def _expected(tracks: Sequence[Track]) -> list[Detection]:
    """Each track's last result, with the box where it should be now."""
    return [changed(t.reported, box=t.expected_box) for t in tracks if t.reported]


def _shows(hypothesis: Hypothesis, other: Detection) -> bool:
    """Whether a hypothesis is of the same object as a detection."""
    found = hypothesis.detection
    return (same_object if found.name == other.name else same_place)(found.box, other.box)
