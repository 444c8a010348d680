"""Given the true shape of a face: how a template's photo must have been taken, and is that likely?

A slope is the gradient of the log depth over the angle of view: the tangent of a slant. A photo
shows it twice, as a stretch and as a perspective. The two differ by the object's bearing in the
photo, which a crop no longer tells, and which has also enlarged the object. So the bearing is
estimated from that difference, with a Gaussian that each measurement of the perspective narrows.
"""

import numpy as np

from ..support.arrays import Records
from ..support.compiled import inlined, kernel
from ..support.least_squares import student

Vector = tuple[float, float]
Metric = tuple[float, float, float]
"""xx, xy and yy of the form that gives a squared length on the face from one in the template."""
_Bearing = tuple[float, float, float]
"""x, y, and the variance of each."""

_FRONTAL_PEAK, _FRONTAL_STRETCH = 0.1, 0.05
"""All slight slants look alike, so that their chances add up at one shape."""

_SCALE_SD = (0.01, 0.075)
_PERSPECTIVE_SD = (0.003, 0.02)
"""Errors of a perfect fit, and what a fit adds that does not agree with the frame at all."""
_CORNER_SD, _EDGE_PERSPECTIVE_SD, _SLOPE_SD = 0.015, 0.01, 0.06
"""Errors that remain however long a template's edges are."""
_CHANCE_ANGLE_SD, _CHANCE_PERSPECTIVE_SD = 0.2, 0.055
"""The scatter of edges that are not square on the object."""

_NOISE_BIAS_SDS, _SLIGHT_STRETCH = 0.7, 0.02


@kernel
def weigh_photo(
    metric: Metric, perspective: Vector, fit_error: float, clues: Records
) -> tuple[float, float, float, float]:
    """The photo's likelihood; the face's least scale in it; by how much that scale's logarithm
    falls short of the true one; and the variance of this shortfall.

    Args:
        perspective: The photo's own, as the warp implies it.
        fit_error: The warp's, from 0 for a perfect fit to 1.
        clues: The template's `photo_clues.CLUES`.
    """
    least, cosine, (slope_x, slope_y) = straighten(metric)
    scale_sd = _SCALE_SD[0] + _SCALE_SD[1] * fit_error**2
    warp_variance = (_PERSPECTIVE_SD[0] + _PERSPECTIVE_SD[1] * fit_error**2) ** 2
    edge_variance = clues["perspective_variance"] + _EDGE_PERSPECTIVE_SD**2
    by_edges, size = (clues["perspective"][0], clues["perspective"][1]), clues["angular_size"]
    square_odds = _square_odds(metric, scale_sd, clues) * (_CHANCE_PERSPECTIVE_SD / size) ** 2
    measured = perspective, warp_variance, by_edges, edge_variance, square_odds, clues
    one = _shortfall_moments((slope_x, slope_y), *measured)
    other = _shortfall_moments((-slope_x, -slope_y), *measured)  # It may have leant either way.
    total = one[0] + other[0]
    mean, square = (one[1] + other[1]) / total, (one[2] + other[2]) / total
    # Noise stretches a warp as a slant would, and so always shrinks its least scale.
    stretch = 2 * (1 - cosine) / (1 + cosine)
    by_noise = _NOISE_BIAS_SDS * scale_sd * stretch / (stretch + _SLIGHT_STRETCH)
    # People photograph an object from the front.
    prior = cosine * (1 + _FRONTAL_PEAK / (stretch + _FRONTAL_STRETCH))
    return total * prior, least, mean + by_noise, square - mean * mean + scale_sd**2


@inlined
def _shortfall_moments(
    slope: Vector,
    by_warp: Vector,
    warp_variance: float,
    by_edges: Vector,
    edge_variance: float,
    square_odds: float,
    clues: Records,
) -> tuple[float, float, float]:
    """The likelihood of both perspectives at one slope, times 1, the shortfall and its square."""
    prior, size = (0.0, 0.0, clues["bearing_variance"]), clues["angular_size"]
    plain, if_plain, _ = _measured(prior, slope, by_warp, warp_variance, size)
    square, agreement, precision = _measured(plain, slope, by_edges, edge_variance, size)
    if_square = if_plain * agreement * precision * square_odds
    (a, a_variance), (b, b_variance) = _shortfall(plain, slope), _shortfall(square, slope)
    squares = if_plain * (a * a + a_variance) + if_square * (b * b + b_variance)
    return if_plain + if_square, if_plain * a + if_square * b, squares


@kernel
def straighten(metric: Metric) -> tuple[float, float, Vector]:
    """The face's least scale in the template, the cosine of its slant, and its slope or -slope."""
    xx, xy, yy = metric
    middle, spread = (xx + yy) / 2, np.sqrt((xx - yy) ** 2 / 4 + xy * xy)
    least = middle - spread
    x, y = np.sqrt(max(xx / least - 1, 0)), np.sqrt(max(yy / least - 1, 0))
    return np.sqrt(least), np.sqrt(least / (middle + spread)), (x, np.copysign(y, xy))


@inlined
def _square_odds(metric: Metric, noise_sd: float, clues: Records) -> float:
    """The odds that the template's two axes are square on a face with this metric."""
    (xx, xy, yy), axes = metric, clues["axes"]
    ux, uy, vx, vy = axes[0, 0], axes[0, 1], axes[1, 0], axes[1, 1]
    uv = xx * ux * vx + xy * (ux * vy + uy * vx) + yy * uy * vy
    uu = xx * ux * ux + 2 * xy * ux * uy + yy * uy * uy
    vv = xx * vx * vx + 2 * xy * vx * vy + yy * vy * vy
    variance = clues["angle_variance"] + _CORNER_SD**2 + noise_sd**2
    density = student(uv * uv / (uu * vv * variance)) / np.sqrt(variance)
    return clues["square_odds"] * density * _CHANCE_ANGLE_SD


@inlined
def _measured(
    bearing: _Bearing, slope: Vector, perspective: Vector, noise: float, angular_size: float
) -> tuple[_Bearing, float, float]:
    """A Kalman step: the new bearing, how well the old one agreed, and with what precision."""
    x, y, variance = bearing
    miss_x = slope[0] - perspective[0] / angular_size - x
    miss_y = slope[1] - perspective[1] / angular_size - y
    slope_noise = noise / angular_size**2 + _SLOPE_SD**2
    precision = 1 / (variance + slope_noise)
    gain, agreement = variance * precision, student((miss_x**2 + miss_y**2) * precision)
    return (x + gain * miss_x, y + gain * miss_y, gain * slope_noise), agreement, precision


@inlined
def _shortfall(bearing: _Bearing, slope: Vector) -> tuple[float, float]:
    """The mean and variance of the log of the true scale over the least.

    A photo is true to scale along its lines of equal depth, and a bearing across the slope turns
    those away from the direction of the least scale.
    """
    (x, y, variance), (slope_x, slope_y) = bearing, slope
    true_steepness = (slope_x - x) ** 2 + (slope_y - y) ** 2 + 2 * variance
    turn = (x * slope_y - y * slope_x) ** 2 / true_steepness
    spread = (slope_x**2 + slope_y**2) * variance / true_steepness
    return (turn + spread) / 2, spread * (spread / 2 + turn)
