"""Nodes as child processes, where there may be no `ros2 run`."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any


def stay_on_this_host() -> None:
    """Keep the ROS traffic of this process and its children off the network."""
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
