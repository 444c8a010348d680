"""A carton and a can on a table, rendered from any side with their true poses and silhouettes."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from familiar_depth_ros.demo.props import framed, photograph, plain
from familiar_depth_ros.demo.rendering import Panel, Placement, Sprite, draw, expose
from familiar_depth_ros.demo.scene import demo_camera
from familiar_depth_ros.geometry.rotations import (
    from_quaternion,
    make_pose,
    to_quaternion,
    turn_between,
)
from familiar_depth_ros.templates.views import TrainingView

CAMERA = demo_camera()
CARTON_M = np.array([0.12, 0.16, 0.08])
CAN_M = np.array([0.09, 0.13, 0.09])
SKIN = (125, 150, 215)
_SQUARE = np.array([[-0.5, -0.5, 0], [0.5, -0.5, 0], [0.5, 0.5, 0], [-0.5, 0.5, 0]])
_STRIPS = 40


@dataclass(frozen=True, eq=False)
class Shape:
    """Panels around the origin, which is the middle of the solid."""

    name: str
    size_m: np.ndarray
    panels: tuple


@dataclass(frozen=True, eq=False)
class Shot:
    """`pose` is that of the middle of the solid's front, `hand` where a hand hides it."""

    image: np.ndarray
    mask: np.ndarray
    pose: np.ndarray
    hand: np.ndarray


def rectangle(texture, width_m, height_m, pose):
    return Panel(texture, pose.to_world(_SQUARE * (width_m, height_m, 0)))


def printed(name, aspect, words):
    """A photograph in a border, with a few lines of print."""
    pixels = cv2.resize(
        framed(photograph(name), aspect, (60, 110, 40)).pixels, (round(400 * aspect), 400)
    )
    for row, word in enumerate(words.split()):
        place = round(30 * aspect), 70 + 290 * row
        cv2.putText(pixels, word, place, cv2.FONT_HERSHEY_DUPLEX, 1.5, (240, 240, 240, 255), 3)
    return Sprite(pixels)


@cache
def carton():
    x, y, z = CARTON_M
    faces = [
        ("astronaut", "SPACE FLAKES", x, y, Placement((0, 0, -z / 2))),
        ("chelsea", "500g Best", z, y, Placement((x / 2, 0, 0), yaw_deg=-90)),
        ("coffee", "Serve warm", x, y, Placement((0, 0, z / 2), yaw_deg=180)),
        ("rocket", "Open here", z, y, Placement((-x / 2, 0, 0), yaw_deg=90)),
        ("coins", "This-way up", x, z, Placement((0, -y / 2, 0), pitch_deg=-90)),
    ]
    panels = (rectangle(printed(n, w / h, words), w, h, at) for n, words, w, h, at in faces)
    return Shape("carton", CARTON_M, tuple(panels))


@cache
def can():
    radius_m, height_m = CAN_M[0] / 2, CAN_M[1]
    prints = ("coffee", "Dark roast"), ("astronaut", "Net 330ml"), ("chelsea", "Keep cool")
    label = np.hstack([printed(name, 0.7, words).pixels for name, words in prints])
    panels = []
    for number, strip in enumerate(np.array_split(label, _STRIPS, axis=1)):
        yaw_deg = 60 - 360 * (number + 0.5) / _STRIPS
        middle = Placement(yaw_deg=yaw_deg).to_world(np.array([0, 0, -radius_m]))
        # The strips overlap, so that nothing shows through their seams.
        width_m = 1.2 * 2 * np.pi * radius_m / _STRIPS
        texture = Sprite(np.ascontiguousarray(strip))
        panels.append(rectangle(texture, width_m, height_m, Placement(tuple(middle), yaw_deg)))
    lid = cv2.circle(np.zeros((200, 200, 4), np.uint8), (100, 100), 99, (170, 170, 175, 255), -1)
    cv2.circle(lid, (100, 100), 85, (110, 110, 115, 255), 4)
    cv2.ellipse(lid, (100, 130), (20, 35), 0, 0, 360, (80, 80, 85, 255), 6)
    top = Placement((0, -height_m / 2, 0), pitch_deg=-90)
    return Shape("can", CAN_M, (*panels, rectangle(Sprite(lid), *CAN_M[::2], top)))


