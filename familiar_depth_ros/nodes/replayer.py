"""`replay_node`: runs `ros2 bag play` at the detector's pace, and counts the answers."""

import subprocess
import tempfile
import time
from contextlib import ExitStack
from math import inf
from pathlib import Path
from typing import Any

from rclpy.task import Future
from tf2_msgs.msg import TFMessage

from ..errors import FamiliarDepthError
from ..messages.detections import stamp_ns
from .clients.processes import running
from .settings import BacklogSettings, CameraSettings, ReplaySettings
from .support import playback
from .support.boxes import LabelsInput
from .support.camera import CameraInput
from .support.frames import prefix_of
from .support.inputs import Input, node_name
from .support.managed import ManagedNode
from .support.messages import DETECTIONS_TYPES, RESULTS, message_class

# The last frames and answers may still be on their way when the player has ended.
_DRAINING_S = 1.0
_ACKNOWLEDGED_MS = 5000


class ReplayerNode(ManagedNode):
    """Starts the bag paused, resumes it once the nodes listen, and exits with the count."""

    NAME = "replayer"
    SETTINGS = (ReplaySettings(), CameraSettings(), BacklogSettings(every_frame=True))

    def __init__(self) -> None:
        super().__init__()
        self._camera = CameraInput(self, self._on_image)
        self._answers = Input(self, "answers", DETECTIONS_TYPES, self._on_answer)
        self._labels = LabelsInput(self)
        recorded_tf = f"{playback.RECORDED}/tf"
        self._old_tf = Input(self, recorded_tf, ("tf2_msgs/msg/TFMessage",), self._on_old_tf)
        self._tf = self.create_lifecycle_publisher(TFMessage, "/tf", RESULTS)
        self._tally, self._frames = playback.Tally(), 0
        self._player: subprocess.Popen[bytes] | None = None
        self._resources = ExitStack()
        self._switches: dict[bool, Any] = {}
        self._switching: Future | None = None
        self._is_playing = False
        self._ready_s = self._ended_s = inf

    def tick(self) -> None:
        self._camera.subscribe_to_images(self.active)
        self._answers.update(self.active, RESULTS.depth)
        self._labels.update(self.active)
        self._old_tf.update(self.active, RESULTS.depth)
        if self._player is None:
            if self.active:
                self._start()
            return
        self._tally.expire()
        if self._tally.skipped and self.settings[ReplaySettings].loop:
            self.problems.report(f"{self._tally.skipped} frames have had no answer so far")
        if self._player.poll() is not None:
            self._finish(self._player.returncode)
        elif self._ready_s == inf and self._nodes_are_listening():
            self._ready_s = time.monotonic()
        self._pace()

    def health(self) -> dict[str, str]:
        return {"frames": str(self._frames), "answered": str(self._tally.answered)}

    def destroy_node(self) -> None:
        self._resources.close()
        super().destroy_node()

    def _start(self) -> None:
        settings = self.settings[ReplaySettings]
        if not settings.bag:
            self.problems.report("set the parameter bag")
            return
        try:
            command = self._command(settings)
            for playing, name in (False, "Pause"), (True, "Resume"):
                kind = message_class(f"rosbag2_interfaces/srv/{name}")
                self._switches[playing] = self.create_client(kind, f"rosbag2_player/{name.lower()}")
            self._player = self._resources.enter_context(running(command))
        except (FamiliarDepthError, ImportError, OSError) as error:
            self.get_logger().error(f"cannot replay: {error}")
            self.end(1)
        else:
            self.get_logger().info(f"{self._frames} frames will play once the detector is ready")

    def _command(self, settings: ReplaySettings) -> list[str]:
        bag, image = Path(settings.bag).expanduser(), self._camera.images.name
        topics = playback.read_topics(bag)
        self._frames = playback.count_frames(topics, image)
        qos = Path(self._resources.enter_context(tempfile.TemporaryDirectory()), "qos.yaml")
        playback.write_reliable_qos(qos, topics, image)
        if old := playback.old_outputs(topics, self.resolve_topic_name):
            self.get_logger().info(f"the bag's old outputs are played under {playback.RECORDED}")
        return [
            *("ros2", "bag", "play", str(bag), "--start-paused", "--disable-keyboard-controls"),
            *("--rate", str(settings.rate), "--wait-for-all-acked", str(_ACKNOWLEDGED_MS)),
            *("--qos-profile-overrides-path", str(qos), "--log-level", "warn"),
            *([] if "/clock" in topics else ["--clock"]),
            *(["--loop"] if settings.loop else []),
            *("--remap", f"__ns:={self.get_namespace()}"),
            *(f"{name}:={playback.RECORDED}{name}" for name in old),
        ]

    def _nodes_are_listening(self) -> bool:
        """Each subscribes to the images only when it has loaded its model and compiled."""
        images = self._camera.images
        offers = {(each.topic_type, each.qos_profile.durability) for each in images.publishers}
        listening = {
            node_name(each)
            for each in self.get_subscriptions_info_by_topic(images.topic)
            if (each.topic_type, each.qos_profile.durability) in offers
        }
        answering = set(map(node_name, self._answers.publishers))
        return bool(answering) and listening >= {*answering, self.resolve_topic_name("detector")}

    def _pace(self) -> None:
        """Pause or resume the player, with one request at a time."""
        has_begun = time.monotonic() >= self._ready_s + self.settings[ReplaySettings].delay_s
        is_behind = self.every_frame and self._tally.should_pause(is_paused=not self._is_playing)
        playing = self.active and has_begun and not is_behind
        if playing == self._is_playing or (self._switching and not self._switching.done()):
            return
        switch = self._switches[playing]
        if switch.service_is_ready():
            self._is_playing, self._switching = (
                playing,
                switch.call_async(switch.srv_type.Request()),
            )

    def _finish(self, status: int) -> None:
        self._ended_s = min(self._ended_s, time.monotonic())
        if not self._tally.is_settled or time.monotonic() < self._ended_s + _DRAINING_S:
            return
        summary = f"{self._tally.answered} of {self._frames} frames were answered"
        lost = self._frames - self._tally.answered
        if status:
            self.get_logger().error(f"ros2 bag play ended with status {status}; {summary}")
        elif lost > 0:
            self.get_logger().warning(f"{summary}, and {lost} were lost")
        else:
            self.get_logger().info(summary)
        self.end(int(bool(status)))

    def _on_image(self, image: Any) -> None:
        self._tally.add_frame(stamp_ns(image.header))
        self._pace()

    def _on_answer(self, message: Any) -> None:
        self._tally.add_answer(stamp_ns(message.header))
        self.count_result(message.header)
        self._pace()

    def _on_old_tf(self, message: TFMessage) -> None:
        """Pass the robot's transforms on, without those that the nodes now publish anew."""
        prefix, names = prefix_of(self.get_namespace()), self._labels.names
        target = self.settings[ReplaySettings].target_frame
        message.transforms = [
            each
            for each in message.transforms
            if not playback.is_object_frame(each.child_frame_id, prefix, names, target)
        ]
        if message.transforms:
            self._tf.publish(message)
