"""Lens distortion: from a ray (x/z, y/z) to where it lands, in focal lengths, and back.

With r = |ray|, the models are OpenCV's:

    plumb_bob, rational_polynomial (Brown-Conrady), with p = (p2, p1):
        seen = ray (1 + k1 r² + k2 r⁴ + k3 r⁶) / (1 + k4 r² + k5 r⁴ + k6 r⁶)    radial
             + 2 ray (ray · p) + r² p                                           tangential
             + r² (s1, s3) + r⁴ (s2, s4)                                        thin prism
        and then the homography of a sensor that is tilted by τx and τy
    equidistant (Kannala-Brandt), with θ = atan r:
        seen = ray / r · θ (1 + k1 θ² + k2 θ⁴ + k3 θ⁶ + k4 θ⁸)
"""

from collections.abc import Sequence
from math import cos, sin
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..support.arrays import Floats

COEFFICIENT_COUNTS = {"plumb_bob": 14, "rational_polynomial": 14, "equidistant": 4}
"""The most that each model takes. Drivers give either of the first two names to any length."""

_TABLE_ANGLES = np.linspace(0.0, np.radians(89.0), 4096)  # Interpolates to a thousandth of a pixel.
_MAX_ITERATIONS = 30  # Real lenses need 3 to 6.
_TOLERANCE = 1e-7  # In x/z and y/z: a ten-thousandth of a pixel.

_Complex: TypeAlias = NDArray[np.complex128]


class Lens:
    """One set of coefficients, in OpenCV's order.

    Points are (..., 2). Inside they are complex numbers x + iy, which halves the NumPy calls.
    """

    def __init__(self, model: str, coefficients: Sequence[float]) -> None:
        self._fisheye = model == "equidistant"
        self._coefficients = padded = (*coefficients, *[0.0] * 14)[:14]
        p1, p2, (s1, s2, s3, s4) = padded[2], padded[3], padded[8:12]
        # The tangential and thin prism terms are a z² + (b + c r²) r².
        self._decentring = complex(p2, -p1), complex(2 * p2 + s1, 2 * p1 + s3), complex(s2, s4)
        self._decentred = not self._fisheye and any(self._decentring)
        self._tilt = _tilt_homography(*padded[12:]) if any(padded[12:]) else None
        self._untilt = None if self._tilt is None else np.linalg.inv(self._tilt)
        # The radial part is inverted by a table, as far out as it rises. OpenCV's iteration
        # diverges silently at a wide lens's edge.
        radii = np.tan(_TABLE_ANGLES)
        gains = self._radial_gain(radii)
        count = int(np.append(np.diff(radii * gains) > 0, False).argmin()) + 1
        self._seen_radii, self._inverse_gains = (radii * gains)[:count], 1 / gains[:count]
        self._widest_radius = float(radii[count - 1])

    def distort(self, rays: Floats) -> Floats:
        """Where rays land; NaN beyond the angle at which the polynomial folds back."""
        z = _as_complex(rays)
        radius = np.abs(z)
        landed = z * self._radial_gain(np.where(radius <= self._widest_radius, radius, np.nan))
        if self._decentred:
            landed += self._shift(z)
        seen = landed.view(float)
        return seen if self._tilt is None else _mapped(self._tilt, seen)

    def undistort(self, seen: Floats) -> Floats:
        """The inverse of `distort`; NaN where no ray lands."""
        landed = _as_complex(seen if self._untilt is None else _mapped(self._untilt, seen))
        z = self._without_radial(landed)
        if not self._decentred:
            return z.view(float)
        # The decentring is small, so taking it at the last estimate converges quickly.
        for _ in range(_MAX_ITERATIONS):
            last, z = z, self._without_radial(landed - self._shift(z))
            unsettled = np.abs(z - last) > _TOLERANCE
            if not unsettled.any():
                return z.view(float)
        return np.where(unsettled, np.nan, z.view(float))

    def _radial_gain(self, radius: Floats) -> Floats:
        if self._fisheye:
            k1, k2, k3, k4 = self._coefficients[:4]
            radius = radius + 1e-30  # So that it can divide.
            angle = np.arctan(radius)
            a2 = angle * angle
            return angle / radius * (1 + a2 * (k1 + a2 * (k2 + a2 * (k3 + a2 * k4))))
        k1, k2, _, _, k3, k4, k5, k6 = self._coefficients[:8]
        r2 = radius * radius
        gain = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
        return gain / (1 + r2 * (k4 + r2 * (k5 + r2 * k6))) if k4 or k5 or k6 else gain

    def _without_radial(self, z: _Complex) -> _Complex:
        return z * np.interp(np.abs(z), self._seen_radii, self._inverse_gains, right=np.nan)

    def _shift(self, z: _Complex) -> _Complex:
        (a, b, c), r2 = self._decentring, z * z.conjugate()
        return a * z * z + (b + c * r2 if c else b) * r2


def turned_coefficients(model: str, coefficients: Sequence[float]) -> tuple[float, ...]:
    """Those of the same lens in images turned a quarter clockwise, where (x, y) becomes (-y, x).

    The two tilts are treated as a vector, which is right to first order in them.
    """
    if model == "equidistant" or not any(coefficients):
        return tuple(coefficients)
    k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, tx, ty = (*coefficients, *[0.0] * 14)[:14]
    turned = k1, k2, p2, -p1, k3, k4, k5, k6, -s3, -s4, s1, s2, -ty, tx
    return turned[: next(count for count in (5, 8, 12, 14) if not any(turned[count:]))]


def _tilt_homography(tau_x: float, tau_y: float) -> Floats:
    """As in OpenCV's `computeTiltProjectionMatrix`."""
    cx, sx, cy, sy = cos(tau_x), sin(tau_x), cos(tau_y), sin(tau_y)
    turn = np.array([[cy, sy * sx, -sy * cx], [0, cx, sx], [sy, -cy * sx, cy * cx]])
    return np.array([[turn[2, 2], 0, -turn[0, 2]], [0, turn[2, 2], -turn[1, 2]], [0, 0, 1]]) @ turn


def _mapped(homography: Floats, points: Floats) -> Floats:
    moved = points @ homography[:, :2].T + homography[:, 2]
    return moved[..., :2] / moved[..., 2:]


def _as_complex(points: Floats) -> _Complex:
    """(..., 1) of points (..., 2)."""
    return np.ascontiguousarray(points, float).view(complex)
