"""A tree of recordings: throughput on Dask workers, memory, and how soon a report opens.

Needs two cores, the extra [cluster], and Chromium.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from harness import PRODUCT, call, print_header, print_row, run, scratch_folder

# isort: split
import cv2
from distributed import Client

from familiar_depth_ros import Model, train
from familiar_depth_ros.batch import Detecting, Outputs, Result, cluster, find_recordings, search
from familiar_depth_ros.demo.files import write_set
from familiar_depth_ros.drawing.report import report_writer
from familiar_depth_ros.media.outputs import report_file

RATE_HZ, CLIPS = 30, 8
SIGHTINGS_IN_A_RECORDING = 20
DASK = (sys.executable, "-m", "dask")
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
# A child's peak counts the memory of the process that forked it, so that must be a small one.
PEAK_KB = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stderr=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
CHROMIUM = """chromium --headless --disable-gpu --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --window-size=1400,900"""


def write_video(path: Path, frames: Path, count: int) -> Path:
    """The frames forwards and backwards, over and over."""
    images = [cv2.imread(str(file)) for file in sorted(frames.iterdir())]
    images += images[-2:0:-1]
    video = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"mp4v"), RATE_HZ, (640, 480))
    for index in range(count):
        video.write(images[index % len(images)])
    video.release()
    return path


@contextmanager
def daemon(*command: object, core: int | None = None) -> Iterator[None]:
    pin = None if core is None else partial(os.sched_setaffinity, 0, [core])
    with subprocess.Popen([*map(str, command)], stderr=subprocess.DEVNULL, preexec_fn=pin) as child:
        try:
            yield
        finally:
            child.kill()


def copies(folder: Path, clip: Path, count: int) -> Path:
    """A new folder of hard links, which unlike symbolic ones count as recordings of their own."""
    folder.mkdir()
    for index in range(count):
        (folder / f"{index:06d}{clip.suffix}").hardlink_to(clip)
    return folder


def throughput(scene: Path, method: Detecting, clip_frames: int) -> Result:
    """Times leave out the start of the processes. Returns one recording's result."""
    clip = write_video(scene / "clip.mp4", scene / "frames", clip_frames)
    recordings = find_recordings(copies(scene / "clips", clip, CLIPS))
    outputs = Outputs([scene / "rows.csv"], scene / "sightings.csv", scene / "report.html")
    options, results, rates = (*LOOPBACK, "--scheduler-file", scene / "dask.json"), [], []
    print_header(
        "Workers, on one core each", "Frames a second", "Speed-up", "An hour at 30 Hz, min"
    )
    with ExitStack() as stack:
        stack.enter_context(daemon(*DASK, "scheduler", "--port", 0, *options))
        client = stack.enter_context(Client(scheduler_file=str(scene / "dask.json")))
        worker = *DASK, "worker", "--nthreads", 1, "--no-nanny", *options
        for count, core in enumerate(sorted(os.sched_getaffinity(0))[:2], 1):
            stack.enter_context(daemon(*worker, core=core))
            client.wait_for_workers(count)
            with cluster(method, client.scheduler.address) as workers:
                search(recordings[:count], outputs, *workers, on_result=results.append)
                cost = call(partial(search, recordings, outputs, *workers))
            rates.append(rate := 1000 * CLIPS * clip_frames / cost.wall_ms)
            print_row(count, round(rate), rate / rates[0], 60 * RATE_HZ / rate, decimals=2)
    row_bytes = (scene / "rows.csv").stat().st_size / results[0].detections / CLIPS
    print(f"\nA row takes {row_bytes:.0f} bytes.")
    return results[0]


def memory(scene: Path, model: Path, counts: list[int]) -> None:
    clip = write_video(scene / "short.mp4", scene / "frames", 1)
    print_header("Recordings", "Peak memory, MB")
    for count in counts:
        tree = copies(scene / f"tree_{count}", clip, count)
        outputs = "-o", f"{tree}.csv", "--report", f"{tree}.html"
        command = sys.executable, "-c", PEAK_KB, *PRODUCT, "detect", model, tree, *outputs
        print_row(count, int(subprocess.check_output(command)) / 1024)


def opening(scene: Path, result: Result, total: int) -> None:
    """From the browser's start to its picture of the page, less the same for an empty report."""
    browser = *CHROMIUM.split(), *["--no-sandbox"] * (os.geteuid() == 0)
    browser += f"--user-data-dir={scene / 'profile'}", f"--screenshot={scene / 'page.png'}"
    kinds = result.sightings
    sightings = [replace(kinds[i % len(kinds)], id=str(i)) for i in range(SIGHTINGS_IN_A_RECORDING)]
    costs = []
    for count in 0, total // SIGHTINGS_IN_A_RECORDING:
        with report_file(page := scene / "large.html") as write, report_writer(write) as add:
            for index in range(count):
                add(f"run_{index}.mp4", sightings, result.span, True, "")
        costs.append(run(*browser, page.as_uri(), runs=2).wall_ms / 1000)
    print_header("Sightings", "Report, MB", "Opens in, s", "With the browser's start, s")
    print_row(total, page.stat().st_size / 1e6, costs[1] - costs[0], costs[1], decimals=2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clip-frames", type=int, default=60, help="of each timed recording")
    parser.add_argument("--recordings", type=int, nargs="+", default=[20, 200], help="for memory")
    parser.add_argument("--sightings", type=int, default=5000, help="in the report")
    arguments = parser.parse_args()
    with scratch_folder() as scratch:
        scene = write_set(scratch / "scene", min(arguments.clip_frames, 12))
        train(scene / "templates").save(model := scratch / "model.npz")
        result = throughput(scene, Detecting(Model.load(model)), arguments.clip_frames)
        memory(scene, model, arguments.recordings)
        opening(scene, result, arguments.sightings)


if __name__ == "__main__":
    main()