@cache
def _room(table_y_m):
    wall = Sprite.opaque(cv2.cvtColor(photograph("brick")[..., 0], cv2.COLOR_GRAY2BGR) * 1.3)
    cloth = Sprite.opaque(cv2.resize(photograph("gravel")[:160, :160], (256, 256)) * (1, 0.8, 0.6))
    panels = []
    for yaw_deg in range(0, 360, 30):
        middle = Placement(yaw_deg=yaw_deg).to_world(np.array([0, 0.3, 1.5]))
        panels.append(rectangle(wall, 0.82, 2.4, Placement(tuple(middle), yaw_deg)))
    for x_m in -0.3, 0, 0.3:
        for z_m in -0.3, 0, 0.3:
            panels.append(rectangle(cloth, 0.303, 0.303, Placement((x_m, table_y_m, z_m), 0, -90)))
    return panels


def shoot(shape, around_deg, above_deg, distance_m, *, turned=False, hand=False, seed=0):
    """The solid from one side: the camera has gone round or, if `turned`, the solid has."""
    spin = Placement(yaw_deg=-around_deg if turned else 0)
    aim = Placement(yaw_deg=0 if turned else around_deg, pitch_deg=-above_deg)
    viewpoint = Placement(
        tuple(aim.to_world(np.array([0.02, 0, -distance_m]))), aim.yaw_deg, -above_deg
    )
    solid = [Panel(panel.texture, spin.to_world(panel.corners)) for panel in shape.panels]
    image = draw([*_room(shape.size_m[1] / 2), *solid], CAMERA, viewpoint)
    white = [Panel(_white(panel.texture), panel.corners) for panel in solid]
    mask = draw(white, CAMERA, viewpoint)[..., 0] > 127
    hidden = np.zeros(mask.shape, np.uint8)
    if hand:
        x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
        y += round(height * (0.6 + 0.1 * np.sin(around_deg / 20)))
        cv2.line(hidden, (x + width + 25, y), (640, y + 80), 1, 60)
        for finger in -18, 0, 18:
            cv2.line(hidden, (x + width + 20, y + finger), (x + width - 22, y + finger), 1, 14)
        image[hidden > 0] = SKIN
    pose = np.eye(4)
    pose[:3, :3] = viewpoint.rotation.T @ spin.rotation
    pose[:3, 3] = viewpoint.from_world(spin.to_world(np.array([0, 0, -shape.size_m[2] / 2])))
    return Shot(expose(image, (2.0, 0.5), 3.0, seed), mask, pose, hidden > 0)


@cache
def _white(texture):
    alpha = texture.pixels[..., 3]
    return plain((255, 255, 255)) if alpha.all() else Sprite(cv2.merge([alpha] * 4))


def pixels_of(points_m, pose):
    """Where points of the solid's frame are in the picture, counted by edges."""
    seen = np.asarray(points_m) @ pose[:3, :3].T + pose[:3, 3]
    return CAMERA.pixels(seen[:, :2] / seen[:, 2:])


def front_corners_px(pose):
    return pixels_of(_SQUARE * CARTON_M, pose)


def posed_view(shot):
    """A shot as a template with its true pose and silhouette."""
    keys = {
        "focal_px": CAMERA.fx_px,
        "principal_point_px": [CAMERA.cx_px, CAMERA.cy_px],
        "position_m": shot.pose[:3, 3].tolist(),
        "orientation": list(to_quaternion(shot.pose[:3, :3])),
    }
    return TrainingView(shot.image, keys, shot.mask & ~shot.hand)


def first_lesson(shape, shot):
    """The carton's front by its corners, or the can by a box and a distance."""
    if shape.name == "carton":
        keys = {"corners_px": front_corners_px(shot.pose).tolist(), "width_m": float(CARTON_M[0])}
    else:
        x, y = pixels_of([[0, 0, 0]], shot.pose)[0].tolist()
        across, down = (CAMERA.fx_px * shape.size_m[:2] / 2 / shot.pose[2, 3]).tolist()
        box = [round(edge) for edge in (x - across, y - down, x + across, y + down)]
        keys = {"box": box, "distance_m": float(shot.pose[2, 3])}
    return TrainingView(shot.image, {"focal_px": CAMERA.fx_px, **keys})


def pose_of(keys):
    return make_pose(from_quaternion(keys["orientation"]), keys["position_m"])


def errors(pose, truth):
    """Of the orientation in degrees, and of the depth as a share."""
    turn = turn_between(pose[:3, :3], truth[:3, :3])
    return np.degrees(np.linalg.norm(turn)), abs(pose[2, 3] / truth[2, 3] - 1)
