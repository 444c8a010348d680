"""`ranging_node`: any detector's boxes in; positions, speeds and ids out. It needs no model."""

from collections.abc import Callable
from pathlib import Path

from vision_msgs.msg import Detection2DArray

from ..media.frames import InputFrame
from ..media.sizes import read_sizes
from ..messages.detections import from_message, stamp_ns
from ..ranger import Ranger
from ..settings import RangerSettings
from .settings import BacklogSettings, CameraSettings, PairingSettings, SizesSettings
from .support.boxes import BoxesInput, mark_unknown_poses, revised
from .support.inputs import file_version
from .support.managed import ManagedNode, is_heard
from .support.messages import RESULTS
from .support.tracks import TracksOutput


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
        self._boxes = BoxesInput(
            self, self._process, "speeds come from the boxes alone", camera_is_optional=True
        )
        self._ranger: Ranger | None = None
        self._made_from: object = None
        self._is_warm = False

    def tick(self) -> None:
        if self.configured and not self._is_warm:
            self._is_warm = True
            self.worker.submit(lambda: self._current_ranger().warm_up())
        self._boxes.update(self.active and is_heard(self._ranged, self._tracks.publisher))

    def health(self) -> dict[str, str]:
        return self._boxes.health()

    def _process(self, message: Detection2DArray, read: Callable[[], InputFrame] | None) -> None:
        frame = None
        if read and message.detections:
            with self.problems.survived():
                frame = read()
        with self.problems.survived():
            message = self._range(message, frame)
        self._ranged.publish(mark_unknown_poses(message))
        self.count_result(message.header)

    def _range(self, message: Detection2DArray, frame: InputFrame | None) -> Detection2DArray:
        calibration = self._boxes.camera.calibration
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
        self._boxes.labels.tell(self._ranger)
        return self._ranger
