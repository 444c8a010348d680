"""The time of every way in and out, on the demo scene: small and large frames, few and many.

Each row tracks the same frames, so what it adds to the Python API's row is its own cost. A frame's
time is that of a long run less that of a run over two frames. The start-up is the whole time of a
new process for those two.
"""

import argparse
import io
import itertools
import sys
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr
from functools import partial
from pathlib import Path

from harness import PRODUCT, call, linked, print_header, print_row, run, scratch_folder

# isort: split
import cv2
import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer

from familiar_depth_ros import Camera, Detector, DetectorSettings, Model, Rescorer
from familiar_depth_ros.cli import main as cli
from familiar_depth_ros.demo.files import write_set
from familiar_depth_ros.drawing.overlay import draw_detections
from familiar_depth_ros.media.animations import video
from familiar_depth_ros.media.bag_types import typestore
from familiar_depth_ros.media.images import list_images, read_image

RATE_HZ = 30
RENDERED_FRAMES = 12  # Played to and fro.
FEW_FRAMES = 2


def as_video(path: Path, files: Sequence[Path]) -> Path:
    with video(path, RATE_HZ) as add:
        for file in files:
            add(read_image(file))
    return path


def as_bag(path: Path, files: Sequence[Path], storage: str, compressed: bool) -> Path:
    store, kind = typestore(), f"sensor_msgs/msg/{'Compressed' * compressed}Image"
    with Writer(path, version=9, storage_plugin=StoragePlugin[storage]) as writer:
        connection = writer.add_connection("/image", kind, typestore=store)
        for index, file in enumerate(files, 1):
            time_ns = index * 10**9 // RATE_HZ
            stamp = store.types["builtin_interfaces/msg/Time"](*divmod(time_ns, 10**9))
            if compressed:
                fields = ("jpeg", np.fromfile(file, np.uint8))
            else:
                image = cv2.imread(str(file))
                fields = (*image.shape[:2], "bgr8", 0, image[0].nbytes, image.ravel())
            message = store.types[kind](store.types["std_msgs/msg/Header"](stamp, "eye"), *fields)
            writer.write(connection, time_ns, store.serialize_cdr(message, kind))
    return path


INPUTS: dict[str, Callable[[Path, Sequence[Path]], Path]] = {
    "folder": linked,
    "video.mkv": as_video,
    "MCAP bag, raw": lambda path, files: as_bag(path, files, "MCAP", compressed=False),
    "SQLite bag, JPEG": lambda path, files: as_bag(path, files, "SQLITE3", compressed=True),
}


def time_api(size: str, model: Model, camera: Camera, files: Sequence[Path], runs: int) -> None:
    decoded = {file: read_image(file) for file in set(files)}
    images, rescorer = [decoded[file] for file in files], Rescorer(model)
    detector = Detector(model, DetectorSettings(track=True))
    stamps_s = itertools.count(0, 1 / RATE_HZ)
    pairs = [(image, detector.detect(image, camera)) for image in images]
    rescorer.warm_up()
    for name, step in {
        "Detector.detect": lambda image, _: detector.detect(image, camera, next(stamps_s)),
        "Rescorer.refine": lambda image, found: rescorer.refine(image, found, camera),
        "draw_detections": draw_detections,
    }.items():
        step(*pairs[0])
        cost = call(lambda step=step: deque(itertools.starmap(step, pairs), maxlen=0), runs)
        print_row(size, name, "", *cost.each(len(pairs)))


def time_commands(
    size: str, scratch: Path, model: Path, camera: Path, files: Sequence[Path], runs: int, only: str
) -> None:
    inputs = {
        name: [make(scratch / f"{len(part)} {name}", part) for part in (files[:FEW_FRAMES], files)]
        for name, make in INPUTS.items()
    }
    rows = [(name, "out.csv", []) for name in inputs]
    rows += [("folder", output, []) for output in ("out.mkv",)]
    rows += [("folder", "out.csv", [option]) for option in ("--rescore", "--no-track")]
    for name, output, options in rows:
        way = " ".join(["detect", name, *options, "to", output])
        if only not in way:
            continue
        ending = ["--camera", camera, "--track", "--fps", RATE_HZ, *options, "-o", scratch / output]
        short, long = (["detect", model, source, *ending] for source in inputs[name])
        start_up = run(*PRODUCT, *short, runs=runs)
        fixed = call(partial(run_here, short), runs + 1)
        cost = call(partial(run_here, long), runs).each(len(files) - FEW_FRAMES, less=fixed)
        print_row(size, way, f"{start_up.wall_ms:.0f}", *cost)
    way = "detect folder --no-track --jobs 2 to out.csv"
    if only not in way:
        return
    ending = ["--jobs", 2, "--camera", camera, "-o", scratch / "out.csv"]
    # Enough frames for both processes to start.
    sources = linked(scratch / "some", files[:16]), linked(scratch / "more", [*files[:16], *files])
    start_up, whole = (run(*PRODUCT, "detect", model, each, *ending, runs=runs) for each in sources)
    print_row(size, way, f"{start_up.wall_ms:.0f}", *whole.each(len(files), less=start_up))


def run_here(arguments: Sequence[object]) -> None:
    """Run a command in this process, where no noise of a start-up hides a frame's time."""
    with redirect_stderr(io.StringIO()) as messages:
        status = cli.main([*map(str, arguments)])
    if status:
        sys.exit(messages.getvalue())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", default=["640x480", "1920x1080"], metavar="WxH")
    parser.add_argument("--frames", type=int, default=100, help="of a long run")
    parser.add_argument("--runs", type=int, default=1, help="take the fastest of so many")
    parser.add_argument("--only", default="", help="time only the commands with this text")
    arguments = parser.parse_args()
    print_header("frames", "way", "start-up ms", "wall ms a frame", "CPU ms a frame")
    print_row("", "--help", f"{run(*PRODUCT, '--help', runs=3).wall_ms:.0f}", "", "")
    for size in arguments.sizes:
        with scratch_folder() as scratch:
            width, height = map(int, size.split("x"))
            folder = write_set(
                scratch / "demo", min(arguments.frames, RENDERED_FRAMES), (width, height)
            )
            model, camera, files = (
                scratch / "model.npz",
                folder / "camera.yaml",
                list_images(folder / "frames"),
            )
            run(*PRODUCT, "train", folder / "templates", "-o", model)
            files = [*itertools.islice(itertools.cycle(files + files[-2:0:-1]), arguments.frames)]
            time_api(size, Model.load(model), Camera.load(camera), files, arguments.runs)
            time_commands(size, scratch, model, camera, files, arguments.runs, arguments.only)


if __name__ == "__main__":
    main()
