"""Whether a video file is whole, from the framing of its container.

OpenCV reports no damage, and its frame counts cannot show any: a variable rate looks like a hole,
and a sound track that outlasts the picture looks like a cut.
"""

import mmap
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

_MP4_BOXES = (b"ftyp", b"moov", b"mdat", b"free", b"wide", b"skip")
_FOURCC = re.compile(rb"[\w ]{4}")
_AVI_CHUNK = re.compile(rb"\d\d(dc|db|wb)|idx1")
_SEGMENT, _CLUSTER, _BLOCK_GROUP, _BLOCKS = 0x18538067, 0x1F43B675, 0xA0, (0xA1, 0xA3)
_TS_PACKET_BYTES, _TS_SYNC = 188, b"G"
_BLANK = bytes(256)  # Coded pictures hold no such run.


@dataclass
class Framing:
    """What a walk through a container found.

    Attributes:
        kind: `mp4`, `mkv`, `avi` or `ts`; empty for any other, of which nothing is known.
        cut: The file ends before its framing does.
        holed: The framing breaks before the end.
        indexed: False for an MP4 that lacks the index without which it cannot be decoded.
        blank_tail: An MP4's data ends in zeros, as silence and an unfinished copy do.
        track_lengths: The packets in each track, up to the first hole.
        runs: For an AVI, the number of frames in each stretch between holes.
    """

    kind: str = ""
    cut: bool = False
    holed: bool = False
    indexed: bool = True
    blank_tail: bool = False
    track_lengths: Counter[int] = field(default_factory=Counter)
    runs: list[int] = field(default_factory=list)


def read_framing(path: Path) -> Framing:
    """Walk from header to header, without reading the pictures between them."""
    if path.stat().st_size < 12:
        return Framing()
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data[4:8] in _MP4_BOXES:
            return _walk_mp4(data)
        if data[:4] == b"\x1a\x45\xdf\xa3":
            return _walk_matroska(data)
        if data[:4] == b"RIFF" and data[8:12] == b"AVI ":
            return _walk_avi(data)
        if data[: 3 * _TS_PACKET_BYTES : _TS_PACKET_BYTES] == 3 * _TS_SYNC:
            holed = bool(data[::_TS_PACKET_BYTES].strip(_TS_SYNC))
            return Framing("ts", cut=len(data) % _TS_PACKET_BYTES > 0 and not holed, holed=holed)
    return Framing()


def _walk_mp4(data: mmap.mmap) -> Framing:
    """ISO 14496-12: each box has a size and a name. A size of 1 is followed by the true one."""
    framing, at, fragmented = Framing("mp4", indexed=False), 0, False
    while at + 8 <= len(data):
        size, name = int.from_bytes(data[at : at + 4], "big"), data[at + 4 : at + 8]
        if size == 1:
            size = int.from_bytes(data[at + 8 : at + 16], "big")
        size = size or len(data) - at
        is_media = name in (b"mdat", b"moof", b"moov")
        if size < 8 or not _FOURCC.fullmatch(name) or (at + size > len(data) and not is_media):
            framing.holed = fragmented  # Cameras append data of their own to a whole file.
            break
        at += size
        framing.cut = at > len(data)
        framing.indexed |= name == b"moov" and not framing.cut
        fragmented |= name == b"moof"
        framing.blank_tail |= name == b"mdat" and data[at - len(_BLANK) : at] == _BLANK
    return framing


def _walk_matroska(data: mmap.mmap) -> Framing:
    """RFC 8794: each element has an id and a size, whose leading zeros tell their own lengths."""
    framing, at, content, end = Framing("mkv"), 0, 0, 0
    while at < (end or len(data)):
        head = data[at : at + 13].ljust(13, b"\xff")
        id_bytes = 9 - head[0].bit_length()
        size_bytes = 9 - head[id_bytes].bit_length()
        if at >= len(data) or id_bytes > 4 or size_bytes > 8:
            framing.holed = at < len(data)
            framing.cut = not framing.holed
            return framing
        element, start = int.from_bytes(head[:id_bytes], "big"), id_bytes + size_bytes
        unknown = (1 << 7 * size_bytes) - 1  # As a live stream writes it.
        size = int.from_bytes(head[id_bytes:start], "big") & unknown
        at = content = at + start
        if element == _SEGMENT and size != unknown:
            end = at + size
        elif element in _BLOCKS:
            framing.track_lengths[head[start]] += 1
        if element not in (_SEGMENT, _CLUSTER, _BLOCK_GROUP):
            at += size
    if at > min(end or at, len(data)):
        # Noise in a hole reads as an element that reaches past the end.
        goes_on = data.find(_CLUSTER.to_bytes(4, "big"), content) >= 0
        framing.holed = goes_on or 0 < end <= len(data)
        framing.cut = not framing.holed
    return framing


def _walk_avi(data: mmap.mmap) -> Framing:
    """RIFF: each chunk has a name and a size, and is padded to an even one."""
    framing, at, end, has_index = Framing("avi", runs=[0]), 0, 0, False
    while at + 8 <= len(data):
        name, size = data[at : at + 4], int.from_bytes(data[at + 4 : at + 8], "little")
        if name in (b"RIFF", b"LIST"):
            if name == b"RIFF":  # A long file has several.
                end, has_index = at + 8 + size, False
            at += 12
        elif _FOURCC.fullmatch(name) and (at + size < len(data) or _AVI_CHUNK.match(name)):
            has_index |= name == b"idx1"
            if name[2:] in (b"dc", b"db"):
                framing.runs[-1] += 1
                framing.track_lengths[0] += size > 0 and not framing.holed  # Else it is a repeat.
            at += 8 + size + size % 2
        elif not has_index and (found := _AVI_CHUNK.search(data, at + 1)):
            at, framing.holed = found.start(), True
            framing.runs.append(0)
        else:
            break
    # A recorder that was not stopped leaves the first size at zero, or at its greatest.
    framing.cut = not has_index and (end <= 8 or at < end or at > len(data) + 1)
    return framing
