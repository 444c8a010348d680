"""Damage in MPEG-TS, told from its bytes: packets of one size, each with a sync byte.

FFmpeg counts packets modulo 16, so it misses one hole in 16. Its decoder's word does not make up
for that: on several threads, it may hand out a frame before it has marked it as spoilt.
"""

from pathlib import Path

import numpy as np

_SYNC_BYTE = 0x47
# A packet's size in bytes, and the place of its sync byte. Camcorders put a time before it.
_LAYOUTS = (188, 0), (192, 4)


def is_cut(size_bytes: int) -> bool:
    """Whether a file of this size ends within a packet."""
    return all(size_bytes % size for size, _ in _LAYOUTS)


def has_hole(path: Path, start: int, end: int) -> bool:
    """Whether anything but whole packets lies between the places of two packets."""
    data = np.memmap(path, mode="r")[start:end]
    return all(len(data) % size or (data[at::size] != _SYNC_BYTE).any() for size, at in _LAYOUTS)
