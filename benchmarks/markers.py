"""A printed face beside an AprilTag in its place: poses, CPU time, and a third of each hidden.

The set has poses in its truth, and in tags/ its frames with a 36h11 tag.
Needs the extra [benchmarks].
"""

import argparse
from collections.abc import Callable
from pathlib import Path

from harness import LabelledSet, call, print_header, print_row

# isort: split
import cv2
import numpy as np
import pupil_apriltags

from familiar_depth_ros import Box, Camera, Detection, Detector, train
from familiar_depth_ros.evaluation import Truth, evaluate
from familiar_depth_ros.geometry.rotations import to_quaternion
from familiar_depth_ros.media.images import read_image
from familiar_depth_ros.media.tables import read_truth

FIGURES = ("posed", "angle_p50", "depth_p50")
Find = Callable[[str, np.ndarray], list[Detection]]


def tag_finder(camera: Camera, truth: Truth, side_m: float) -> Find:
    """At full resolution, which is the library's most exact setting. It is told name and box."""
    library = pupil_apriltags.Detector(quad_decimate=1)
    intrinsics = camera.fx_px, camera.fy_px, camera.cx_px + 0.5, camera.cy_px + 0.5

    def find(name: str, grey: np.ndarray) -> list[Detection]:
        true = truth[name][0]
        return [
            Detection(
                true.name,
                1,
                true.box,
                tuple(tag.pose_t.ravel()),
                orientation=to_quaternion(tag.pose_R),
            )
            for tag in library.detect(grey, True, intrinsics, side_m)
        ]

    return find


def third_hidden(image: np.ndarray, box: Box, side: int) -> np.ndarray:
    """With another part of the frame over one side of the box."""
    x0, y0, x1, y1 = np.clip(box, 0, image.shape[1::-1] * 2).astype(int)
    across, down = (x1 - x0) // 3, (y1 - y0) // 3
    part = [
        np.s_[y0:y1, x0 : x0 + across],
        np.s_[y0:y1, x1 - across : x1],
        np.s_[y0 : y0 + down, x0:x1],
        np.s_[y1 - down : y1, x0:x1],
    ][side % 4]
    image[part] = np.roll(image, image.shape[1] // 2, axis=1)[part]
    return image


def measure(who: str, find: Find, read: Callable[[str], np.ndarray], truth: Truth) -> None:
    found = {}
    cost = call(lambda: found.update({name: find(name, read(name)) for name in truth}), 3)
    hidden = {
        name: find(name, third_hidden(read(name), boxes[0].box, side))
        for side, (name, boxes) in enumerate(truth.items())
    }
    whole, partly = (evaluate(truth, each).figures for each in (found, hidden))
    cpu_ms = cost.each(len(truth)).cpu_ms
    print_row(who, *(whole[name] for name in FIGURES), partly["posed"], cpu_ms, decimals=4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("--tag-m", type=float, default=0.128, help="the black square's side")
    arguments = parser.parse_args()
    folder = arguments.set
    labelled, camera = LabelledSet(folder), Camera.load(folder / "camera.yaml")
    truth, detector = read_truth(folder / "truth.csv"), Detector(train(labelled.templates))
    print_header("", *FIGURES, "posed, a third hidden", "CPU ms")
    measure(
        "AprilTag",
        tag_finder(camera, truth, arguments.tag_m),
        lambda name: cv2.imread(str(folder / "tags" / name), cv2.IMREAD_GRAYSCALE),
        truth,
    )
    measure(
        "package",
        lambda _, image: detector.detect(image, camera),
        lambda name: read_image(labelled.frames / name),
        truth,
    )


if __name__ == "__main__":
    main()
