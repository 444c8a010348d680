"""`detector_node`: images in, detections with poses and speeds out."""

from collections.abc import Callable
from functools import partial
from typing import Any

from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray, Detection3DArray, LabelInfo, VisionClass, VisionInfo

from ..detector import Detector
from ..geometry.pose import Pose
from ..media.frames import InputFrame
from ..messages.detections import to_message
from ..model import Model
from ..settings import DetectorSettings
from .settings import (
    BacklogSettings,
    CameraSettings,
    FixedFrameSettings,
    ModelSettings,
    TargetSettings,
)
from .support.camera import CameraInput
from .support.managed import ManagedNode, is_heard
from .support.messages import LATCHED, RESULTS, message_class
from .support.model_file import ModelFile
from .support.shapes import shapes_message
from .support.target import TargetOutput
from .support.tf_input import TfInput
from .support.tracks import TracksOutput

# Odometry that is slower than the camera releases frames in bursts, which need not be skipped.
_BURST_PATIENCE_S = 0.05


class DetectorNode(ManagedNode):
    """Finds the model's objects in the newest frame, for as long as anyone subscribes."""

    NAME = "detector"
    SETTINGS = (
        ModelSettings(),
        DetectorSettings(track=True),
        TargetSettings(),
        FixedFrameSettings(),
        CameraSettings(),
        BacklogSettings(),
    )

    def __init__(self) -> None:
        super().__init__()
        self._detections = self.create_lifecycle_publisher(Detection2DArray, "detections", RESULTS)
        self._label_info = self.create_lifecycle_publisher(LabelInfo, "label_info", LATCHED)
        self._vision_info = self.create_lifecycle_publisher(VisionInfo, "vision_info", LATCHED)
        self._shapes = self.create_lifecycle_publisher(Detection3DArray, "shapes", LATCHED)
        self._tracks, self._target = TracksOutput(self), TargetOutput(self)
        self._camera, self._tf = CameraInput(self, self._on_image), TfInput(self)
        self._file = ModelFile(self, self._warm_up)
        self._announced: object = None
        self._detector: Detector | None = None
        self._frames = "", ""

    def tick(self) -> None:
        self._file.update()
        model = self._file.model if self.active else None
        if model:
            self._announce(model, self.settings[DetectorSettings])
            self._target.check_name(model.names)
        heard = is_heard(self._detections) or self._tracks.is_wanted or self._target.is_wanted
        wanted = model is not None and heard
        self._camera.update(wanted)
        self._tf.update(self.active)
        if not wanted:
            self.worker.clear()

    def health(self) -> dict[str, str]:
        calibration = self._camera.calibration.state
        return {"calibration": calibration, "model": self._file.state, **self._tf.health()}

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
        self._shapes.publish(shapes_message(model.objects, header))
        self._vision_info.publish(
            VisionInfo(
                header=header,
                method=f"familiar_depth_ros ({settings.method})",
                database_location=self._file.source,
                database_version=self._file.version,
            )
        )

    def _on_image(self, image: Any) -> None:
        detect = partial(self._detect, self._camera.reader(image), image.header)

        def submit(camera_pose: Pose | None) -> None:
            backlog = self._camera.backlog(image, _BURST_PATIENCE_S if camera_pose else 0.0)
            self.worker.submit(partial(detect, camera_pose, self._tf.fixed_frame), *backlog)

        self._tf.when_posed(image.header, submit)

    def _detect(
        self,
        read: Callable[[], InputFrame],
        header: Header,
        camera_pose: Pose | None,
        fixed_frame: str,
    ) -> None:
        model, frame = self._file.model, read()
        if model is None:
            return
        detector = self._detector_for(model, frame.frame_id, fixed_frame)
        detections = detector.detect(frame.image, frame.camera, frame.stamp_ns / 1e9, camera_pose)
        self._target.publish(detections, header, fixed_frame)
        self._tracks.publish(detections, header, fixed_frame)
        if is_heard(self._detections):
            self._detections.publish(to_message(detections, header, message_class))
        self.count_result(header)
        self._camera.calibration.report_lack(model, frame)

    def _detector_for(self, model: Model, frame_id: str, fixed_frame: str) -> Detector:
        """A detector with the present model and settings, and no tracks from other TF frames."""
        detector, settings = self._detector, self.settings[DetectorSettings]
        if detector is None or detector.model is not model or detector.settings != settings:
            detector = self._detector = Detector(model, settings, previous=detector)
        if (frame_id, fixed_frame) != self._frames:
            self._frames = frame_id, fixed_frame
            detector.reset()
        return detector
