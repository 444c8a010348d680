"""What one frame says of one track, in the filters' coordinates, whatever its detection lacks."""

from math import hypot, inf, isfinite, log, sqrt
from typing import Any, NamedTuple

from ..detection import Detection, correlations_along_ray

BOX_JITTER = 0.03
"""Of a box's middle and of its size from frame to frame, as a share of that size."""
_USUAL_SD = 0.1
"""Relative, for a depth that comes without a deviation."""
_LEAST_VARIANCE = 1e-10
_LEAST_EXTENT = 1e-9
_LARGEST_SD = 100.0
"""In depths. Another detector's numbers may be anything."""
_EDGE_PX = 3.0


class Growth(NamedTuple):
    """Of an object's pixels.

    Attributes:
        log_growth: Since the track's first frame, without what the camera's rotation has caused.
        variance: Of this frame's own error.
        drift_variance: Of the error that this frame passes on to all later ones.
    """

    log_growth: float
    variance: float
    drift_variance: float


class Measurement(NamedTuple):
    """A detection's ray, and its log depth in the best unit that it has.

    Attributes:
        ray, size: Of its box, in units of x/z and y/z.
        is_cut: Whether the box ends at the image's edge.
        variance: Of the log depth.
        whole: The probability that the box shows all of its object.
        unit: Of the depth: `m`, `photo` for a template's distance, or `box` for its height.
        posed_name: The object's if it has a pose, which no other object's can continue; or None.
        growth: None without an image.
    """

    ray: tuple[float, float]
    size: tuple[float, float]
    is_cut: bool
    log_depth: float
    variance: float
    whole: float
    unit: str
    posed_name: str | None
    growth: Growth | None


def measure(
    found: Detection,
    rays: list[list[float]],
    size_px: tuple[float, float],
    is_posed: bool,
    growth: Growth | None,
) -> Measurement:
    """`rays` pass through the middles of the box's sides, in an image of `size_px`."""
    left, top, right, bottom = rays
    ray = (left[0] + right[0]) / 2, (top[1] + bottom[1]) / 2
    size = max(right[0] - left[0], _LEAST_EXTENT), max(bottom[1] - top[1], _LEAST_EXTENT)
    # Another detector's numbers may be in single precision, which the filter's kernels are not.
    x, y, z, sd_m, whole = map(float, (*found.position_m, found.depth_sd_m, found.whole))
    (x0, y0, x1, y1), variance = found.box, _USUAL_SD**2
    is_shortened = min(y0, size_px[1] - y1) < _EDGE_PX
    is_cut = is_shortened or min(x0, size_px[0] - x1) < _EDGE_PX
    if 0 < z < inf:
        depth, unit = z, "m"
        if sd_m < _LARGEST_SD * z:
            variance = (sd_m / z) ** 2 + _LEAST_VARIANCE
        if hypot(x, y) < _LARGEST_SD * z:
            ray = x / z, y / z
    elif is_posed and 0 < found.relative_depth < inf:
        depth, whole, unit, variance = found.relative_depth, 1.0, "photo", BOX_JITTER**2
    else:
        depth, whole, unit = 1 / size[1], float(not is_shortened), "box"
    name = found.name if is_posed else None
    return Measurement(ray, size, is_cut, log(depth), variance, whole, unit, name, growth)


def covariance_along_ray(found: Detection, depth_m: float, variance: float) -> dict[str, Any]:
    """The frame's own error across its ray, and the track's relative variance along it."""
    (x, y, z), (x_sd, y_sd, z_sd) = found.position_m, found.position_sd_m
    if not 0 <= z_sd < _LARGEST_SD * z:
        return {}
    sd, results = sqrt(variance), []
    for ray, stated in (x / z, x_sd / z), (y / z, y_sd / z):
        across = sqrt(max(stated * stated - ray * ray * (z_sd / z) ** 2, _LEAST_VARIANCE))
        total = hypot(ray * sd, across)
        results.append((total * depth_m, ray * sd / total if isfinite(total) else 0.0))
    (x_sd, xz), (y_sd, yz) = results
    correlations = correlations_along_ray(xz, yz, 1.0)
    return {"position_sd_m": (x_sd, y_sd, sd * depth_m), "correlations": correlations}
