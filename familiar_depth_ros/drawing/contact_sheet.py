"""A picture of all that a model was shown: each view with its outline and its size."""

from collections.abc import Sequence
from math import ceil, isfinite

import cv2
import numpy as np

from ..objects import FamiliarObject, Template
from ..shape.coverage import missing_sides, sides_shown
from ..support.arrays import Image
from .lettering import lettering

_TILE_PX, _GAP_PX, _LINE_PX = 170, 12, 18
_FEWEST_COLUMNS, _MOST_COLUMNS = 4, 7
_MARGIN = 1.25
"""A tile's side, as a multiple of its object's longer one."""
_PAPER, _INK, _FAINT_INK, _FACTS_INK = (255, 255, 255), (30, 30, 30), (110, 110, 110), (0, 90, 200)
_OUTLINE = (128, 255, 0)
_ROOM_BRIGHTNESS = 0.45
_TURNED_SHARE = 0.9
"""An outline whose own rectangle fills less of its upright box is measured along its sides."""


def size_of(template: Template) -> str:
    """The size that the model believes in, which the user can check with a ruler; or empty.

    A solid's view has none: its scale holds at the object's origin, not at its outline.
    """
    size_m = template.face_size_m
    if size_m is None and template.pose is None:
        sides_px = np.array([template.box.width, template.box.height], float)
        _, turned_px, angle_deg = cv2.minAreaRect(template.outline.astype(np.float32))
        if np.prod(turned_px) < _TURNED_SHARE * sides_px.prod():
            sides_px = np.roll(turned_px, round(angle_deg / 90))
        size_m = tuple(sides_px * template.metres_per_px)
    return "{:.3g} × {:.3g} m".format(*size_m) if size_m and isfinite(size_m[0]) else ""


def solid_size_of(known: FamiliarObject) -> str:
    """Width, height and depth of the box around a solid; empty for a flat or unknown shape."""
    sides_m = np.ptp(known.bounds_m, axis=0) if known.bounds_m else np.zeros(3)
    return "{:.3f} × {:.3f} × {:.3f} m".format(*sides_m) if sides_m.all() else ""


def draw_contact_sheet(objects: Sequence[FamiliarObject]) -> Image:
    """One block for each object: its name, the sides that it lacks, and a tile for each view."""
    most = max((len(known.templates) for known in objects), default=0)
    columns = min(max(most, _FEWEST_COLUMNS), _MOST_COLUMNS)
    blocks = [_block(known, columns) for known in objects]
    return np.vstack([*blocks, _paper(_GAP_PX, columns)])


def _paper(height_px: int, columns: int) -> Image:
    return np.full((height_px, columns * (_TILE_PX + _GAP_PX) + _GAP_PX, 3), _PAPER, np.uint8)


def _block(known: FamiliarObject, columns: int) -> Image:
    heading_px, row_px = 3 * _LINE_PX + _GAP_PX, _TILE_PX + 3 * _LINE_PX + _GAP_PX
    block = _paper(heading_px + row_px * ceil(len(known.templates) / columns), columns)
    _write(block[_GAP_PX:, _GAP_PX:], known.name, 18, _INK, bold=True)
    facts = "; ".join(filter(None, (solid_size_of(known), missing_sides(known))))
    _write(block[2 * _LINE_PX + 2 :, _GAP_PX:], facts, 13, _FACTS_INK)
    for number, template in enumerate(known.templates):
        row, column = divmod(number, columns)
        top, left = heading_px + row * row_px, _GAP_PX + column * (_TILE_PX + _GAP_PX)
        cell = block[top : top + row_px, left : left + _TILE_PX]
        cell[:_TILE_PX] = _tile(template)
        distance = f"from {template.distance_m:.2f} m" if isfinite(template.distance_m) else ""
        size = size_of(template) if isfinite(template.metres_per_px) else "size unknown"
        lines = (
            (template.source.rpartition("/")[2], _FAINT_INK),
            (", ".join(filter(None, (*sides_shown(template)[:1], distance))), _INK),
            (size, _INK),
        )
        for index, (text, colour) in enumerate(lines):
            _write(cell[_TILE_PX + 3 + index * _LINE_PX :], text, 12, colour)
    return block


def _tile(template: Template) -> Image:
    """The object inside its outline, with what is not learnt of the photo dimmed."""
    scale = _TILE_PX / (_MARGIN * max(template.box.width, template.box.height))
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    shift = np.rint(_TILE_PX / 2 - scale * np.array(template.box.centre))
    placing, size = np.column_stack([np.eye(2), shift]), (_TILE_PX, _TILE_PX)
    tile, mask = (
        cv2.warpAffine(
            cv2.resize(each, None, fx=scale, fy=scale, interpolation=method), placing, size
        )
        for each in (template.image, template.silhouette * np.uint8(255))
    )
    inside = mask > 127
    tile[~inside] = tile[~inside] * _ROOM_BRIGHTNESS
    outlines = cv2.findContours(inside.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.drawContours(tile, outlines, -1, _OUTLINE, 1, cv2.LINE_AA)


def _write(
    area: Image, text: str, size_px: int, colour: tuple[int, int, int], bold: bool = False
) -> None:
    """At the area's top left, cut off at its edges."""
    coverage = lettering(text, size_px, bold)[: area.shape[0], : area.shape[1], None] / 255
    part = area[: coverage.shape[0], : coverage.shape[1]]
    part[:] = part * (1 - coverage) + coverage * colour
