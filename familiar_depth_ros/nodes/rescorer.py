"""`rescoring_node`: any detector's boxes in; better scores, settled names and a depth out."""

from collections.abc import Iterable
from functools import lru_cache

from sensor_msgs.msg import Image as ImageMessage
from vision_msgs.msg import Detection2DArray

from ..detection import Detection
from ..media.frames import InputFrame
from ..messages.detections import from_message
from ..model import Model
from ..rescorer import Rescorer
from ..settings import BoxSettings, RescorerSettings
from .settings import BacklogSettings, CameraSettings, ModelSettings, PairingSettings
from .support.boxes import Boxes, BoxesInput, mark_unknown_poses, revised
from .support.managed import ManagedNode, is_heard
from .support.messages import IMAGES, RESULTS, image_message
from .support.model_file import ModelFile

_MOST_UNKNOWN_NAMES = 100


class RescorerNode(ManagedNode):
    """Rescores what it can, and passes on unchanged what it cannot."""

    NAME = "rescorer"
    SETTINGS = (
        ModelSettings(),
        RescorerSettings(),
        BoxSettings(),
        CameraSettings(),
        BacklogSettings(),
        PairingSettings(),
    )

    def __init__(self) -> None:
        super().__init__()
        publisher = self.create_lifecycle_publisher
        self._rescored = publisher(Detection2DArray, "detections_rescored", RESULTS)
        self._silhouettes = publisher(ImageMessage, "silhouettes", IMAGES)
        self._boxes = BoxesInput(self, self._process, "they pass unchanged")
        self._rescorer = lru_cache(maxsize=2)(Rescorer)
        self._file = ModelFile(self, lambda model: self._rescorer_for(model).warm_up())
        self._unknown_names: set[str] = set()

    def tick(self) -> None:
        self._file.update()
        ready = self.active and not self._file.is_starting
        wanted = ready and is_heard(self._rescored, self._silhouettes)
        self._boxes.update(wanted)
        if not wanted:
            self.worker.clear()

    def health(self) -> dict[str, str]:
        return {**self._boxes.health(), "model": self._file.state}

    def _process(self, boxes: Boxes) -> None:
        message, read, model = boxes.message, boxes.read, self._file.model
        if model and read and (message.detections or is_heard(self._silhouettes)):
            with self.problems.survived():
                message = self._rescore(message, model, read())
        self._rescored.publish(mark_unknown_poses(message))
        self.count_result(message.header)

    def _rescore(
        self, message: Detection2DArray, model: Model, frame: InputFrame
    ) -> Detection2DArray:
        rescorer, before = self._rescorer_for(model), from_message(message)
        self._boxes.labels.pass_to(rescorer)
        after = rescorer.refine(frame.image, before, frame.camera)
        if rescorer.warning:
            self.problems.report(rescorer.warning)
        if is_heard(self._silhouettes):
            self._silhouettes.publish(image_message(after.mask(frame.size_px), message.header))
        self._boxes.camera.calibration.report_lack(model, frame)
        entries = [
            revised(message.detections[i], before[i], found)
            for found, i in zip(after.detections, after.sources, strict=True)
        ]
        self._mention_unknown(after.detections, model)
        return Detection2DArray(header=message.header, detections=entries)

    def _mention_unknown(self, detections: Iterable[Detection], model: Model) -> None:
        """Warn once of each class that the model lacks. Most detectors have many such classes."""
        names = {each.name for each in detections if each.name and not each.depth_m > 0}
        names -= {*model.names, *self._unknown_names}
        if names and len(self._unknown_names) < _MOST_UNKNOWN_NAMES:
            self._unknown_names |= names
            self.get_logger().warning(
                f"the model does not know {', '.join(map(repr, sorted(names)[:10]))}: such boxes "
                f"pass without a new score or a depth. It knows {', '.join(model.names)}"
            )

    def _rescorer_for(self, model: Model) -> Rescorer:
        return self._rescorer(model, self.settings[RescorerSettings], self.settings[BoxSettings])
