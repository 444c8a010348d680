"""Finding the image that has another message's stamp."""

import time
from collections import OrderedDict, deque
from collections.abc import Callable
from typing import Any, NamedTuple

from ...messages.detections import stamp_ns

_MOST_IMAGES = 1000
_MOST_WAITING = 100
# Older images than a paired one may still be wanted, if two detectors share a topic.
_STRAGGLERS_S = 1.0
# A detector that copies its images' stamps misses only a few in a row, whose images were lost.
_MISSES_OF_A_COPIER = 10
# Stamps that have passed through a float differ by less than this.
_ROUNDING_NS = 10**6
# A detector that works on every frame may be this far behind the camera.
_LONGEST_LAG_NS = 30 * 10**9


class _Arrival(NamedTuple):
    message: Any
    moment_s: float


class Pairing:
    """Delivers each message once and in order: with its image, or with None if that is not coming.

    Either may arrive first. The memory is bounded, and all calls come from one thread.

    Attributes:
        timeout_s: How long a message waits for its image.
        budget_bytes: The memory for images. The newest one is kept even if it is larger.
    """

    def __init__(self, deliver: Callable[[Any, Any], None], latest_s: float = 0.0) -> None:
        """A message that is stamped up to `latest_s` after an image may be paired with that one.

        This serves publishers that stamp with their own clock. It is not done while they copy
        their images' stamps, because the previous image is no substitute for a lost one.
        """
        self._latest_ns = latest_s * 1e9
        self._misses = _MISSES_OF_A_COPIER
        self._first_ns: int | None = None
        self.timeout_s = 0.0
        self.budget_bytes = 0
        self._deliver = deliver
        self._images: OrderedDict[int, _Arrival] = OrderedDict()
        self._newest: _Arrival | None = None
        self._bytes = 0
        self._waiting: deque[_Arrival] = deque()

    @property
    def newest_image(self) -> Any:
        """The image that arrived last, or None."""
        return next(reversed(self._images.values())).message if self._images else None

    def fresh_image(self, max_age_s: float) -> Any:
        """The newest image unless it is older than `max_age_s`. Any thread may call this."""
        newest = self._newest
        is_fresh = newest and time.monotonic() - newest.moment_s <= max_age_s
        return newest.message if newest and is_fresh else None

    def predates_images(self, message: Any) -> bool:
        """Whether its image went by before the first one arrived here, as happens at a start."""
        first_ns = self._first_ns
        return first_ns is None or 0 < first_ns - stamp_ns(message.header) < _LONGEST_LAG_NS

    def add_image(self, image: Any) -> None:
        stamp = stamp_ns(image.header)
        if self._first_ns is None:
            self._first_ns = stamp
        if stamp in self._images:
            self._forget(stamp)
        self._images[stamp] = self._newest = _Arrival(image, time.monotonic())
        self._bytes += len(image.data)
        while len(self._images) > (1 if self._bytes > self.budget_bytes else _MOST_IMAGES):
            self._forget(next(iter(self._images)))
        self.release(overtaken_by_ns=stamp)

    def add_message(self, message: Any) -> None:
        self._waiting.append(_Arrival(message, time.monotonic()))
        self.release()

    def release(self, overtaken_by_ns: float = float("-inf")) -> None:
        """Deliver each message whose image has come, has been overtaken by a later one, or is
        overdue."""
        while self._waiting:
            message, since_s = self._waiting[0]
            stamp = stamp_ns(message.header)
            image = self._images.get(stamp)
            if not (
                image
                or stamp < overtaken_by_ns
                or time.monotonic() - since_s >= self.timeout_s
                or len(self._waiting) > _MOST_WAITING
            ):
                return
            self._waiting.popleft()
            self._misses = 0 if image else self._misses + 1
            if self._latest_ns and self._misses > _MISSES_OF_A_COPIER:
                image = self._last_before(stamp)
            self._deliver(message, image.message if image else None)

    def forget_images_before(self, image: Any) -> None:
        """Free the images that came well before this one, which has just been delivered."""
        limit_s = self._images[stamp_ns(image.header)].moment_s - _STRAGGLERS_S
        while (oldest := next(iter(self._images.items())))[1].moment_s < limit_s:
            self._forget(oldest[0])

    def clear_images(self) -> None:
        self._images.clear()
        self._newest = self._first_ns = None
        self._bytes = 0

    def _last_before(self, stamp: int) -> _Arrival | None:
        near = [each for each in self._images if -_ROUNDING_NS < stamp - each <= self._latest_ns]
        return self._images[max(near)] if near else None

    def _forget(self, stamp: int) -> None:
        self._bytes -= len(self._images.pop(stamp).message.data)
