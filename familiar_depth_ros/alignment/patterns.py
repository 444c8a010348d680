"""Small copies of each template, for comparing it with a frame point by point.

A pattern lives in unit coordinates: the origin is the middle of the object, the axes follow the
smallest rectangle around it, and that rectangle's area is 4. A warp is the 3 × 3 homography from
there to a frame's pixels.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..geometry.warps import warp_image
from ..objects import Template
from ..support.arrays import Flags, Floats, Ints
from ..support.compiled import kernel
from .motions import free_motions
from .outlines import guess_outline
from .pyramid import TO_OPPONENT

THUMBNAIL, COARSE, MEDIUM, FINE, CORE = range(5)
"""Levels of detail. The last shows only the middle of the object, whose depth is wanted."""

LUMA, RED_GREEN, YELLOW_BLUE, OPACITY, SUPPORT, X, Y = range(PLANES := 7)
"""Planes of a pattern. The support is 1 on the object, and less on a ring around a silhouette.
The last two are its points' unit coordinates."""

_SIDES = (6, 12, 22, 40, 72)
_RING_SUPPORT = 0.5
_CORE_SHARE = 0.75
_CORE_FOCUS = 2.2


class Grids(NamedTuple):
    """All patterns, packed for compiled code.

    Attributes:
        planes: Each pattern's planes of rows × columns points, end to end.
        layout: (templates, levels, 3): a pattern's start in `planes`, its columns and its rows.
        spacings: (templates, levels): between neighbouring points, in unit coordinates.
        units_px: (templates,): the template's own pixels for each unit.
        flat: (templates,): whether it shows a face of a stated size, all of whose print must fit.
        free: (templates, 8, 8): a flat face's `free_motions`.
    """

    planes: Floats
    layout: Ints
    spacings: Floats
    units_px: Floats
    flat: Flags
    free: Floats


class Shapes:
    """Where each template's object is, in unit coordinates.

    Attributes:
        to_template: (templates, 3, 3): from unit coordinates to the template's pixels.
        outlines: (templates, n, 3): homogeneous corners of the object's convex hull.
        half_sizes: (templates, 2): how far its mask or box reaches from the origin.
    """

    def __init__(self, templates: Sequence[Template]) -> None:
        hulls = [template.outline for template in templates]
        self.to_template = np.array([_unit_frame(hull) for hull in hulls]).reshape(-1, 3, 3)
        self.half_sizes = abs(self._in_units(hulls)).max(1)[:, :2]
        pairs = zip(templates, hulls, strict=True)
        self.outlines = self._in_units(
            [h if _has_outline(t) else guess_outline(t) for t, h in pairs]
        )

    def _in_units(self, polygons: Sequence[Floats]) -> Floats:
        """(templates, n, 3) from each template's pixels, the shorter polygons repeated."""
        padded = np.ones((len(polygons), max(map(len, polygons), default=1), 3))
        for row, polygon in zip(padded, polygons, strict=True):
            row[:, :2] = np.resize(polygon, (len(row), 2))
        return padded @ np.linalg.inv(self.to_template).transpose(0, 2, 1)

    def polygons(self, templates: Ints, warps: Floats) -> Floats:
        """(n, 2, corners): the outline of each of those templates under its warp."""
        moved = warps @ self.outlines[templates].transpose(0, 2, 1)
        return moved[:, :2] / moved[:, 2:]

    def boxes(self, templates: Ints, warps: Floats) -> Floats:
        """(n, 4): the upright boxes around those outlines."""
        return _boxes(self.outlines, templates, warps)


@kernel
def _boxes(outlines: Floats, templates: Ints, warps: Floats) -> Floats:
    boxes = np.empty((len(warps), 4))
    for n in range(len(warps)):
        warp, outline = warps[n], outlines[templates[n]]
        for axis in range(2):
            least, most = np.inf, -np.inf
            for corner in range(len(outline)):
                x, y = outline[corner, 0], outline[corner, 1]
                place = warp[axis, 0] * x + warp[axis, 1] * y + warp[axis, 2]
                place /= warp[2, 0] * x + warp[2, 1] * y + warp[2, 2]
                least, most = np.minimum(least, place), np.maximum(most, place)
            boxes[n, axis], boxes[n, axis + 2] = least, most
    return boxes


def _unit_frame(hull: Floats) -> Floats:
    centre, (width, height), angle_deg = cv2.minAreaRect(hull.astype(np.float32))
    angle = np.radians((angle_deg + 45) % 90 - 45)
    cos, sin = np.sqrt(width * height) / 2 * np.array([np.cos(angle), np.sin(angle)])
    return np.array([[cos, -sin, centre[0]], [sin, cos, centre[1]], [0, 0, 1]])


