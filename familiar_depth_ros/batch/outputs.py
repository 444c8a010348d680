"""Where a run's results go, and checks that they go over none of its inputs."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from ..calibration.files import split_camera_name
from ..drawing.report import report_writer
from ..errors import MediaError
from ..media.formats import BAG_METADATA, is_picture
from ..media.outputs import is_table, report_file, table_file
from ..media.spreadsheets import format_lines
from ..media.tables import SIGHTING_COLUMNS, format_sightings
from .inputs import InputOptions
from .jobs import Job
from .results import Result
from .tree import EACH_INPUT, Recording

Name = str | PathLike[str]
WriteText = Callable[[str], object]

_NUMBERED = re.compile(r".+_\d{6}")
_NEVER_SEARCHED = (".csv", ".html", ".svg", ".pdf")


@dataclass(frozen=True)
class Outputs:
    """What to write. `{input}` in a name makes one file for each recording.

    Attributes:
        files: Tables, annotated pictures or videos, and bags, as `open_output` takes them.
        sightings: A table with one row for each track.
        report: An HTML page of the sightings.
        plot: Of range and time to collision.
        depth_map: Draw boxes shaded by distance.
        stream: Is given the table of all recordings, in whole lines, as it grows.
        inputs: Further files that must not be written over, such as the model.
    """

    files: Sequence[Name] = ()
    sightings: Name | None = None
    report: Name | None = None
    plot: Name | None = None
    depth_map: bool = False
    stream: WriteText | None = None
    inputs: Sequence[Name] = ()

    def jobs(self, recordings: Sequence[Recording], options: InputOptions) -> list[Job]:
        """One for each recording, or `MediaError` if the outputs would clash."""
        patterns = [str(name) for name in self.files if str(name) not in self._tables]
        for pattern in filter(None, (*patterns, self.plot, options.odometry)):
            if len(recordings) > 1 and EACH_INPUT not in str(pattern):
                raise MediaError(f"{pattern}: with several inputs, put {EACH_INPUT} in the name")
        for name, suffix in (self.sightings, ".csv"), (self.report, ".html"):
            if name and (Path(name).suffix.lower() != suffix or EACH_INPUT in str(name)):
                raise MediaError(f"{name}: name one {suffix} file for all recordings")
        if self.plot:
            from ..drawing.plots import check_plot_name  # Matplotlib is slow to import.

            check_plot_name(Path(self.plot))
        jobs = [
            Job(
                recording,
                options,
                tuple(map(recording.fill, patterns)),
                recording.fill(str(self.plot)) if self.plot else None,
                self.depth_map,
                named_rows=len(recordings) > 1 or recording.tree is not None,
                with_sightings=bool(self.sightings or self.report),
                with_crops=bool(self.report),
            )
            for recording in recordings
        ]
        own = [Path(name) for job in jobs for name in (*job.outputs, job.plot) if name]
        others = [*self.inputs, *([split_camera_name(options.camera)[0]] if options.camera else [])]
        others += [each.fill(str(options.odometry)) for each in recordings if options.odometry]
        _check_apart([*self._shared, *own], recordings, map(Path, others))
        return jobs

    @property
    def journal_folder(self) -> Path | None:
        """A hidden one beside the first file, if there is a file."""
        for name in filter(None, (*self._shared, *self.files, self.plot)):
            folder, rest = Path(name).parent, Path(name).name
            while EACH_INPUT in str(folder):
                folder, rest = folder.parent, f"{folder.name}-{rest}"
            return folder / f".{rest.replace(EACH_INPUT, 'each')}.resume"
        return None

    @contextmanager
    def opened(
        self, columns: Sequence[str], named_rows: bool
    ) -> Iterator[tuple[WriteText, Callable[[Result], None]]]:
        """Functions that add rows, and a finished recording, to the files that all share."""
        with ExitStack() as stack:
            tables: list[WriteText] = [self.stream] if self.stream else []
            tables += [stack.enter_context(table_file(Path(name))) for name in self._tables]
            add_sightings = self.sightings and stack.enter_context(table_file(Path(self.sightings)))
            add_to_report = self.report and stack.enter_context(
                report_writer(stack.enter_context(report_file(Path(self.report))))
            )

            def add_rows(rows: str) -> None:
                for write in tables:
                    write(rows)

            def add_result(result: Result) -> None:
                name, sightings, timed = result.name, result.sightings, result.timed
                if callable(add_sightings):
                    add_sightings(format_sightings(name, sightings, timed))
                if callable(add_to_report):
                    add_to_report(name, sightings, result.span, timed, result.fault)

            add_rows(format_lines([(*columns, "input") if named_rows else columns]))
            if callable(add_sightings):
                add_sightings(format_lines([SIGHTING_COLUMNS]))
            yield add_rows, add_result

    @property
    def _tables(self) -> list[str]:
        return [name for name in map(str, self.files) if is_table(name) and EACH_INPUT not in name]

    @property
    def _shared(self) -> list[Path]:
        return [Path(name) for name in (*self._tables, self.sightings, self.report) if name]


def _check_apart(
    outputs: Sequence[Path], recordings: Sequence[Recording], others: Iterable[Path]
) -> None:
    """Refuse an output that is an input, another output, or would be searched the next time."""
    paths = (path for r in recordings for path in (r.pictures.files if r.pictures else [r.path]))
    tables = (r.proposals for r in recordings if isinstance(r.proposals, Path))
    sources = {path.resolve() for path in (*paths, *tables, *others)}
    sources |= {source.parent for source in sources if source.name == BAG_METADATA}
    # `-o a.png` writes a_000000.png and so on.
    numbered = [each for each in sources if is_picture(each) and _NUMBERED.fullmatch(each.stem)]
    if len(numbered) > 1:
        sources |= {each.with_stem(each.stem.rpartition("_")[0]) for each in numbered}
    trees = {tree.resolve() for tree in {each.tree for each in recordings} if tree}
    taken = sources | trees | {source.parent for source in sources if is_picture(source)}
    targets = [output.resolve() for output in outputs]
    counts = Counter(targets)
    for output, target in zip(outputs, targets, strict=True):
        if counts[target] > 1:
            raise MediaError(f"{output}: two outputs have this name")
        if target in taken:
            raise MediaError(f"{output}: writing there would overwrite an input")
        among_inputs = target.parent in sources or not trees.isdisjoint(target.parents)
        if among_inputs and target.suffix.lower() not in _NEVER_SEARCHED:
            raise MediaError(f"{output}: only a table or report may go into an input's folder")
