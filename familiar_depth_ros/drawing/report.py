"""The sightings of many recordings as one HTML page that needs no other file.

The page is written a recording at a time. Names go in as JSON, which its script shows as text.
"""

import hashlib
import json
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from math import ceil, floor, isfinite
from string import Template
from typing import Any

import cv2

from ..geometry.boxes import Box
from ..sightings import Sighting
from ..support.arrays import Image
from .labels import colour_of

MOST_SAMPLES = 48  # Of one sighting's chart, which is about four times as many pixels wide.
# A crop takes about 4 kB, so that 5,000 sightings open at once.
_CROP_SIDE_PX, _CROP_QUALITY = 128, 75
_CROP_ENLARGEMENT = 1.25  # Some surroundings help to tell what the object is.

AddRecording = Callable[[str, Sequence[Sighting], tuple[float, float], bool, str], None]
"""Takes its name, sightings and first and last time, whether those are seconds, and its fault."""


def crop_of(image: Image, box: Box) -> str:
    """A small JPEG of what is in and around `box`, in Base64; empty if that is nothing."""
    x0, y0, x1, y1 = box.enlarged(_CROP_ENLARGEMENT).intersection(Box(0, 0, *image.shape[1::-1]))
    if not (x0 < x1 and y0 < y1):
        return ""
    crop = image[floor(y0) : ceil(y1), floor(x0) : ceil(x1)]
    if (scale := _CROP_SIDE_PX / max(crop.shape[:2])) < 1:
        size_px = [max(round(side * scale), 1) for side in crop.shape[1::-1]]
        crop = cv2.resize(crop, size_px, interpolation=cv2.INTER_AREA)
    flags = [cv2.IMWRITE_JPEG_QUALITY, _CROP_QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    return b64encode(cv2.imencode(".jpg", crop, flags)[1].tobytes()).decode()


@contextmanager
def report_writer(write: Callable[[str], object]) -> Iterator[AddRecording]:
    """Write the page's start, yield a function that adds a recording, and write its end."""
    page, style, script = (
        files(__package__).joinpath(f"report.{kind}").read_text(encoding="utf-8")
        for kind in ("html", "css", "js")
    )
    script_hash = b64encode(hashlib.sha256(script.encode()).digest()).decode()
    start, end = page.split("$recordings\n")
    write(Template(start).substitute(style=style, script_hash=script_hash))

    def add(
        name: str, sightings: Sequence[Sighting], span: tuple[float, float], timed: bool, fault: str
    ) -> None:
        names = sorted({each.name for each in sightings})
        recording = {
            "name": name,
            "span": _rounded(span),
            "timed": timed,
            "fault": fault,
            "objects": [[each, bytes(colour_of(each)[::-1]).hex()] for each in names],
            "sightings": [{key: _rounded(v) for key, v in vars(s).items()} for s in sightings],
        }
        # Only a "<" could end the element.
        data = json.dumps(recording, separators=(",", ":")).replace("<", "\\u003c")
        write(f'<script type="application/json">{data}</script>\n')

    yield add
    write(Template(end).substitute(script=script))


def _rounded(value: Any) -> Any:
    """To a millimetre or a millisecond, with null for an unknown."""
    if isinstance(value, list | tuple):
        return [*map(_rounded, value)]
    if isinstance(value, str | int):
        return value
    return round(float(value), 3) if isfinite(value) else None
