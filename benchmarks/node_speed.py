"""The detector node beside the baseline: latency at a camera's rate, start-up, memory, idle CPU.

The player is the camera. Latency is from a frame's stamp to its result's arrival in a third
process, from the second second on; the baseline's time is for a frame of the same set.
"""

import argparse
import time

from harness import BASELINE, DEMO, LabelledSet, print_header, print_row, scratch_folder

# isort: split
import numpy as np
from node_tools import NAMESPACE, Bench, cpu_s, memory_mb, open_bench
from sensor_msgs.msg import CameraInfo
from sets import frame_cost, trained
from vision_msgs.msg import Detection2DArray

from familiar_depth_ros import Detector, DetectorSettings, Model
from familiar_depth_ros.messages.detections import stamp_ns

MOST_IDLE_S = 4.0


def measure(bench: Bench, model: object, seconds: float) -> dict[str, float]:
    """Start the detector, with the player already waiting."""
    client, sent_ns, latencies_ms = bench.client, [], {}

    def on_result(message: Detection2DArray) -> None:
        stamp = stamp_ns(message.header)
        latencies_ms[stamp] = (time.time_ns() - stamp) / 1e6

    def on_info(message: CameraInfo) -> None:
        sent_ns.append(stamp_ns(message.header))

    results = client.create_subscription(Detection2DArray, f"{NAMESPACE}/detections", on_result, 99)
    client.create_subscription(CameraInfo, f"{NAMESPACE}/camera_info", on_info, 99)
    bench.until(lambda: client.count_publishers(f"{NAMESPACE}/image"))
    start_s, detector = time.perf_counter(), bench.start("detector", model=model)
    bench.until(lambda: latencies_ms)
    first_s = time.perf_counter() - start_s

    bench.spin(1.0)
    first, busy_s = len(sent_ns), cpu_s(detector)
    bench.spin(seconds)
    counted, busy_s = sent_ns[first:], cpu_s(detector) - busy_s
    bench.spin(1.0)
    answered_ms = [latencies_ms[stamp] for stamp in counted if stamp in latencies_ms]

    client.destroy_subscription(results)
    bench.spin(1.0)
    idle_s, resting_s = cpu_s(detector), min(seconds, MOST_IDLE_S)
    bench.spin(resting_s)
    return {
        "frames": len(counted),
        "frames dropped": len(counted) - len(answered_ms),
        "median latency, ms": float(np.median(answered_ms)),
        "95th percentile, ms": float(np.percentile(answered_ms, 95)),
        "first result, s": first_s,
        "peak memory, MB": memory_mb(detector, "VmHWM"),
        "CPU at work, % of a core": 100 * busy_s / seconds,
        "CPU without a subscriber, % of a core": 100 * (cpu_s(detector) - idle_s) / resting_s,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", nargs="?", default=DEMO, help="a set's folder (default: demo)")
    parser.add_argument("--rate-hz", type=float, default=30.0)
    parser.add_argument("--seconds", type=float, default=15.0)
    parser.add_argument("--alone", action="store_true", help="leave out the baseline")
    arguments = parser.parse_args()
    with scratch_folder() as scratch:
        labelled = LabelledSet.named(arguments.set, scratch)
        folder, model = labelled.folder, trained(labelled, scratch)
        Detector(Model.load(model), DetectorSettings(track=True)).warm_up()
        with open_bench(scratch) as bench:
            played = {"input": folder / "frames", "calibration": folder / "camera.yaml"}
            bench.start("player", **played, rate_hz=arguments.rate_hz, loop=True)
            figures = measure(bench, model, arguments.seconds)
        if not arguments.alone:
            ending = [*labelled.camera_option, "-o", scratch / "baseline.csv"]
            baseline_ms = frame_cost(
                lambda frames: [*BASELINE, folder / "templates", frames, *ending],
                folder / "frames",
                1,
                scratch / "few",
            ).wall_ms
            figures["the baseline's frame, ms"] = baseline_ms
            figures["95th percentile, % of that"] = (
                100 * figures["95th percentile, ms"] / baseline_ms
            )
    print_header(f"{folder.name} at {arguments.rate_hz:g} Hz", "")
    for name, figure in figures.items():
        print_row(name, figure)


if __name__ == "__main__":
    main()
