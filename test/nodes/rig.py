"""The other side of a node: its process, its camera and its listeners."""

import itertools
import os
import signal
import subprocess
from contextlib import ExitStack, contextmanager

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from familiar_depth_ros.geometry.camera import Camera
from familiar_depth_ros.messages.detections import from_message, stamp_ns, to_message
from familiar_depth_ros.nodes.clients.client import connected
from familiar_depth_ros.nodes.clients.processes import node_command, running
from familiar_depth_ros.nodes.support.messages import (
    RESULTS,
    camera_info_message,
    image_message,
    message_class,
)

# Reached only by a failure, and long because a first start compiles.
PATIENCE_S = float(os.environ.get("RIG_PATIENCE_S", 240))
_numbers = itertools.count()


@contextmanager
def open_rig(folder):
    with connected(f"rig_{next(_numbers)}") as client, ExitStack() as processes:
        yield Rig(client, folder, processes)


def header_at(seconds, frame_id="optical"):
    return Header(stamp=Time(nanoseconds=round(seconds * 1e9)).to_msg(), frame_id=frame_id)


def with_stamp(messages, header):
    """The first of the messages that has the header's stamp, or None."""
    return next((each for each in messages if stamp_ns(each.header) == stamp_ns(header)), None)


def xyz(value):
    return value.x, value.y, value.z


def assert_depths(message, truth, tolerance=0.03):
    found = {each.name: each.depth_m for each in from_message(message)}
    expected = {each.name: each.depth_m for each in truth}
    assert found == pytest.approx(expected, rel=tolerance), f"{found} is not {expected}"


class Rig:
    """All its relative names are in a namespace of its own."""

    def __init__(self, client, folder, processes):
        self.client, self.folder, self._exit = client, folder, processes
        self.namespace = f"/test_{os.getpid()}_{next(_numbers)}"
        self.nodes, self._services = [], {}
        self._seconds = itertools.count(1000, 0.125)

    def topic(self, name):
        return name if name.startswith("/") else f"{self.namespace}/{name}"

    def header(self):
        """With a later stamp than the last."""
        return header_at(next(self._seconds))

    def start(self, name, remaps=None, prefix=(), **parameters):
        remaps = {"__ns": self.namespace, **(remaps or {})}
        log = self.folder / f"{name}_{next(_numbers)}.log"
        command = [*prefix, *node_command(name, remaps, **parameters)]
        with log.open("w") as file:
            process = self._exit.enter_context(
                running(command, stdout=file, stderr=subprocess.STDOUT)
            )
        self.nodes.append(NodeProcess(self, f"{remaps['__ns']}/{name}", process, log))
        return self.nodes[-1]

    def until(self, condition):
        """Spin until the condition is true, and return its value."""
        values = []

        def holds():
            values[:] = [condition()]
            return values[0] or any(node.has_crashed for node in self.nodes)

        self.client.wait_for(holds, PATIENCE_S)
        assert values[0], "\n".join(f"--- {node.name}\n{node.log}" for node in self.nodes)
        return values[0]

    def spin(self, seconds):
        self.client.wait_for(lambda: False, seconds)

    def listen(self, kind, topic, qos=RESULTS):
        """The list of what arrives there."""
        received = Received()
        received.subscription = self.client.create_subscription(
            kind, self.topic(topic), received.append, qos
        )
        return received

    def publisher(self, kind, topic, qos=RESULTS):
        return self.client.create_publisher(kind, self.topic(topic), qos)

    def meet(self, *publishers, subscribers=1):
        """Wait for each publisher's subscribers, and for them to have found it in turn."""
        self.until(lambda: all(p.get_subscription_count() >= subscribers for p in publishers))
        self.spin(0.3)

    def call(self, kind, service, **fields):
        # Discovery is slow, so a client is kept for as long as no node starts.
        key = self.topic(service), len(self.nodes)
        if key not in self._services:
            self._services[key] = self.client.create_client(kind, key[0])
            self.until(self._services[key].service_is_ready)
            self.spin(0.1)
        answer = self._services[key].call_async(kind.Request(**fields))
        self.until(answer.done)
        return answer.result()


class Received(list):
    subscription = None


class NodeProcess:
    def __init__(self, rig, name, process, log):
        self.rig, self.name, self.process, self._log = rig, name, process, log
        self.may_exit = False

    @property
    def log(self):
        return self._log.read_text()

    @property
    def has_crashed(self):
        return not self.may_exit and bool(self.process.poll())

    def says(self, text):
        self.rig.until(lambda: text in self.log)

    def stop(self, number=signal.SIGTERM):
        self.may_exit = True
        self.process.send_signal(number)
        return self.process.wait(PATIENCE_S)

    def exit_code(self):
        self.may_exit = True
        self.rig.until(lambda: self.process.poll() is not None)
        return self.process.returncode

    def set(self, **values):
        parameters = [
            Parameter(key, value=value).to_parameter_msg() for key, value in values.items()
        ]
        service = f"{self.name}/set_parameters_atomically"
        return self.rig.call(SetParametersAtomically, service, parameters=parameters).result

    def change(self, label):
        transition = Transition(label=label)
        return self.rig.call(
            ChangeState, f"{self.name}/change_state", transition=transition
        ).success

    def diagnosis(self, condition=lambda status: True):
        """The next status that meets the condition: its level, message and values."""
        arrays = self.rig.listen(DiagnosticArray, "/diagnostics")

        def statuses():
            for status in (status for array in arrays for status in array.status):
                if status.name == self.name:
                    values = {entry.key: entry.value for entry in status.values}
                    yield {"level": status.level, "message": status.message, **values}

        status = self.rig.until(lambda: next(filter(condition, statuses()), None))
        self.rig.client.destroy_subscription(arrays.subscription)
        return status


class CameraDriver:
    """Publishes `image` and `camera_info`, and collects the answers on one topic."""

    def __init__(self, rig, answers="detections", kind=Image, image="image", qos=RESULTS):
        self.rig = rig
        self.answers = rig.listen(Detection2DArray, answers) if answers else None
        self.infos = rig.publisher(CameraInfo, "camera_info", qos)
        self.images = rig.publisher(kind, image, qos)

    def calibrate(self, info):
        """From a `Camera` or a `CameraInfo`, with a stamp that no image has."""
        if isinstance(info, Camera):
            info = camera_info_message(info, info.size_px, Header())
        self.rig.meet(self.infos)
        self.infos.publish(info)
        self.rig.spin(0.2)

    def ready(self, camera=None, subscribers=1):
        self.rig.meet(self.images, subscribers=subscribers)
        if camera:
            self.calibrate(camera)
        return self

    def send(self, image, header=None):
        """Pixels or a message."""
        message = image if hasattr(image, "header") else image_message(image, Header())
        message.header = header or self.rig.header()
        self.images.publish(message)
        return message.header

    def ask(self, image, header=None):
        """Send a frame, and return the answer with its stamp."""
        self.answers.clear()
        header = self.send(image, header)
        return self.rig.until(lambda: with_stamp(self.answers, header))

    def ask_until(self, image, condition):
        """Send the frame again and again, until an answer meets the condition."""

        def attempt():
            self.answers.clear()
            header = self.send(image)
            self.rig.client.wait_for(lambda: with_stamp(self.answers, header), 1.0)
            return next((each for each in self.answers if condition(from_message(each))), None)

        return self.rig.until(attempt)

    def unplug(self):
        self.rig.client.destroy_publisher(self.images)
        self.rig.client.destroy_publisher(self.infos)


def boxes_message(detections, header):
    return to_message(detections, header, message_class)
