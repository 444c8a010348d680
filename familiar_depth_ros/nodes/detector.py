"""`detector_node`: images in, `Detection2DArray` with depth out."""

from collections.abc import Callable
from functools import partial
from typing import Any

from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray, LabelInfo, VisionClass, VisionInfo

from ..detector import Detector
from ..media.frames import Frame
from ..messages.detections import to_message
from ..model import Model
from ..settings import DetectorSettings
from .settings import BacklogSettings, CameraSettings, ModelSettings
from .support.camera import CameraInput
from .support.managed import ManagedNode, is_heard
from .support.messages import LATCHED, RESULTS, message_class
from .support.model_file import ModelFile

_LONGEST_GAP_NS = 5 * 10**9


class DetectorNode(ManagedNode):
    """Finds the model's objects in the newest frame, for as long as anyone subscribes."""

    NAME = "detector"
    SETTINGS = (ModelSettings(), DetectorSettings(track=True), CameraSettings(), BacklogSettings())

    def __init__(self) -> None:
        super().__init__()
        self._detections = self.create_lifecycle_publisher(Detection2DArray, "detections", RESULTS)
        self._label_info = self.create_lifecycle_publisher(LabelInfo, "label_info", LATCHED)
        self._vision_info = self.create_lifecycle_publisher(VisionInfo, "vision_info", LATCHED)
        self._camera = CameraInput(self, self._on_image)
        self._file = ModelFile(self, self._warm_up)
        self._announced: object = None
        self._detector: Detector | None = None
        self._last: Frame | None = None

    def tick(self) -> None:
        self._file.update()
        model = self._file.model if self.active else None
        if model:
            self._announce(model, self.settings[DetectorSettings])
        wanted = model is not None and is_heard(self._detections)
        self._camera.update(wanted)
        if not wanted:
            self.worker.clear()

    def health(self) -> dict[str, str]:
        return {"calibration": self._camera.calibration.state, "model": self._file.state}

    def _warm_up(self, model: Model) -> None:
        Detector(model, self.settings[DetectorSettings]).warm_up()

    def _announce(self, model: Model, settings: DetectorSettings) -> None:
        if self._announced == (self._file.version, settings):
            return
        self._announced = self._file.version, settings
        header = Header(stamp=self.get_clock().now().to_msg())
        classes = [VisionClass(class_id=i, class_name=name) for i, name in enumerate(model.names)]
        self._label_info.publish(
            LabelInfo(header=header, class_map=classes, threshold=settings.threshold)
        )
        self._vision_info.publish(
            VisionInfo(
                header=header,
                method=f"familiar_depth_ros ({settings.method})",
                database_location=self._file.source,
                database_version=self._file.version,
            )
        )

    def _on_image(self, image: Any) -> None:
        job = partial(self._detect, self._camera.reader(image), image.header)
        self.worker.submit(job, *self._camera.backlog(image))

    def _detect(self, read: Callable[[], Frame], header: Header) -> None:
        model, frame = self._file.model, read()
        if model is None:
            return
        detections = self._detector_for(model, frame).detect(frame.image, frame.camera)
        self._detections.publish(to_message(detections, header, message_class))
        self.count_result(header)
        self._camera.calibration.report_lack(model, frame)

    def _detector_for(self, model: Model, frame: Frame) -> Detector:
        """One with the present model and settings, and no tracks that cannot go on."""
        detector, settings = self._detector, self.settings[DetectorSettings]
        if detector is None or detector.model is not model or detector.settings != settings:
            detector = self._detector = Detector(model, settings, previous=detector)
        last, self._last = self._last, frame
        if last and not (
            0 <= frame.stamp_ns - last.stamp_ns <= _LONGEST_GAP_NS
            and (frame.size_px, frame.frame_id) == (last.size_px, last.frame_id)
        ):
            detector.reset()
        return detector
