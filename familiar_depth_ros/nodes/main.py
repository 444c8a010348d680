"""The executables. They import their node late, so that Ctrl-C is quiet from the very start."""

import faulthandler
import os
import signal
import sys
from importlib import import_module
from typing import TYPE_CHECKING, NoReturn

from ..errors import FamiliarDepthError
from ..support.libraries import configure_libraries

if TYPE_CHECKING:
    from .support.managed import ManagedNode

NODES = ("detector", "rescorer", "ranger", "mapper", "trainer", "visualizer", "player", "replayer")


def detector() -> NoReturn:
    run("detector")


def mapping() -> NoReturn:
    run("mapper")


def player() -> NoReturn:
    run("player")


def ranging() -> NoReturn:
    run("ranger")


def replay() -> NoReturn:
    run("replayer")


def rescoring() -> NoReturn:
    run("rescorer")


def training() -> NoReturn:
    run("trainer")


def visualizer() -> NoReturn:
    run("visualizer")


def node_class(name: str) -> "type[ManagedNode]":
    """The class of one of `NODES`."""
    return getattr(import_module(f".{name}", __package__), f"{name.title()}Node")


def run(name: str) -> NoReturn:
    """Run the node of that name until it is done or signalled, and end the process."""
    signals: list[int] = []
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: os._exit(0))
    faulthandler.enable()  # A crash in DDS or in a kernel would leave no line in the log.
    configure_libraries()

    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    from .settings import LifecycleSettings
    from .support.messages import make_room_for_images

    if name in ("player", "replayer", "visualizer"):
        make_room_for_images()
    try:
        make_node = node_class(name)
    except FamiliarDepthError as error:
        sys.exit(f"{name}: {error}")
    # From here on a signal must shut DDS down properly, which the loop does within one tick.
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda number, _: signals.append(number))
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node = make_node()
    except (FamiliarDepthError, RuntimeError) as error:
        sys.exit(f"{name}: {error}")
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    if node.settings[LifecycleSettings].autostart:
        node.trigger_configure()
        node.trigger_activate()
    while node.exit_code is None:
        if signals:
            node.end(0)
        else:
            with node.problems.survived():
                executor.spin_once()
    executor.shutdown()
    node.destroy_node()
    rclpy.shutdown()
    # A worker may be deep in a kernel or in the compiler, which an orderly exit would trip over.
    os._exit(node.exit_code)
