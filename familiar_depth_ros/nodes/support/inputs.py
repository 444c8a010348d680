"""A node's inputs: subscriptions that adapt to their publishers, and files that may change."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription, SubscriptionEventCallbacks

from ...messages.images import is_own_output
from ..settings import CameraSettings
from .managed import ManagedNode
from .messages import message_class

# rclpy's `TopicEndpointInfo`, whose module differs between distributions.
_Endpoint = Any

_RELIABILITIES = {
    "reliable": ReliabilityPolicy.RELIABLE,
    "best_effort": ReliabilityPolicy.BEST_EFFORT,
}
_MOST_TOPICS_SUGGESTED = 5


class Input:
    """Subscribed only while it is wanted, with the type and QoS that its publishers offer.

    It starts reliable, so that a reliable publisher's first messages are not lost. When a
    best-effort publisher appears, the subscription is made again with that QoS.

    Attributes:
        topic: As the node spells it, before remapping.
        publishers: As of the last `update`.
    """

    def __init__(
        self, node: ManagedNode, topic: str, types: tuple[str, ...], callback: Callable[[Any], None]
    ) -> None:
        self.topic = topic
        self.publishers: list[_Endpoint] = []
        self._node, self._types, self._callback = node, types, callback
        self._subscription: Subscription | None = None
        self._form: tuple[str, str, QoSProfile] | None = None
        self._heard_s = 0.0
        self._has_heard = self._silence_logged = False

    @property
    def name(self) -> str:
        """The topic's full name, after remapping."""
        return self._node.resolve_topic_name(self.topic)

    @property
    def is_silent(self) -> bool:
        """Whether it is subscribed, and has heard nothing for too long."""
        limit_s = self._node.settings[CameraSettings].silence_s
        return self._subscription is not None and time.monotonic() - self._heard_s > limit_s

    def update(self, wanted: bool, depth: int, reliability: str = "auto") -> None:
        """Subscribe, unsubscribe or subscribe anew, as needed."""
        publishers = self._node.get_publishers_info_by_topic(self.topic) if wanted else []
        if publishers and not self.publishers:
            self._heard_s = time.monotonic()  # Silence is counted from a publisher's start.
        self.publishers = publishers
        form = self._fitting_form(depth, reliability) if wanted else None
        # A publisher that has just ended may have left messages in the queue.
        is_orphaned = form and self._form and not publishers and form[0] == self._form[0]
        if form == self._form or is_orphaned:
            return
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._form = None
        if form:
            topic, kind, qos = form
            # rclpy would warn of a QoS mismatch, which the next update mends anyway.
            events = SubscriptionEventCallbacks(use_default_callbacks=False)
            self._subscription = self._node.create_subscription(
                message_class(kind), topic, self._receive, qos, event_callbacks=events
            )
            self._form, self._heard_s = form, time.monotonic()

    def report_silence(self) -> None:
        """If nothing arrives, name the topic, its publishers and the likely cause."""
        if self.is_silent:
            message = f"nothing arrives on {self.name}: {self._likely_cause()}"
            self._silence_logged |= self._node.problems.report(message)

    def _receive(self, message: Any) -> None:
        self._heard_s, self._has_heard = time.monotonic(), True
        if self._silence_logged:
            self._silence_logged = False
            self._node.get_logger().info(f"messages arrive on {self.name}")
        self._callback(message)

    def _usable_publishers(self) -> list[_Endpoint]:
        return [each for each in self.publishers if each.topic_type in self._types]

    def _fitting_form(self, depth: int, reliability: str) -> tuple[str, str, QoSProfile]:
        kind, qos = self._types[0], QoSProfile(depth=depth)
        if usable := self._usable_publishers():
            kind = min((each.topic_type for each in usable), key=self._types.index)
            offers = [each.qos_profile for each in usable]
            if any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers):
                qos.reliability = ReliabilityPolicy.BEST_EFFORT
            if all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers):
                qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        qos.reliability = _RELIABILITIES.get(reliability, qos.reliability)
        return self.topic, kind, qos

    def _likely_cause(self) -> str:
        if not self.publishers and self._has_heard:
            return "its publisher has gone, or the network to it is down"
        if not self.publishers:
            return f"it has no publisher. {self._other_topics()}"
        names = ", ".join(sorted({node_name(each) for each in self.publishers}))
        usable = self._usable_publishers()
        if not usable:
            return f"{names} publishes {self.publishers[0].topic_type}, not {self._types[0]}"
        assert self._form
        if self._form[2].reliability == ReliabilityPolicy.BEST_EFFORT:
            return f"its publisher {names} sends nothing, or best effort loses its large messages"
        if all(each.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT for each in usable):
            return f"its publisher {names} is best effort: set the parameter reliability to auto"
        return f"its publisher {names} sends nothing, or the network to it is down"

    def _other_topics(self) -> str:
        others = [
            topic
            for topic, types in sorted(self._node.get_topic_names_and_types())
            if set(types) & set(self._types)
            and self._node.count_publishers(topic)
            and not is_own_output(topic)
        ]
        if not others:
            return "Is its source running, with the same ROS_DOMAIN_ID?"
        return f"Remap it, perhaps to {' or '.join(others[:_MOST_TOPICS_SUGGESTED])}"


def node_name(endpoint: _Endpoint) -> str:
    """The full name of a publisher's or a subscriber's node."""
    return f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}"


def file_version(path: Path) -> tuple[int, int, int] | None:
    """A value that changes whenever the file does, or None if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns
