"""What a template itself tells of how its photo was taken, in a form for compiled code."""

from math import isfinite

import numpy as np

from ..objects import Template
from ..support.arrays import Floats, Records

CLUES = np.dtype(
    [
        # The template's unit as its camera saw it, in radians, or NaN.
        ("angular_size", float),
        # What a known bearing adds to the photo: a stretch to undo, and a perspective.
        ("facing", float, (2, 2)),
        ("perspective_of_bearing", float, 2),
        # Of the bearing that remains, in each direction.
        ("bearing_variance", float),
        ("frontal_odds", float),
        # A `RightAngle`: its two directions, and the perspective in which they converge.
        ("square_odds", float),
        ("axes", float, (2, 2)),
        ("angle_variance", float),
        ("perspective", float, 2),
        ("perspective_variance", float),
    ]
)
"""In unit coordinates, as a camera would see them that is turned to face the object."""

CROP_BEARING_SD = 0.2
"""A crop may be from anywhere in its photo. That stretches it by about half the square of this."""
_KNOWN_BEARING_SD = 0.04
_FRONTAL_ODDS_OF_SIZE = 5.0
"""A width or a height can be given only of a photo that was taken square on."""


def read_clues(template: Template, to_template: Floats) -> Records:
    """One row of `CLUES`. `to_template` (3, 3) takes unit coordinates to the template's pixels."""
    clues, unit_px = np.zeros((), CLUES), np.hypot(*to_template[:2, 0])
    angular_size = unit_px * template.metres_per_px / template.distance_m
    bearing = np.array(template.bearing or (0, 0)) @ to_template[:2, :2] / unit_px
    secant = np.sqrt(1 + bearing @ bearing)
    clues["angular_size"] = angular_size / secant
    clues["facing"] = np.eye(2) + np.outer(bearing, bearing) / (1 + secant)
    clues["perspective_of_bearing"] = bearing * np.nan_to_num(clues["angular_size"])
    clues["bearing_variance"] = (_KNOWN_BEARING_SD if template.bearing else CROP_BEARING_SD) ** 2
    by_size = isfinite(template.metres_per_px) and not isfinite(template.distance_m)
    clues["frontal_odds"] = _FRONTAL_ODDS_OF_SIZE * by_size
    clues["axes"] = np.eye(2)
    if (corner := template.right_angle) and not by_size:
        from_facing = np.eye(3)
        from_facing[:2, :2], from_facing[2, :2] = clues["facing"], -clues["perspective_of_bearing"]
        points = np.linalg.solve(to_template @ from_facing, corner.vanishing_points.T).T
        points /= np.hypot(points[:, :1], points[:, 1:2])
        clues["square_odds"], clues["axes"] = corner.odds, points[:, :2]
        clues["angle_variance"] = corner.angle_sd**2
        clues["perspective"] = np.linalg.solve(points[:, :2], points[:, 2])
        clues["perspective_variance"] = (corner.perspective_sd_per_px * unit_px) ** 2
    return clues
