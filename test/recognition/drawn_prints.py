"""Prints that invite a wrong pose, drawn from a seed, and photos of them at any pose."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from familiar_depth_ros import Camera, Detector, DetectorSettings, Pose, train
from familiar_depth_ros.media.images import write_image

CAMERA, WIDTH_M = Camera.centred((640, 480), 525), 0.3


def ink(random):
    return random.integers(0, 256, 3).tolist()


def shapes(random, size=(400, 300)):
    picture = np.full((*size[::-1], 3), 225, np.uint8)
    for corner in random.integers(0, size, (60, 2)):
        polygon = corner + random.integers(-45, 45, (random.integers(3, 6), 2))
        cv2.fillPoly(picture, [np.int32(polygon)], ink(random), cv2.LINE_AA)
    return picture


def labelled(picture, word, x, y):
    picture = picture.copy()
    picture[y : y + 50, x : x + 30 * len(word)] = 250
    return cv2.putText(picture, word, (x + 4, y + 40), 0, 1.2, (20, 20, 180), 4, cv2.LINE_AA)


def bands(random):
    picture = np.full((300, 400, 3), ink(random), np.uint8)
    for top in np.arange(30, 300, 90) + random.integers(0, 30, 3):
        picture[top : top + random.integers(20, 55)] = ink(random)
    return picture


def labelled_bands(random):
    return labelled(bands(random), "MILK", random.integers(20, 260), random.integers(20, 230))


def stripes(random):
    y, x = np.indices((1200, 1600)) / 4
    angle, period = random.uniform(0, np.pi), random.uniform(45, 110)
    dark = (x * np.cos(angle) + y * np.sin(angle)) % period < period / 2
    picture = np.uint8(np.where(dark[..., None], (25, 25, 25), (0, 210, 250)))
    return cv2.resize(picture, (400, 300), interpolation=cv2.INTER_AREA)


def inked(cells):
    return np.uint8(np.kron(230 - 210 * cells, np.ones((40, 40)))[..., None].repeat(3, 2))


def chessboard(random):
    return inked(np.pad(np.indices(random.integers(5, 9, 2)).sum(0) % 2, random.integers(2)))


def code(random):
    return inked(np.pad(np.pad(random.integers(0, 2, (6, 6)), 1, constant_values=1), 1))


def half_turn(random):
    picture = shapes(random)
    picture[150:] = picture[:150][::-1, ::-1]
    return picture


def labelled_half_turn(random):
    return labelled(half_turn(random), "TOP", random.integers(0, 300), random.integers(0, 60))


def quarter_turn(random):
    quarter = shapes(random, (160, 160))
    upper = np.hstack([quarter, np.rot90(quarter, -1)])
    return np.vstack([upper, np.rot90(upper, 2)])


def rings(random):
    picture = np.full((320, 320, 3), 235, np.uint8)
    for radius in range(150, 10, -random.integers(22, 40)):
        cv2.circle(picture, (319, 319), 2 * radius, ink(random), -1, cv2.LINE_AA, 1)
    return picture


def tiles(random):
    return np.tile(cv2.resize(shapes(random, (200, 200)), (100, 100)), (3, 4, 1))


PRINTS = (
    *(shapes, bands, labelled_bands, stripes, chessboard, code),
    *(half_turn, labelled_half_turn, quarter_turn, rings, tiles),
)


def taught(folder, picture, more="", **settings):
    (folder / "face").mkdir()
    write_image(folder / "face/front.png", picture)
    (folder / "face/object.yaml").write_text(f"width_m: {WIDTH_M}\n{more}")
    return Detector(train(folder), DetectorSettings(**settings))


def pose(position_m, yaw_deg=0, pitch_deg=0, roll_deg=0):
    turn = Rotation.from_euler("YXZ", (yaw_deg, pitch_deg, roll_deg), degrees=True)
    return Pose(position_m, turn.as_quat())


def any_pose(random):
    angles_deg = random.uniform((-40, -25, -180), (40, 25, 180))
    return pose(random.uniform((-0.15, -0.1, 0.6), (0.15, 0.1, 1.8)), *angles_deg)


def photo(picture, at, random):
    """The face before a mottled wall, through a sensor that blurs and adds noise."""
    (height, width), square = picture.shape[:2], np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    corners_m = np.c_[(square - 0.5) * (width, height) * WIDTH_M / width, np.zeros(4)]
    corners_px = 2 * CAMERA.project(at.apply(corners_m))
    warp = cv2.getPerspectiveTransform(
        np.float32(square * (width, height) - 0.5), np.float32(corners_px - 0.5)
    )
    wall = cv2.resize(random.integers(80, 160, (9, 12, 3), np.uint8), (1280, 960))
    face = cv2.warpPerspective(picture, warp, (1280, 960), borderMode=cv2.BORDER_REPLICATE)
    ones = np.ones((height, width), np.uint8)
    cv2.copyTo(face, cv2.warpPerspective(ones, warp, (1280, 960), flags=cv2.INTER_NEAREST), wall)
    image = cv2.GaussianBlur(cv2.resize(wall, (640, 480), None, 0, 0, cv2.INTER_AREA), (0, 0), 0.6)
    return np.uint8(np.clip(image + 2 * random.standard_normal(image.shape, np.float32), 0, 255))


def errors(found, true):
    """The errors of position and of orientation, in metres and radians."""
    turn = Rotation.from_quat((found.inverse() @ true).orientation)
    return np.linalg.norm(np.subtract(found.position_m, true.position_m)), turn.magnitude()
