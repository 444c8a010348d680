"""Talking to a running trainer, for `familiar-depth teach`, `forget` and `why`."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import nan
from typing import Any

from rclpy.time import Time
from sensor_msgs.msg import CameraInfo
from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger

from ...detection import Detection
from ...errors import TemplateError
from ...geometry.boxes import Box
from ...media.frames import InputFrame
from ...messages.cameras import camera_from_info
from ...messages.detections import stamp_ns, to_detection_2d
from ...templates.face_lessons import FaceLesson
from ..support.messages import LATCHED, RESULTS, decode, message_class
from ..support.statuses import FOLLOWING, Endings, forgetting, teaching
from .client import Client, connected

_DISCOVERY_S = 10.0
_MATCHING_S = 0.3
"""For the trainer to learn of our subscription, which we cannot see it do."""
_SILENCE_S = 300.0
"""A trainer's very first job includes compiling."""
_HOLD_SERVICE = "/hold_image"


@contextmanager
def running_trainer(name: str) -> Iterator["Trainer"]:
    """The training node of that name, with its namespace, or `TemplateError`."""
    with connected("familiar_depth_teach") as client:
        yield Trainer(client, name)


class Trainer:
    """Each request returns the trainer's summary. Its refusal is a `TemplateError`."""

    def __init__(self, client: Client, name: str) -> None:
        self._client, self._name = client, name
        self._statuses: list[String] = []
        self._held_ns = 0
        client.create_subscription(String, f"{name}/status", self._statuses.append, RESULTS)
        self._holding = client.create_client(Trigger, name + _HOLD_SERVICE)
        if not client.wait_for(self._holding.service_is_ready, _DISCOVERY_S):
            others = [
                service.removesuffix(_HOLD_SERVICE)
                for service, _ in client.get_service_names_and_types()
                if service.endswith(_HOLD_SERVICE)
                and service != client.resolve_service_name(self._holding.srv_name)
            ]
            hint = f"choose {' or '.join(others)}" if others else "start detector.launch.xml first"
            raise TemplateError(f"the trainer {name!r} is not running: {hint}")

    def hold_image(self) -> None:
        """Have the trainer keep its newest frame, which the lessons that follow refer to."""
        cause = f"{self._name} does not answer"
        # Asked again, because a trainer that has just started has yet to meet its camera.
        for _ in range(6):
            answer = self._holding.call_async(Trigger.Request())
            if self._client.wait_for(answer.done, 2.0):
                if answer.result().success:
                    self._held_ns = int(answer.result().message)
                    return
                cause = answer.result().message
                self._client.wait_for(lambda: False, 0.5)
        raise TemplateError(cause)

    def held_frame(self) -> InputFrame:
        """The frame that `hold_image` kept, with its calibration."""
        camera = camera_from_info(self._held(CameraInfo, "held_info"), rectified=False)
        return InputFrame(
            "held", decode(self._held(ImageMessage, "held_image")), self._held_ns, camera
        )

    def teach_box(self, name: str, box: Box, distance_m: float) -> str:
        header = Header(stamp=Time(nanoseconds=self._held_ns).to_msg())
        lesson = Detection(name, 1.0, box, (nan, nan, distance_m))
        return self._ask("teach", to_detection_2d(lesson, header, message_class), teaching(name))

    def teach_face(self, lesson: FaceLesson) -> str:
        text = lesson._replace(stamp_ns=self._held_ns).to_text()
        return self._ask("teach_face", String(data=text), teaching(lesson.name))

    def follow(self, name: str, report: Callable[[float, str], None]) -> str:
        """`report` is told the degrees turned and what to do next. An interruption cancels."""
        return self._ask("follow", String(data=name), teaching(name), report, cancel=String())

    def forget(self, name: str, last: bool) -> str:
        return self._ask("forget_last" if last else "forget", String(data=name), forgetting(name))

    def _held(self, kind: type, topic: str) -> Any:
        got: list[Any] = []
        self._client.create_subscription(kind, f"{self._name}/{topic}", got.append, LATCHED)
        if not self._client.wait_for(
            lambda: got and stamp_ns(got[-1].header) == self._held_ns, _DISCOVERY_S
        ):
            raise TemplateError(f"{self._name} did not send its frame on {topic}")
        return got[-1]

    def _ask(
        self,
        topic: str,
        request: Any,
        endings: Endings,
        report: Callable[[float, str], None] | None = None,
        cancel: Any = None,
    ) -> str:
        client, statuses = self._client, self._statuses
        requests = client.create_publisher(type(request), f"{self._name}/{topic}", RESULTS)
        if not client.wait_for(requests.get_subscription_count, _DISCOVERY_S):
            raise TemplateError(f"nothing subscribes to {requests.topic_name}")
        if not self._held_ns:
            client.wait_for(lambda: False, _MATCHING_S)
        statuses.clear()
        requests.publish(request)
        try:
            while True:
                client.wait_for(
                    lambda: statuses or not requests.get_subscription_count(), _SILENCE_S
                )
                if not statuses:
                    raise TemplateError(f"{self._name} has stopped, or does not answer")
                status = str(statuses.pop(0).data)
                if status.startswith(endings.success):
                    return status
                if status.startswith(endings.failure):
                    raise TemplateError(status)
                if report and status.startswith(FOLLOWING):
                    message = status.removeprefix(FOLLOWING)
                    degrees = re.match("([0-9]+)°", message)
                    report(float(degrees[1]) if degrees else 0.0, message)
        except KeyboardInterrupt:
            if cancel is not None:
                requests.publish(cancel)
                client.wait_for(lambda: False, _MATCHING_S)
            raise
