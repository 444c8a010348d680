"""What the benchmarks share: labelled sets, timed commands and printed tables."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import isnan
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, NamedTuple

import yaml

from familiar_depth_ros.support.libraries import configure_libraries

# Import this module before NumPy. Every child inherits this too, and one BLAS thread is also the
# baseline's faster setting.
configure_libraries()

PRODUCT = (sys.executable, "-m", "familiar_depth_ros.cli")
# The stock recipe has no threads but OpenCV's, so it keeps those. Its memory stays with it between
# frames, or a third of its time would go to page faults.
BASELINE = (
    "env",
    "-u",
    "OPENCV_FOR_THREADS_NUM",
    "MALLOC_TRIM_THRESHOLD_=1000000000",
    "MALLOC_MMAP_THRESHOLD_=1000000000",
    sys.executable,
    Path(__file__).with_name("baseline.py"),
)
DEMO = "demo"


class Cost(NamedTuple):
    wall_ms: float
    cpu_ms: float

    def each(self, count: int, less: "Cost | None" = None) -> "Cost":
        """The cost of one of `count` items, after taking off a fixed one."""
        wall_ms, cpu_ms = less or (0, 0)
        return Cost((self.wall_ms - wall_ms) / count, (self.cpu_ms - cpu_ms) / count)


def least(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(min, zip(*costs, strict=True)))


def run(*command: object, runs: int = 1) -> Cost:
    """The least cost of a command, which must succeed."""
    costs = []
    for _ in range(runs):
        with TemporaryFile() as log:
            start = time.perf_counter()
            process = subprocess.Popen([*map(str, command)], stdout=log, stderr=log)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            wall_s, cpu_s = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
            if process.returncode:
                log.seek(0)
                sys.exit(f"failed: {' '.join(map(str, command))}\n{log.read().decode()}")
        costs.append(Cost(1000 * wall_s, 1000 * cpu_s))
    return least(costs)


def call(function: Callable[[], object], runs: int = 1) -> Cost:
    """The least cost of a call in this process."""
    costs = []
    for _ in range(runs):
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        function()
        wall_s, cpu_s = time.perf_counter() - wall_s, time.process_time() - cpu_s
        costs.append(Cost(1000 * wall_s, 1000 * cpu_s))
    return least(costs)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="familiar-depth-") as folder:
        yield Path(folder)


def linked(folder: Path, files: Sequence[Path]) -> Path:
    """A new folder of links to `files`, in their order, which may repeat."""
    folder.mkdir()
    for index, file in enumerate(files):
        (folder / f"{index:06d}{file.suffix}").symlink_to(file.resolve())
    return folder


@dataclass(frozen=True)
class LabelledSet:
    """A folder in the layout that benchmarks/README.md describes."""

    folder: Path

    @classmethod
    def named(cls, name: str, scratch: Path) -> "LabelledSet":
        """The set in the folder `name`, or for `demo`, the demo scene rendered into `scratch`."""
        if name == DEMO:
            from familiar_depth_ros.demo.files import write_set

            return cls(write_set(scratch / DEMO))
        if not Path(name, "truth.csv").is_file():
            sys.exit(f"{name} is neither '{DEMO}' nor a set: it has no truth.csv")
        return cls(Path(name).resolve())

    @property
    def about(self) -> dict[str, Any]:
        path = self.folder / "set.yaml"
        return yaml.safe_load(path.read_bytes()) if path.exists() else {}

    @property
    def frames(self) -> Path:
        return self.folder / self.about.get("frames", "frames")

    @property
    def templates(self) -> Path:
        return self.folder / self.about.get("templates", "templates")

    @property
    def is_video(self) -> bool:
        return bool(self.about.get("video"))

    @property
    def tracking_options(self) -> list[object]:
        return (
            ["--track", "--fps", self.about.get("rate_hz", 30)] if self.is_video else ["--no-track"]
        )

    @property
    def camera(self) -> Any:
        """The `Camera`, or None."""
        from familiar_depth_ros import Camera

        path = self.folder / "camera.yaml"
        return Camera.load(path) if path.exists() else None

    @property
    def camera_option(self) -> list[object]:
        path = self.folder / "camera.yaml"
        return ["--camera", path] if path.exists() else []


def print_header(*columns: str) -> None:
    """Begin a Markdown table."""
    print()
    print_row(*columns)
    print("|" + "---|" * len(columns))


def print_row(*cells: object, decimals: int = 1) -> None:
    def text(cell: object) -> str:
        if isinstance(cell, float):
            return "" if isnan(cell) else f"{cell:.{decimals}f}"
        return str(cell)

    print("|", " | ".join(map(text, cells)), "|", flush=True)
