"""The likely outline of an object that was marked by a box alone, for the boxes of its finds."""

import numpy as np

from ..objects import Template
from ..support.arrays import Floats

_ANGLES = np.arange(16) * np.pi / 8
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_ROUNDED, _NEARLY_SQUARE = 3, 16
"""Exponents of a superellipse. Even straight print may be on a round thing."""
_LEAST_DETERMINANT = 0.3
"""Sides that run along the box's diagonals may have any lengths."""
_SHORTEST_SIDE_SHARE = 0.5


def guess_outline(template: Template) -> Floats:
    """(16, 2) pixels. An object touches its box's sides, but seldom fills the corners."""
    half_size = np.array([template.box.width, template.box.height]) / 2
    sides = _inscribed_sides(template, half_size)
    exponent, sides = (_ROUNDED, np.diag(half_size)) if sides is None else (_NEARLY_SQUARE, sides)
    return template.box.centre + _CIRCLE / np.linalg.norm(_CIRCLE, exponent, 1, True) @ sides


def _inscribed_sides(template: Template, half_size: Floats) -> "Floats | None":
    """(2, 2): the half sides of the parallelogram along the right angle that fills the box."""
    if not template.right_angle or template.right_angle.odds < 1:
        return None
    points = template.right_angle.vanishing_points
    directions = points[:, :2] - points[:, 2:] * template.box.centre
    directions /= np.hypot(directions[:, :1], directions[:, 1:])
    if abs(np.linalg.det(abs(directions))) < _LEAST_DETERMINANT:
        return None
    lengths = np.linalg.solve(abs(directions.T), half_size)
    plausible = lengths.min() > _SHORTEST_SIDE_SHARE * half_size.min()
    return directions * lengths[:, None] if plausible else None
