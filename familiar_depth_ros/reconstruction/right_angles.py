"""Finding a right angle in a template: most products are cut and printed along two axes.

Straight edges are sorted into the two strongest pencils, the families of lines that share a
vanishing point. The angle between them tells how the photo has sheared the face, and their
convergence tells its perspective.
"""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from ..geometry.boxes import Box
from ..geometry.warps import warp_image
from ..objects import FamiliarObject, RightAngle, Template
from ..support.arrays import Floats
from ..support.pixels import to_grey

# Lengths are in units: the object's area is 4, and its middle is the origin.
_WORKING_UNIT_PX = 64
_SURROUNDINGS = 1.1
_NOISE_LEVELS = 1.0
_SHORTEST_UNITS = 0.1
_TELLING_UNITS = 0.3
"""Any texture has shorter edges in every direction."""
_EVEN_ODDS_UNITS = 1.4
"""The length of the weaker pencil at which the two are as likely square as not."""
_HIGHEST_ODDS = 100.0
"""Some prints are slanted by design."""

_DIRECTIONS = np.radians(np.arange(0, 180, 2))
_LEAST_ANGLE_SINE = 0.55
_DIRECTION_SD = 0.005
"""Of a long edge, in radians."""
_CONVERGENCE_SD = 0.07
_SLACKS = (0.06, 0.04, 0.02, 0.01, 0.0, 0.0)
"""Radians added to each edge's tolerance, step by step, until the convergence is known."""


class _Edges(NamedTuple):
    middles: Floats
    directions: Floats
    lengths: Floats

    def misses(self, direction: "Floats | float", convergence: float = 0.0) -> Floats:
        """Radians between each edge and the line of a pencil that passes through its middle."""
        x = np.cos(direction) - convergence * self.middles[:, 0]
        y = np.sin(direction) - convergence * self.middles[:, 1]
        return (self.directions - np.arctan2(y, x) + np.pi / 2) % np.pi - np.pi / 2


class _Pencil(NamedTuple):
    """Lines through the homogeneous point (cos direction, sin direction, convergence)."""

    direction: float
    convergence: float
    variances: Floats
    length: float


def with_right_angles(known: FamiliarObject) -> FamiliarObject:
    """The object with what its templates show of right angles. A category has no use for them."""
    if known.category:
        return known
    templates = (replace(each, right_angle=find_right_angle(each)) for each in known.templates)
    return replace(known, templates=tuple(templates))


def find_right_angle(template: Template) -> RightAngle | None:
    """None if the template has no straight edges in two directions."""
    unit_px = np.sqrt(np.count_nonzero(template.silhouette)) / 2
    edges = _straight_edges(template, unit_px)
    first = _strongest_pencil(edges, _DIRECTIONS)
    across = _DIRECTIONS[abs(np.sin(_DIRECTIONS - first.direction)) > _LEAST_ANGLE_SINE]
    pencils = first, _strongest_pencil(edges, across)
    directions, convergences, variances, lengths = map(np.array, zip(*pencils, strict=True))
    if lengths.min() < _TELLING_UNITS:
        return None
    points = np.column_stack([np.cos(directions), np.sin(directions), convergences / unit_px])
    points[:, :2] += np.outer(points[:, 2], template.box.centre)
    return RightAngle(
        vanishing_points=points,
        angle_sd=float(np.sqrt(variances[:, 0].sum())),
        perspective_sd_per_px=float(np.sqrt(variances[:, 1].mean()) / unit_px),
        odds=min(float(lengths.min() / _EVEN_ODDS_UNITS) ** 4, _HIGHEST_ODDS),
    )


def _straight_edges(template: Template, unit_px: float) -> _Edges:
    """Those on the object, found at one size so that a large photo is not judged by its noise."""
    zoom, photo = _WORKING_UNIT_PX / unit_px, Box(0, 0, *template.image.shape[1::-1])
    area = template.box.enlarged(_SURROUNDINGS).intersection(photo)
    warp = np.array([[zoom, 0, -zoom * area.x0], [0, zoom, -zoom * area.y0], [0, 0, 1]])
    size_px = max(int(zoom * area.width), 1), max(int(zoom * area.height), 1)
    grey = warp_image(to_grey(template.image), warp, size_px)
    found = cv2.createLineSegmentDetector(quant=_NOISE_LEVELS).detect(grey)[0]
    ends_px = np.empty((0, 2, 2)) if found is None else found.reshape(-1, 2, 2) + 0.5
    silhouette = warp_image(template.silhouette.astype(np.uint8), warp, size_px)
    near = cv2.dilate(silhouette, np.ones((7, 7), np.uint8))
    x, y = np.clip(ends_px, 0, np.subtract(size_px, 1)).astype(int).T
    middle_px = warp[:2] @ (*template.box.centre, 1)
    ends = (ends_px[near[y, x].all(0)] - middle_px) / _WORKING_UNIT_PX
    dx, dy = (ends[:, 1] - ends[:, 0]).T
    long = np.hypot(dx, dy) > _SHORTEST_UNITS
    return _Edges(ends[long].mean(1), np.arctan2(dy, dx)[long], np.hypot(dx, dy)[long])


def _strongest_pencil(edges: _Edges, directions: Floats) -> _Pencil:
    """Begun as parallel lines in the best of `directions`, and refined by robust least squares."""
    variances = _DIRECTION_SD**2 * (1 + edges.lengths**-3)
    agreement = np.exp(-(edges.misses(directions[:, None]) ** 2) / (variances + _SLACKS[0] ** 2))
    direction, convergence = directions[np.argmax(agreement @ edges.lengths**1.5)], 0.0
    prior = np.diag([1, _CONVERGENCE_SD**-2])
    for slack in _SLACKS:
        misses = edges.misses(direction, convergence)
        members = np.exp(-(misses**2) / (8 * variances + 2 * slack**2))
        offsets = edges.middles @ (np.sin(direction), -np.cos(direction))
        slopes = np.stack([np.ones(len(offsets)), offsets])
        weighted = slopes * members / variances
        covariance = np.linalg.inv(weighted @ slopes.T + prior)
        step = covariance @ (weighted @ misses - prior[1] * convergence)
        direction, convergence = direction + step[0], convergence + step[1]
    length = members @ (edges.lengths * (edges.lengths > _TELLING_UNITS))
    return _Pencil(direction, convergence, covariance.diagonal(), length)
