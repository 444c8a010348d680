"""What the benchmarks of the nodes share: their processes, and what the kernel counts of them."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from familiar_depth_ros.nodes.clients.client import Client, connected
from familiar_depth_ros.nodes.clients.processes import node_command, running, stay_on_this_host
from familiar_depth_ros.nodes.support.messages import make_room_for_images

NAMESPACE = f"/benchmark_{os.getpid()}"
_PATIENCE_S = 600


class Bench:
    """A client, and node processes in `NAMESPACE` that log to files in `folder`."""

    def __init__(self, client: Client, folder: Path, processes: ExitStack) -> None:
        self.client, self._folder, self._processes = client, folder, processes

    def start(self, name: str, **parameters: object) -> subprocess.Popen:
        remaps = {"__ns": NAMESPACE}
        if name == "visualizer":
            remaps["detections"] = "detections_rescored"
        command = node_command(name, remaps, **parameters)
        with (self._folder / f"{name}.log").open("w") as log:
            return self._processes.enter_context(running(command, stdout=log, stderr=log))

    def logs(self) -> str:
        return "".join(path.read_text() for path in sorted(self._folder.glob("*.log")))

    def until(self, condition: Callable[[], object]) -> None:
        if not self.client.wait_for(condition, _PATIENCE_S):
            sys.exit(f"the nodes do not answer\n{self.logs()}")

    def spin(self, seconds: float) -> None:
        self.client.wait_for(lambda: False, seconds)


@contextmanager
def open_bench(folder: Path) -> Iterator[Bench]:
    stay_on_this_host()
    make_room_for_images()
    os.environ.setdefault("ROS_DOMAIN_ID", str(1 + os.getpid() % 100))
    with connected("benchmark") as client, ExitStack() as processes:
        yield Bench(client, folder, processes)


def memory_mb(process: subprocess.Popen, field: str = "VmRSS") -> float:
    """Resident memory now, or with `VmHWM` at its peak."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) * 1024 / 1e6


def cpu_s(process: subprocess.Popen) -> float:
    """User and system time of all its threads."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
