"""The ranger's CPU time a frame for 20 closing cars: alone, tracked, and tracked in images."""

import argparse
import time

from harness import print_header, print_row

# isort: split
import cv2
import numpy as np

from familiar_depth_ros import Box, Camera, Detection, Ranger, RangerSettings

CAMERA = Camera(1242, 375, 720.0, 720.0, 620.5, 187.0)
FRAMES, RATE_HZ, GROWTH = 40, 10.0, 1.004


def frames() -> list[tuple[np.ndarray, list[Detection]]]:
    """A textured wall that comes closer, with two rows of boxes on it."""
    noise = np.random.default_rng(0).integers(0, 256, (94, 310, 3), np.uint8)
    wall = cv2.resize(noise, CAMERA.size_px, interpolation=cv2.INTER_CUBIC)
    corners = np.array([(x, y) for x in range(130, 1100, 100) for y in (110, 200)])
    boxes = np.stack([corners, corners + np.array([70, 55])], axis=1)
    made = []
    for frame in range(FRAMES):
        warp = cv2.getRotationMatrix2D((CAMERA.cx_px, CAMERA.cy_px), 0, GROWTH**frame)
        moved = (boxes @ warp[:, :2].T + warp[:, 2]).reshape(-1, 4).tolist()
        found = [Detection("car", 0.9, Box(*box)) for box in moved]
        made.append((cv2.warpAffine(wall, warp, CAMERA.size_px), found))
    return made


def cpu_ms(made: list[tuple[np.ndarray, list[Detection]]], track: bool, images: bool) -> float:
    ranger = Ranger(RangerSettings(track=track))
    ranger.warm_up()
    start = time.process_time()
    for frame, (image, found) in enumerate(made):
        ranger.range(found, CAMERA, image if images else None, frame / RATE_HZ)
    return (time.process_time() - start) * 1000 / len(made)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs, made = parser.parse_args().runs, frames()
    print_header("20 boxes", "CPU ms a frame")
    ways = {"ranged": (False, False), "tracked": (True, False), "tracked in images": (True, True)}
    for title, way in ways.items():
        print_row(title, min(cpu_ms(made, *way) for _ in range(runs)))


if __name__ == "__main__":
    main()
