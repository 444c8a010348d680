"""`ranging_node`: any detector's boxes in; positions, speeds and ids out. It needs no model."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from vision_msgs.msg import Detection2DArray

from ..media.frames import Frame
from ..media.sizes import read_sizes
from ..messages.detections import from_message, stamp_ns
from ..ranger import Ranger
from ..settings import RangerSettings
from .settings import BacklogSettings, CameraSettings, PairingSettings, SizesSettings
from .support.boxes import LabelsInput, mark_unknown_poses, revised
from .support.camera import PairedCamera
from .support.inputs import Input
from .support.managed import ManagedNode, is_heard
from .support.messages import DETECTIONS_TYPES, RESULTS
from .support.tracks import TracksOutput
from .support.versions import file_version

# Pairing releases messages in bursts, which is no sign of falling behind.
_PATIENCE_S = 0.25


class RangerNode(ManagedNode):
    """Answers each message with the same boxes in the same order, with its image if one comes."""

    NAME = "ranger"
    SETTINGS = (
        RangerSettings(track=True),
        SizesSettings(),
        CameraSettings(),
        BacklogSettings(),
        PairingSettings(),
    )

    def __init__(self) -> None:
        super().__init__()
        publisher = self.create_lifecycle_publisher
        self._ranged = publisher(Detection2DArray, "detections_ranged", RESULTS)
        self._tracks = TracksOutput(self)
        self._camera = PairedCamera(self, self._on_pair)
        self._input = Input(self, "detections", DETECTIONS_TYPES, self._on_detections)
        self._labels = LabelsInput(self)
        self._ranger: Ranger | None = None
        self._made_from: object = None
        self._unpaired = 0
        self._is_warm = False

    def tick(self) -> None:
        if self.configured and not self._is_warm:
            self._is_warm = True
            self.worker.submit(lambda: self._current_ranger().warm_up())
        wanted = self.active and is_heard(self._ranged, self._tracks.publisher)
        has_camera = self.count_publishers(self._camera.images.name) > 0
        self._camera.update(wanted and has_camera, calibration_wanted=wanted)
        self._labels.update(self.active)
        self._input.update(wanted, RESULTS.depth)
        self._input.report_silence()

    def health(self) -> dict[str, str]:
        return {
            "calibration": self._camera.calibration.state,
            "unpaired_messages": str(self._unpaired),
        }

    def _on_detections(self, message: Detection2DArray) -> None:
        images = self._camera.images
        if images.publishers and not images.is_silent:
            self._camera.pairing.add_message(message)
        else:
            self._submit(message, None)

    def _on_pair(self, message: Detection2DArray, image: Any) -> None:
        if image:
            self._camera.pairing.forget_images_before(image)
        elif message.detections:
            self._unpaired += 1
            self.problems.report(
                f"no image on {self._camera.images.name} has the stamp of the boxes on "
                f"{self._input.name}, so speeds come from the boxes alone"
            )
        self._submit(message, image)

    def _submit(self, message: Detection2DArray, image: Any) -> None:
        job = partial(self._process, message, self._camera.reader(image) if image else None)
        self.worker.submit(job, *self._camera.backlog(image, _PATIENCE_S))

    def _process(self, message: Detection2DArray, read: Callable[[], Frame] | None) -> None:
        frame = None
        if read and message.detections:
            with self.problems.survived():
                frame = read()
        with self.problems.survived():
            message = self._range(message, frame)
        self._ranged.publish(mark_unknown_poses(message))
        self.count_result(message.header)

    def _range(self, message: Detection2DArray, frame: Frame | None) -> Detection2DArray:
        calibration = self._camera.calibration
        camera = frame.camera if frame else calibration.camera()
        if camera is None:
            self.problems.report(f"the boxes get no depth (calibration {calibration.state})")
            return message
        ranger, before = self._current_ranger(), from_message(message)
        image = frame.image if frame else None
        after = ranger.range(before, camera, image, stamp_ns(message.header) / 1e9)
        if ranger.warning:
            self.problems.report(ranger.warning)
        self._tracks.publish(after, message.header)
        entries = list(map(revised, message.detections, before, after))
        return Detection2DArray(header=message.header, detections=entries)

    def _current_ranger(self) -> Ranger:
        """One with the present settings, sizes and labels."""
        settings, sizes = self.settings[RangerSettings], self.settings[SizesSettings].sizes
        path = Path(sizes).expanduser() if sizes else None
        made_from = settings, path, path and file_version(path)
        if self._ranger is None or made_from != self._made_from:
            self._ranger = Ranger(settings, sizes=read_sizes(path) if path else None)
            self._made_from = made_from
        self._labels.tell(self._ranger)
        return self._ranger
