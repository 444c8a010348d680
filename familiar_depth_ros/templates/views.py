"""From a frame and what the user marked in it to a view: a photo for a template folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import ceil, floor, isclose, isfinite, nan
from typing import Any

import cv2
import numpy as np

from ..errors import TemplateError
from ..geometry.boxes import Box
from ..geometry.camera import Camera
from ..geometry.rotations import to_quaternion
from ..geometry.undistortion import straighten_box, straighten_image
from ..geometry.warps import warp_between
from ..pose.rectangles import check_corners, rectangle
from ..shape.rendering import render
from ..shape.surfaces import cylinder
from ..support.arrays import Flags, Floats, Image
from .cylinders import cylinder_pose
from .description import PhotoFacts, checked_keys
from .edges import snap_corners
from .photos import SURROUNDINGS, whole_pixels
from .segmentation import find_silhouette
from .stated_poses import stated_pose

_PREVIEW_SIDE_PX = 320
_CYLINDER_SD_RAD = 0.12
"""Of a pose by the outline alone. A label's border may be taken for a rim."""


@dataclass(frozen=True, eq=False)
class TrainingView:
    """An object with its surroundings, free of lens distortion.

    Attributes:
        keys: Its entry in `object.yaml`.
        mask: Its silhouette, of the image's size.
        box: Around the object; None if that is not known, like the remaining attributes.
        distance_m: Along the optical axis.
        face_size_m: The width and height of a face that was marked by its corners.
    """

    image: Image
    keys: dict[str, Any]
    mask: "Flags | None" = None
    box: Box | None = None
    distance_m: float = nan
    face_size_m: tuple[float, float] | None = None

    def summary(self) -> str:
        """What was made of the user's marks, so that a slip shows."""
        distance = f", {self.distance_m:.3g} m away" if isfinite(self.distance_m) else ""
        if "diameter_m" in self.keys:
            return (
                "a cylinder of {diameter_m:.3g} × {height_m:.3g} m".format(**self.keys) + distance
            )
        if self.face_size_m and "thickness_m" in self.keys:
            sides_m = *self.face_size_m, self.keys["thickness_m"]
            return "a box of {:.3g} × {:.3g} × {:.3g} m".format(*sides_m) + distance
        if self.face_size_m:
            return "a face of {:.3g} × {:.3g} m".format(*self.face_size_m) + distance
        if self.mask is None or self.box is None:
            return "all that is in the box"
        return f"an outline that fills {self.mask.sum() / self.box.area:.0%} of the box"


def view_of_box(image: Image, box: Box, distance_m: float, camera: Camera | None) -> TrainingView:
    """The object that is found in `box`, at a measured distance along the optical axis.

    Args:
        camera: The image's calibration. Without one, its resolution is noted instead.

    Raises:
        TemplateError: If training would refuse the view.
        CameraError: If `camera` is for images of another size.
    """
    with _refusing():
        if not all(map(isfinite, box)) or box.area == 0:
            raise ValueError("the box needs a width and a height, in pixels")
        box = whole_pixels(box, _whole(image))
        if camera and _bends(camera, image):
            box = straighten_box(box, camera)
        view, area, camera_keys = _surroundings(image, box, camera)
        box = whole_pixels(box, area).shifted(-area.x0, -area.y0)
        keys = {"distance_m": float(distance_m), **camera_keys, "box": list(map(int, box))}
        PhotoFacts(**checked_keys(keys, "the lesson")).metres_per_px(box)
    return TrainingView(view, keys, find_silhouette(view, box), box, float(distance_m))


def view_of_face(
    image: Image,
    corners_px: Floats,
    width_m: float | None,
    height_m: float | None,
    camera: Camera | None,
    thickness_m: float | None = None,
) -> TrainingView:
    """A rectangular face by its (4, 2) corners, clockwise from its top left, and its size.

    One side is enough with a camera, or for a face that is seen square on. With a camera and
    `thickness_m`, it is the front of a box.
    Raises what `view_of_box` does.
    """
    with _refusing():
        if thickness_m and camera is None:
            raise ValueError("a box needs the camera's calibration or focal length")
        view, corners_px, camera_keys = _face_in_surroundings(image, corners_px, camera)
        sides = {"width_m": width_m, "height_m": height_m, "thickness_m": thickness_m}
        keys = {
            "corners_px": corners_px.round(2).tolist(),
            **{key: float(metres) for key, metres in sides.items() if metres is not None},
            **camera_keys,
        }
        box = whole_pixels(_bounds(corners_px), _whole(view))
        stated = stated_pose(PhotoFacts(**checked_keys(keys, "the lesson")), _whole(view))
    distance_m = nan if stated.pose is None else float(stated.pose[2, 3])
    return TrainingView(view, keys, None, box, distance_m, stated.face_size_m)


