"""What all the nodes share: the lifecycle, parameters, a steady tick and diagnostics."""

import time
from collections import deque
from statistics import median
from typing import ClassVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.publisher import Publisher
from std_msgs.msg import Header

from ...messages.detections import stamp_ns
from ...settings import Settings
from ..settings import BacklogSettings, LifecycleSettings
from .parameters import Parameters
from .problems import Problems
from .worker import Worker

_TICK_S = 0.2
_DIAGNOSTICS_S = 1.0
_LAST_JOB_S = 0.5


def is_heard(*publishers: Publisher) -> bool:
    """Whether anyone subscribes."""
    return any(publisher.get_subscription_count() for publisher in publishers)


class ManagedNode(LifecycleNode):
    """A lifecycle node that polls its subscribers, files and parameters five times a second.

    Humble has no callbacks for such changes. So a subclass has one `tick`, which compares the
    present state with the wanted one and acts on the difference.

    Attributes:
        worker: For whatever takes longer than a callback should.
        exit_code: None until `end` has been called.
    """

    NAME: ClassVar[str]
    SETTINGS: ClassVar[tuple[Settings, ...]]

    def __init__(self) -> None:
        super().__init__(self.NAME)
        self.settings = Parameters(self, LifecycleSettings(), *self.SETTINGS)
        self.problems = Problems(self._warn)
        self._workers: list[Worker] = []
        self.worker = self.create_worker()
        self.configured = self.active = False
        self.exit_code: int | None = None
        self._latencies_ms: deque[float] = deque(maxlen=10_000)
        self._diagnosed_s = time.monotonic()
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        # Simulated time stands still when a bag pauses.
        self.create_timer(_TICK_S, self._on_timer, clock=Clock(clock_type=ClockType.STEADY_TIME))

    @property
    def every_frame(self) -> bool:
        """Whether frames wait for their turn instead of being skipped."""
        return BacklogSettings in self.settings and self.settings[BacklogSettings].every_frame

    def tick(self) -> None:
        """Subscribe, unsubscribe, load and warn, as the present state requires."""
        raise NotImplementedError

    def health(self) -> dict[str, str]:
        """What the node adds to its diagnostics."""
        return {}

    def create_worker(self) -> Worker:
        """Another worker, for jobs that must not hold up those of `worker`."""
        self._workers.append(Worker(self.problems))
        return self._workers[-1]

    def end(self, exit_code: int) -> None:
        """End the process. Only the first exit code counts, as threads may fail in the teardown."""
        if self.exit_code is None:
            self.exit_code = exit_code

    def count_result(self, header: Header) -> None:
        """Enter a published result into the rate and the latency."""
        self._latencies_ms.append((self.get_clock().now().nanoseconds - stamp_ns(header)) / 1e6)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._become(super().on_configure(state), configured=True, active=False)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._become(super().on_activate(state), configured=True, active=True)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._become(super().on_deactivate(state), configured=True, active=False)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._become(super().on_cleanup(state), configured=False, active=False)

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._become(super().on_shutdown(state), configured=False, active=False)

    def destroy_node(self) -> None:
        """End the DDS participant too, or peers would count on this node for another 20 s, and
        its shared memory would stay taken until the next boot."""
        super().destroy_node()
        # rclpy forgets the lifecycle's handle, which holds on to the participant.
        for member in vars(self).values():
            if hasattr(member, "destroy_when_not_in_use"):
                member.destroy_when_not_in_use()
        # A publisher that a worker is using is destroyed only when the worker's job ends.
        for worker in self._workers:
            worker.finish(_LAST_JOB_S)

    def _become(
        self, outcome: TransitionCallbackReturn, configured: bool, active: bool
    ) -> TransitionCallbackReturn:
        self.configured, self.active = configured, active
        self._on_timer()
        return outcome

    def _warn(self, message: str) -> None:
        # While the node is torn down, its threads fail for no reason that a user could mend.
        if self.exit_code is None:
            self.get_logger().warning(message)

    def _on_timer(self) -> None:
        with self.problems.survived():
            self.tick()
        elapsed_s = time.monotonic() - self._diagnosed_s
        if elapsed_s >= _DIAGNOSTICS_S - _TICK_S / 2:
            self._diagnosed_s += elapsed_s
            latencies_ms = [self._latencies_ms.popleft() for _ in range(len(self._latencies_ms))]
            if is_heard(self._diagnostics):
                self._diagnose(len(latencies_ms) / elapsed_s, latencies_ms)

    def _diagnose(self, rate_hz: float, latencies_ms: list[float]) -> None:
        problems = self.problems.current()
        values = {
            "rate_hz": f"{rate_hz:.1f}",
            "latency_ms": f"{median(latencies_ms):.1f}" if latencies_ms else "",
            "dropped_frames": str(self.worker.dropped),
            **self.health(),
        }
        state = "inactive" if not self.active else "working" if latencies_ms else "idle"
        status = DiagnosticStatus(
            level=DiagnosticStatus.WARN if problems else DiagnosticStatus.OK,
            name=self.get_fully_qualified_name(),
            message="; ".join(problems) or state,
            hardware_id=self.resolve_topic_name("image"),
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        header = Header(stamp=self.get_clock().now().to_msg())
        self._diagnostics.publish(DiagnosticArray(header=header, status=[status]))
