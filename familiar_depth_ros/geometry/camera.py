"""A calibrated camera: from pixels to rays and back, through its lens."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import isfinite
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..errors import CameraError
from ..support.arrays import Floats

_COEFFICIENT_COUNTS = {"plumb_bob": 8, "rational_polynomial": 8, "equidistant": 4}
_TABLE_ANGLES = np.linspace(0.0, np.radians(89.0), 4096)
_MAX_ITERATIONS = 30
_TOLERANCE = 1e-7  # In x/z and y/z: a ten-thousandth of a pixel.


@dataclass(frozen=True)
class Camera:
    """The intrinsics of images of one size.

    As in ROS and OpenCV, `cx_px` and `cy_px` count from the centre of the first pixel. The methods
    take and give `Box` coordinates, which count from its corner and so are larger by 0.5.

    Attributes:
        distortion_model: `plumb_bob`, `rational_polynomial` or `equidistant`.
        distortion: k1, k2, p1, p2, k3, k4, k5, k6, or k1 to k4 if equidistant. Omitted ones are 0.
    """

    width_px: int
    height_px: int
    fx_px: float
    fy_px: float
    cx_px: float
    cy_px: float
    distortion_model: str = "plumb_bob"
    distortion: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "distortion", tuple(map(float, self.distortion)))
        if not all(map(isfinite, (*self._focal_px, *self._centre_px, *self.distortion))):
            raise CameraError("the calibration holds a number that is NaN or infinite")
        if min(self.size_px) < 1:
            raise CameraError(f"the calibration is for {self.width_px}×{self.height_px} pixels")
        if min(self._focal_px) <= 0:
            raise CameraError(f"the focal length must be above 0, not {min(self._focal_px):g}")
        if any(self.distortion[_COEFFICIENT_COUNTS.get(self.distortion_model, 0) :]):
            raise CameraError(
                f"distortion model {self.distortion_model!r} with {len(self.distortion)} "
                f"coefficients is not supported: use {', '.join(_COEFFICIENT_COUNTS)}, "
                "or rectified images"
            )

    @classmethod
    def load(cls, path: str | PathLike[str], rectified: bool = False) -> "Camera":
        """Read a ROS calibration file, for the camera's raw images or for its rectified ones."""
        from ..media.calibration import read_calibration  # Which imports this module.

        return read_calibration(Path(path), rectified)

    @property
    def size_px(self) -> tuple[int, int]:
        """Width and height."""
        return self.width_px, self.height_px

    @cached_property
    def distorted(self) -> bool:
        """Whether the lens bends straight lines, as a fisheye does even without coefficients."""
        return self.distortion_model == "equidistant" or any(self.distortion)

    def for_image(self, size_px: tuple[int, int]) -> "Camera":
        """This camera, or `CameraError` if an image of that width and height cannot be its own.

        An equal aspect ratio proves nothing: many sensors crop for their smaller modes, and the
        depth would be wrong by the ratio of the sizes.
        """
        if tuple(size_px) != self.size_px:
            raise CameraError(
                f"the calibration is for {self.width_px}×{self.height_px} pixels but the image has "
                f"{size_px[0]}×{size_px[1]}: calibrate at that size, or state binning and roi"
            )
        return self

    def resized(self, size_px: tuple[int, int]) -> "Camera":
        """The camera of this one's whole images after they are scaled to that width and height."""
        across, down = size_px[0] / self.width_px, size_px[1] / self.height_px
        return replace(
            self,
            width_px=size_px[0],
            height_px=size_px[1],
            fx_px=self.fx_px * across,
            fy_px=self.fy_px * down,
            cx_px=(self.cx_px + 0.5) * across - 0.5,
            cy_px=(self.cy_px + 0.5) * down - 0.5,
        )

    def rays(self, points: ArrayLike) -> Floats:
        """x/z and y/z, (n, 2), of points (n, 2) in the image.

        NaN where no ray leads, as in a corner that the calibration's polynomial does not reach.
        """
        seen = (np.asarray(points, float) - self._centre_px) / self._focal_px
        if not self.distorted:
            return seen
        rays = self._without_radial(seen)
        if not self._decentred:
            return rays
        # The tangential part is small, so taking it at the last estimate converges quickly.
        for _ in range(_MAX_ITERATIONS):
            last, rays = rays, self._without_radial(seen - self._tangential(rays))
            unsettled = np.abs(rays - last) > _TOLERANCE
            if not unsettled.any():
                return rays
        return np.where(unsettled.any(axis=-1, keepdims=True), np.nan, rays)

    def pixels(self, rays: ArrayLike) -> Floats:
        """The inverse of `rays`: NaN for a ray beyond the field that the calibration describes."""
        seen = rays = np.asarray(rays, float)
        if self.distorted:
            radius = _radius(rays)
            radius = np.where(radius <= self._widest_radius, radius, np.nan)
            seen = rays * (self._radial(radius) / radius)
            if self._decentred:
                seen += self._tangential(rays)
        return seen * self._focal_px + self._centre_px

    @cached_property
    def _focal_px(self) -> Floats:
        return np.array([self.fx_px, self.fy_px], float)

    @cached_property
    def _centre_px(self) -> Floats:
        return np.array([self.cx_px + 0.5, self.cy_px + 0.5])

    @cached_property
    def _coefficients(self) -> tuple[float, ...]:
        return (self.distortion + (0.0,) * 8)[:8]

    @cached_property
    def _decentred(self) -> bool:
        return self.distortion_model != "equidistant" and any(self.distortion[2:4])

    def _radial(self, radius: Floats) -> Floats:
        """The distance from the principal point, in focal lengths, of rays at that `radius`."""
        if self.distortion_model == "equidistant":
            k1, k2, k3, k4 = self._coefficients[:4]
            angle = np.arctan(radius)
            a2 = angle * angle
            return angle * (1 + a2 * (k1 + a2 * (k2 + a2 * (k3 + a2 * k4))))
        k1, k2, _, _, k3, k4, k5, k6 = self._coefficients
        r2 = radius * radius
        numerator = 1 + r2 * (k1 + r2 * (k2 + r2 * k3))
        return radius * numerator / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))

    def _tangential(self, rays: Floats) -> Floats:
        p2_p1 = np.array([self._coefficients[3], self._coefficients[2]])
        return 2 * rays * (rays @ p2_p1)[..., None] + _radius(rays) ** 2 * p2_p1

    @cached_property
    def _radial_table(self) -> tuple[Floats, Floats]:
        """Radii in the image and their rays' angles, as far out as the one rises with the other.

        OpenCV's iteration is not used, because it diverges silently at a wide lens's edge.
        """
        radii = self._radial(np.tan(_TABLE_ANGLES))
        rising = np.append(np.diff(radii) > 0, False)
        count = int(rising.argmin()) + 1
        return radii[:count], _TABLE_ANGLES[:count]

    @cached_property
    def _widest_radius(self) -> float:
        return float(np.tan(self._radial_table[1][-1]))

    def _without_radial(self, seen: Floats) -> Floats:
        radius = _radius(seen)
        return seen * (np.tan(np.interp(radius, *self._radial_table, right=np.nan)) / radius)


def _radius(points: Floats) -> Floats:
    """Lengths (..., 1) of points (..., 2), kept above 0 so that they can divide."""
    return np.hypot(points[..., :1], points[..., 1:]) + 1e-30
