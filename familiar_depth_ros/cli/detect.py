"""`familiar-depth detect`."""

from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from ..detection import Detection
from ..errors import MediaError
from ..media.formats import is_bag, is_picture
from ..media.sources import Pictures, Source
from ..model import Model
from .jobs import Job, run_job
from .paths import calibrated, check_outputs, open_input
from .processes import run_in_processes
from .streaming import STANDARD_OUTPUT, Tally, is_table, open_table

_EACH_INPUT = "{input}"
_PICTURES_IN_A_JOB = 8


def run(arguments: Namespace) -> None:
    inputs = _inputs(arguments)
    tables = [name for name in arguments.output if is_table(name) and _EACH_INPUT not in name]
    patterns = [name for name in arguments.output if name not in tables]
    jobs = [Job(source, _outputs(source, patterns, len(inputs))) for source in inputs]
    files = [name for name in tables if name != STANDARD_OUTPUT]
    files += [name for job in jobs for name in job.outputs]
    check_outputs([*map(Path, files)], [arguments.model, arguments.camera, *arguments.inputs])
    model = Model.load(arguments.model)
    if arguments.jobs > 1 and not (patterns or arguments.fps or getattr(arguments, "track", False)):
        jobs = [part for job in jobs for part in _split(job, arguments)]

    tally = Tally()
    with ExitStack() as stack:
        columns = ["input"] if len(inputs) > 1 else []
        writers = [
            stack.enter_context(open_table(name, more_columns=columns))
            for name in (tables if arguments.output else [None])
        ]

        def add_rows(job: Job, frame: str, time_s: float, detections: Sequence[Detection]) -> None:
            for write in writers:
                write(frame, detections, *(str(job.path) for _ in columns), time_s=time_s)

        if min(arguments.jobs, len(jobs)) > 1:
            run_in_processes(jobs, arguments, add_rows, tally)
        else:
            for job in jobs:
                tally.add(run_job(job, model, arguments, add_rows))
        tally.check_any_frame()
    tally.report(arguments.output)


def _inputs(arguments: Namespace) -> list[Path | Source]:
    """Several images, as from `*.jpg`, are one input. Others are opened when their turn comes."""
    paths: list[Path] = arguments.inputs
    if missing := [path for path in paths if not path.exists()]:
        raise MediaError(f"{missing[0]}: no such file or folder")
    if len(paths) > 1 and all(map(is_picture, paths)):
        return [calibrated(Pictures(paths[0].parent, paths), arguments)]
    return [*paths]


def _outputs(source: Path | Source, patterns: Sequence[str], input_count: int) -> list[str]:
    for pattern in patterns:
        if input_count > 1 and _EACH_INPUT not in pattern:
            raise MediaError(f"{pattern}: with several inputs, put {_EACH_INPUT} in the name")
    path = (source if isinstance(source, Path) else source.path).absolute()
    name = path.name if path.is_dir() else path.stem
    return [pattern.replace(_EACH_INPUT, name) for pattern in patterns]


def _split(job: Job, arguments: Namespace) -> list[Job]:
    """Untracked pictures are independent of each other, so processes can share them."""
    source = job.source
    if isinstance(source, Path) and not is_bag(source):
        source = open_input(source, arguments)
    if not isinstance(source, Pictures):
        return [job]
    return [Job(part, []) for part in source.split(_PICTURES_IN_A_JOB)]
