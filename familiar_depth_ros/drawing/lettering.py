"""Text as coverage masks. OpenCV's own fonts have no ±, β or accents before version 5."""

from functools import lru_cache
from math import ceil
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

from ..support.arrays import Bytes


def lettering(text: str, size_px: int, bold: bool = False) -> Bytes:
    """(line height, width) coverage from 0 to 255. Words recur, so each is rendered once."""
    space = _word(" ", size_px, bold)
    parts = [part for word in text.split() for part in (space, _word(word, size_px, bold))]
    return np.hstack(parts[1:] or [space])


@lru_cache(maxsize=2048)
def _word(word: str, size_px: int, bold: bool) -> Bytes:
    font = _font(size_px, bold)
    canvas = Pillow.new("L", (max(ceil(font.getlength(word)), 1), sum(font.getmetrics())))
    ImageDraw.Draw(canvas).text((0, 0), word, fill=255, font=font)
    return np.asarray(canvas)


@lru_cache(maxsize=16)
def _font(size_px: int, bold: bool) -> ImageFont.FreeTypeFont:
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    return ImageFont.truetype(str(Path(matplotlib.get_data_path(), "fonts/ttf", name)), size_px)
