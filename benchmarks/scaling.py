"""How a frame's time grows with the objects and the pixels, and how soon a newcomer is found.

The scene is the demo's, through the Python API. The objects beyond its four are taught but absent:
patchworks of scikit-image's photographs or, with --photos, of your own.
"""

import argparse
import itertools
import shutil
from collections.abc import Sequence
from pathlib import Path

from harness import call, print_header, print_row, scratch_folder

# isort: split
import cv2
import numpy as np

from familiar_depth_ros import Detection, Detector, DetectorSettings, Model, train
from familiar_depth_ros.demo.files import write_templates
from familiar_depth_ros.demo.props import photograph
from familiar_depth_ros.demo.scene import Shot, demo_items, demo_shots, render
from familiar_depth_ros.evaluation import HIT_IOU
from familiar_depth_ros.media.images import list_images, read_image, write_image
from familiar_depth_ros.support.arrays import Image

PHOTOGRAPHS = ("camera", "coins", "clock", "grass", "gravel", "moon", "page", "retina", "text")
PATCH_PX, RATE_HZ = 80, 30
LONGEST_WAIT = 30  # frames
FIRST_ARRIVAL = 3  # frames


def model_of(count: int, folder: Path, photos: Sequence[Image]) -> Model:
    """The demo's objects and enough others to make `count`."""
    rng = np.random.default_rng(0)

    def patch() -> Image:
        photo = photos[rng.integers(len(photos))]
        side = int(min(photo.shape[:2]) * rng.uniform(0.2, 0.6))
        top, left = (rng.integers(length - side) for length in photo.shape[:2])
        part = cv2.resize(
            photo[top:, left:][:side, :side], (PATCH_PX,) * 2, None, 0, 0, cv2.INTER_AREA
        )
        return np.rot90(np.atleast_3d(part) * rng.uniform(0.5, 1, 3), rng.integers(4)).astype("u1")

    shutil.rmtree(folder, ignore_errors=True)
    write_templates(folder)
    for index in range(count - len(demo_items())):
        patchwork = np.vstack([np.hstack([patch() for _ in range(3)]) for _ in range(3)])
        write_image(folder / f"other_{index}" / "front.png", patchwork)
        (folder / f"other_{index}" / "object.yaml").write_text("width_m: 0.2\n")
    return train(folder)


def sees(detections: Sequence[Detection], true: Detection) -> bool:
    return any(d.name == true.name and d.box.iou(true.box) >= HIT_IOU for d in detections)


def measure(model: Model, shots: Sequence[Shot], track: bool, runs: int) -> tuple[float, ...]:
    """Wall and CPU time a frame, and the share of the objects found."""
    detector, results = Detector(model, DetectorSettings(track=track)), []
    detector.warm_up()

    def search() -> None:
        detector.reset()
        results[:] = [detector.detect(s.image, s.camera, n / RATE_HZ) for n, s in enumerate(shots)]

    cost = call(search, runs).each(len(shots))
    pairs = zip(results, shots, strict=True)
    return *cost, float(np.mean([sees(found, t) for found, shot in pairs for t in shot.truth] or 1))


def waits(model: Model, arrivals: int) -> list[int]:
    """Frames until each object is found, when it appears among the tracked others. 1 is at once."""
    items, counts = demo_items(), []
    detector = Detector(model, DetectorSettings(track=True))
    after = [render(items, seed=seed) for seed in range(3)]
    for index, newcomer in enumerate(after[0].truth):
        before = render(items[:index] + items[index + 1 :])
        for arrival in range(FIRST_ARRIVAL, FIRST_ARRIVAL + arrivals):
            detector.reset()
            stamps_s = itertools.count(0, 1 / RATE_HZ)
            for _ in range(arrival):
                detector.detect(before.image, before.camera, next(stamps_s))
            shots = (after[frame % len(after)] for frame in range(LONGEST_WAIT))
            seen = (
                sees(detector.detect(s.image, s.camera, next(stamps_s)), newcomer) for s in shots
            )
            counts.append(next((n for n, hit in enumerate(seen, 1) if hit), LONGEST_WAIT + 1))
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, help="a folder of photos to make objects of")
    parser.add_argument("--frames", type=int, default=30)
    parser.add_argument("--runs", type=int, default=2, help="take the fastest of so many")
    parser.add_argument("--objects", type=int, nargs=2, default=(7, 70), metavar=("FEW", "MANY"))
    parser.add_argument("--large-px", type=int, nargs=2, default=(1920, 1080), metavar=("W", "H"))
    parser.add_argument(
        "--arrivals",
        type=int,
        default=8,
        help="frames at which a newcomer appears, so that no rhythm of the search is missed",
    )
    arguments = parser.parse_args()
    if arguments.photos:
        photos = [read_image(path) for path in list_images(arguments.photos)[:200]]
    else:
        photos = [photograph(name) for name in PHOTOGRAPHS]
    with scratch_folder() as scratch:
        few, many = (model_of(count, scratch / "templates", photos) for count in arguments.objects)
    sizes_px = (640, 480), tuple(arguments.large_px)
    small, large = (list(demo_shots(arguments.frames, size)) for size in sizes_px)
    print_header("", "objects", "features", "frames", "wall ms", "CPU ms", "found", "ratio")
    for track in False, True:
        reference_ms = 0.0
        for model, shots in (few, small), (many, small), (few, large):
            wall_ms, cpu_ms, found = measure(model, shots, track, arguments.runs)
            reference_ms = reference_ms or wall_ms
            case = len(model.objects), model.feature_count, "{}×{}".format(*shots[0].camera.size_px)
            figures = wall_ms, cpu_ms, f"{found:.2f}", f"{wall_ms / reference_ms:.2f}×"
            print_row("tracked" if track else "stills", *case, *figures)
    for name, items in ("nothing in view", []), ("nothing moves", demo_items()):
        shots = [render(items, seed=seed) for seed in range(4)] * arguments.frames
        cost = measure(few, shots, True, arguments.runs)[:2]
        print_row(name, len(few.objects), "", "640×480", *cost, "", "")
    counts = waits(few, arguments.arrivals)
    print_header("newcomers", "frames until found, mean", "most")
    print_row(len(counts), float(np.mean(counts)), max(counts))


if __name__ == "__main__":
    main()
