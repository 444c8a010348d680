"""A short-lived node, through which a command talks to the running ones."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import rclpy
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node


class Client(Node):
    """Its callbacks run only inside `wait_for`."""

    def __init__(self, name: str, context: Context) -> None:
        super().__init__(f"{name}_{os.getpid()}", context=context, start_parameter_services=False)
        self._spinner = SingleThreadedExecutor(context=context)
        self._spinner.add_node(self)

    def wait_for(self, condition: Callable[[], object], timeout_s: float) -> bool:
        """Spin until the condition holds, and tell whether it did in time."""
        deadline_s = time.monotonic() + timeout_s
        while not condition():
            if time.monotonic() > deadline_s:
                return False
            self._spinner.spin_once(timeout_sec=0.02)
        return True

    def destroy_node(self) -> None:
        self._spinner.shutdown()
        super().destroy_node()


@contextmanager
def connected(name: str) -> Iterator[Client]:
    """A client with a ROS context of its own, which leaves Ctrl-C to its caller."""
    context = Context()
    rclpy.init(args=[], context=context)
    client = Client(name, context)
    try:
        yield client
    finally:
        client.destroy_node()
        rclpy.shutdown(context=context)
