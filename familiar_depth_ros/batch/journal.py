"""Finished jobs' results on disk, from where they are written in order, also after a kill.

A job's file has a line of JSON with its keys, one with its result, and then its rows. The keys are
digests of how the recording was searched, of the state of its files, and of that of its outputs.
"""

import hashlib
import json
import logging
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from importlib.metadata import PackageNotFoundError, version
from itertools import count, takewhile
from pathlib import Path
from typing import TextIO, cast

from ..calibration.files import split_camera_name
from ..errors import MediaError
from ..geometry.boxes import Box
from ..sightings import Sighting
from ..support.atomic import atomic_write, writing
from .inputs import nearest_calibration
from .jobs import Job
from .results import Result

_SUFFIX = ".result"
_CHUNK_CHARACTERS = 1 << 20

_log = logging.getLogger(__name__)


class Journal:
    """A folder that is made when the first result is saved.

    Attributes:
        is_resumable: Whether a later run can use it, which needs the method's `fingerprint`.
    """

    def __init__(self, folder: Path, jobs: Sequence[Job], fingerprint: str = "") -> None:
        self._folder, self._jobs, self.is_resumable = folder, jobs, bool(fingerprint)
        # Taken before the search, so that a recording which grows meanwhile is searched again.
        method = f"{_version()} {fingerprint}" if self.is_resumable else ""
        self._keys = [_keys(job, method) if self.is_resumable else [] for job in jobs]

    def save(self, index: int, result: Result, rows: Iterable[str]) -> None:
        keys = [] if result.failed else self._with_outputs(index)  # What failed is tried again.
        path = self._path(index)
        with writing(path), atomic_write(path) as temporary, _open(temporary, "w") as file:
            file.write(f"{json.dumps(keys)}\n{json.dumps(result, default=vars)}\n")
            file.writelines(rows)

    def load(self, index: int) -> tuple[Result, Iterator[str]]:
        """The result, and its rows a few thousand at a time."""
        lines = self._lines(index)
        next(lines)
        result = Result(**(stored := json.loads(next(lines))))
        result.sightings = [Sighting(**{**s, "box": Box(*s["box"])}) for s in stored["sightings"]]
        return result, lines

    def finished(self) -> set[int]:
        """The indices of the jobs whose saved results and own outputs still hold."""
        done, changed = set(), False
        for index in range(len(self._jobs)):
            with suppress(OSError, ValueError), closing(self._lines(index)) as lines:
                if (keys := self._with_outputs(index)) and (saved := json.loads(next(lines))):
                    changed |= saved[0] != keys[0]
                    if saved == keys:
                        done.add(index)
        if changed:
            _log.warning("the model or an option has changed, so earlier results are not used")
        return done

    def remove(self) -> None:
        with suppress(OSError):  # What is left over does no harm.
            for path in self._folder.glob(f"*{_SUFFIX}"):
                path.unlink()
            self._folder.rmdir()

    def _with_outputs(self, index: int) -> list[str]:
        """A job's keys, and one for its own outputs as they are now."""
        job, keys = self._jobs[index], self._keys[index]
        outputs = filter(None, (*job.outputs, job.plot))
        return keys and [*keys, _digest([_states(_files_of(Path(name))) for name in outputs])]

    def _path(self, index: int) -> Path:
        name = _digest(self._jobs[index].recording.name) if self.is_resumable else index
        return self._folder / f"{name}{_SUFFIX}"

    def _lines(self, index: int) -> Generator[str, None, None]:
        with _open(self._path(index), "r") as file:
            yield file.readline()
            yield file.readline()
            while lines := file.readlines(_CHUNK_CHARACTERS):
                yield "".join(lines)


def _keys(job: Job, method: str) -> list[str]:
    """Empty if the recording's files cannot be looked at."""
    recording, camera, boxes = job.recording, job.options.camera, job.recording.proposals
    request = {name: v for name, v in vars(job).items() if name not in ("recording", "folder")}
    try:
        files = [*recording.files(), *([boxes] if isinstance(boxes, Path) else [])]
        files += [Path(recording.fill(str(path))) for path in [job.options.odometry] if path]
        states = _states(files)
        calibration = (
            split_camera_name(camera)[0] if camera else nearest_calibration(recording.path)
        )
        # A pipe can be read only once.
        lens = calibration.read_bytes() if calibration and calibration.is_file() else None
    except (OSError, MediaError):
        return []
    return [_digest(method, request), _digest(states, lens, boxes)]


def _open(path: Path, mode: str) -> TextIO:
    # A file's name need not be valid UTF-8.
    return cast(TextIO, path.open(mode, encoding="utf-8", errors="surrogateescape", newline=""))


def _states(files: Iterable[Path]) -> list[tuple[str, int, int]]:
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]


def _files_of(output: Path) -> Iterable[Path]:
    """An output is a file, a folder of files, or numbered pictures."""
    if output.is_dir():
        return sorted(output.iterdir())
    numbered = (output.with_stem(f"{output.stem}_{number:06d}") for number in count())
    return [output] if output.exists() else takewhile(Path.exists, numbered)


def _digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:32]


def _version() -> str:
    try:
        return version(__name__.partition(".")[0])
    except PackageNotFoundError:  # Run from a checkout.
        return ""
