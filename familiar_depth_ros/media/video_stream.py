"""One pass through a video file: its frames, each with its number and its time."""

import re
from collections.abc import Iterator
from functools import partial
from heapq import heappop, heappush
from itertools import chain, islice, starmap
from pathlib import Path
from typing import Any, NamedTuple

from . import transport_stream
from .ffmpeg import Decoder, pyav
from .frames import DEFAULT_RATE_HZ

_STAMP_PRECISION_S = 0.001  # Matroska rounds to milliseconds.
_MOST_HELD_PACKETS = 1000  # Encoders put a key frame every 250 at most, unless they put none.
_PACKETS_TO_CHECK_A_SEEK = 4
_CLOCK_RESET_S = 0.5  # A smaller step back is jitter.
_OPTIONS = {
    # A playlist among the recordings must not reach the network.
    "protocol_whitelist": "file",
    # Read an AVI by its index, since it has no stamps that would tell how much a hole took.
    "fflags": "+sortdts",
}


class Decoded(NamedTuple):
    """PyAV's frame, its number and time from the first, and how many were lost just before it."""

    frame: Any
    number: int
    time_s: float
    lost: int


class VideoStream:
    """The first video track of a file. Opening it may raise PyAV's errors.

    Stamps are in ticks of the track's time base. `first_stamp` is that of frame 0, as an earlier
    pass has found it.

    Attributes:
        track: PyAV's stream.
        rate_hz: The mean rate that the file states.
        duration_s: Likewise; None if it states none.
        count: The frames so far, lost ones included.
    """

    def __init__(self, path: Path, first_stamp: int | None = None) -> None:
        with pyav().logging.Capture() as log:
            self._file = _open(path)
        self._path = path
        self._has_gap = self._ends_abruptly = False
        # Matroska keeps the packets that it has probed. Others look at the end, and start again.
        self._read_log([entry for entry in log if "matroska" in entry[1]])
        self.track = track = self._file.streams.video[0]
        track.codec_context.thread_type = "AUTO"
        self.decoder = Decoder(track.codec_context)
        self._is_avi = self._file.format.name == "avi"
        self._is_ts = self._file.format.name == "mpegts"
        # An AVI only counts its packets. FFmpeg works out their order of showing for older codecs.
        is_ordered = not (self._is_avi and track.codec_context.name in ("h264", "hevc"))
        self._has_stamps = is_ordered and track.start_time is not None
        self._tick_s = float(track.time_base)
        rate = track.average_rate if track.start_time is not None else track.guessed_rate
        rate = rate or track.guessed_rate or 0
        self.rate_hz = float(rate) if 0 < rate <= 1000 else DEFAULT_RATE_HZ
        self.duration_s = self._stated_duration_s()
        self.first_stamp, self.count = first_stamp, 0
        self._step_s = 1 / self.rate_hz
        self._time_s = -self._step_s
        self._awaited: list[int] = []  # A heap of the packets' stamps whose frames have not come.

    def __enter__(self) -> "VideoStream":
        return self

    def __exit__(self, *_: object) -> None:
        # PyAV holds the GIL as it ends the decoder's threads, which need it to log. Idle them.
        self.decoder.decode(None)
        self._file.close()

    @property
    def is_damaged(self) -> bool:
        return self.decoder.is_damaged or self._has_gap or self._ends_abruptly

    @property
    def is_cut(self) -> bool:
        """Whether the file ends too early. It is known once all frames have been taken."""
        missing_s = (self.duration_s or 0) - self._time_s - 1 / self.rate_hz
        if self.track.frames:
            return self.count < self.track.frames and missing_s > 0.5 / self.rate_hz
        if self._is_ts:
            return transport_stream.is_cut(self._file.size)
        if self._ends_abruptly or self._is_avi:  # An AVI's recorder writes the count last.
            return True
        # Matroska's duration may be a sound track's, and other formats' are rough.
        is_matroska = "matroska" in self._file.format.name
        return not is_matroska and missing_s > 1 + 0.1 * (self.duration_s or 0)

    def quarter_turns(self, frame: Any) -> int:
        """How far the file asks for a frame to be turned clockwise."""
        if hasattr(frame, "rotation"):
            return round(-frame.rotation / 90) % 4
        # Before version 14, PyAV gives the angle only in its description of the file.
        angle = re.search(r"rotation of (-?\d+)", self._file.dumps_format())
        return round(-int(angle[1]) / 90) % 4 if angle else 0

    def seek(self, start_s: float) -> bool:
        """Jump to the key frame before a time, if the frame's number follows from its time.

        After False the stream is at an unknown place, and must be opened again.
        """
        try:
            self._file.seek(self._stamp_at(start_s), stream=self.track)
        except pyav().error.FFmpegError:
            return False
        packets = list(islice(self._packets(), _PACKETS_TO_CHECK_A_SEEK))
        if not packets or any(packet.pts is None or packet.dts is None for packet in packets):
            return False
        time_s = self._time_at(packets[0].pts)
        number = round(time_s * self.rate_hz)
        times_s = (time_s + (packet.dts - packets[0].dts) * self._tick_s for packet in packets)
        if time_s > start_s or not all(starmap(self._is_regular, enumerate(times_s, number))):
            return False
        self._file.seek(self._stamp_at(start_s), stream=self.track)
        self.count, self._time_s = number, (number - 1) / self.rate_hz
        return True

    @property
    def has_constant_rate(self) -> bool:
        """Whether the index has as many frames as the nominal rate puts into the duration."""
        nominal = float(self.track.base_rate or 0) * (self.duration_s or 0)
        return bool(self.track.frames) and abs(nominal - self.track.frames) < 0.5

    def can_skip(self, first_frame: Any) -> bool:
        """Whether frames can be counted by their packets, and so need not be decoded."""
        context = self.track.codec_context
        # Each field may have a packet, and VP8 has packets that are never shown.
        is_one_to_one = not first_frame.interlaced_frame and context.name != "vp8"
        return is_one_to_one and (self._has_stamps or not context.has_b_frames)

    def frames(self, skip_to_s: float = 0.0) -> Iterator[Decoded]:
        """In the order in which they are shown, from the last key frame before `skip_to_s`."""
        packets = self._stamped(self._packets())
        is_after_skip = skip_to_s > 0
        if is_after_skip:
            packets = _from_key_frame(packets, self._stamp_at(skip_to_s))
        for packet in chain(packets, [None]):
            for frame in self.decoder.decode(packet):
                if decoded := self._numbered(frame, is_after_skip):
                    yield decoded
                    is_after_skip = False

    def _packets(self) -> Iterator[Any]:
        """The track's packets, in the order of storage."""
        av, packets, last_pos = pyav(), self._file.demux(self.track), None
        while True:
            with av.logging.Capture() as log:
                try:
                    packet = next(packets, None)
                except av.error.FFmpegError:
                    packet, self._ends_abruptly = None, True
            self._read_log(log)
            if packet is None or (packet.size == 0 and packet.dts is None):
                return
            if self._is_ts and packet.pos is not None:
                if last_pos is not None:
                    self._has_gap |= transport_stream.has_hole(self._path, last_pos, packet.pos)
                last_pos = packet.pos
            # The packet at a cut would fail, and take the frames that are held back with it.
            # MPEG-TS marks whole packets too, next to a hole.
            if packet.size and (self._is_ts or not packet.is_corrupt):
                yield packet

    def _read_log(self, log: list[tuple[int, str, str]]) -> None:
        """Demuxers step over damage, and tell of it only in FFmpeg's log."""
        for level, name, text in log:
            if "ended prematurely" in text:
                self._ends_abruptly = True
            elif "Packet corrupt" in text or ("matroska" in name and level <= pyav().logging.ERROR):
                self._has_gap = True

    def _stamped(self, packets: Iterator[Any]) -> Iterator[Any]:
        """The packets with stamps that go on rising, also where files were joined."""
        step, offset, last_dts = 1 / self.rate_hz / self._tick_s, 0, None
        for number, packet in enumerate(packets):
            if not self._has_stamps:
                packet.pts = packet.dts if self._is_avi else round(number * step)
            elif packet.dts is not None:
                if last_dts is not None and (last_dts - packet.dts) * self._tick_s > _CLOCK_RESET_S:
                    offset += last_dts + round(step) - packet.dts
                last_dts = packet.dts
            if packet.pts is not None:
                packet.pts += offset
                heappush(self._awaited, packet.pts)
            yield packet

    def _numbered(self, frame: Any, is_after_skip: bool) -> Decoded | None:
        """None for a frame that the decoder gives out too late, as it may after a hole."""
        stamp, passed = self._take_stamp(frame)
        if self.first_stamp is None:
            self.first_stamp = passed[0] if passed and self.decoder.is_damaged else stamp or 0
        time_s = self._time_s + self._step_s if stamp is None else self._time_at(stamp)
        if time_s <= self._time_s:
            if self.is_damaged:
                return None
            time_s = self._time_s + _STAMP_PRECISION_S  # A webcam's stamps may repeat.
        lost = 0
        if self.is_damaged or is_after_skip:
            lost = sum(self._time_at(each) > self._time_s + _STAMP_PRECISION_S for each in passed)
        if self.is_damaged and not self.track.frames:
            # Without an index a hole takes the packets too, and only the pause is left.
            lost = max(lost, round((time_s - self._time_s) / self._step_s) - 1)
        number = self.count + lost
        if self._is_regular(number, time_s):
            time_s = number / self.rate_hz
        self._step_s = max((time_s - self._time_s) / (lost + 1), _STAMP_PRECISION_S)
        self.count, self._time_s = number + 1, time_s
        return Decoded(frame, number, time_s, 0 if is_after_skip else lost)

    def _take_stamp(self, frame: Any) -> tuple[int | None, list[int]]:
        """A frame's stamp, and the earlier stamps whose frames never came."""
        awaited, stamp, passed = self._awaited, frame.pts, []
        if awaited and not self._has_stamps and self.track.codec_context.has_b_frames:
            # Stamps were given in the order of storage, so only a key frame has the right one.
            stamp = max(stamp or 0, awaited[0]) if frame.key_frame else awaited[0]
        while awaited and stamp is not None and awaited[0] <= stamp:
            passed.append(heappop(awaited))
        return stamp, [each for each in passed if each != stamp]

    def _stated_duration_s(self) -> float | None:
        track = self.track
        if self._is_avi:  # FFmpeg shortens the duration of one that is cut.
            return track.frames / self.rate_hz or None
        if track.duration:
            return track.duration * self._tick_s
        return self._file.duration and self._file.duration / pyav().time_base

    def _time_at(self, stamp: int) -> float:
        return (stamp - (self.first_stamp or 0)) * self._tick_s

    def _stamp_at(self, time_s: float) -> int:
        return (self.first_stamp or 0) + int(time_s / self._tick_s)

    def _is_regular(self, number: int, time_s: float) -> bool:
        return abs(number / self.rate_hz - time_s) <= _STAMP_PRECISION_S


def _open(path: Path) -> Any:
    # An absolute path is never taken for a network address.
    opened = partial(pyav().open, str(path.absolute()), container_options=_OPTIONS)
    try:
        return opened()
    except UnicodeDecodeError:  # Older PyAV must be told to bear a title that is not UTF-8.
        return opened(metadata_errors="replace")


def _from_key_frame(packets: Iterator[Any], stamp: int) -> Iterator[Any]:
    """The packets from the last key frame at or before a stamp, without frames shown before it."""
    held: list[Any] = []
    key_stamp = None
    for packet in packets:
        is_early = packet.pts is None or packet.pts <= stamp
        if packet.is_keyframe and is_early and packet.pts is not None:
            held, key_stamp = [], packet.pts
        held.append(packet)
        if not is_early or len(held) > _MOST_HELD_PACKETS:
            break
    for packet in chain(held, packets):
        # Those would refer to frames that were skipped.
        if key_stamp is not None and packet.pts is not None and packet.pts < key_stamp:
            continue
        if packet.is_keyframe and packet.pts != key_stamp:
            key_stamp = None
        yield packet
