"""Text as coverage masks. OpenCV's own fonts have no ±, β or accents before version 5."""

from functools import cache, lru_cache
from itertools import groupby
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


def font_files(text: str, bold: bool = False) -> list[str]:
    """DejaVu Sans, and then the system's fonts for the letters that it lacks."""
    return [*dict.fromkeys(_font_file(letter, bold) for letter in f" {text}")]


@lru_cache(maxsize=2048)
def _word(word: str, size_px: int, bold: bool) -> Bytes:
    ascent, descent = _font(_font_file(" ", bold), size_px).getmetrics()
    runs = []
    for file, letters in groupby(word, lambda letter: _font_file(letter, bold)):
        font, text = _font(file, size_px), "".join(letters)
        canvas = Pillow.new("L", (max(ceil(font.getlength(text)), 1), ascent + descent))
        ImageDraw.Draw(canvas).text((0, ascent), text, fill=255, font=font, anchor="ls")
        runs.append(np.asarray(canvas))
    return np.hstack(runs)


@lru_cache(maxsize=32)
def _font(file: str, size_px: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(file, size_px)


@lru_cache(maxsize=4096)
def _font_file(letter: str, bold: bool) -> str:
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    usual = str(Path(matplotlib.get_data_path(), "fonts/ttf", name))
    if letter.isascii() or _has_letter(usual, letter):
        return usual
    return next((file for file in _system_fonts() if _has_letter(file, letter)), usual)


@cache
def _system_fonts() -> list[str]:
    """Plain sans-serif ones first."""
    from matplotlib.font_manager import findSystemFonts  # Slow to import.

    def rank(file: str) -> tuple[bool, bool, int, str]:
        name = Path(file).stem.lower()
        return "sans" not in name, "regular" not in name, len(name), file

    return sorted(findSystemFonts(), key=rank)


def _has_letter(file: str, letter: str) -> bool:
    from matplotlib.ft2font import FT2Font

    try:
        font = FT2Font(file)
    except (OSError, RuntimeError):  # Such as a font of coloured bitmaps.
        return False
    return font.scalable and font.get_char_index(ord(letter)) != 0
