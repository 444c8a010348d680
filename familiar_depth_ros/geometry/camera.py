"""A calibrated camera: from pixels to rays and back, through its lens.

The optical frame has x to the right, y down and z ahead. A point (x, y, z) in it lies on the ray
(x/z, y/z), and is seen at

    (u, v) = (fx, fy) · distort(x/z, y/z) + (cx, cy) + 0.5

where `distort` is in `lenses.py`. The half pixel joins two conventions. Calibrations count from the
centre of the first pixel, as ROS and OpenCV do. Everything else here counts edges, as `Box` does:
the image runs from (0, 0) to (width, height), so resizing it merely scales coordinates.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from math import isfinite
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..calibration.camera_info import CameraInfo
from ..calibration.checks import check_intrinsics, lens_model
from ..errors import CameraError
from ..support.arrays import Floats
from .lenses import COEFFICIENT_COUNTS, Lens, turned_coefficients


@dataclass(frozen=True)
class Camera:
    """The intrinsics of images of one size.

    Attributes:
        cx_px, cy_px: The principal point, counted from the centre of the first pixel.
        distortion_model: `plumb_bob`, `rational_polynomial` or `equidistant`.
        distortion: k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, τx, τy, or k1 to k4 if
            equidistant. Omitted ones are 0.
        origin_m: The optical centre in the frame that positions are reported in: (baseline, 0, 0)
            for a stereo pair's second camera that reports in the first one's frame.
    """

    width_px: int
    height_px: int
    fx_px: float
    fy_px: float
    cx_px: float
    cy_px: float
    distortion_model: str = "plumb_bob"
    distortion: tuple[float, ...] = ()
    origin_m: tuple[float, float, float] = (0.0, 0.0, 0.0)

    def __post_init__(self) -> None:
        object.__setattr__(self, "distortion", tuple(map(float, self.distortion)))
        object.__setattr__(self, "origin_m", tuple(map(float, self.origin_m)))
        numbers = self.fx_px, self.fy_px, self.cx_px, self.cy_px, *self.distortion, *self.origin_m
        if not all(map(isfinite, numbers)):
            raise CameraError("the calibration holds a number that is NaN or infinite")
        if min(self.size_px) < 1:
            raise CameraError(f"the calibration is for {self.width_px}×{self.height_px} pixels")
        if (focal_px := min(self.fx_px, self.fy_px)) <= 0:
            raise CameraError(f"the focal length must be above 0, not {focal_px:g}")
        most = COEFFICIENT_COUNTS.get(self.distortion_model, 0)
        if any(self.distortion[most:]):
            cause = f"has at most {most} coefficients, not {len(self.distortion)}"
            cause = cause if most else f"is none of {', '.join(COEFFICIENT_COUNTS)}"
            raise CameraError(f"the distortion model {self.distortion_model!r} {cause}")

    @classmethod
    def load(
        cls, path: str | PathLike[str], rectified: bool = False, apply_baseline: bool = False
    ) -> "Camera":
        """Read a calibration file, or raise `CameraError`. The options are those of `from_info`."""
        from ..calibration.files import read_calibration  # Which loads YAML and OpenCV.

        info = read_calibration(Path(path))
        try:
            return cls.from_info(info, rectified, apply_baseline)
        except CameraError as error:
            raise CameraError(f"{path}: {error}") from error

    @classmethod
    def from_info(
        cls, info: CameraInfo, rectified: bool = False, apply_baseline: bool = False
    ) -> "Camera":
        """The camera of the images that come with `info`, after binning and cropping.

        Args:
            rectified: Use P, which describes rectified images, and not K and D.
            apply_baseline: Take `origin_m` from P, for a stereo pair's second camera whose images
                carry the first one's frame.

        Raises:
            CameraError: The calibration cannot be that of any camera with such images.
        """
        if not info.is_calibrated:
            raise CameraError("the camera matrix is zero: this camera is not calibrated")
        name, k = info.matrix(rectified)
        left, top, width, height = info.region()
        across, down = (factor or 1 for factor in info.binning)
        model = "plumb_bob" if rectified else lens_model(info.distortion_model, info.d)
        camera = cls(
            width_px=width // across,
            height_px=height // down,
            fx_px=k[0] / across,
            fy_px=k[4] / down,
            cx_px=(k[2] + 0.5 - left) / across - 0.5,
            cy_px=(k[5] + 0.5 - top) / down - 0.5,
            distortion_model=model,
            distortion=() if rectified else info.d,
            origin_m=info.origin_m() if apply_baseline else (0.0, 0.0, 0.0),
        )
        check_intrinsics(k, (info.width, info.height), name)
        return camera

    @classmethod
    def centred(cls, size_px: tuple[int, int], focal_px: float) -> "Camera":
        """A pinhole camera with square pixels, whose axis passes through the image's middle."""
        width, height = size_px
        return cls(width, height, focal_px, focal_px, (width - 1) / 2, (height - 1) / 2)

    @classmethod
    def usual(cls, size_px: tuple[int, int]) -> "Camera":
        """A stand-in for a missing calibration, which sees 53° along the longer side."""
        return cls.centred(size_px, max(size_px))

    @property
    def size_px(self) -> tuple[int, int]:
        """Width and height."""
        return self.width_px, self.height_px

    @cached_property
    def matrix(self) -> Floats:
        """K, (3, 3), for coordinates that count edges. It leaves out the distortion."""
        (fx, fy), (cx, cy) = self._focal_px, self._centre_px
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    @cached_property
    def distorted(self) -> bool:
        """Whether the lens bends straight lines, as a fisheye does even without coefficients."""
        return self.distortion_model == "equidistant" or any(self.distortion)

    @property
    def field_of_view_rad(self) -> tuple[float, float]:
        """Across and down, through the principal point, as far out as the lens model reaches."""
        steps = np.linspace(0, 1, 257)
        fields = []
        for axis in range(2):
            points = np.tile(self._centre_px, (len(steps), 1))
            points[:, axis] = steps * self.size_px[axis]
            angles = np.arctan(self.rays(points)[:, axis])
            fields.append(float(np.fmax.reduce(angles) - np.fmin.reduce(angles)))
        return fields[0], fields[1]

    def for_image(self, size_px: tuple[int, int]) -> "Camera":
        """This camera, or `CameraError` if an image of that width and height cannot be its own.

        An equal aspect ratio proves nothing: many sensors crop for their smaller modes, and the
        depth would be wrong by the ratio of the sizes.
        """
        if tuple(size_px) != self.size_px:
            turned = ", as if it were rotated" if tuple(size_px) == self.size_px[::-1] else ""
            raise CameraError(
                f"the calibration is for {self.width_px}×{self.height_px} pixels but the image has "
                f"{size_px[0]}×{size_px[1]}{turned}"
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

    def turned(self, quarter_turns: int) -> "Camera":
        """The camera of this one's images after they are turned clockwise. Its frame turns too."""
        if quarter_turns % 4 == 0:
            return self
        x, y, z = self.origin_m
        return Camera(
            width_px=self.height_px,
            height_px=self.width_px,
            fx_px=self.fy_px,
            fy_px=self.fx_px,
            cx_px=self.height_px - 1 - self.cy_px,
            cy_px=self.cx_px,
            distortion_model=self.distortion_model,
            distortion=turned_coefficients(self.distortion_model, self.distortion),
            origin_m=(-y, x, z),
        ).turned(quarter_turns - 1)

    def rays(self, points: ArrayLike) -> Floats:
        """x/z and y/z, (..., 2), of points (..., 2) in the image.

        NaN where no ray leads, as in a corner that the calibration's polynomial does not reach.
        """
        seen = (points - self._centre_px) / self._focal_px
        return self._lens.undistort(seen) if self.distorted else seen

    def pixels(self, rays: ArrayLike) -> Floats:
        """The inverse of `rays`: NaN for a ray beyond the field that the calibration describes."""
        seen = self._lens.distort(np.asarray(rays, float)) if self.distorted else rays
        return seen * self._focal_px + self._centre_px

    def project(self, points_m: ArrayLike) -> Floats:
        """The pixels (..., 2) of points (..., 3) in the optical frame; NaN behind the camera."""
        points = np.asarray(points_m, float)
        depths = points[..., 2:]
        return self.pixels(points[..., :2] / np.where(depths > 0, depths, np.nan))

    @cached_property
    def _focal_px(self) -> Floats:
        return np.array([self.fx_px, self.fy_px], float)

    @cached_property
    def _centre_px(self) -> Floats:
        return np.array([self.cx_px + 0.5, self.cy_px + 0.5])

    @cached_property
    def _lens(self) -> Lens:
        return Lens(self.distortion_model, self.distortion)
