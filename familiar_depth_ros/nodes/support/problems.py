"""What is wrong with a node: said once in the log, and shown in diagnostics while it lasts."""

import re
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ...errors import FamiliarDepthError

_CURRENT_S = 2.0
_REMEMBERED_S = 10.0
_MOST_REMEMBERED = 32


class Problems:
    """A problem is logged when it begins, and again only after it has been gone for a while."""

    def __init__(self, log: Callable[[str], object]) -> None:
        self._log = log
        self._last_seen: dict[str, tuple[float, str]] = {}
        self._lock = threading.Lock()

    def report(self, message: str) -> bool:
        """Note a problem, as often as it occurs, and tell whether it was logged this time.

        Messages that differ only in their numbers are one problem.
        """
        kind, now = re.sub(r"\d+", "", message), time.monotonic()
        with self._lock:
            self._last_seen = self._seen_since(now - _REMEMBERED_S)
            is_new = kind not in self._last_seen
            if is_new and len(self._last_seen) >= _MOST_REMEMBERED:
                return False
            self._last_seen[kind] = now, message
        if is_new:
            self._log(message)
        return is_new

    def current(self) -> list[str]:
        """The first line of each problem that has just been reported."""
        with self._lock:
            recent = self._seen_since(time.monotonic() - _CURRENT_S)
        return [message.partition("\n")[0] for _, message in recent.values()]

    @contextmanager
    def survived(self) -> Iterator[None]:
        """Report whatever the block raises, and go on: a robot needs its node more than a crash."""
        try:
            yield
        except FamiliarDepthError as error:
            self.report(str(error))
        except Exception as error:
            self.report(f"internal error: {error!r}\n{traceback.format_exc()}")

    def _seen_since(self, moment: float) -> dict[str, tuple[float, str]]:
        return {kind: seen for kind, seen in self._last_seen.items() if seen[0] > moment}
