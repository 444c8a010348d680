"""Videos in, through OpenCV's FFmpeg: upright, with their own stamps, and with damage named."""

from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path

import cv2

from ..errors import MediaError
from ..messages.pictures import check_size
from .containers import Framing, read_framing
from .frames import DEFAULT_RATE_HZ, DamageError, Entry, InputFrame, OnFault, Source, ignore_fault

_ROTATIONS = {1: cv2.ROTATE_90_CLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_COUNTERCLOCKWISE}
_STAMP_PRECISION_S = 0.001  # Matroska rounds to milliseconds.
_SPARE_GRABS = 8  # OpenCV fails alike at a bad packet and at the end, so it is asked again.
_MOST_GRABS = 10_000  # Five minutes of bad packets, however many a header promises.
_MOST_REORDERED = 16  # H.264 may store a frame this far from its place.
_FRAMES_BEFORE_START = 4  # On which a seek is checked.


class Video(Source):
    """Frames are numbered as they come. Those that a hole took are counted too."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, None, consecutive=True)
        capture = self._capture()
        length, rate_hz = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
        self.length = int(length) if length > 0 else None
        self.rate_hz = self._own_rate_hz = rate_hz if 0 < rate_hz <= 1000 else DEFAULT_RATE_HZ
        sides = capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
        check_size((int(sides[0]), int(sides[1])), str(path))
        # FFmpeg plays any text file as a film of a terminal.
        is_text = capture.get(cv2.CAP_PROP_FOURCC) == cv2.VideoWriter_fourcc(*"ansi")
        if is_text or self._grab(capture, 0) is None:
            if not self._framing.indexed:
                raise MediaError(
                    f"{path}: the recording is unfinished or cut short, and lacks its index: "
                    "a tool such as untrunc rebuilds that from a whole video of the same camera"
                )
            raise MediaError(f"{path}: not a readable image, video or bag")
        self._first_s = _position_s(capture)
        turns = round(capture.get(cv2.CAP_PROP_ORIENTATION_META) / 90)
        # That release alone reports the angle anticlockwise, and so turns videos upside down.
        self._quarter_turns = (-turns if cv2.__version__.startswith("4.6.") else turns) % 4

    @property
    def duration_s(self) -> float | None:
        return self.length and self.length / self._own_rate_hz

    def entries(self, on_damage: OnFault = ignore_fault) -> Iterator[Entry]:
        capture, clock = self._seek()
        framing, reported = self._framing, False
        # With a sound track's packets among them, it is unknown which frames precede a hole.
        intact = sum(framing.track_lengths.values()) if len(framing.track_lengths) == 1 else 0
        while (failures := self._grab(capture, clock.count)) is not None:
            clock.failures += failures
            time_s = self._time_s(capture)
            past_hole = framing.holed and clock.count >= intact - _MOST_REORDERED
            # After a hole, a decoder may give out a frame that it had held back.
            if time_s is None or ((past_hole or clock.failures) and 0 < time_s <= clock.time_s):
                continue
            lost = clock.advance(time_s, past_hole)
            stamp_ns = round(clock.time_s * 1e9)
            if stamp_ns / 1e9 < self.start_s:
                continue
            if lost:
                reported = True
                on_damage(self._damage(f"frames {lost[0]} to {lost[-1]} are lost"))
            if stamp_ns / 1e9 >= self.end_s:
                return
            yield str(clock.count - 1), partial(self._retrieve, capture, clock.count - 1, stamp_ns)
        if self._ends_early(clock):
            stated = f" of its {self.length}" if (self.length or 0) > clock.count else ""
            on_damage(DamageError(f"{self.path}: cut short after {clock.count}{stated} frames"))
        elif (clock.failures or framing.holed) and not reported:
            on_damage(self._damage("some frames are lost or spoilt"))

    @cached_property
    def _framing(self) -> Framing:
        return read_framing(self.path)

    def _capture(self) -> "cv2.VideoCapture":
        # An absolute path is never taken for a network address.
        capture = cv2.VideoCapture(str(self.path.absolute()), cv2.CAP_FFMPEG)
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)
        return capture

    def _grab(self, capture: "cv2.VideoCapture", number: int) -> int | None:
        """Decode the next frame. Returns how many packets failed before it, or None at the end."""
        if capture.grab():
            return 0
        # Only an MP4's count is exact, and only there does each packet of a hole fail on its own.
        remaining = (self.length or 0) - number if self._framing.kind == "mp4" else 0
        attempts = _SPARE_GRABS + min(max(remaining, 0), _MOST_GRABS)
        return next((count for count in range(1, attempts) if capture.grab()), None)

    def _time_s(self, capture: "cv2.VideoCapture") -> float | None:
        """The grabbed frame's time, or None if a hole on either side has made it unknown."""
        if self._framing.kind != "avi":
            return _position_s(capture)
        # An AVI has no stamps. FFmpeg counts the packets that it finds, from the decoder's delay.
        time_s, runs = _position_s(capture) - self._first_s, self._framing.runs
        index = round(time_s * self._own_rate_hz)
        if index < runs[0] or len(runs) == 1:
            return time_s
        # After the last hole, frames can be counted back from the end.
        if self._framing.cut or not self.length or index < self._packets_found - runs[-1]:
            return None
        return time_s + (self.length - self._packets_found) / self._own_rate_hz

    @cached_property
    def _packets_found(self) -> int:
        """FFmpeg's count at the end of a holed AVI, in which remnants of packets may figure."""
        capture, count = self._capture(), 0
        while self._grab(capture, count) is not None:
            index = round((_position_s(capture) - self._first_s) * self._own_rate_hz)
            count = max(count, index) + 1
        return count

    def _seek(self) -> tuple["cv2.VideoCapture", "_Clock"]:
        """A capture and its clock, shortly before `start_s`.

        Only at a constant rate is a frame's number known without decoding from the start.
        """
        framing, capture = self._framing, self._capture()
        clock = _Clock(self._own_rate_hz, int(self.start_s * self._own_rate_hz))
        first = clock.count - _FRAMES_BEFORE_START
        is_counted = framing.kind == "mp4" or self.length in framing.track_lengths.values()
        if first > 0 and is_counted and not framing.holed:
            capture.set(cv2.CAP_PROP_POS_FRAMES, first)
            if all(
                capture.grab() and clock.is_regular(number, self._time_s(capture) or 0.0)
                for number in range(first, clock.count)
            ):
                return capture, clock
            capture = self._capture()
        return capture, _Clock(self._own_rate_hz)

    def _ends_early(self, clock: "_Clock") -> bool:
        framing = self._framing
        if not framing.kind:  # The stated duration is then the only sign, and a rough one.
            return clock.time_s < 0.9 * (self.duration_s or 0) - 1
        return framing.cut or (framing.blank_tail and clock.count < (self.length or 0))

    def _damage(self, loss: str) -> DamageError:
        return DamageError(f"{self.path}: the video is damaged: {loss}")

    def _retrieve(self, capture: "cv2.VideoCapture", number: int, stamp_ns: int) -> InputFrame:
        decoded, image = capture.retrieve()
        if not decoded:
            raise MediaError(f"{self.path}: frame {number} is damaged")
        if self._quarter_turns:
            image = cv2.rotate(image, _ROTATIONS[self._quarter_turns])
        return InputFrame(str(number), image, stamp_ns, quarter_turns=self._quarter_turns)


