"""`training_node`: builds the model from the template folder, and adds what it is taught."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.task import Future
from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import String
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection2D

from ..errors import FamiliarDepthError, TemplateError
from ..media.frames import Frame
from ..messages.detections import from_detection_2d, stamp_ns
from ..templates.teach import add_template
from ..training.retrain import check_nothing_is_lost, retrain
from .settings import CameraSettings, ModelSettings, PairingSettings, TrainerSettings
from .support.camera import PairedCamera
from .support.inputs import Input
from .support.managed import ManagedNode
from .support.messages import LATCHED, decode, image_message
from .support.model_file import COMPILING, model_path
from .support.statuses import FAILED, PROGRESS, TRAINED, not_taught, taught
from .support.warm_up import warm_up

_STATUS_QOS = QoSProfile(depth=20, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_MOST_JOBS = 100


class TrainerNode(ManagedNode):
    """Trains and teaches one job after another, while the node stays responsive."""

    NAME = "trainer"
    SETTINGS = (
        ModelSettings(),
        TrainerSettings(),
        CameraSettings(buffer_mb=128),
        PairingSettings(pairing_timeout_s=2.0),
    )

    def __init__(self) -> None:
        super().__init__()
        self._status = self.create_lifecycle_publisher(String, "~/status", _STATUS_QOS)
        self._snapshots = self.create_lifecycle_publisher(ImageMessage, "~/held_image", LATCHED)
        self._camera = PairedCamera(self, self._on_pair)
        self._lessons = Input(self, "~/teach", ("vision_msgs/msg/Detection2D",), self._on_teach)
        self.create_service(Trigger, "~/hold_image", self._on_hold_image)
        # In a group of its own, a pending answer keeps no other callback waiting.
        self.create_service(
            Trigger, "~/train", self._on_train, callback_group=ReentrantCallbackGroup()
        )
        self._held: Any = None
        self._last_status = ""
        self._rehearsed = self._started = False

    def tick(self) -> None:
        self._camera.update(self.active)
        self._lessons.update(self.active, _MOST_JOBS)
        if self.configured and not self._rehearsed:
            self._rehearsed = True
            self.create_worker().submit(self._rehearse)
        if self.active and not self._started:
            self._started = True
            if self.settings[TrainerSettings].train_on_start:
                self.worker.submit(self._train)

    def health(self) -> dict[str, str]:
        return {"calibration": self._camera.calibration.state, "status": self._last_status}

    @property
    def _templates(self) -> Path:
        return Path(self.settings[TrainerSettings].templates).expanduser()

    def _rehearse(self) -> None:
        self.get_logger().info(COMPILING)
        warm_up()
        self.get_logger().info(f"ready to be taught on {self._lessons.name}")

    async def _on_train(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if not self.active:
            response.message = "the trainer is not active"
            return response
        outcome = Future(executor=self.executor)
        self.worker.submit(lambda: outcome.set_result(self._train()))
        response.success, response.message = await outcome
        return response

    def _on_hold_image(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        """Publish the newest frame and keep it, for as long as someone may be dragging a box."""
        image = self._camera.pairing.newest_image
        if image is None or self._camera.images.is_silent:
            response.message = f"nothing arrives on {self._camera.images.name}"
            return response
        try:
            self._snapshots.publish(image_message(decode(image), image.header))
        except FamiliarDepthError as error:
            response.message = f"bad frame on {self._camera.images.name}: {error}"
            return response
        self._held = image
        response.success, response.message = True, str(stamp_ns(image.header))
        return response

    def _on_teach(self, lesson: Detection2D) -> None:
        stamp = stamp_ns(lesson.header)
        if stamp == 0:
            self._on_pair(lesson, self._camera.pairing.newest_image)
        elif self._held and stamp == stamp_ns(self._held.header):
            self._on_pair(lesson, self._held)
        else:
            self._camera.pairing.add_message(lesson)

    def _on_pair(self, lesson: Detection2D, image: Any) -> None:
        name = from_detection_2d(lesson).name
        teach = partial(self._teach, lesson, self._camera.reader(image) if image else None)
        self.worker.submit(partial(self._attempt, teach, taught(name), not_taught(name)))

    def _train(self) -> tuple[bool, str]:
        return self._attempt(self._retrain, TRAINED, FAILED)

    def _attempt(self, job: Callable[[], str], success: str, failure: str) -> tuple[bool, str]:
        """Run a job, and announce its summary or the cause of its failure."""
        try:
            summary = job()
        except Exception as error:  # Whatever went wrong, someone is waiting for an answer.
            cause = str(error) if isinstance(error, FamiliarDepthError) else repr(error)
            self.get_logger().error(failure + cause)
            self._tell(failure + cause)
            return False, cause
        self.get_logger().info(success + summary)
        self._tell(success + summary)
        return True, summary

    def _teach(self, lesson: Detection2D, read: Callable[[], Frame] | None) -> str:
        if read is None:
            stamp = stamp_ns(lesson.header)
            which = f"with the stamp {stamp / 1e9:.3f} is at hand" if stamp else "has arrived"
            raise TemplateError(f"no frame {which} on {self._camera.images.name}")
        shown, frame = from_detection_2d(lesson), read()
        if not shown.depth_m > 0:
            raise TemplateError("results[0].pose.pose.position.z must be the distance in metres")
        if self._camera.calibration.is_unusable:
            raise TemplateError(f"the calibration is {self._camera.calibration.state}")
        check_nothing_is_lost(self._templates, model_path(self))
        photo = add_template(
            self._templates, shown.name, frame.image, shown.box, shown.depth_m, frame.camera
        )
        try:
            return f"saved {photo}; {self._retrain()}"
        except FamiliarDepthError as error:
            raise TemplateError(f"saved {photo}, but training failed: {error}") from error

    def _retrain(self) -> str:
        model = retrain(self._templates, model_path(self), self._progress)
        return "; ".join((model.summary(), *model.notes))

    def _progress(self, stage: str, done: float) -> None:
        self._tell(f"{PROGRESS}{stage}, {10 * int(10 * done)} %")

    def _tell(self, status: str) -> None:
        if status != self._last_status or not status.startswith(PROGRESS):
            self._last_status = status
            self._status.publish(String(data=status))
