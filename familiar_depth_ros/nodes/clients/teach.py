"""Teaching a running trainer, for `familiar-depth teach`."""

from math import nan

from rclpy.time import Time
from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection2D

from ...detection import Detection
from ...errors import TemplateError
from ...geometry.boxes import Box
from ...messages.detections import stamp_ns, to_detection_2d
from ...support.arrays import Image
from ...templates.teach import check_name
from ..support.messages import LATCHED, RESULTS, decode, message_class
from ..support.statuses import not_taught, taught
from .client import Client, connected

_DISCOVERY_S = 10.0
_HOLD_SERVICE = "/hold_image"


def teach_live(
    name: str,
    distance_m: float,
    box: Box | None,
    trainer: str = "trainer",
    timeout_s: float = 300.0,
) -> str:
    """Teach the object in `box` of the camera's present frame, or let the user drag a box there.

    Args:
        trainer: The training node's name, with its namespace.
        timeout_s: For the training, which at its very first start includes compiling.

    Returns:
        The trainer's summary. Its refusal is a `TemplateError`.
    """
    check_name(name)
    with connected("familiar_depth_teach") as client:
        statuses: list[String] = []
        client.create_subscription(String, f"{trainer}/status", statuses.append, RESULTS)
        lessons = client.create_publisher(Detection2D, f"{trainer}/teach", RESULTS)
        stamp = _hold_image(client, trainer)
        if box is None:
            from ...media.box_picker import pick_box  # Needs Tk.

            box = pick_box(_held_image(client, trainer, stamp), name)
        if not client.wait_for(lessons.get_subscription_count, _DISCOVERY_S):
            raise TemplateError(f"nothing subscribes to {lessons.topic_name}")

        header = Header(stamp=Time(nanoseconds=stamp).to_msg())
        lesson = Detection(name, 1.0, box, (nan, nan, distance_m))
        lessons.publish(to_detection_2d(lesson, header, message_class))

        def outcome() -> str | None:
            endings = (taught(name), not_taught(name))
            return next((each.data for each in statuses if each.data.startswith(endings)), None)

        client.wait_for(lambda: outcome() or not lessons.get_subscription_count(), timeout_s)
        answer = outcome() or f"{trainer} has stopped, or did not answer in {timeout_s:g} s"
    if not answer.startswith(taught(name)):
        raise TemplateError(answer)
    return answer


def _hold_image(client: Client, trainer: str) -> int:
    """Have the trainer keep its newest frame, and return that frame's stamp."""
    service = client.create_client(Trigger, trainer + _HOLD_SERVICE)
    if not client.wait_for(service.service_is_ready, _DISCOVERY_S):
        others = [
            name.removesuffix(_HOLD_SERVICE)
            for name, _ in client.get_service_names_and_types()
            if name.endswith(_HOLD_SERVICE)
            and name != client.resolve_service_name(service.srv_name)
        ]
        hint = f"choose one of {', '.join(others)}" if others else "start detector.launch.xml first"
        raise TemplateError(f"the trainer {trainer!r} is not running: {hint}")
    cause = f"{trainer} does not answer"
    # Asked again, because a trainer that has just started has yet to meet its camera.
    for _ in range(6):
        answer = service.call_async(Trigger.Request())
        if client.wait_for(answer.done, 2.0):
            if answer.result().success:
                return int(answer.result().message)
            cause = answer.result().message
            client.wait_for(lambda: False, 0.5)
    raise TemplateError(cause)


def _held_image(client: Client, trainer: str, stamp: int) -> Image:
    images: list[ImageMessage] = []
    client.create_subscription(ImageMessage, f"{trainer}/held_image", images.append, LATCHED)
    if not client.wait_for(lambda: images and stamp_ns(images[-1].header) == stamp, _DISCOVERY_S):
        raise TemplateError(f"{trainer} did not send its frame: give the box as numbers instead")
    return decode(images[-1])
