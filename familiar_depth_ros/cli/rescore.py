"""`familiar-depth rescore`."""

from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..detection import Detection
from ..errors import MediaError
from ..media.frames import Source, Write
from ..media.tables import read_detections
from ..model import Model
from ..rescorer import Rescorer
from ..settings import RescorerSettings
from ..support.wording import counted
from .options.shared import settings_from
from .paths import check_outputs, open_input
from .streaming import Tally, frames_of, is_table, open_output_for, open_table
from .terminal import remark, with_bar


def run(arguments: Namespace) -> None:
    outputs = [arguments.output] if arguments.output else []
    inputs = [arguments.model, arguments.input, arguments.proposals, arguments.camera]
    check_outputs([*map(Path, outputs)], inputs)
    pending = read_detections(arguments.proposals)
    source, model = open_input(arguments.input, arguments), Model.load(arguments.model)
    _check(pending, model, arguments.proposals)
    rescorer, tally = Rescorer(model, settings_from(arguments, RescorerSettings)), Tally()
    # A table needs only the frames that have boxes; a video or bag needs them all.
    wanted = set(pending) if not outputs or is_table(arguments.output) else None
    with (
        _open_output(source, arguments.output, pending) as write,
        frames_of(source, tally, wanted) as frames,
        with_bar(frames, source.length if wanted is None else len(wanted), "frame") as frames,
    ):
        for frame in frames:
            rescored = rescorer.rescore(frame.image, pending.pop(frame.name, []), frame.camera)
            tally.count(frame, rescored, model)
            write(frame, rescored)
        tally.check_any_frame()
        if pending and not tally.detections:
            example = next(iter(pending))
            raise MediaError(f"{arguments.proposals}: {source.path} has no frame {example!r}")
    if pending and not tally.bad_frames:
        lacking = f"{source.path} lacks {counted(len(pending), 'frame')}"
        remark(f"warning: {lacking}, such as {next(iter(pending))!r}, whose boxes are not rescored")
    tally.report(outputs)


def _check(proposals: Mapping[str, Sequence[Detection]], model: Model, path: Path) -> None:
    boxes = [found for in_frame in proposals.values() for found in in_frame]
    if boxes and all(0 < max(found.box) <= 1 for found in boxes):
        raise MediaError(f"{path}: the boxes run from 0 to 1, but must be in pixels")
    if unknown := sorted({found.name for found in boxes} - set(model.names)):
        names = ", ".join(map(repr, unknown[:5]))
        remark(f"warning: the model has no {names}; such boxes pass unchanged")


@contextmanager
def _open_output(
    source: Source, output: str | None, pending: Mapping[str, Sequence[Detection]]
) -> Iterator[Write]:
    """A table ends with the proposals that are still `pending`, so that it holds every one."""
    if output and not is_table(output):
        with open_output_for(source, output) as write:
            yield write
        return
    with open_table(output, exact_boxes=True) as add_rows:
        yield lambda frame, detections: add_rows(frame.name, detections)
        for name, proposals in pending.items():
            add_rows(name, proposals)
