"""All recordings searched, and their results written in one order wherever they were made."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import MediaError, SettingError
from ..support.progress import Progress, silent
from .dispatch import Dispatch, Finished, in_parts
from .inputs import InputOptions
from .journal import Journal
from .methods import Method
from .outputs import Outputs
from .results import Result
from .tree import Recording
from .workers import Installed


@dataclass
class Summary:
    """What a run came to.

    Attributes:
        resumed: How many recordings an earlier run had finished.
        faults: For each bad recording, by its name, one line that says what is wrong.
        warnings: Each once, in the order in which they arose.
    """

    recordings: int = 0
    frames: int = 0
    detections: int = 0
    sightings: int = 0
    resumed: int = 0
    faults: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def add(self, result: Result) -> None:
        self.recordings += 1
        self.frames += result.frames
        self.detections += result.detections
        self.sightings += len(result.sightings)
        self.warnings += [each for each in result.warnings if each not in self.warnings]
        if result.fault:
            self.faults[result.name] = result.fault


def search(
    recordings: Sequence[Recording],
    outputs: Outputs,
    method: Method | Installed,
    executor: Executor | None = None,
    *,
    options: InputOptions | None = None,
    resume: bool = False,
    progress: Progress = silent,
    on_result: Callable[[Result], object] | None = None,
) -> Summary:
    """Apply `method` to every recording, and write the `outputs`.

    The files are the same, byte for byte, with any executor and with none. A bad recording costs
    no other its results. Memory holds those of only a few recordings at a time.

    Args:
        executor: Its workers must see the recordings at the same paths. One that does not come
            from `processes` or `cluster` is sent the model with each recording.
        resume: Use the results that an earlier run has left of unchanged recordings.
        on_result: Is given each recording's, in the order of `recordings`.

    Raises:
        FamiliarDepthError: No recording could be read, or a shared output cannot be written.
    """
    options = options or InputOptions()
    jobs = outputs.jobs(recordings, options)
    kept_in = outputs.journal_folder if resume or len(jobs) > 1 else None
    if resume and not kept_in:
        raise SettingError("only a run that writes a file can be resumed")
    if executor and len(jobs) == 1 and not resume:
        jobs = in_parts(jobs[0])
    summary, all_failed = Summary(), True
    with ExitStack() as stack:
        named_rows = any(job.named_rows for job in jobs)
        add_rows, add_result = stack.enter_context(outputs.opened(options.columns, named_rows))
        if kept_in:
            journal = Journal(kept_in, jobs, method.fingerprint())
        else:
            journal = Journal(Path(stack.enter_context(TemporaryDirectory())), jobs)
        done = journal.finished() if resume else set()
        summary.resumed = len(done)
        dispatch = Dispatch(jobs, method, journal, done, progress)
        finished = stack.enter_context(
            closing(dispatch.on(executor) if executor else dispatch.here())
        )
        for result in _joined(finished, add_rows, len(jobs) > len(recordings)):
            add_result(result)
            summary.add(result)
            all_failed &= result.failed
            if on_result:
                on_result(result)
        if all_failed and summary.faults:
            raise MediaError(
                result.fault if len(recordings) == 1 else "no recording could be searched"
            )
    if not (resume or summary.faults):
        journal.remove()
    return summary


def _joined(
    finished: Iterator[Finished], add_rows: Callable[[str], object], are_parts: bool
) -> Iterator[Result]:
    """Write the rows, and yield each recording's result. An error ends a recording's parts too."""
    whole = None
    for result, rows in finished:
        for text in rows:
            add_rows(text)
        if not are_parts:
            yield result
        elif (whole := whole.followed_by(result) if whole else result).error:
            break
    if whole:
        yield whole
