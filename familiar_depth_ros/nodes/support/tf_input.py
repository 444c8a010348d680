"""The camera's pose at each frame's stamp, from `/tf` and `/tf_static`."""

import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.subscription import Subscription
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from ...errors import LateTransformError, TransformError
from ...geometry.pose import Pose
from ...geometry.transforms import TransformBuffer
from ...messages.detections import stamp_ns
from ...messages.transforms import add_transforms
from ..settings import FixedFrameSettings
from .managed import ManagedNode

# The QoS of tf2's own listener.
_QOS = {
    "/tf": QoSProfile(depth=100),
    "/tf_static": QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL),
}
# A frame's detections may be many seconds old when a bag is replayed on every frame.
_HISTORY_S = 30.0
_MOST_WAITING = 100
# A bag that pauses for the detector holds back its transforms too.
_LONGEST_PAUSE_S = 5.0


class _Request(NamedTuple):
    header: Header
    deliver: Callable[[Pose | None], None]
    deadline_s: float


class TfInput:
    """Holds each frame back until TF has its camera's pose, as tf2's `MessageFilter` does.

    Unlike that filter it drops no frame. One whose pose does not come is delivered with None, and
    the cause is reported. All calls come from the executor's thread.

    Attributes:
        buffer: The transforms that have arrived.
    """

    def __init__(
        self, node: ManagedNode, without_pose: str = "results are in the camera's frame only"
    ) -> None:
        """The node must have `FixedFrameSettings`. `without_pose` ends the warnings."""
        self.buffer = TransformBuffer(_HISTORY_S)
        self._node, self._without_pose = node, without_pose
        self._subscriptions: dict[str, Subscription] = {}
        self._waiting: deque[_Request] = deque()
        self._failure = ""
        self._unposed = 0

    @property
    def fixed_frame(self) -> str:
        """The parameter, without the leading slash of ROS 1."""
        return self._node.settings[FixedFrameSettings].fixed_frame.strip().lstrip("/")

    def update(self, wanted: bool) -> None:
        """Subscribe or unsubscribe, and deliver the frames that have waited long enough."""
        # Without a fixed frame, the static transforms may still show that a frame is not optical.
        topics = {"/tf_static": wanted, "/tf": wanted and bool(self.fixed_frame)}
        for topic, needed in topics.items():
            if needed and topic not in self._subscriptions:
                receive = partial(self._on_transforms, static=topic == "/tf_static")
                subscription = self._node.create_subscription(
                    TFMessage, topic, receive, _QOS[topic]
                )
                self._subscriptions[topic] = subscription
            elif not needed and topic in self._subscriptions:
                self._node.destroy_subscription(self._subscriptions.pop(topic))
        self._release()

    def health(self) -> dict[str, str]:
        """The entries for the node's diagnostics."""
        return {"frames_without_pose": str(self._unposed)} if self.fixed_frame else {}

    def when_posed(self, header: Header, deliver: Callable[[Pose | None], None]) -> None:
        """Call `deliver` once, and in the order of these calls, with the camera's pose or None.

        The pose is that of the header's frame in the fixed frame, at the header's stamp.
        """
        wait_s = self._timeout_s + (_LONGEST_PAUSE_S if self._node.every_frame else 0.0)
        self._waiting.append(_Request(header, deliver, time.monotonic() + wait_s))
        self._release()

    @property
    def _timeout_s(self) -> float:
        return self._node.settings[FixedFrameSettings].tf_timeout_s

    def _on_transforms(self, message: TFMessage, static: bool) -> None:
        restarts = self.buffer.restarts
        with self._node.problems.survived():
            add_transforms(self.buffer, message, static)
        if self.buffer.restarts > restarts:
            self._node.problems.report(
                "the stamps on /tf have jumped back: a bag has looped, a simulation was reset, "
                "or two clocks publish one frame"
            )
        self._release()

    def _release(self) -> None:
        while self._waiting:
            request, pose = self._waiting[0], None
            try:
                pose, self._failure = self._look_up(request.header), ""
            except TransformError as error:
                if self._may_wait(request, error):
                    return
                self._failure, self._unposed = str(error), self._unposed + 1
                consequence = f"; {self._without_pose}" if self.fixed_frame else ""
                self._node.problems.report(self._failure + consequence)
            self._waiting.popleft()
            request.deliver(pose)

    def _look_up(self, header: Header, earlier_s: float = 0.0) -> Pose | None:
        frame, stamp_s = header.frame_id, stamp_ns(header) / 1e9 - earlier_s
        if self.fixed_frame:
            return self.buffer.camera_pose(self.fixed_frame, frame, stamp_s)
        if frame:
            self.buffer.camera_pose(frame, frame, stamp_s)  # Only to check that it is optical.
        return None

    def _may_wait(self, request: _Request, error: TransformError) -> bool:
        """A lasting failure must not delay every frame, so only its first frame waits in vain."""
        is_due = time.monotonic() >= request.deadline_s or len(self._waiting) > _MOST_WAITING
        if is_due or not self.fixed_frame:
            return False
        if not self._failure:
            return True
        return isinstance(error, LateTransformError) and self._has_caught_up(request.header)

    def _has_caught_up(self, header: Header) -> bool:
        """Whether TF is now less than the time-out behind this frame."""
        try:
            self._look_up(header, self._timeout_s)
        except TransformError as error:
            return not isinstance(error, LateTransformError)
        return True
