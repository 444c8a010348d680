"""All the nodes at twice the rate that they can take, with model swaps and a bag that loops.

The player's rate follows the detector's, doubled. Latency is from a frame's `camera_info` to its
overlay, at the end of the chain. The exit code is 1 if memory grows or a node fails.
"""

import argparse
import itertools
import shutil
import sys
import time
from pathlib import Path
from statistics import median
from subprocess import Popen
from typing import NamedTuple

from harness import print_header, print_row, scratch_folder

# isort: split
from node_tools import NAMESPACE, Bench, memory_mb, open_bench
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import CameraInfo, Image
from vision_msgs.msg import Detection2DArray
from visualization_msgs.msg import MarkerArray
from ways_in import as_bag

from familiar_depth_ros import train
from familiar_depth_ros.demo.files import write_set
from familiar_depth_ros.media.images import list_images
from familiar_depth_ros.messages.detections import stamp_ns

ROWS = 12
STEP_S = 2.0
FASTEST_HZ = 1000.0
ALLOWED_GROWTH = 1.15


class Step(NamedTuple):
    """What was measured between two swaps of the model."""

    offered_hz: float
    detected_hz: float
    latencies_ms: list[float]
    memories_mb: list[float]


class Soak:
    def __init__(self, bench: Bench, scratch: Path, size_px: tuple[int, int]) -> None:
        folder = write_set(scratch / "demo", size_px=size_px)
        templates, self._path = folder / "templates", scratch / "model.npz"
        train(templates).save(scratch / "four.npz")
        shutil.rmtree(templates / "rocket_kit")
        train(templates).save(scratch / "three.npz")
        self._models = itertools.cycle([scratch / "four.npz", scratch / "three.npz"])
        self._swap_model()

        self.nodes: dict[str, Popen] = {
            name: bench.start(name, model=self._path)
            for name in ("detector", "rescorer", "visualizer")
        }
        # A small buffer is full early, so that its filling is not taken for a leak.
        self.nodes["trainer"] = bench.start(
            "trainer", model=self._path, templates=templates, buffer_mb=32
        )
        self.nodes["player"] = bench.start(
            "player",
            input=as_bag(scratch / "bag", list_images(folder / "frames"), "MCAP", False),
            calibration=folder / "camera.yaml",
            stamps="recorded",
            loop=True,
        )
        self._bench, self._sent_s, self._latencies_ms = bench, {}, []
        self._offered = self._detected = 0
        self._rates = bench.client.create_client(
            SetParameters, f"{NAMESPACE}/player/set_parameters"
        )
        subscribe = bench.client.create_subscription
        subscribe(CameraInfo, f"{NAMESPACE}/camera_info", self._on_info, 100)
        subscribe(Detection2DArray, f"{NAMESPACE}/detections", self._on_detections, 100, raw=True)
        subscribe(Image, f"{NAMESPACE}/overlay", self._on_overlay, 10)
        subscribe(MarkerArray, f"{NAMESPACE}/markers", lambda _: None, 10, raw=True)
        bench.until(lambda: self._latencies_ms and "ready to be taught" in bench.logs())

    def step(self) -> Step:
        self._offered, self._detected, self._latencies_ms = 0, 0, []
        self._swap_model()
        self._bench.spin(STEP_S)
        if any(node.poll() is not None for node in self.nodes.values()):
            sys.exit(f"a node has ended\n{self._bench.logs()}")
        rate_hz = min(2 * max(self._detected / STEP_S, 15.0), FASTEST_HZ)
        rate = Parameter("rate_hz", value=rate_hz).to_parameter_msg()
        self._rates.call_async(SetParameters.Request(parameters=[rate]))
        memories_mb = [memory_mb(node) for node in self.nodes.values()]
        return Step(
            self._offered / STEP_S, self._detected / STEP_S, self._latencies_ms, memories_mb
        )

    def _swap_model(self) -> None:
        Path(shutil.copy(next(self._models), self._path.with_suffix(".new"))).replace(self._path)

    def _on_info(self, message: CameraInfo) -> None:
        self._offered += 1
        self._sent_s[stamp_ns(message.header)] = time.perf_counter()

    def _on_detections(self, _: bytes) -> None:
        self._detected += 1

    def _on_overlay(self, message: Image) -> None:
        if sent_s := self._sent_s.get(stamp_ns(message.header)):
            self._latencies_ms.append(1000 * (time.perf_counter() - sent_s))


def summed_up(steps: list[Step]) -> Step:
    """The mean rates, all latencies, and each node's largest memory."""
    offered_hz, detected_hz, latencies_ms, memories_mb = zip(*steps, strict=True)
    return Step(
        sum(offered_hz) / len(steps),
        sum(detected_hz) / len(steps),
        sorted(itertools.chain(*latencies_ms)) or [float("nan")],
        [max(each) for each in zip(*memories_mb, strict=True)],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30.0)
    parser.add_argument("--size-px", type=int, nargs=2, default=(640, 480), metavar=("W", "H"))
    arguments = parser.parse_args()
    steps_a_row = max(round(60 * arguments.minutes / STEP_S / ROWS), 1)
    with scratch_folder() as scratch, open_bench(scratch) as bench:
        soak, rows = Soak(bench, scratch, tuple(arguments.size_px)), []
        columns = "minute", "offered, Hz", "detected, Hz", "median, ms", "95th percentile, ms"
        print_header(*columns, *(f"{name}, MB" for name in soak.nodes))
        for number in range(1, ROWS + 1):
            rows.append(row := summed_up([soak.step() for _ in range(steps_a_row)]))
            latencies = median(row.latencies_ms), row.latencies_ms[len(row.latencies_ms) * 19 // 20]
            print_row(number * steps_a_row * STEP_S / 60, *row[:2], *latencies, *row.memories_mb)
        logs = bench.logs()
    if "internal error" in logs:
        sys.exit(logs)

    # The first third fills the buffers.
    middle, end = summed_up(rows[ROWS // 3 : -ROWS // 3]), summed_up(rows[-ROWS // 3 :])
    growth = max(b / a for a, b in zip(middle.memories_mb, end.memories_mb, strict=True))
    slowing = median(end.latencies_ms) / median(middle.latencies_ms)
    print(f"\nLast third over middle third: memory {growth:.2f}× at most, latency {slowing:.2f}×")
    print(f"{logs.count('[WARN]')} warnings, {logs.count(': loaded ')} models loaded")
    if growth > ALLOWED_GROWTH or not end.detected_hz:
        sys.exit("memory grows, or results have stopped")
    print("The memory is flat")


if __name__ == "__main__":
    main()
