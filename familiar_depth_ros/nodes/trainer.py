"""`training_node`: builds the model from the template folder, and adds what it is taught."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

import cv2
import numpy as np
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.task import Future
from sensor_msgs.msg import CameraInfo
from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import String
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection2D

from ..detector import Detector
from ..errors import FamiliarDepthError, TemplateError
from ..geometry.boxes import Box
from ..media.frames import InputFrame
from ..messages.detections import from_detection_2d, stamp_ns
from ..rescorer import Rescorer
from ..templates.face_lessons import FaceLesson
from ..templates.teach import add_lesson
from ..templates.views import TrainingView, view_of_box
from ..training.build import train
from ..training.lessons import Lessons
from ..training.retrain import retrain
from .settings import CameraSettings, ModelSettings, PairingSettings, TrainerSettings
from .support.camera import PairedCamera
from .support.inputs import Input
from .support.managed import ManagedNode
from .support.messages import LATCHED, camera_info_message, image_message
from .support.model_file import COMPILING, model_path
from .support.statuses import FOLLOWING, PROGRESS, TRAINING, Endings, forgetting, teaching

_STATUS_QOS = QoSProfile(depth=20, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_MOST_JOBS = 100
_TEXT = ("std_msgs/msg/String",)
_FOLLOW_PATIENCE_S = 15.0
"""Long enough to walk from the keyboard to the object, or to change one's grip."""
_FRAME_POLL_S = 0.005