def view_of_cylinder(
    image: Image, corners_px: Floats, diameter_m: float, height_m: float, camera: Camera | None
) -> TrainingView:
    """A cylinder that lies roughly within (4, 2) corners, clockwise from its top left.

    Raises what `view_of_box` does.
    """
    with _refusing():
        if camera is None:
            raise ValueError("a cylinder needs the camera's calibration or focal length")
        view, corners_px, keys = _face_in_surroundings(image, corners_px, camera)
        keys.update(diameter_m=float(diameter_m), height_m=float(height_m))
        PhotoFacts(**checked_keys(keys, "the lesson")).check_size_unit()
        focal_px, size_px = keys["focal_px"], (view.shape[1], view.shape[0])
        pinhole = Camera(*size_px, focal_px, focal_px, *keys["principal_point_px"])
        pose = cylinder_pose(view, corners_px, diameter_m, height_m, pinhole)
    keys.update(pose_keys(pose, _CYLINDER_SD_RAD))
    mask = render(cylinder(diameter_m, height_m), pose, pinhole.matrix, size_px).mask
    box = _bounds(np.argwhere(mask)[:, ::-1])
    return TrainingView(view, keys, mask, box, float(pose[2, 3]))


def pose_keys(pose: Floats, orientation_sd_rad: float) -> dict[str, Any]:
    """A (4, 4) pose as `object.yaml` states it."""
    return {
        "position_m": pose[:3, 3].round(5).tolist(),
        "orientation": [round(each, 6) for each in to_quaternion(pose[:3, :3])],
        "orientation_sd_rad": round(float(orientation_sd_rad), 4),
    }


def snapped(image: Image, corners_px: Floats, camera: Camera | None) -> Floats:
    """(4, 2): clicked corners, moved to where the face's edges meet, or `TemplateError`."""
    with _refusing():
        view, clicked, camera_keys = _face_in_surroundings(image, corners_px, camera)
    moved = snap_corners(view, clicked)
    if camera is None:
        return corners_px + moved - clicked
    return camera.pixels((moved - 0.5 - camera_keys["principal_point_px"]) / camera.fx_px)


def straightened(view: TrainingView) -> Image:
    """A view's face as it would look square on."""
    assert view.face_size_m is not None
    size_px = np.maximum(np.multiply(view.face_size_m, _PREVIEW_SIDE_PX) / max(view.face_size_m), 1)
    # Warped at twice the size and then shrunk, against aliasing.
    target = rectangle(2 * size_px) + size_px
    warp = warp_between(np.array(view.keys["corners_px"]) - 0.5, target - 0.5)
    large = cv2.warpPerspective(view.image, warp, (2 * size_px).astype(int).tolist())
    return cv2.resize(large, size_px.astype(int).tolist(), interpolation=cv2.INTER_AREA)


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise TemplateError(str(error)) from error


def _face_in_surroundings(
    image: Image, corners_px: Floats, camera: Camera | None
) -> tuple[Image, Floats, dict[str, Any]]:
    """`_surroundings`, with the corners in the pixels of the part that is kept."""
    height, width = image.shape[:2]
    if not ((corners_px >= 0) & (corners_px <= (width, height))).all():
        raise ValueError(f"the corners must lie in the image, which is {width}×{height} pixels")
    check_corners(corners_px)
    if camera and _bends(camera, image):
        straighten_box(_bounds(corners_px), camera)  # Which refuses the rim of a fisheye's image.
        corners_px = camera.rays(corners_px) * camera.fx_px + (camera.cx_px, camera.cy_px) + 0.5
        if not np.isfinite(corners_px).all():
            raise ValueError("the calibration does not reach a corner: show it nearer the middle")
    view, area, camera_keys = _surroundings(image, _bounds(corners_px), camera)
    return view, corners_px - area[:2], camera_keys


def _surroundings(
    image: Image, box: Box, camera: Camera | None
) -> tuple[Image, Box, dict[str, Any]]:
    """The undistorted part around `box` that is kept, where it lies, and its camera's keys."""
    x0, y0, x1, y1 = box.enlarged(SURROUNDINGS)
    area = Box(floor(x0), floor(y0), ceil(x1), ceil(y1))
    if camera and _bends(camera, image):
        view, area = straighten_image(image, area, camera)
    else:
        area = area.intersection(_whole(image))
        view = image[int(area.y0) : int(area.y1), int(area.x0) : int(area.x1)]
    if camera is None:
        return view, area, {"camera_size_px": list(image.shape[1::-1])}
    axis = camera.cx_px - area.x0, camera.cy_px - area.y0
    keys = {
        "focal_px": round(float(camera.fx_px), 4),
        "principal_point_px": [round(float(coordinate), 2) for coordinate in axis],
    }
    return view, area, keys


def _bends(camera: Camera, image: Image) -> bool:
    """Whether one focal length does not hold all over the image, which must be this camera's."""
    camera.for_image((image.shape[1], image.shape[0]))
    return camera.distorted or not isclose(camera.fx_px, camera.fy_px, rel_tol=1e-4)


def _whole(image: Image) -> Box:
    return Box(0, 0, image.shape[1], image.shape[0])


def _bounds(points: Floats) -> Box:
    return Box(*points.min(axis=0).tolist(), *points.max(axis=0).tolist())
