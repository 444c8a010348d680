"""Exactly where a flat face is in a frame: it is rendered as the camera would see it, and aligned.

The frame's own pixels are compared, not samples of them, so that nothing is lost to interpolation.
"""

from math import ceil, hypot, log2, sqrt
from typing import NamedTuple

import cv2
import numpy as np

from ..alignment.frame import Frame
from ..geometry.virtual_camera import VirtualCamera
from ..geometry.warps import warp_between, warp_points
from ..objects import Template
from ..support.arrays import Bytes, Floats
from ..support.pixels import to_grey
from .block_flow import block_shifts, fit_flow

_MAX_SIZE_PX = 200
"""A larger face is fitted at a smaller size. Its pose is then still better than any calibration."""
_FIRST_SIZE_PX = 100
"""Up to this size a verified fit is within a pixel, which is as far as the equations reach."""
_MAX_ENLARGEMENT = 2.0
"""A frame that is so much finer than the template shows details that the template lacks."""
_BLOCKS_A_SIDE, _LEAST_BLOCK_PX = 8, 7
_FEWEST_BLOCKS = 6
_MARGIN_PX = 3
_EDGE_PX, _EDGE_SIGMAS = 2, 1.0
"""Nearer to the face's edge, and so many blurs more, a pixel shows what is behind it."""
_MAX_ROUNDS, _SETTLED_PX = 4, 0.3
"""A round removes nine tenths of the error, so that after a step this small none is worth it."""
_RELIEF_GAIN = 70.0
"""The error of scale over the share of the size that no homography explains. A homography absorbs
nearly all of a curved face's relief, so the little that is left stands for much.
On rendered cans the factor is 20 to 200, so that three deviations reach the worst."""
_CAN_RELIEF = 0.1
"""The error of scale of a can that is taken for flat. In a small image it is lost in the noise."""
_UNSEEN_RELIEF_SD = 0.05
"""That of a face whose bending cannot be measured, if one in four is a can."""
_SLIGHT_BLUR_PX2, _MAX_BLUR_PX2 = 0.15, 9.0
_FROM_CENTRES = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
_FROM_DOUBLED = np.array([[0.5, 0, 0.5], [0, 0.5, 0.5], [0, 0, 1]])
"""From OpenCV's pixel centres, and from those of a picture that `pyrDown` will halve, to edges."""


class Corners(NamedTuple):
    """Where four points of a face are seen.

    Attributes:
        rays: (4, 2), as x/z and y/z.
        covariance: (8, 8), of those.
        scale_sd: The relative error of distance that the face may have because it is not flat.
    """

    rays: Floats
    covariance: Floats
    scale_sd: float = 0.0


class Texture:
    """A template in grey, with its silhouette, at every size."""

    def __init__(self, template: Template) -> None:
        # In bytes: OpenCV's warp of floats is slower, and its last bit varies with its threads.
        self._levels = [to_grey(template.image)]
        while min(self._levels[-1].shape) > 2 * _LEAST_BLOCK_PX:
            self._levels.append(cv2.pyrDown(self._levels[-1]))
        self._silhouette = template.silhouette.astype(np.uint8)
        self._to_levels = [
            np.diag([0.5**level, 0.5**level, 1]) @ np.linalg.inv(_FROM_CENTRES)
            for level in range(len(self._levels))
        ]

    def render(self, to_template: Floats, size_px: tuple[int, int], shrink: float) -> Floats:
        """The grey levels of a picture, one of whose pixels spans `shrink` of the template's."""
        level = min(max(int(log2(shrink) - 0.25), 0), len(self._levels) - 1)
        doubled = cv2.warpPerspective(
            self._levels[level],
            self._to_levels[level] @ to_template @ _FROM_DOUBLED,
            (2 * size_px[0], 2 * size_px[1]),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        )
        return cv2.pyrDown(doubled.astype(np.float32))

    def inside(self, to_template: Floats, size_px: tuple[int, int], margin_px: int) -> Bytes:
        """1 where such a picture shows the face, and so do the pixels within the margin."""
        warp = self._to_levels[0] @ to_template @ _FROM_CENTRES
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        shown = cv2.warpPerspective(self._silhouette, warp, size_px, flags=flags)
        return cv2.erode(shown, np.ones((2 * margin_px + 1,) * 2, np.uint8))


def register(texture: Texture, points_px: Floats, rays: Floats, frame: Frame) -> Corners | None:
    """Where the (4, 2) corners of a template are, from rough `rays`; None if too little shows."""
    camera = frame.camera
    assert camera
    size_px, own_px = (
        _size(camera.pixels(rays) if camera.distorted else rays * camera.fx_px),
        _size(points_px),
    )
    if not size_px >= 2 * _LEAST_BLOCK_PX:
        return None
    finest = _level_for(size_px, min(_MAX_SIZE_PX, _MAX_ENLARGEMENT * own_px), frame)
    corners = None
    for level in range(max(_level_for(size_px, _FIRST_SIZE_PX, frame), finest), finest - 1, -1):
        patch, to_patch = _patch(frame, level, rays)
        aligned = _align(texture, points_px, patch, warp_points(to_patch, rays))
        if aligned is None:
            break
        to_rays = np.linalg.inv(to_patch)
        rays = warp_points(to_rays, aligned[0])
        radians_per_px = _size(rays) / _size(aligned[0])
        corners = Corners(rays, aligned[1] * radians_per_px**2, aligned[2])
    return corners


