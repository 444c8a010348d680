"""How long jobs tell their caller where they are."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with the stage's name and the share of the whole job that is done, from 0 to 1."""


def silent(stage: str, done: float) -> None:
    """The `Progress` of a caller who does not care."""


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """The `Progress` of a step that takes the job from `start` to `end`."""
    return lambda stage, done: progress(stage, start + done * (end - start))


compiling: list[Progress] = []
"""Each is told how far a first run's compiling has come, on any thread."""