def make_grids(templates: Sequence[Template], shapes: Shapes) -> Grids:
    """Every template's pattern at every level of detail."""
    planes, start = [np.empty(0, np.float32)], 0
    layout = np.empty((len(templates), len(_SIDES), 3), np.int64)
    spacings = np.empty(layout.shape[:2], np.float32)
    free = np.zeros((len(templates), 8, 8))
    units_px = np.hypot(*shapes.to_template[:, :2, 0].T)
    for number, template in enumerate(templates):
        to_template, half_size = shapes.to_template[number], shapes.half_sizes[number]
        source = _opaque_colours(template)
        for level, side in enumerate(_SIDES):
            # No finer than the template itself.
            spacing = max(2 / side, 1 / units_px[number])
            pattern = _pattern(source, to_template, half_size, spacing, level)
            layout[number, level] = start, pattern.shape[2], pattern.shape[1]
            spacings[number, level] = spacing
            planes.append(pattern.ravel())
            start += pattern.size
            if level == FINE and template.face_size_m:
                free[number] = free_motions(pattern[:OPACITY], pattern[OPACITY] > 0.99, spacing)
    flat = np.array([template.face_size_m is not None for template in templates], bool)
    return Grids(np.concatenate(planes), layout, spacings, units_px, flat, free)


def pattern_planes(grids: Grids, template: int, level: int) -> Floats:
    """(PLANES, rows, columns): one pattern."""
    start, columns, rows = grids.layout[template, level].tolist()
    return grids.planes[start : start + PLANES * rows * columns].reshape(PLANES, rows, columns)


def _has_outline(template: Template) -> bool:
    """A crop with a stated size is cut along the face's edges, so it needs no mask."""
    return template.mask is not None or template.face_size_m is not None


def _opaque_colours(template: Template) -> Floats:
    """Opponent colours times opacity and, with an outline, the opacity as a fourth channel."""
    colours = cv2.transform(template.image.astype(np.float32), TO_OPPONENT)
    if not _has_outline(template):
        return colours
    planes = cv2.merge([*cv2.split(colours), np.ones(colours.shape[:2], np.float32)])
    return cv2.copyTo(planes, template.silhouette.astype(np.uint8))


def _pattern(
    source: Floats, to_template: Floats, half_size: Floats, spacing: float, level: int
) -> Floats:
    """(PLANES, rows, columns). A border of points without support lets gradients be taken."""
    masked, bordered = source.shape[2] > OPACITY, level != THUMBNAIL
    covered = 2 * half_size * (_CORE_SHARE if level == CORE else 1)
    size = np.maximum(np.round(covered / spacing - 0.25), 1).astype(int)
    size += 2 * bordered * (1 + masked)
    # Sampled twice as finely and then blurred, as the levels of a frame's pyramid are.
    to_doubled = np.diag([2 / spacing, 2 / spacing, 1])
    to_doubled[:2, 2] = size - 0.5
    # Beyond the edge of a tight photo, where the ring may lie, nothing is opaque.
    border = cv2.BORDER_CONSTANT if masked else cv2.BORDER_REPLICATE
    doubled = warp_image(source, to_doubled @ np.linalg.inv(to_template), tuple(2 * size), border)
    pattern = np.ones((PLANES, size[1], size[0]), np.float32)
    pattern[: source.shape[2]] = cv2.pyrDown(doubled).transpose(2, 0, 1)
    x, y = (np.linspace(-1, 1, count) for count in size)
    pattern[X], pattern[Y] = (
        x * (size[0] - 1) * spacing / 2,
        y[:, None] * (size[1] - 1) * spacing / 2,
    )
    squared_radius = x**2 + y[:, None] ** 2
    if masked:
        inside = pattern[OPACITY] > 0.5
        ring = cv2.dilate(inside.astype(np.uint8), np.ones((3, 3), np.uint8))
        pattern[SUPPORT] = np.where(inside, 1, bordered * _RING_SUPPORT * ring)
        pattern[:OPACITY] /= np.maximum(pattern[OPACITY], 1e-3)
    elif bordered:  # A box's corners often show the background.
        pattern[SUPPORT] = 1 - squared_radius**2 / 4
    if level == CORE:
        pattern[SUPPORT] *= np.exp(-_CORE_FOCUS * squared_radius)
    if bordered:
        pattern[SUPPORT, [0, -1]] = pattern[SUPPORT, :, [0, -1]] = 0
    return pattern
