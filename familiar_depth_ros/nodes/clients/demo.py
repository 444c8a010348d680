"""`familiar-depth demo`: the player and the detector as processes of their own, over DDS."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from vision_msgs.msg import Detection2DArray

from ...demo.files import write_set
from ...detection import Detection
from ...errors import FamiliarDepthError
from ...evaluation import TruthBox
from ...media.outputs import open_output
from ...media.sources import open_source
from ...media.tables import read_truth
from ...messages.detections import from_message, stamp_ns
from ...training.retrain import retrain
from ..support.messages import RESULTS
from .client import connected
from .processes import node_command, running, stay_on_this_host

_RATE_HZ = 15.0
_PRINTED_EVERY = 15
_FIRST_RESULT_S = 600.0  # The very first start compiles.
_NEXT_RESULT_S = 30.0
_SAME_OBJECT_IOU = 0.5


def run_demo(output: Path) -> int:
    """Print the depths received beside the true ones, and write an animation to `output`."""
    stay_on_this_host()
    with tempfile.TemporaryDirectory() as scratch, open_output(output, _RATE_HZ) as write:
        print("Rendering a scene with four objects", flush=True)
        folder = write_set(Path(scratch))
        print("Training (the first run also compiles, for a minute or two)", flush=True)
        print(retrain(folder / "templates", folder / "model.npz").summary(), flush=True)
        truth, frames = read_truth(folder / "truth.csv"), list(open_source(folder / "frames"))
        numbers = {frame.stamp_ns: number for number, frame in enumerate(frames)}
        report = _Report()
        for message in _detect_over_dds(folder, frames[-1].stamp_ns):
            number, detections = numbers[stamp_ns(message.header)], from_message(message)
            report.add(number, truth[frames[number].name], detections)
            write(frames[number], detections)
    print(f"\n{report.summary()}\nThe annotated animation is {output}")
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
        client.create_subscription(
            Detection2DArray, f"{namespace}/detections", received.append, RESULTS
        )
        stamp, patience_s = -1, _FIRST_RESULT_S
        while stamp != last_stamp_ns:
            client.wait_for(
                lambda: received or detector.poll() is not None or player.poll(), patience_s
            )
            if not received:
                raise FamiliarDepthError("the detector's results do not arrive")
            stamp, patience_s = stamp_ns(received[0].header), _NEXT_RESULT_S
            yield received.pop(0)


class _Report:
    """Prints some frames' depths beside the truth, and sums up all of them."""

    def __init__(self) -> None:
        self.errors: dict[str, list[float]] = {}
        self._sightings: dict[str, int] = defaultdict(int)

    def add(self, number: int, truth: list[TruthBox], detections: list[Detection]) -> None:
        if not self._sightings:
            print(f"\n{'frame':>5}  {'object':<12}{'received':>16}{'true':>10}")
        for true in truth:
            self._sightings[true.name] += 1
            received = "not found"
            for found in detections:
                if (
                    found.name == true.name
                    and found.depth_m > 0
                    and found.box.iou(true.box) > _SAME_OBJECT_IOU
                ):
                    error = abs(found.depth_m / true.depth_m - 1)
                    self.errors.setdefault(true.name, []).append(error)
                    received = f"{found.depth_m:.3f} ± {found.depth_sd_m:.3f} m"
                    break
            if number % _PRINTED_EVERY == 0:
                print(f"{number:5}  {true.name:<12}{received:>16}{true.depth_m:8.3f} m", flush=True)

    def summary(self) -> str:
        lines = []
        for name, sightings in self._sightings.items():
            errors = self.errors.get(name, [])
            accuracy = f", median depth error {median(errors):.1%}" if errors else ""
            lines.append(f"{name:<12} found in {len(errors)} of {sightings} frames{accuracy}")
        return "\n".join(lines)
