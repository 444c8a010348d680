"""A textured board before a textured wall, seen from exactly known places."""

import cv2
import numpy as np

from familiar_depth_ros import Camera, Detection
from familiar_depth_ros.geometry.boxes import Box

CAMERA = Camera(480, 320, 400, 400, 239.5, 159.5)
SIZE_M = 1.8, 1.5


def texture(seed, size_px=(240, 200), grain_px=14):
    cells = size_px[1] // grain_px, size_px[0] // grain_px
    coarse = np.random.default_rng(seed).integers(20, 235, cells, np.uint8)
    return cv2.resize(coarse, size_px, interpolation=cv2.INTER_CUBIC)


CAR, WALL = texture(1, grain_px=24), texture(2, CAMERA.size_px, 30) // 2 + 60


def true_box(position_m):
    x, y, z = position_m
    corners = np.array([x, y]) + np.array([[-0.5], [0.5]]) * SIZE_M
    return Box(*CAMERA.pixels(corners / z).ravel().tolist())


def picture(*boxes, seed=0):
    """A car in each box, drawn finely and shrunk, and with a sensor's noise."""
    image = cv2.resize(WALL, None, fx=3, fy=3)
    for box in boxes:
        sx, sy = 3 * box.width / CAR.shape[1], 3 * box.height / CAR.shape[0]
        warp = np.array([[sx, 0, 3 * box.x0 + (sx - 1) / 2], [0, sy, 3 * box.y0 + (sy - 1) / 2]])
        cv2.warpAffine(CAR, warp, image.shape[::-1], image, borderMode=cv2.BORDER_TRANSPARENT)
    image = cv2.resize(image, CAMERA.size_px, interpolation=cv2.INTER_AREA)
    return cv2.add(image, np.random.default_rng(seed).integers(0, 6, image.shape, np.uint8))


def detected(box, random, name="car"):
    """What a network and a familiar height would make of a true box."""
    edges = np.array(box) + random.normal(0, 0.02, 4) * np.tile((box.width, box.height), 2)
    box = Box(*edges.tolist()).intersection(Box(0.0, 0.0, *CAMERA.size_px))
    z = CAMERA.fy_px * SIZE_M[1] / box.height
    x, y = (CAMERA.rays(box.centre) * z).tolist()
    return Detection(name, 0.9, box, (x, y, z), (abs(x) * 0.1 + 0.1, abs(y) * 0.1 + 0.1, 0.1 * z))


def posed(position_m, random):
    """What fitting a template would make of a true position."""
    position_m = position_m * random.normal(1, 0.003)
    sds = {
        "position_sd_m": tuple(0.01 * abs(position_m) + 0.001),
        "orientation_sd_rad": (0.02,) * 3,
    }
    return Detection(
        "car",
        0.9,
        true_box(position_m),
        tuple(position_m.tolist()),
        orientation=(0, 0, 0, 1),
        **sds,
    )
