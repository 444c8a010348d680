"""The mistakes in calibrations that would give a confident wrong depth."""

import re
from collections.abc import Sequence
from math import radians, tan

from ..errors import CameraError

# What ROS, Kalibr, OpenCV, COLMAP, Basalt, ORB-SLAM and the RealSense SDK call the models. The SDK
# projects with all its Brown-Conrady variants in the forward direction, and its ROS driver
# publishes them as plumb_bob.
_LENS_NAMES = {
    "plumb_bob": "plumbbob pinhole radtan radialtangential pinholeradtan opencv brown brownconrady "
    "modifiedbrownconrady inversebrownconrady perspective",
    "rational_polynomial": "rationalpolynomial rational fullopencv radtan8 pinholeradtan8",
    "equidistant": "equidistant equi pinholeequi fisheye opencvfisheye kb4 kannalabrandt "
    "kannalabrandt4 kannalabrandt8",
}
_LENS_MODELS = {name: model for model, names in _LENS_NAMES.items() for name in names.split()}
# These are no pinholes even when their coefficients are zero or stand elsewhere.
_OTHER_PROJECTIONS = re.compile(r"omni|mei|ucm|^ds|sphere|ftheta|fisheye|equi|scaramuzza|ocam")

# 140° across the image's shorter side for a pinhole, and 315° for a fisheye.
_MOST_FOCAL_LENGTHS_TO_EDGE = tan(radians(70))
_MOST_PIXEL_ASPECT = 4.0  # Squeezing a panorama into a square for a network gives over 3.
_MOST_SKEW = 0.01  # Of the focal length. It is left out; calibrators that fit it find far less.
_CENTRING_TOLERANCE = 0.05  # A lens's axis is this close to the middle, as a share of half a side.
_OFF_CENTRE = 0.15  # Likewise, and further than any lens is mounted.
_USUAL_SCALES = (1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 2, 2, 3, 4)
_USUAL_SIZES_PX = (
    *((160, 120), (320, 240), (424, 240), (640, 360), (640, 400), (640, 480), (752, 480)),
    *((848, 480), (800, 600), (960, 540), (1024, 768), (1280, 720), (1280, 800), (1280, 960)),
    *((1280, 1024), (1440, 1080), (1600, 1200), (1640, 1232), (1920, 1080), (1920, 1200)),
    *((2048, 1536), (2560, 1440), (2592, 1944), (3280, 2464), (3840, 2160), (4032, 3024)),
)


def known_lens_model(name: str) -> str | None:
    """ROS's name for a lens model that a calibrator or driver calls `name`."""
    return _LENS_MODELS.get(_folded(name))


def lens_model(name: str, coefficients: Sequence[float]) -> str:
    """As `known_lens_model`, or `CameraError` unless the coefficients leave no doubt."""
    if model := known_lens_model(name):
        return model
    if _OTHER_PROJECTIONS.search(_folded(name)) or (name and any(coefficients)):
        raise CameraError(
            f"the lens model {name!r} is not supported: calibrate as plumb_bob, "
            "rational_polynomial or equidistant, or use rectified images"
        )
    if len(coefficients) == 4 and any(coefficients):
        raise CameraError(
            "4 distortion coefficients may be a fisheye's or an ordinary lens's: "
            "state distortion_model as equidistant or plumb_bob"
        )
    return "plumb_bob"


def check_intrinsics(k: Sequence[float], size_px: tuple[int, int], name: str) -> None:
    """Raise `CameraError` unless `k`, 3×3 row by row, can belong to a sensor of that size."""
    fx, skew, cx, below_fx, fy, cy, *last_row = k
    if any(last_row[:2]) and cx == cy == 0:
        raise CameraError(f"the {name} is transposed: write it row by row, fx 0 cx 0 fy cy 0 0 1")
    # Some drivers leave the final 1 at 0.
    if below_fx or any(last_row[:2]) or last_row[2] not in (0, 1) or abs(skew) > _MOST_SKEW * fx:
        raise CameraError(f"the {name} is not of the form fx 0 cx 0 fy cy 0 0 1")
    if fx == fy == 1:
        raise CameraError(f"the {name} is a placeholder, like the identity: calibrate the camera")
    check_focal_length(max(fx, fy), size_px)
    if max(fx, fy) > _MOST_PIXEL_ASPECT * min(fx, fy):
        raise CameraError(f"the focal lengths {fx:g} and {fy:g} are too unlike for one lens")
    if 0 <= cx <= 1 and 0 <= cy <= 1:
        raise CameraError(
            f"the principal point ({cx:g}, {cy:g}) is in the image's corner: it must be in "
            "pixels from the top left"
        )
    if other := _size_centred_on((cx + 0.5, cy + 0.5), size_px):
        raise CameraError(
            f"the principal point ({cx:g}, {cy:g}) belongs to an image of about "
            f"{other[0]:.0f}×{other[1]:.0f} pixels, not {size_px[0]}×{size_px[1]}: calibrate at "
            "this size or, if the image is a crop, state the whole size and the crop as roi"
        )


def check_focal_length(focal_px: float, size_px: tuple[int, int]) -> None:
    """Raise `CameraError` if no lens on a sensor of that size is so wide."""
    if min(size_px) / 2 > _MOST_FOCAL_LENGTHS_TO_EDGE * focal_px:
        raise CameraError(
            f"a focal length of {focal_px:g} is too short for {size_px[0]}×{size_px[1]} pixels: "
            "it must be in pixels, not in millimetres or image widths"
        )


def _size_centred_on(
    point_px: tuple[float, float], size_px: tuple[int, int]
) -> tuple[float, float] | None:
    """Another likely image size, in whose middle the principal point lies.

    A crop may put that point anywhere, so only this coincidence counts against it. Scaling moves it
    along both axes; where one is centred, the focal length still holds.
    """
    (x, y), (width, height) = point_px, size_px

    def offsets(size: tuple[float, float]) -> tuple[float, float]:
        return abs(2 * x / size[0] - 1), abs(2 * y / size[1] - 1)

    if min(offsets(size_px)) < _OFF_CENTRE:
        return None
    usual = [*_USUAL_SIZES_PX, *((h, w) for w, h in _USUAL_SIZES_PX)]
    # An odd size of another shape, around the point, is a crop that keeps the top left corner.
    if size_px not in usual and x < width and y < height:
        usual = [(w, h) for w, h in usual if abs(w * height / (h * width) - 1) < 0.01]
    scaled = [(width * scale, height * scale) for scale in _USUAL_SCALES]
    nearest = min([*usual, *scaled], key=lambda size: max(offsets(size)))
    return nearest if max(offsets(nearest)) <= _CENTRING_TOLERANCE else None


def _folded(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())
