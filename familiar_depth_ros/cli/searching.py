"""What `detect`, `range` and `rescore` share: from their options to a search, and its summary."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext

from tqdm import tqdm

from ..batch import Method, Outputs, Recording, Result, Summary, cluster, processes, search
from ..batch.workers import Installed
from ..drawing.labels import depth_of, motion_of, title_of
from ..errors import MediaError
from ..geometry.camera import Camera
from ..media.formats import is_bag
from ..media.tables import parse_rows
from ..support.wording import counted
from .paths import input_options
from .terminal import remark, time_left_bar

_STANDARD_OUTPUT = "-"


def run_search(arguments: Namespace, recordings: Sequence[Recording], method: Method) -> None:
    """Search, write and sum up. A bad recording fails the command once the rest is written."""
    options, outputs = input_options(arguments), _outputs(arguments)
    if options.camera and len(recordings) > 1:
        Camera.load(options.camera, bool(options.rectified))  # Not to fail once for each.

    def name_fault(result: Result) -> None:
        if result.fault and len(recordings) > 1:
            remark(f"error: {result.fault}")

    with _workers(arguments, recordings, method) as workers, time_left_bar() as progress:
        summary = search(
            *(recordings, outputs, *workers),
            options=options,
            resume=arguments.resume,
            progress=progress,
            on_result=name_fault,
        )
    _sum_up(summary, outputs)


def _outputs(arguments: Namespace) -> Outputs:
    stream = None
    if _STANDARD_OUTPUT in arguments.output:
        stream = sys.stdout.write
    elif not (arguments.output or arguments.sightings or arguments.report or arguments.plot):
        stream = _LinesToRead().write if sys.stdout.isatty() else sys.stdout.write
    return Outputs(
        [name for name in arguments.output if name != _STANDARD_OUTPUT],
        arguments.sightings,
        arguments.report,
        arguments.plot,
        arguments.depth_map,
        stream,
        inputs=[*filter(None, map(vars(arguments).get, ("model", "proposals", "sizes")))],
    )


def _workers(
    arguments: Namespace, recordings: Sequence[Recording], method: Method
) -> AbstractContextManager[tuple[Method | Installed, Executor | None]]:
    if arguments.scheduler:
        return cluster(method, arguments.scheduler)
    path = recordings[0].path
    is_one_task = len(recordings) == 1 and (path.is_file() or is_bag(path))
    if arguments.jobs == 1 or is_one_task:
        return nullcontext((method, None))
    return processes(method, arguments.jobs)


def _sum_up(summary: Summary, outputs: Outputs) -> None:
    if summary.faults and summary.recordings == 1:
        raise MediaError(*summary.faults.values())
    for warning in summary.warnings:
        remark(f"warning: {warning}")
    line = f"{counted(summary.detections, 'detection')} in {counted(summary.frames, 'frame')}"
    if summary.recordings > 1:
        line += f" of {counted(summary.recordings, 'recording')}"
    if summary.resumed:
        line += f" ({summary.resumed:,} finished earlier)"
    if outputs.sightings or outputs.report:
        line += f", {counted(summary.sightings, 'sighting')}"
    names = filter(None, (*outputs.files, outputs.sightings, outputs.report, outputs.plot))
    remark(f"{line}: {', '.join(map(str, names))}".removesuffix(": "))
    if summary.faults:
        bad = f"{len(summary.faults):,} of {counted(summary.recordings, 'recording')}"
        raise MediaError(f"{bad} had a fault; all that could be read is written")


class _LinesToRead:
    """Shows a table's rows as a person would like them."""

    def __init__(self) -> None:
        self._header = ""

    def write(self, rows: str) -> None:
        if not self._header:
            self._header = rows
            return
        for recording, frame, found in parse_rows(self._header + rows):
            box = "box {:.0f} {:.0f} {:.0f} {:.0f}".format(*found.box)
            words = [recording, frame, f"{title_of(found):<20}", f"{depth_of(found):<15}"]
            words += (f"score {found.score:.2f}", box, motion_of(found))
            tqdm.write("  ".join(filter(None, words)))