def _size(corners: Floats) -> float:
    """The root of a quadrilateral's area."""
    (ax, ay), (bx, by), (cx, cy), (dx, dy) = corners.tolist()
    return sqrt(abs((cx - ax) * (dy - by) - (cy - ay) * (dx - bx)) / 2)


def _level_for(size_px: float, most_px: float, frame: Frame) -> int:
    return min(max(ceil(log2(size_px / most_px)), 0), frame.last_level)


def _patch(frame: Frame, level: int, rays: Floats) -> tuple[Floats, Floats]:
    """The grey pixels around a face as a pinhole camera sees them, and the warp from rays to them.

    What the frame does not show is cut off, or is NaN.
    """
    camera, scale = frame.camera, 0.5**level
    assert camera
    if camera.distorted:
        zoom = scale * _size(camera.pixels(rays)) / _size(rays) * np.sqrt(1 + (rays**2).sum() / 4)
        view = VirtualCamera.looking_at(rays.mean(0), zoom, (0, 0))
        x0, y0, x1, y1 = _bounds(warp_points(view.from_rays, rays))
        view = view._replace(centre_px=(-x0, -y0), size_px=(x1 - x0, y1 - y0))
        part = frame.look_at(view, level)
        grey = cv2.cvtColor(part, cv2.COLOR_BGRA2GRAY).astype(np.float32)
        grey[part[..., 3] != 255] = np.nan
        return grey, view.from_rays
    image, to_patch = frame.level(level), np.diag([camera.fx_px * scale, camera.fy_px * scale, 1])
    to_patch[:2, 2] = camera.cx_px * scale + 0.5, camera.cy_px * scale + 0.5
    x0, y0, x1, y1 = _bounds(warp_points(to_patch, rays))
    x0, y0 = min(max(x0, 0), image.shape[1] - 1), min(max(y0, 0), image.shape[0] - 1)
    to_patch[:2, 2] -= x0, y0
    part = image[y0 : max(y1, y0 + 1), x0 : max(x1, x0 + 1)]
    return cv2.cvtColor(part, cv2.COLOR_BGRA2GRAY).astype(np.float32), to_patch


def _bounds(corners_px: Floats) -> tuple[int, int, int, int]:
    """The left, top, right and bottom edge of the corners' box, with a margin."""
    xs, ys = corners_px.T.tolist()
    margin = _MARGIN_PX
    return (
        int(min(xs)) - margin,
        int(min(ys)) - margin,
        ceil(max(xs)) + margin,
        ceil(max(ys)) + margin,
    )


def _align(
    texture: Texture, points_px: Floats, patch: Floats, corners_px: Floats
) -> tuple[Floats, Floats, float] | None:
    """The `Corners` in the patch's pixels, after some rounds of rendering and fitting."""
    size_px, blur_px2 = _size(corners_px), 0.0
    side_px = max(round(size_px / _BLOCKS_A_SIDE), _LEAST_BLOCK_PX)
    shrink = _size(points_px) / size_px
    for _ in range(_MAX_ROUNDS):
        to_template, (height, width) = warp_between(corners_px, points_px), patch.shape
        rendered = texture.render(to_template, (width, height), shrink)
        margin_px = _EDGE_PX + int(_EDGE_SIGMAS * sqrt(max(blur_px2, 0)))
        inside = texture.inside(to_template, (width, height), margin_px)
        # Whichever is the sharper is blurred to match the other.
        shifts = block_shifts(
            _blurred(rendered, blur_px2), inside, _blurred(patch, -blur_px2), side_px
        )
        if len(shifts) < _FEWEST_BLOCKS:
            return None
        motion_px, covariance, more_blur_px2, bending_px2, noise_px2 = fit_flow(shifts, corners_px)
        corners_px = corners_px + motion_px.reshape(4, 2)
        blur_px2 = min(max(blur_px2 + more_blur_px2, -_MAX_BLUR_PX2), _MAX_BLUR_PX2)
        if not abs(motion_px).max() > _SETTLED_PX:
            break
    if not np.isfinite(covariance).all():
        return None
    return corners_px, covariance, _scale_sd(bending_px2, noise_px2, size_px)


def _scale_sd(bending_px2: float, noise_px2: float, size_px: float) -> float:
    """The relative error of distance from the relief that shows, and from what noise may hide."""
    shown, noise = (_RELIEF_GAIN * sqrt(each) / size_px for each in (bending_px2, noise_px2))
    return hypot(shown, _UNSEEN_RELIEF_SD * noise**2 / (noise**2 + _CAN_RELIEF**2))


def _blurred(image: Floats, variance_px2: float) -> Floats:
    if variance_px2 < _SLIGHT_BLUR_PX2:
        return image
    width = 2 * ceil(2.5 * sqrt(variance_px2)) + 1
    return cv2.GaussianBlur(image, (width, width), sqrt(variance_px2))