class _Clock:
    """Numbers frames by their times.

    Attributes:
        count: The frames so far, lost ones included.
        time_s: The last one's time.
        failures: The packets that could not be decoded.
    """

    def __init__(self, rate_hz: float, count: int = 0) -> None:
        self.count, self.time_s, self.failures = count, (count - 1) / rate_hz, 0
        self._rate_hz, self._step_s, self._lost = rate_hz, 1 / rate_hz, 0

    def is_regular(self, number: int, time_s: float) -> bool:
        """Whether a constant rate puts that frame at that time."""
        return abs(number / self._rate_hz - time_s) <= _STAMP_PRECISION_S

    def advance(self, time_s: float, past_hole: bool) -> range:
        """Take the next frame, and return the numbers of those that were lost before it.

        Only in a damaged file does a pause stand for lost frames; elsewhere the rate has changed.
        """
        # A bare stream has no stamps, and some versions give none to the last few frames.
        time_s = time_s if time_s > self.time_s else self.time_s + self._step_s
        lost = max(round((time_s - self.time_s) / self._step_s) - 1, 0)
        if (past_hole or self.failures) and self.is_regular(self.count - 1, self.time_s):
            lost = max(round(time_s * self._rate_hz) - self.count, 0)
        elif not past_hole and lost:  # The decoder's delay puts the pause after the failures.
            lost = max(self.failures - self._lost, 0)
        number, self._lost = self.count + lost, self._lost + lost
        if self.is_regular(number, time_s):
            time_s = number / self._rate_hz
        self._step_s = max((time_s - self.time_s) / (lost + 1), _STAMP_PRECISION_S)
        self.count, self.time_s = number + 1, time_s
        return range(number - lost, number)


def _position_s(capture: "cv2.VideoCapture") -> float:
    return capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
