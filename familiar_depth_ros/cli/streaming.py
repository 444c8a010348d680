"""What the commands that go through an input's frames share."""

import sys
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from ..detection import Detection
from ..drawing.labels import depth_of, title_of
from ..errors import MediaError
from ..media.formats import is_bag
from ..media.frames import Frame, Source, Write, read_ahead
from ..media.outputs import open_output, table_file
from ..media.tables import TableWriter
from ..model import Model
from ..support.wording import counted
from .terminal import remark

STANDARD_OUTPUT = "-"

AddRows = Callable[..., None]
"""`TableWriter.write`, or its like."""


@dataclass
class Tally:
    """What happened on the way through one or more inputs."""

    frames: int = 0
    detections: int = 0
    bad_frames: int = 0
    first_fault: str = ""
    depth_warning: str | None = None

    def count(self, frame: Frame, detections: Sequence[Detection], model: Model) -> None:
        self.frames += 1
        self.detections += len(detections)
        self.depth_warning = self.depth_warning or model.depth_warning(frame.camera, frame.size_px)

    def skip(self, error: MediaError) -> None:
        self.bad_frames += 1
        self.first_fault = self.first_fault or str(error)

    def add(self, other: "Tally") -> None:
        self.frames += other.frames
        self.detections += other.detections
        self.bad_frames += other.bad_frames
        self.first_fault = self.first_fault or other.first_fault
        self.depth_warning = self.depth_warning or other.depth_warning

    def check_any_frame(self) -> None:
        """Called while the outputs are open, so that an unreadable input leaves none."""
        if self.first_fault and not self.frames:
            raise MediaError(self.first_fault)

    def report(self, outputs: Sequence[str]) -> None:
        """Sum up. A skipped frame fails the command, though the others' results are kept."""
        if self.bad_frames:
            skipped = f"{self.bad_frames:,} of {counted(self.frames + self.bad_frames, 'frame')}"
            raise MediaError(f"{self.first_fault} ({skipped} skipped, the rest written)")
        if self.depth_warning:
            remark(f"warning: {self.depth_warning}")
        summary = f"{counted(self.detections, 'detection')} in {counted(self.frames, 'frame')}"
        remark(f"{summary}: {', '.join(outputs)}" if outputs else summary)


def frames_of(
    source: Source, tally: Tally, wanted: Container[str] | None = None
) -> AbstractContextManager[Iterator[Frame]]:
    """The readable frames, decoded ahead."""
    return closing(read_ahead(source.frames(wanted, tally.skip)))


def is_table(output: str) -> bool:
    return output == STANDARD_OUTPUT or output.lower().endswith(".csv")


@contextmanager
def open_table(
    output: str | None, exact_boxes: bool = False, more_columns: Sequence[str] = ()
) -> Iterator[AddRows]:
    """A CSV file; without one, CSV for a pipe and lines to read for a terminal."""
    if output is None and sys.stdout.isatty():
        yield _print_rows
    elif output in (None, STANDARD_OUTPUT):
        yield TableWriter(sys.stdout, exact_boxes, more_columns).write
    else:
        with table_file(Path(output)) as file:
            yield TableWriter(file, exact_boxes, more_columns).write


def _print_rows(frame: str, detections: Sequence[Detection], *more: str, time_s: float = 0) -> None:
    for found in detections:
        box = "box {:.0f} {:.0f} {:.0f} {:.0f}".format(*found.box)
        words = (*more, frame, f"{title_of(found):<20}", f"{depth_of(found):<15}")
        tqdm.write("  ".join((*words, f"score {found.score:.2f}", box)))


def open_output_for(
    source: Source, output: str, depth_map: bool = False, rate_hz: float | None = None
) -> AbstractContextManager[Write]:
    """An output at the input's rate. A folder is a bag for a bag, unless it ends in a slash."""
    return open_output(
        output,
        rate_hz or source.rate_hz,
        single_frame=source.length == 1,
        folder_is_bag=source.consecutive and is_bag(source.path) and not output.endswith("/"),
        depth_map=depth_map,
    )
