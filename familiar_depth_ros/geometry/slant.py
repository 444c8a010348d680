"""The range of a flat face from how its template is warped, whatever the slant of either view.

The warp's area is no measure of range, because turning shrinks it too. But if the face's slant in
the template were known, its least foreshortened direction in the frame would give the range
exactly, and would predict the warp's perspective. The slant is not known, so many are tried, and
each is weighed by how well it predicts the perspective that was seen.
"""

import numpy as np

from ..arrays import Floats
from ..compiled import kernel

SLANT_SD = 0.5
PERSPECTIVE_SD = 0.01
TURN_COST = 1.0
BEARING_SD = 0.2


def likely_slants() -> Floats:
    """(n, 4) templates' poses: depth gradient along x and y, and the error in bearing."""
    count = 256
    index = np.arange(count) + 0.5
    radius, angle = np.sqrt(-2 * np.log(1 - index / count)), index * np.pi * (3 - np.sqrt(5))
    normal = radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return np.hstack([SLANT_SD * normal, BEARING_SD * normal[np.arange(count) * 101 % count]])


@kernel
def log_range(
    jacobian: Floats, perspective: Floats, bearing: Floats, angular_size: float, slants: Floats
) -> tuple[float, float]:
    """Mean and variance of the logarithm of the range, in the template's units of length."""
    a = jacobian[0, 0] ** 2 + jacobian[1, 0] ** 2
    b = jacobian[0, 0] * jacobian[0, 1] + jacobian[1, 0] * jacobian[1, 1]
    c = jacobian[0, 1] ** 2 + jacobian[1, 1] ** 2
    total = first = second = 0.0
    for n in range(len(slants)):
        gx, gy = slants[n, 0], slants[n, 1]
        bx, by = bearing[0] + slants[n, 2], bearing[1] + slants[n, 3]
        xx = (1 + bx * gx) ** 2 + (by * gx) ** 2 + gx * gx
        xy = (1 + bx * gx) * bx * gy + by * gx * (1 + by * gy) + gx * gy
        yy = (bx * gy) ** 2 + (1 + by * gy) ** 2 + gy * gy
        half = (xx * c + yy * a - 2 * xy * b) / (2 * (a * c - b * b))
        squared = half - np.sqrt(max(half * half - (xx * yy - xy * xy) / (a * c - b * b), 0))
        hx = np.sqrt(max(xx - squared * a, 0) / squared)
        hy = np.copysign(np.sqrt(max(yy - squared * c, 0) / squared), xy - squared * b)
        weight = 0.0
        for sign in (-1, 1):
            miss_x = sign * hx - gx * angular_size - perspective[0]
            miss_y = sign * hy - gy * angular_size - perspective[1]
            weight += (1 + (miss_x**2 + miss_y**2) / PERSPECTIVE_SD**2 / 4) ** -3
        value = np.log(squared) / 2
        total, first, second = total + weight, first + weight * value, second + weight * value**2
    return first / total, max(second / total - (first / total) ** 2, 0)
