"""Pictures of objects in the demo's room, each with its exact truth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..detection import Detection
from ..geometry.boxes import Box
from ..geometry.camera import Camera
from ..geometry.pose import Pose
from ..geometry.rotations import to_quaternion
from ..geometry.transforms import OPTICAL_IN_BODY
from ..support.arrays import Image
from .props import Prop, demo_props
from .rendering import Placement, Point, draw, expose
from .room import TABLE_Y_M, room_panels, shadow

SIZE_PX = (640, 480)
FRAME_COUNT = 90
"""After so many frames the camera is back where it began."""
TOUR_COUNT = FRAME_COUNT + 45
"""By then it has also looked away from all objects, and come back."""

_FOCAL_IN_WIDTHS = 525 / 640
_EXPOSURE_IN_FRAMES = 0.5
_ORIGIN = Placement()


@dataclass(frozen=True)
class Item:
    """One object in a scene. Its pose is that of the middle of its front."""

    prop: Prop
    pose: Placement


@dataclass(frozen=True, eq=False)
class Shot:
    """One rendered picture.

    Attributes:
        truth: For each item whose middle is in view, hidden or not: the box of its front within
            the image, the front's pose and corners, and as `id` its index among the items.
    """

    image: Image
    camera: Camera
    truth: tuple[Detection, ...]


def demo_camera(size_px: tuple[int, int] = SIZE_PX) -> Camera:
    """A pinhole camera with the same horizontal field of view, 63°, at any resolution."""
    width, height = size_px
    focal_px = _FOCAL_IN_WIDTHS * width
    return Camera(width, height, focal_px, focal_px, (width - 1) / 2, (height - 1) / 2)


def placed(prop: Prop | str, position_m: Point, **angles_deg: float) -> Item:
    """A prop, or the demo's object of that name, anywhere and turned by `Placement`'s angles."""
    return Item(_prop(prop), Placement(position_m, **angles_deg))


def on_table(prop: Prop | str, x_m: float, z_m: float, yaw_deg: float = 0.0) -> Item:
    """A prop, or the demo's object of that name, upright on the table."""
    return placed(prop, (x_m, TABLE_Y_M - _prop(prop).size_m[1] / 2, z_m), yaw_deg=yaw_deg)


def render(
    items: Sequence[Item],
    camera: Camera | None = None,
    viewpoint: Placement = _ORIGIN,
    *,
    motion_px: tuple[float, float] = (0.0, 0.0),
    noise: float = 2.0,
    seed: int = 0,
) -> Shot:
    """Photograph the room with these items in it.

    Args:
        camera: With any lens distortion; `demo_camera()` if None.
        viewpoint: From the default, an item's depth is its z.
        motion_px: How far the picture moves during the exposure.
        noise: The standard deviation of the sensor's noise, in grey levels.
        seed: Of that noise.
    """
    camera = camera or demo_camera()
    panels = list(room_panels())
    panels += [shadow(item.prop.size_m, item.pose) for item in items if _stands(item)]
    for item in sorted(items, key=lambda item: -_position(item, viewpoint)[2]):
        panels += item.prop.panels(item.pose)
    image = expose(draw(panels, camera, viewpoint), motion_px, noise, seed)
    truth = (_truth(item, str(index), camera, viewpoint) for index, item in enumerate(items))
    return Shot(image, camera, tuple(found for found in truth if found))


def demo_items() -> list[Item]:
    return [
        on_table("space_book", -0.36, 0.92, yaw_deg=-16),
        on_table("rocket_kit", -0.18, 1.55, yaw_deg=-6),
        on_table("coffee_box", 0.16, 1.22, yaw_deg=14),
        on_table("cat_food", 0.37, 0.88, yaw_deg=20),
    ]


def demo_shot(index: int, size_px: tuple[int, int] = SIZE_PX) -> Shot:
    """One frame of the demo, in which the camera circles before four objects and looks away."""
    camera, items = demo_camera(size_px), demo_items()
    opening, closing = (
        np.array(_position(items[0], _viewpoint(index + side * _EXPOSURE_IN_FRAMES / 2)))
        for side in (-1, 1)
    )
    dx, dy = camera.fx_px * (closing[:2] / closing[2] - opening[:2] / opening[2])
    return render(items, camera, _viewpoint(index), motion_px=(dx, dy), seed=index)


def demo_camera_pose(index: int) -> Pose:
    """That frame's camera in an upright frame on the table, with x ahead and z up."""
    viewpoint = _viewpoint(index)
    in_room = Pose(viewpoint.position_m, to_quaternion(viewpoint.rotation))
    return Pose((0, 0, TABLE_Y_M)) @ OPTICAL_IN_BODY @ in_room


def demo_shots(count: int = FRAME_COUNT, size_px: tuple[int, int] = SIZE_PX) -> Iterator[Shot]:
    """The demo's first `count` frames."""
    return (demo_shot(index, size_px) for index in range(count))


def _viewpoint(frame: float) -> Placement:
    if frame > FRAME_COUNT:
        away = np.sin(np.pi * (frame - FRAME_COUNT) / (TOUR_COUNT - FRAME_COUNT)) ** 2
        return Placement((-0.25 * away, -0.02 - 0.1 * away, 0.06), pitch_deg=-8 + 27 * away)
    phase = 2 * np.pi * frame / FRAME_COUNT
    sway, retreat = np.sin(phase), (1 - np.cos(phase)) / 2
    return Placement(
        (0.1 * sway, -0.02 - 0.08 * retreat, 0.06 - 0.36 * retreat),
        yaw_deg=-6 * sway,
        pitch_deg=-8 + 1.2 * np.sin(2 * phase),
        roll_deg=2 * np.sin(3 * phase),
    )


def _prop(prop: Prop | str) -> Prop:
    return demo_props()[prop] if isinstance(prop, str) else prop


def _stands(item: Item) -> bool:
    return bool(np.allclose(item.prop.front_corners(item.pose)[2:, 1], TABLE_Y_M))


def _position(item: Item, viewpoint: Placement) -> Point:
    x, y, z = viewpoint.from_world(np.array(item.pose.position_m, float)).tolist()
    return x, y, z


def _truth(item: Item, identity: str, camera: Camera, viewpoint: Placement) -> Detection | None:
    corners = viewpoint.from_world(item.prop.front_corners(item.pose))
    if corners[:, 2].min() <= 0:
        return None
    # A lens bends the edges, so the corners alone do not give the box.
    outline = np.linspace(corners, np.roll(corners, 1, axis=0), 16).reshape(-1, 3)
    pixels = camera.pixels(outline[:, :2] / outline[:, 2:])
    whole = Box(*pixels.min(axis=0).tolist(), *pixels.max(axis=0).tolist())
    x, y = whole.centre
    if not (0 <= x < camera.width_px and 0 <= y < camera.height_px):
        return None
    box = whole.intersection(Box(0.0, 0.0, *map(float, camera.size_px)))
    return Detection(
        item.prop.name,
        1.0,
        box,
        _position(item, viewpoint),
        id=identity,
        orientation=to_quaternion(viewpoint.rotation.T @ item.pose.rotation),
        corners_px=tuple(map(tuple, camera.pixels(corners[:, :2] / corners[:, 2:]).tolist())),
    )
