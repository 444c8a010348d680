"""Detection in one input."""

from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from math import nan
from pathlib import Path

from ..detection import Detection
from ..detector import Detector
from ..media.frames import Frame, Source
from ..model import Model
from ..settings import DetectorSettings, RescorerSettings
from .options.shared import settings_from
from .paths import open_input
from .streaming import Tally, frames_of, open_output_for
from .terminal import with_bar


@dataclass(frozen=True)
class Job:
    """One input, or part of one, and the outputs that are its alone."""

    source: Path | Source
    outputs: Sequence[str]

    @property
    def path(self) -> Path:
        return self.source if isinstance(self.source, Path) else self.source.path


OnResult = Callable[[Job, str, float, Sequence[Detection]], None]
"""Told each frame's name, time and detections."""


def run_job(
    job: Job, model: Model, arguments: Namespace, on_result: OnResult, show_bar: bool = True
) -> Tally:
    """Search all frames of one job."""
    source = open_input(job.source, arguments) if isinstance(job.source, Path) else job.source
    timed = source.consecutive or arguments.fps is not None
    if not source.consecutive:
        source.rate_hz = arguments.fps or source.rate_hz
    settings = settings_from(arguments, DetectorSettings, track=source.consecutive)
    rescoring = settings_from(arguments, RescorerSettings)
    tally = Tally()
    with ExitStack() as stack:
        writers = [
            stack.enter_context(open_output_for(source, output, arguments.depth_map, arguments.fps))
            for output in job.outputs
        ]
        frames = stack.enter_context(frames_of(source, tally))
        if show_bar:
            frames = stack.enter_context(with_bar(frames, source.length, "frame"))
        for frame, found in search(
            frames, model, settings, rescoring if arguments.rescore else None, timed
        ):
            tally.count(frame, found, model)
            on_result(job, frame.name, frame.stamp_ns / 1e9 if timed else nan, found)
            for write in writers:
                write(frame, found)
        if job.outputs:
            tally.check_any_frame()
    return tally


def search(
    frames: Iterable[Frame],
    model: Model,
    settings: DetectorSettings,
    rescoring: RescorerSettings | None = None,
    timed: bool = False,
) -> Iterator[tuple[Frame, Sequence[Detection]]]:
    """Each frame with its detections. Only `timed` frames have true stamps, and get speeds."""
    detector, rescorer = Detector(model, settings), None
    if rescoring:
        from ..rescorer import Rescorer

        rescorer = Rescorer(model, rescoring)
    for frame in frames:
        stamp_s = frame.stamp_ns / 1e9 if timed else None
        found: Sequence[Detection] = detector.detect(frame.image, frame.camera, stamp_s)
        if rescorer:
            found = rescorer.refine(frame.image, found, frame.camera).detections
        yield frame, found
