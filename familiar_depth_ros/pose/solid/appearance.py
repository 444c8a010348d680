"""What a solid looks like: coloured points on its hull from each view, and its colours overall."""

from typing import NamedTuple

import cv2
import numpy as np

from ...objects import FamiliarObject, Template
from ...shape.hull import posed_views
from ...support.arrays import Flags, Floats, Image, Ints
from .closeups import BLURS_PX, RADIUS_PX, SIDE_PX, Aim, levels, resampled, step_px

_SPACINGS_PX = (4, 2)
"""Between a view's points, at each level."""
_MARGINS_PX = (2.5, 1.5)
"""Nearer to the outline, the background is blurred in."""
_BINS = (8, 16, 16)
"""Of brightness, which the light changes most, and of each chromaticity."""
_RARE = 2e-4
"""A colour that was seen nowhere is taken to have this share of the surroundings."""
_AROUND = np.hypot(*(np.indices((SIDE_PX, SIDE_PX)) - (SIDE_PX - 1) / 2)) > RADIUS_PX


class Appearance(NamedTuple):
    """A solid, packed for compiled code. Lengths are metres from its `centre_m`.

    Attributes:
        centre_m: (3,): the middle of the hull, in the object's frame.
        radius_m: Of the ball around it.
        surface: (n, 6): the hull's points and normals.
        directions: (views, 3): towards each view's camera.
        samples: (m, 6): points on the hull and their opponent colours.
        spans: (views, levels, 2): where each view's samples start and end.
        colours: The share of the solid that has each of `colour_bins`.
        in_colour: If not, only the luma is compared.
    """

    centre_m: Floats
    radius_m: float
    surface: Floats
    directions: Floats
    samples: Floats
    spans: Ints
    colours: Floats
    in_colour: bool


def describe(known: FamiliarObject, in_colour: bool) -> Appearance:
    """Of an object that has a hull."""
    views, hull = posed_views(known), known.hull
    assert hull is not None
    centre = (hull[:, :3].min(0) + hull[:, :3].max(0)).astype(float) / 2
    surface = hull - np.append(centre, np.zeros(3))
    radius = float(np.linalg.norm(surface[:, :3], axis=1).max())
    directions, samples, bins = [], [], []
    for view in views:
        assert view.pose is not None
        aim = Aim.at(view.pose[:3] @ np.append(centre, 1), radius)
        pose = aim.turn.T @ view.pose[:3]
        rotation, position = pose[:3, :3], pose[:3] @ np.append(centre, 1)
        closeup, mask = _closeup(view, aim)
        depths = depth_map(surface, rotation, position, aim.focal_px)
        margins = cv2.distanceTransform((mask & np.isfinite(depths)).view(np.uint8), cv2.DIST_L2, 3)
        blurred = levels(closeup, in_colour)
        for colours, spacing, margin in zip(blurred, _SPACINGS_PX, _MARGINS_PX, strict=True):
            y, x = np.multiply(np.nonzero(margins[::spacing, ::spacing] > margin), spacing)
            rays = (np.column_stack([x, y]) - (SIDE_PX - 1) / 2) / aim.focal_px
            points = np.insert(rays, 2, 1, axis=1) * depths[y, x, None]
            samples.append(np.hstack([(points - position) @ rotation, colours[y, x]]))
        directions.append(-rotation[2])
        bins.append(colour_bins(blurred[-1])[margins > _MARGINS_PX[0]])
    ends = np.cumsum([0, *map(len, samples)])
    spans = np.column_stack([ends[:-1], ends[1:]]).reshape(len(views), len(BLURS_PX), 2)
    return Appearance(
        centre,
        radius,
        surface.astype(np.float32),
        np.array(directions),
        np.vstack(samples).astype(np.float32),
        spans,
        histogram(np.concatenate(bins)),
        in_colour,
    )


def pictures(closeup: Image, solid: Appearance) -> list[Floats]:
    """A frame's close-up at each level, with a fourth plane for how like the solid each pixel is.

    That is the share of its colour on the solid, over the sum of that and the share around it.
    """
    blurred = levels(closeup, solid.in_colour)
    bins = colour_bins(blurred[-1])
    own, around = solid.colours + _RARE / 20, histogram(bins[_AROUND]) + _RARE
    membership = (own / (own + around)).astype(np.float32).take(bins)
    return [cv2.merge([level, membership]) for level in blurred]


def colour_bins(colours: Floats) -> Ints:
    """A number for each of (..., 3) opponent colours, the same under a little more light."""
    luma = colours[..., 0] + np.float32(30)
    bright = (np.log(luma / 30) * np.float32(_BINS[0] / np.log(286 / 30))).astype(np.int32)
    hues = np.clip((colours[..., 1:] / luma[..., None] + 0.53) * _BINS[1], 0, _BINS[1] - 1)
    hues = hues.astype(np.int32)
    return (bright * _BINS[1] + hues[..., 0]) * _BINS[2] + hues[..., 1]


def histogram(bins: Ints) -> Floats:
    """The share of each of the `colour_bins`."""
    return np.bincount(bins, minlength=np.prod(_BINS)) / max(len(bins), 1)


def depth_map(surface: Floats, rotation: Floats, position: Floats, focal_px: float) -> Floats:
    """(side, side): the depth of a hull's near side in a close-up; infinite beside it."""
    seen = surface[:, :3] @ rotation.T + position
    seen = seen[((surface[:, 3:] @ rotation.T) * seen).sum(1) < 0]
    seen = seen[np.argsort(-seen[:, 2])]
    x, y = np.clip(seen[:, :2].T / seen[:, 2] * focal_px + SIDE_PX / 2, 0, SIDE_PX - 1).astype(int)
    nearest = np.full((SIDE_PX, SIDE_PX), np.inf, np.float32)
    nearest[y, x] = seen[:, 2]
    # Parts further back show through the gaps between the points.
    front = cv2.erode(nearest, np.ones((3, 3), np.uint8))
    hit = nearest < front + 8 * position[2] / focal_px
    total, count = (
        cv2.GaussianBlur(each.astype(np.float32), (7, 7), 1.2)
        for each in (np.where(hit, nearest, 0), hit)
    )
    return np.where(count > 0.01, total / np.maximum(count, 0.01), np.inf)


def _closeup(view: Template, aim: Aim) -> tuple[Image, Flags]:
    matrix = view.camera_matrix
    assert matrix is not None
    sources = aim.sources(lambda rays: rays * matrix[0, 0] + matrix[:2, 2])
    image, mask = view.image, view.silhouette * np.uint8(255)
    if (step := step_px(sources)) > 1:
        image = cv2.GaussianBlur(image, (0, 0), 0.4 * step)
    return resampled(image, sources), cv2.remap(mask, sources, None, cv2.INTER_LINEAR) > 127
