"""A small renderer: textured rectangles, drawn back to front through a calibrated camera.

World coordinates are metres, with x to the right, y down and z forward.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from ..geometry.camera import Camera
from ..support.arrays import Floats, Image

Point = tuple[float, float, float]

_NEAREST_M = 0.02
_LARGEST_TEXTURE_PX = 4096
_LENS_BLUR_PX = 0.6


@dataclass(frozen=True)
class Placement:
    """Where a camera or an object is. Unturned, a camera looks along z and an object faces it.

    Positive angles turn a camera to the right, upwards and clockwise.
    """

    position_m: Point = (0.0, 0.0, 0.0)
    yaw_deg: float = 0.0
    pitch_deg: float = 0.0
    roll_deg: float = 0.0

    @property
    def rotation(self) -> Floats:
        """(3, 3): the columns are this pose's axes in the world."""
        angles = np.diag(np.radians([self.pitch_deg, self.yaw_deg, self.roll_deg]))
        pitch, yaw, roll = (cv2.Rodrigues(vector)[0] for vector in angles)
        return yaw @ pitch @ roll

    def to_world(self, points: Floats) -> Floats:
        return points @ self.rotation.T + self.position_m

    def from_world(self, points: Floats) -> Floats:
        return (points - self.position_m) @ self.rotation


@dataclass(frozen=True, eq=False)
class Sprite:
    """A BGRA picture whose colours are premultiplied by its alpha."""

    pixels: Image

    @classmethod
    def opaque(cls, colours: "Floats | Image") -> "Sprite":
        """From (height, width, 3) BGR values between 0 and 255."""
        return cls(cv2.cvtColor(np.clip(colours, 0, 255).astype(np.uint8), cv2.COLOR_BGR2BGRA))


@dataclass(frozen=True, eq=False)
class Panel:
    """A rectangle that is visible from its front.

    Attributes:
        corners: (4, 3), clockwise from the texture's top left.
        light: What the texture's colours are multiplied by.
    """

    texture: Sprite
    corners: Floats
    light: float = 1.0


def draw(panels: Iterable[Panel], camera: Camera, viewpoint: Placement) -> Image:
    """The panels as a sharp, noiseless picture, each painted over those before it."""
    intrinsics, size_px, lens = _pinhole(camera)
    canvas = np.zeros((size_px[1], size_px[0], 4), np.uint8)
    for panel in panels:
        corners = viewpoint.from_world(panel.corners)
        normal = np.cross(corners[1] - corners[0], corners[3] - corners[0])
        if corners[:, 2].min() > _NEAREST_M and normal @ corners[0] > 0:
            _paint(canvas, panel, (corners / corners[:, 2:] @ intrinsics.T)[:, :2])
    if lens is not None:
        canvas = cv2.remap(canvas, lens, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return cv2.cvtColor(canvas, cv2.COLOR_BGRA2BGR)


def expose(image: Image, motion_px: tuple[float, float], noise: float, seed: int) -> Image:
    """Add a real camera's flaws: lens blur, motion blur, and noise of `noise` grey levels."""
    reach = int(np.abs(motion_px).max() / 2) + 3
    path = np.linspace(-0.5, 0.5, 4 * reach)[:, None] * motion_px
    offsets = np.arange(-reach, reach + 1)
    across, down = (np.exp(-0.5 * ((offsets - p[:, None]) / _LENS_BLUR_PX) ** 2) for p in path.T)
    spread = down.T @ across
    blurred = cv2.filter2D(image, cv2.CV_32F, spread / spread.sum())
    blurred += noise * np.random.default_rng(seed).standard_normal(image.shape, np.float32)
    return np.clip(blurred + 0.5, 0, 255).astype(np.uint8)


@lru_cache(maxsize=4)
def _pinhole(camera: Camera) -> "tuple[Floats, tuple[int, int], Floats | None]":
    """A pinhole camera that sees all that `camera` does, and the map from its picture to ours."""
    focal = np.array([camera.fx_px, camera.fy_px])
    centre, size_px, lens = (camera.cx_px, camera.cy_px), camera.size_px, None
    if any(camera.distortion):
        rows, columns = np.mgrid[: camera.height_px, : camera.width_px] + 0.5
        ideal = camera.rays(np.column_stack([columns.ravel(), rows.ravel()])) * focal
        # A fisheye's rim lies infinitely far out in a pinhole picture.
        ideal = np.clip(np.nan_to_num(ideal, nan=np.inf), -2 * focal, 2 * focal)
        centre = -ideal.min(axis=0)
        width_px, height_px = np.ceil(ideal.max(axis=0) + centre + 1)
        size_px = int(width_px), int(height_px)
        lens = (ideal + centre).reshape(*rows.shape, 2).astype(np.float32)
    return np.array([[focal[0], 0, centre[0]], [0, focal[1], centre[1]], [0, 0, 1]]), size_px, lens


def _paint(canvas: Image, panel: Panel, corners_px: Floats) -> None:
    x0, y0 = np.maximum(np.floor(corners_px.min(axis=0)) - 1, 0).astype(int)
    x1, y1 = np.minimum(np.ceil(corners_px.max(axis=0)) + 2, canvas.shape[1::-1]).astype(int)
    if x1 <= x0 or y1 <= y0:
        return
    # A texture of about the size at which it is seen does not alias; half-octave steps get reused.
    sides_px = np.linalg.norm(corners_px - np.roll(corners_px, -1, axis=0), axis=1)
    area_px = cv2.contourArea(corners_px.astype(np.float32))
    seen_px = np.clip(area_px / sides_px.reshape(2, 2).mean(axis=0)[::-1], 2, _LARGEST_TEXTURE_PX)
    width, height = (round(2 ** (np.ceil(2 * np.log2(side)) / 2)) for side in seen_px)
    edges = np.array([[0, 0], [width, 0], [width, height], [0, height]]) - 0.5
    homography = cv2.getPerspectiveTransform(
        edges.astype(np.float32), (corners_px - (x0, y0)).astype(np.float32)
    )
    texture = _prepared(panel.texture, width, height, panel.light)
    paint = cv2.warpPerspective(texture, homography, (int(x1 - x0), int(y1 - y0)))
    clearness = cv2.merge([255 - cv2.extractChannel(paint, 3)] * 4)
    region = canvas[y0:y1, x0:x1]
    region[:] = cv2.add(paint, cv2.multiply(region, clearness, scale=1 / 255))


@lru_cache(maxsize=128)
def _prepared(texture: Sprite, width_px: int, height_px: int, light: float) -> Image:
    pixels = texture.pixels
    for size in (width_px, len(pixels)), (width_px, height_px):
        shrinks = size[0] * size[1] < pixels.shape[0] * pixels.shape[1]
        pixels = cv2.resize(
            pixels, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
        )
    return cv2.transform(pixels, np.diag([light, light, light, 1.0]))
