"""Nodes as child processes, where there may be no `ros2 run`."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

# What makes a node look for its peers through a server, or only on some network.
_NETWORK_VARIABLES = (
    "CYCLONEDDS_URI",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTDDS_ENVIRONMENT_FILE",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "ROS2_EASY_MODE",
    "ROS_DISCOVERY_SERVER",
    "ROS_STATIC_PEERS",
    "ROS_SUPER_CLIENT",
)


def stay_on_this_host() -> None:
    """Have this process and its children find each other directly, and keep off the network.

    Call it before rclpy is imported, which chooses the middleware.
    """
    for name in _NETWORK_VARIABLES:
        os.environ.pop(name, None)
    if "zenoh" in os.environ.get("RMW_IMPLEMENTATION", ""):  # Needs a router.
        del os.environ["RMW_IMPLEMENTATION"]
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"


def node_command(name: str, remaps: Mapping[str, str], **parameters: object) -> list[str]:
    """The command that runs a node. Paths count as text, and `__ns` remaps the namespace."""
    command = [sys.executable, "-m", "familiar_depth_ros.nodes", name, "--ros-args"]
    for topic, target in remaps.items():
        command += ["-r", f"{topic}:={target}"]
    for key, value in parameters.items():
        command += ["-p", f"{key}:={json.dumps(value, default=str, ensure_ascii=False)}"]
    return command


@contextmanager
def running(command: Sequence[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """A process that ends with the block."""
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