class TrainerNode(ManagedNode):
    """Trains, teaches and forgets one job after another, while the node stays responsive."""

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
        self._held_images = self.create_lifecycle_publisher(ImageMessage, "~/held_image", LATCHED)
        self._held_infos = self.create_lifecycle_publisher(CameraInfo, "~/held_info", LATCHED)
        self._camera = PairedCamera(self, self._on_pair)
        self._requests = (
            Input(self, "~/teach", ("vision_msgs/msg/Detection2D",), self._on_teach),
            Input(self, "~/teach_face", _TEXT, self._on_teach_face),
            Input(self, "~/follow", _TEXT, self._on_follow),
            Input(self, "~/forget", _TEXT, partial(self._on_forget, last=False)),
            Input(self, "~/forget_last", _TEXT, partial(self._on_forget, last=True)),
        )
        self.create_service(Trigger, "~/hold_image", self._on_hold_image)
        # In a group of its own, a pending answer keeps no other callback waiting.
        self.create_service(
            Trigger, "~/train", self._on_train, callback_group=ReentrantCallbackGroup()
        )
        self._held: Any = None
        self._follow_cancelled = Event()
        self._last_status = ""
        self._warmed_up = self._started = False

    def tick(self) -> None:
        self._camera.update(self.active)
        for requests in self._requests:
            requests.update(self.active, _MOST_JOBS)
        if self.configured and not self._warmed_up:
            self._warmed_up = True
            self.create_worker().submit(self._warm_up)
        if self.active and not self._started:
            self._started = True
            if self.settings[TrainerSettings].train_on_start:
                self._submit(self._retrain, TRAINING)

    def health(self) -> dict[str, str]:
        return {"calibration": self._camera.calibration.state, "status": self._last_status}

    @property
    def _lessons(self) -> Lessons:
        templates = Path(self.settings[TrainerSettings].templates).expanduser()
        return Lessons(templates, model_path(self), self._progress)

    @property
    def _fresh_image(self) -> Any:
        """The camera's newest message; None if it has fallen silent, as its frame is then stale."""
        return self._camera.pairing.fresh_image(self.settings[CameraSettings].silence_s)

    def _warm_up(self) -> None:
        self.get_logger().info(COMPILING)
        _compile()
        self.get_logger().info(f"ready to be taught on {self._requests[0].name}")

    async def _on_train(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if not self.active:
            response.message = "the trainer is not active"
            return response
        outcome = Future(executor=self.executor)
        self.worker.submit(lambda: outcome.set_result(self._attempt(self._retrain, TRAINING)))
        response.success, response.message = await outcome
        return response

    def _on_hold_image(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        """Publish the newest frame and keep it, for as long as someone may be marking it."""
        if (image := self._fresh_image) is None:
            response.message = f"nothing arrives on {self._camera.images.name}"
            return response
        try:
            frame = self._camera.reader(image)()
        except FamiliarDepthError as error:
            response.message = str(error)
            return response
        self._held = image
        self._held_infos.publish(camera_info_message(frame.camera, frame.size_px, image.header))
        self._held_images.publish(image_message(frame.image, image.header))
        response.success, response.message = True, str(stamp_ns(image.header))
        return response

    def _on_teach(self, lesson: Detection2D) -> None:
        stamp = stamp_ns(lesson.header)
        if (image := self._image_at_hand(stamp)) or stamp == 0:
            self._on_pair(lesson, image)
        else:
            self._camera.pairing.add_message(lesson)

    def _on_pair(self, lesson: Detection2D, image: Any) -> None:
        shown = from_detection_2d(lesson)

        def view(frame: InputFrame) -> TrainingView:
            if not shown.depth_m > 0:
                raise TemplateError(
                    "results[0].pose.pose.position.z must be the distance in metres"
                )
            return view_of_box(frame.image, shown.box, shown.depth_m, frame.camera)

        self._teach(shown.name, view, image, stamp_ns(lesson.header))

    def _on_teach_face(self, message: String) -> None:
        try:
            lesson = FaceLesson.from_text(message.data)
        except TemplateError as error:
            self._fail(teaching("a face"), str(error))
            return

        def view(frame: InputFrame) -> TrainingView:
            if frame.camera is None:
                raise TemplateError("a size gives a depth only with a calibration: give a distance")
            return lesson.view(frame.image, frame.camera)

        self._teach(lesson.name, view, self._image_at_hand(lesson.stamp_ns), lesson.stamp_ns)

    def _on_follow(self, message: String) -> None:
        """A name begins a lesson, and any message cancels the one that is under way."""
        self._follow_cancelled.set()
        if name := message.data:
            self._follow_cancelled = Event()
            frames = self._live_frames(self._follow_cancelled)
            follow = partial(self._lessons.follow, name, frames, self._turned, _FOLLOW_PATIENCE_S)
            self._submit(follow, teaching(name))

    def _on_forget(self, message: String, last: bool) -> None:
        self._submit(partial(self._lessons.forget, message.data, last), forgetting(message.data))

    def _image_at_hand(self, stamp: int) -> Any:
        """The held frame if it has this stamp, the newest for the stamp 0, or None."""
        if stamp == 0:
            return self._fresh_image
        return self._held if self._held and stamp == stamp_ns(self._held.header) else None

    def _teach(
        self, name: str, view: Callable[[InputFrame], TrainingView], image: Any, stamp: int
    ) -> None:
        read = self._camera.reader(image) if image else None

        def job() -> object:
            if read is None:
                which = f"with the stamp {stamp / 1e9:.3f} is at hand" if stamp else "has arrived"
                lately = "" if stamp else " lately"
                raise TemplateError(f"no frame {which} on {self._camera.images.name}{lately}")
            return self._lessons.teach(name, view(self._checked(read())))

        self._submit(job, teaching(name))

    def _live_frames(self, cancelled: Event) -> Iterator[InputFrame]:
        """Each time the newest frame, until the camera falls silent."""
        last = None
        while not cancelled.is_set():
            if (image := self._fresh_image) is None:
                return
            if image is last:
                cancelled.wait(_FRAME_POLL_S)
            else:
                last = image
                yield self._checked(self._camera.reader(image)())
        raise TemplateError("it was cancelled, and nothing was saved")

    def _checked(self, frame: InputFrame) -> InputFrame:
        if self._camera.calibration.is_unusable:
            raise TemplateError(f"the calibration is {self._camera.calibration.state}")
        return frame

    def _retrain(self) -> str:
        templates = self._lessons.templates
        model = retrain(templates, model_path(self), self._progress, own_folder_only=True)
        return "; ".join((model.summary(), *model.notes))

    def _submit(self, job: Callable[[], object], endings: Endings) -> None:
        self.worker.submit(partial(self._attempt, job, endings))

    def _attempt(self, job: Callable[[], object], endings: Endings) -> tuple[bool, str]:
        """Run a job, and announce its summary or the cause of its failure."""
        try:
            summary = str(job())
        except Exception as error:  # Whatever went wrong, someone is waiting for an answer.
            cause = str(error) if isinstance(error, FamiliarDepthError) else repr(error)
            self._fail(endings, cause)
            return False, cause
        self.get_logger().info(endings.success + summary)
        self._tell(endings.success + summary)
        return True, summary

    def _fail(self, endings: Endings, cause: str) -> None:
        self.get_logger().error(endings.failure + cause)
        self._tell(endings.failure + cause)

    def _progress(self, stage: str, done: float) -> None:
        self._tell(f"{PROGRESS}{stage}, {10 * int(10 * done)} %")

    def _turned(self, _turned_deg: float, message: str) -> None:
        self._tell(FOLLOWING + message)

    def _tell(self, status: str) -> None:
        if status != self._last_status or not status.startswith((PROGRESS, FOLLOWING)):
            self._last_status = status
            self._status.publish(String(data=status))


def _compile() -> None:
    """Teach and detect a throwaway pattern, so that the first lesson is as quick as later ones."""
    with tempfile.TemporaryDirectory() as folder:
        # Some of training runs only for an object with more than one view.
        for blobs in np.random.default_rng(0).integers(0, 256, (2, 16, 16, 3), np.uint8):
            pattern = cv2.resize(blobs, (128, 128), interpolation=cv2.INTER_CUBIC)
            add_lesson(folder, "pattern", [view_of_box(pattern, Box(24, 24, 104, 104), 1.0, None)])
        model = train(Path(folder))
    Detector(model).warm_up()
    Rescorer(model).warm_up()
