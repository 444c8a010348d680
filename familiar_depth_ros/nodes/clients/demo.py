"""`familiar-depth demo`: the player and the detector as processes of their own, over DDS."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from math import degrees, isfinite, nan
from pathlib import Path
from statistics import median

import numpy as np
from vision_msgs.msg import Detection2DArray

from ...demo.files import write_set
from ...demo.scene import FRAME_COUNT, TOUR_COUNT, demo_camera, demo_camera_pose
from ...detection import Detection
from ...errors import FamiliarDepthError
from ...evaluation import TruthBox
from ...geometry.rotations import from_quaternion, turn_between
from ...mapping.mapper import Mapper
from ...media.outputs import open_output
from ...media.sources import open_source
from ...media.tables import read_truth
from ...messages.detections import from_message, is_oriented, stamp_ns
from ...support.wording import counted
from ...training.retrain import retrain
from ..support.messages import RESULTS
from .client import connected
from .processes import node_command, running

_RATE_HZ = 15.0
_PRINTED_EVERY = 15
_FIRST_RESULT_S = 600.0  # The very first start compiles.
_NEXT_RESULT_S = 30.0
_DISCOVERY_S = 60.0
_SAME_OBJECT_IOU = 0.5


def run_demo(output: Path, plot: Path | None = None) -> int:
    """Print the depths received and the errors of the poses, and write an animation.

    With `plot`, the camera also looks away and comes back, and the map is drawn.
    """
    with tempfile.TemporaryDirectory() as scratch, open_output(output, _RATE_HZ) as write:
        print("Rendering a scene with four objects", flush=True)
        folder = write_set(Path(scratch), TOUR_COUNT if plot else FRAME_COUNT)
        print("Training (the first run also compiles, for a minute or two)", flush=True)
        print(retrain(folder / "templates", folder / "model.npz").summary(), flush=True)
        truth, frames = read_truth(folder / "truth.csv"), list(open_source(folder / "frames"))
        numbers = {frame.stamp_ns: number for number, frame in enumerate(frames)}
        report, mapper, cameras = _Report(), Mapper(), []
        for message in _detect_over_dds(folder, frames[-1].stamp_ns):
            number, detections = numbers[stamp_ns(message.header)], from_message(message)
            report.add(number, truth.get(frames[number].name, []), detections)
            write(frames[number], detections)
            cameras.append(demo_camera_pose(number))
            mapper.update(detections, demo_camera(), frames[number].stamp_s, cameras[-1])
    print(f"\n{report.summary()}\nThe annotated animation is {output}")
    if plot:
        from ...drawing.map_plot import save_map_plot

        mapper.refine()
        save_map_plot(plot, mapper.object_map(), cameras)
        print(f"The map of {counted(len(mapper.object_map().objects), 'object')} is {plot}")
    return 0 if report.errors else 1


def _detect_over_dds(folder: Path, last_stamp_ns: int) -> Iterator[Detection2DArray]:
    namespace = f"/familiar_depth_demo_{os.getpid()}"
    remaps, frames, camera = {"__ns": namespace}, folder / "frames", folder / "camera.yaml"
    detect = node_command("detector", remaps, model=folder / "model.npz", every_frame=True)
    play = node_command(
        "player", remaps, input=frames, calibration=camera, rate_hz=_RATE_HZ, stamps="recorded"
    )
    received: list[Detection2DArray] = []
    with (
        connected("familiar_depth_demo") as client,
        running(detect) as detector,
        running(play) as player,
    ):
        topic = f"{namespace}/detections"
        client.create_subscription(Detection2DArray, topic, received.append, RESULTS)

        def has_failed() -> bool:
            return detector.poll() is not None or bool(player.poll())

        if not client.wait_for(
            lambda: client.count_publishers(topic) or has_failed(), _DISCOVERY_S
        ):
            raise FamiliarDepthError(
                "the demo's nodes do not find each other: does a firewall block UDP on loopback?"
            )
        stamp, patience_s = -1, _FIRST_RESULT_S
        while stamp != last_stamp_ns:
            client.wait_for(lambda: received or has_failed(), patience_s)
            if not received:
                raise FamiliarDepthError("the detector's results do not arrive")
            stamp, patience_s = stamp_ns(received[0].header), _NEXT_RESULT_S
            yield received.pop(0)


class _Report:
    """Prints some frames' depths and angles beside the truth, and sums up all of them.

    Attributes:
        errors: For each object, the relative error of each depth and that of its angle in degrees.
    """

    def __init__(self) -> None:
        self.errors: dict[str, list[tuple[float, float]]] = {}
        self._frames_shown: dict[str, int] = defaultdict(int)

    def add(self, number: int, truth: list[TruthBox], detections: list[Detection]) -> None:
        if not self._frames_shown:
            print(f"\n{'frame':>5}  {'object':<12}{'received':>16}{'true':>10}{'angle error':>14}")
        for true in truth:
            self._frames_shown[true.name] += 1
            received, angle = "not found", ""
            if found := next((each for each in detections if _is_of(each, true)), None):
                angle_deg = _angle_error_deg(found, true)
                errors = abs(found.depth_m / true.depth_m - 1), angle_deg
                self.errors.setdefault(true.name, []).append(errors)
                received = f"{found.depth_m:.3f} ± {found.depth_sd_m:.3f} m"
                angle = f"{angle_deg:13.1f}°" if isfinite(angle_deg) else ""
            if number % _PRINTED_EVERY == 0:
                row = f"{number:5}  {true.name:<12}{received:>16}{true.depth_m:8.3f} m{angle}"
                print(row, flush=True)

    def summary(self) -> str:
        lines = []
        for name, shown in self._frames_shown.items():
            errors = self.errors.get(name, [])
            line = f"{name:<12} found in {len(errors)} of {shown} frames"
            if errors:
                line += f", median depth error {median(depth for depth, _ in errors):.2%}"
            if angles_deg := [angle for _, angle in errors if isfinite(angle)]:
                line += f", median angle error {median(angles_deg):.2f}°"
            lines.append(line)
        return "\n".join(lines)


def _is_of(found: Detection, true: TruthBox) -> bool:
    return (
        found.name == true.name and found.depth_m > 0 and found.box.iou(true.box) > _SAME_OBJECT_IOU
    )


def _angle_error_deg(found: Detection, true: TruthBox) -> float:
    if true.orientation is None or not is_oriented(found):
        return nan
    turn = turn_between(from_quaternion(true.orientation), from_quaternion(found.orientation))
    return degrees(np.linalg.norm(turn))
