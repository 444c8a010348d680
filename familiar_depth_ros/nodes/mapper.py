"""`mapping_node`: detections and odometry in, a lasting map and the robot's pose in it out."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseWithCovarianceStamped
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection2DArray

from ..detection import Detection
from ..errors import MapError, TransformError
from ..geometry.camera import Camera
from ..geometry.pose import Pose
from ..mapping.localizer import Fix
from ..messages.detections import from_message, stamp_ns
from ..settings import MapSettings
from .settings import CameraSettings, FixedFrameSettings, MapperSettings, ModelSettings
from .support.calibration import Calibration
from .support.inputs import Input
from .support.managed import ManagedNode
from .support.map_displays import MapOutput
from .support.map_store import MapStore
from .support.messages import DETECTIONS_TYPES, RESULTS, pose_message
from .support.model_file import ModelFile
from .support.tf_input import TfInput


class MapperNode(ManagedNode):
    """Maps whether or not anyone subscribes. Only the fit of the whole map has its own thread."""

    NAME = "mapper"
    SETTINGS = (
        MapperSettings(),
        MapSettings(),
        ModelSettings(),
        FixedFrameSettings(fixed_frame="odom"),
        CameraSettings(),
    )

    def __init__(self) -> None:
        super().__init__()
        self._pose = self.create_lifecycle_publisher(PoseWithCovarianceStamped, "pose", RESULTS)
        self._store, self._output = MapStore(self), MapOutput(self)
        self._tf = TfInput(self, without_pose="such a frame adds nothing to the map")
        self._model, self._calibration = ModelFile(self, lambda _: None), Calibration(self)
        self._inputs: dict[str, Input] = {}
        self._infos: dict[str, CameraInfo] = {}
        self._cameras: dict[str, tuple[object, Camera | None]] = {}
        self._is_located = False
        self.create_service(Trigger, "~/save", partial(self._serve, "save"))
        self.create_service(Trigger, "~/clear", partial(self._serve, "clear"))

    def tick(self) -> None:
        if self.settings[ModelSettings].model:
            self._model.update()
        self._store.update()
        self._tf.update(self.active)
        self._calibration.update(self.active and self._store.is_mapping)
        self._subscribe()
        if self.active:
            self._output.publish(self._store.object_map, self._store.map_from_odom)
            self._report()

    def health(self) -> dict[str, str]:
        objects = self._store.object_map.objects
        return {
            "objects": str(sum(not each.gone for each in objects)),
            "gone": str(sum(each.gone for each in objects)),
            "located": str(self._is_located).lower(),
            **self._tf.health(),
        }

    def destroy_node(self) -> None:
        """Save what has been seen since the last time."""
        try:
            self._store.close()
        except MapError as error:
            self.get_logger().error(str(error))
        super().destroy_node()

    def _subscribe(self) -> None:
        settings = self.settings[MapperSettings]
        wanted: dict[str, tuple[tuple[str, ...], Callable[[Any], None]]] = dict.fromkeys(
            ["detections", *_topics(settings.more_detections)],
            (DETECTIONS_TYPES, self._on_detections),
        )
        for topic in _topics(settings.more_camera_infos):
            wanted[topic] = ("sensor_msgs/msg/CameraInfo",), self._on_info
        for topic in wanted.keys() - self._inputs.keys():
            self._inputs[topic] = Input(self, topic, *wanted[topic])
        # Without the model, a symmetric object would enter once for each way up.
        is_ready = not (self.settings[ModelSettings].model and self._model.is_starting)
        for topic, each in self._inputs.items():
            each.update(self.active and is_ready and topic in wanted, RESULTS.depth)
            each.report_silence()

    def _report(self) -> None:
        objects = self._store.object_map.objects
        for warning in filter(None, (each.size_warning for each in objects if not each.gone)):
            self.problems.report(warning)
        if self._model.model and (names := {o.name for o in objects} - {*self._model.model.names}):
            lacking = ", ".join(sorted(names))
            self.problems.report(f"{self._store.path} has {lacking}, which the model lacks")

    def _on_info(self, info: CameraInfo) -> None:
        self._infos[info.header.frame_id] = info

    def _on_detections(self, message: Detection2DArray) -> None:
        self._tf.when_posed(message.header, partial(self._on_posed, message))

    def _on_posed(self, message: Detection2DArray, camera_pose: Pose | None) -> None:
        header, found = message.header, [self._completed(each) for each in from_message(message)]
        stamp_s = stamp_ns(header) / 1e9
        fix = self._store.observe(
            found, self._camera(header), stamp_s, camera_pose, header.frame_id
        )
        self._is_located = fix is not None
        self.count_result(header)
        if fix is None and found and camera_pose:
            self.problems.report(
                f"what is in view does not tell where in {self._store.path} the robot is; "
                "for a new place, call ~/clear or choose another file"
            )
        # A filter would count odometry twice if it got the poses that odometry alone carries.
        if fix and (fix.ids or not self.settings[MapperSettings].pose_only_in_sight):
            self._publish_pose(fix, header)

    def _completed(self, found: Detection) -> Detection:
        """With the object's box and symmetry, for which the message has no fields."""
        for known in self._model.model.objects if self._model.model else ():
            if known.name == found.name:
                return replace(found, bounds_m=known.bounds_m, symmetry=known.centred_symmetry)
        return found

    def _camera(self, header: Header) -> Camera | None:
        """The calibration of that frame's camera, which only tells what is in view."""
        info = self._infos.get(header.frame_id, self._calibration.latest)
        if not self._store.is_mapping or (
            self._cameras and info and self._is_of_another(info, header)
        ):
            return None
        key = info and (info.width, info.height, *info.k), self.settings[CameraSettings]
        if self._cameras.get(header.frame_id, (None,))[0] != key:
            self._cameras[header.frame_id] = key, self._calibration.camera(info=info)
        if (camera := self._cameras[header.frame_id][1]) is None:
            self.problems.report(
                f"no object can be found gone (calibration {self._calibration.state})"
            )
        return camera

    def _is_of_another(self, info: CameraInfo, header: Header) -> bool:
        """Some drivers give the calibration no frame or a wrong one, so one camera takes any."""
        if header.frame_id in self._cameras or info.header.frame_id == header.frame_id:
            return False
        self.problems.report(f"{header.frame_id} has no calibration: add it to more_camera_infos")
        return True

    def _publish_pose(self, fix: Fix, header: Header) -> None:
        if base := self.settings[MapperSettings].base_frame.lstrip("/"):
            try:
                mount = self._tf.buffer.lookup(header.frame_id, base, stamp_ns(header) / 1e9)
            except TransformError as error:
                self.problems.report(f"{error}; pose needs the parameter base_frame to be in TF")
                return
            fix = fix.moved(mount)
        message = PoseWithCovarianceStamped()
        message.header = Header(stamp=header.stamp, frame_id=self._store.object_map.frame_id)
        message.pose.pose, message.pose.covariance = pose_message(fix.pose), fix.covariance.ravel()
        self._pose.publish(message)

    def _serve(self, name: str, _: Trigger.Request, answer: Trigger.Response) -> Trigger.Response:
        try:
            answer.success, answer.message = True, getattr(self._store, name)()
        except MapError as error:
            answer.success, answer.message = False, str(error)
        return answer


def _topics(text: str) -> list[str]:
    return text.replace(",", " ").split()
