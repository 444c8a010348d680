"""Consecutive frames: known objects are followed in each, and new ones searched for in some."""

from dataclasses import replace

from ..alignment.verification import Fits
from ..detection import Detection
from ..recognition.search import Finds, Search
from ..recognition.sightings import gather_sightings
from ..support.parallel import Future
from .following import Follower

SEARCH_PERIOD_FRAMES = 4


class Tracker:
    """A full search runs beside the caller, and its finds are followed into the next frame.

    So no frame waits for one, unless an object has vanished: then the camera may have jumped.
    """

    def __init__(self) -> None:
        self._follower = Follower()
        self._members: list[Detection] = []
        self._last: Search | None = None
        self._pending: Future[Finds] | None = None
        self._frames_since_search = 0

    def track(self, search: Search) -> list[Detection]:
        """The next frame's detections, before pruning."""
        if self._last and self._pending:
            news, self._pending = search.likely(self._pending.result()), None
            self._follower.add(news.sightings, self._last)
            self._members += news.members
        self._frames_since_search += 1
        if self._frames_since_search >= SEARCH_PERIOD_FRAMES:
            # The copy is for callers who read each frame into one buffer.
            search = replace(search, image=search.image.copy())
            self._pending, self._frames_since_search = Future(search.everywhere), 0
        followed = gather_sightings(self._follower.follow(search), search.catalogue)
        finds = Finds(followed, search.members(self._members) if self._members else ())
        vanished = self._follower.misses_any(search.likely(finds).sightings)
        if vanished or not self._last or self._last.size_px != search.size_px:
            found = self._pending.result() if self._pending else search.everywhere()
            fits = Fits.joined([each.fits for each in (*followed, *found.sightings)])
            finds = Finds(gather_sightings(fits, search.catalogue), found.members)
            self._pending, self._frames_since_search = None, 0
        likely = search.likely(finds)
        self._follower.remember(likely.sightings, search)
        self._members, self._last = list(likely.members), search
        return search.detections(finds)
