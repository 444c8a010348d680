"""One recording searched from its first frame to its last. This is what a worker runs."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from math import nan
from pathlib import Path

from ..detection import Detection
from ..drawing.report import MOST_SAMPLES, crop_of
from ..errors import FamiliarDepthError, MediaError
from ..media.formats import is_bag
from ..media.frames import Source, Write, read_ahead
from ..media.outputs import WriteText, is_table, open_output, table_file
from ..media.spreadsheets import format_lines
from ..media.tables import ProposalTable, format_rows
from ..sightings import Sightings, thinned
from ..support.signals import is_interruption
from ..support.wording import counted
from .inputs import InputOptions, open_recording, use_nearest_calibration
from .methods import Method, Moment
from .proposals import check_in_pixels, proposals_of
from .results import Result, one_line
from .tree import Recording

_PLOT_SAMPLES = 2000  # Of one track. Thinning leaves at least half, about a plot's width in pixels.


@dataclass(frozen=True)
class Job:
    """A recording, or a part of one, and what is wanted of it.

    Attributes:
        outputs: The files that are this recording's alone.
        plot: Likewise, of range and time to collision.
        named_rows: Rows end in the recording's name.
        folder: The one that relative paths start from, which need not be a worker's own.
    """

    recording: Recording
    options: InputOptions
    outputs: tuple[str, ...] = ()
    plot: str | None = None
    depth_map: bool = False
    named_rows: bool = False
    with_sightings: bool = False
    with_crops: bool = False
    folder: Path = field(default_factory=Path.cwd)

    def run(self, method: Method, result: Result) -> Generator[str, None, None]:
        """Yield each frame's rows as CSV without a header, and fill in `result`.

        The recording's own faults go into `result`. Those of the caller's loop do not.
        """
        job = self._from_here()
        try:
            yield from job._run(method, result)
        except Exception as error:
            # Among many recordings, even a fault of ours must not cost the others' results.
            expected = isinstance(error, FamiliarDepthError | OSError)
            if is_interruption(error) or not (expected or self.named_rows):
                raise
            result.error = str(error) if expected else one_line(error)
            if self.named_rows and str(job.recording.path) not in result.error:
                result.error = f"{self.recording.path}: {result.error}"
        if not self.recording.path.is_absolute():  # The report has the same words from any worker.
            result.error, result.bad_frame, *result.damage = (
                text.replace(f"{self.folder}/", "")
                for text in (result.error, result.bad_frame, *result.damage)
            )
        result.sightings = result.sightings if self.with_sightings else []
        for each in result.sightings:
            each.samples = thinned(each.samples, MOST_SAMPLES) if self.with_crops else []

    def expected_frames(self) -> int:
        """About how many frames there are to search; at least 1."""
        job = self._from_here()
        try:
            return open_recording(job.recording, job.options).expected_frames or 1
        except FamiliarDepthError:
            return 1

    def _run(self, method: Method, result: Result) -> Iterator[str]:
        recording = self.recording
        source = open_recording(recording, self.options)
        proposals = proposals_of(recording, self.options.proposals_topic, source)
        if proposals and not method.scales_boxes:
            check_in_pixels(proposals, recording)
        # Photos that are named on their own may come from any camera.
        if self.named_rows or recording.tree or source.consecutive or method.needs_camera:
            use_nearest_calibration(source, in_tree=recording.tree is not None)
        unmatched = dict(proposals.boxes) if proposals else {}
        sightings = Sightings(_PLOT_SAMPLES if self.plot else 2 * MOST_SAMPLES)
        result.sightings = sightings.all
        track, warn = self.options.tracks(source), result.warnings.append
        with ExitStack() as stack:
            moments = stack.enter_context(closing(self._moments(source, proposals, result)))
            tables = [stack.enter_context(table_file(Path(n))) for n in self.outputs if is_table(n)]
            for add_rows in tables:
                add_rows(format_lines([self.options.columns]))
            for frame, time_s, found in method.run(moments, track, warn):
                if result.frames == 0:  # Only now, since a video cannot be without a frame.
                    writers = [stack.enter_context(self._open(source, n)) for n in self._streams]
                for write in writers:
                    write(frame, found)
                time = result.frames if time_s is None else time_s
                if self.with_sightings or self.plot:
                    crop = partial(crop_of, frame.image) if self.with_crops else None
                    sightings.add(frame.name, time, found, crop)
                result.count(time, len(found))
                unmatched.pop(frame.name, None)
                yield self._rows(frame.name, found, nan if time_s is None else time_s, tables)
            if result.failed and self.outputs:
                raise MediaError(result.fault)  # So that no file is left.
            if unmatched and self.options.is_whole:
                _report_unmatched(source, list(unmatched), result)
                yield "".join(
                    self._rows(name, boxes, nan, tables) for name, boxes in unmatched.items()
                )
        if not (result.frames or result.fault or self.options.is_whole):
            warn(f"{source.path} has no frame between the start and the end")
        if self.plot and result.frames:
            from ..drawing.plots import save_range_plot

            save_range_plot(Path(self.plot), sightings.all, result.span, result.timed)

    def _moments(
        self, source: Source, proposals: ProposalTable | None, result: Result
    ) -> Generator[Moment, None, None]:
        """The frames to search. Images without a rate take their times from the proposals."""
        boxes, times_s = proposals or ({}, {})
        clocked, drawn = self.options.is_timed(source), bool(self._streams)
        if clocked or drawn or times_s.keys() != boxes.keys():
            times_s = {}
        # A frame without proposals matters only to a drawing, and to the tracks that pass it.
        needs_all = not proposals or drawn or (self.options.tracks(source) and not times_s)
        result.expected_frames = source.expected_frames if needs_all else len(boxes)
        result.timed = clocked or bool(times_s)
        frames = source.frames(None if needs_all else boxes, result.skip)
        with closing(read_ahead(frames)) as frames:
            for frame in frames:
                time_s = frame.time_s if clocked else times_s.get(frame.name)
                yield Moment(frame, time_s, boxes.get(frame.name, []))

    def _rows(
        self, frame: str, found: Sequence[Detection], time_s: float, tables: Sequence[WriteText]
    ) -> str:
        """Add a frame's rows to the recording's own `tables`, and return those for the shared."""
        exact_boxes = self.recording.proposals is not None  # So that they can be joined again.
        with_world = self.options.has_camera_poses
        for add_rows in tables:
            add_rows(format_rows(frame, found, (), time_s, exact_boxes, with_world))
        more = [self.recording.name] if self.named_rows else []
        return format_rows(frame, found, more, time_s, exact_boxes, with_world)

    @property
    def _streams(self) -> list[str]:
        """The outputs that take every frame: drawings and bags."""
        return [name for name in self.outputs if not is_table(name)]

    def _open(self, source: Source, output: str) -> AbstractContextManager[Write]:
        """An output at the input's rate. A folder is a bag for a bag, unless it ends in a slash."""
        return open_output(
            output,
            source.rate_hz,
            single_frame=source.length == 1,
            folder_is_bag=source.consecutive and is_bag(source.path) and not output.endswith("/"),
            depth_map=self.depth_map,
        )

    def _from_here(self) -> "Job":
        """This job with paths that hold in this process's working folder."""
        folder, recording, camera = self.folder, self.recording, self.options.camera
        if folder == Path.cwd():
            return self
        odometry = self.options.odometry and folder / self.options.odometry
        if pictures := copy(recording.pictures):
            pictures.path = folder / pictures.path
            pictures.files = [folder / file for file in pictures.files]
        proposals = recording.proposals
        proposals = folder / proposals if isinstance(proposals, Path) else proposals
        return replace(
            self,
            recording=replace(
                recording, path=folder / recording.path, pictures=pictures, proposals=proposals
            ),
            options=replace(self.options, camera=camera and folder / camera, odometry=odometry),
            outputs=tuple(str(folder / n) + "/" * n.endswith("/") for n in self.outputs),
            plot=self.plot and str(folder / self.plot),
        )


def _report_unmatched(source: Source, frames: Sequence[str], result: Result) -> None:
    """Say that proposals name these frames, which the recording lacks."""
    if not (result.detections or result.fault):
        raise MediaError(f"{source.path} has no frame {frames[0]!r}, nor another with proposals")
    if not result.fault:
        lacking = f"{source.path} lacks {counted(len(frames), 'frame')}"
        result.warnings.append(f"{lacking}, such as {frames[0]!r}, whose boxes pass unchanged")
