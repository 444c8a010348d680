"""Between a detection's metres and a track's coordinates, whatever the detection lacks."""

from math import hypot, inf, isfinite, log, sqrt
from typing import Any, NamedTuple

from ..detection import Detection

BOX_JITTER = 0.03
"""Of a box's middle and of its size from frame to frame, as a share of that size."""
_USUAL_SD = 0.1
"""Relative, for a depth that comes without a deviation."""
_LEAST_VARIANCE = 1e-10
_LARGEST_SD = 100.0
"""In depths. Another detector's numbers may be anything."""
_NONE = (0.0, 0.0, 0.0)
_NO_TURN = tuple(float(row == column) for row in range(3, 6) for column in range(6))
"""The lower rows of a position's correlations."""


class View(NamedTuple):
    """What a frame's box and pixels say of one track, in units of x/z and y/z.

    Attributes:
        is_cut: Whether the box ends at the top or the bottom of the image.
        rate: v_z / z in 1/s, from the growth of the pixels; NaN if that is unknown.
        has_pixels: Whether the frame came with an image.
    """

    x: float
    y: float
    width: float
    height: float
    is_cut: bool
    rate: float
    rate_variance: float
    has_pixels: bool


class Reading(NamedTuple):
    """A frame's ray, and its log depth in the best unit that it has.

    Attributes:
        variance: Of the log depth.
        whole: The probability that the box shows all of its object.
        kind: That unit and, for a pose, the object. Readings of two kinds cannot be mixed.
    """

    x: float
    y: float
    log_depth: float
    variance: float
    whole: float
    kind: tuple[str, str]


def read(found: Detection, view: View, is_posed: bool) -> Reading:
    """In metres, or else in a template's distances, or else by the box's height alone."""
    (x, y, z), name, variance = found.position_m, found.name if is_posed else "", _USUAL_SD**2
    if not 0 < z < inf:
        if is_posed and 0 < found.relative_depth < inf:
            variance = BOX_JITTER**2
            return Reading(view.x, view.y, log(found.relative_depth), variance, 1, ("photo", name))
        whole = 0.0 if view.is_cut else 1.0
        return Reading(view.x, view.y, -log(view.height), variance, whole, ("box", name))
    if found.depth_sd_m < _LARGEST_SD * z:
        variance = (found.depth_sd_m / z) ** 2 + _LEAST_VARIANCE
    ray = (x / z, y / z) if hypot(x, y) < _LARGEST_SD * z else (view.x, view.y)
    return Reading(*ray, log(z), variance, found.whole, ("m", name))


def covariance_along_ray(found: Detection, depth_m: float, variance: float) -> dict[str, Any]:
    """The frame's own error across its ray, and the track's relative variance along it."""
    (x, y, z), (x_sd, y_sd, z_sd) = found.position_m, found.position_sd_m
    if not 0 <= z_sd < _LARGEST_SD * z:
        return {}
    sd = sqrt(variance)
    sds, correlations = [], []
    for ray, stated in (x / z, x_sd / z), (y / z, y_sd / z):
        across = sqrt(max(stated * stated - ray * ray * (z_sd / z) ** 2, _LEAST_VARIANCE))
        total = hypot(ray * sd, across)
        sds.append(total * depth_m)
        correlations.append(ray * sd / total if isfinite(total) else 0.0)
    xz, yz = correlations
    rows = (1.0, xz * yz, xz, *_NONE), (xz * yz, 1.0, yz, *_NONE), (xz, yz, 1.0, *_NONE)
    return {
        "position_sd_m": (*sds, sd * depth_m),
        "correlations": rows[0] + rows[1] + rows[2] + _NO_TURN,
    }
