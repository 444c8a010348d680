"""`familiar-depth teach`."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from ..errors import FamiliarDepthError
from ..geometry.boxes import Box
from ..media.box_picker import pick_box
from ..media.frames import InputFrame, read_ahead
from ..support.arrays import Floats
from ..templates.corner_picker import pick_corners
from ..templates.face_lessons import FaceLesson
from ..templates.teach import check_name
from ..templates.views import view_of_box
from .lessons import lessons_in, print_outcome, read_photo, running_trainer
from .paths import open_input
from .terminal import remark, stage_bar

_FULL_TURN_DEG, _LOGGED_STEP_DEG = 360, 45
_FILE_OPTIONS = "templates", "camera", "focal_px", "model"


def run(arguments: Namespace) -> None:
    check_name(arguments.name)
    _check_way(arguments)
    recording = arguments.follow if isinstance(arguments.follow, Path) else None
    if path := recording or arguments.photo:
        if not arguments.templates:
            raise FamiliarDepthError("teaching from a file needs --templates, the folder to add to")
        (_follow_recording if arguments.follow else _teach_photo)(arguments, path)
    elif any(getattr(arguments, option) for option in _FILE_OPTIONS):
        raise FamiliarDepthError(
            "--templates, --camera, --focal-px and --model go with --photo, or --follow INPUT"
        )
    else:
        print(_teach_live(arguments))


def _check_way(arguments: Namespace) -> None:
    """Refuse options that are not those of exactly one way to teach."""
    is_sized = arguments.width or arguments.height or arguments.diameter
    if arguments.corners and not is_sized:
        raise FamiliarDepthError("--corners needs the face's --width or --height, in metres")
    if sum(map(bool, (is_sized, arguments.distance, arguments.follow))) != 1:
        raise FamiliarDepthError(
            "give one of --width METRES for a flat face, --distance METRES for any shape, "
            "and --follow for the other sides of a known object"
        )
    if arguments.thickness and not is_sized:
        raise FamiliarDepthError("--thickness goes with the front's --width or --height")
    if arguments.diameter and (not arguments.height or arguments.width or arguments.thickness):
        raise FamiliarDepthError("a cylinder has a --diameter and a --height, and no other size")
    if arguments.box and not (arguments.distance or arguments.diameter):
        raise FamiliarDepthError("--box goes with --distance, and --corners with --width")
    if (arguments.start or arguments.end) and not isinstance(arguments.follow, Path):
        raise FamiliarDepthError("--start and --end go with --follow INPUT")
    if arguments.end is not None and not arguments.end > arguments.start:
        raise FamiliarDepthError("--end must be later than --start")
    if arguments.photo and isinstance(arguments.follow, Path):
        raise FamiliarDepthError("--follow INPUT takes no --photo")


def _teach_live(arguments: Namespace) -> str:
    name = arguments.name
    with running_trainer(arguments, "teaching from a live camera") as trainer:
        trainer.hold_image()
        if arguments.follow:
            with _turn_bar() as report:
                return trainer.follow(name, report)
        if arguments.distance:
            box = _box(arguments, trainer.held_frame)
            return trainer.teach_box(name, box, arguments.distance)
        return trainer.teach_face(_face_lesson(arguments, trainer.held_frame))


def _teach_photo(arguments: Namespace, path: Path) -> None:
    frame, caveat = read_photo(path, arguments)
    if arguments.distance:
        box = _box(arguments, lambda: frame)
        view = view_of_box(frame.image, box, arguments.distance, frame.camera)
    else:
        if frame.camera is None:
            caveat = "a size gives a depth only where the robot's camera is calibrated"
        view = _face_lesson(arguments, lambda: frame).view(frame.image, frame.camera)
    with lessons_in(arguments) as lessons:
        outcome = lessons.teach(arguments.name, view)
    if caveat:
        remark(f"note: {caveat}")
    print_outcome(outcome, arguments.model)


def _follow_recording(arguments: Namespace, path: Path) -> None:
    from ..training.lessons import Lessons

    lessons, source = Lessons(arguments.templates, arguments.model), open_input(path, arguments)
    source.focal_px = None if arguments.camera else arguments.focal_px
    with closing(read_ahead(source.frames())) as frames, _turn_bar() as report:
        outcome = lessons.follow(
            arguments.name, _between(frames, arguments.start, arguments.end), report
        )
    print_outcome(outcome, arguments.model)


def _between(
    frames: Iterable[InputFrame], start_s: float, end_s: float | None
) -> Iterator[InputFrame]:
    """Those in a stretch of time, which counts from the first frame."""
    for frame in frames:
        elapsed_s = (frame.stamp_ns - frame.first_stamp_ns) / 1e9
        if end_s and elapsed_s > end_s:
            return
        if elapsed_s >= start_s:
            yield frame


def _face_lesson(arguments: Namespace, frame: Callable[[], InputFrame]) -> FaceLesson:
    if arguments.diameter and not arguments.corners:
        x0, y0, x1, y1 = _box(arguments, frame)
        corners_px = np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], float)
    else:
        corners_px = _corners(arguments, frame)
    sides_m = arguments.width, arguments.height
    return FaceLesson(
        arguments.name, corners_px, *sides_m, 0, arguments.thickness, arguments.diameter
    )


def _box(arguments: Namespace, frame: Callable[[], InputFrame]) -> Box:
    return Box(*arguments.box) if arguments.box else pick_box(frame().image, arguments.name)


def _corners(arguments: Namespace, frame: Callable[[], InputFrame]) -> Floats:
    if arguments.corners:
        return np.reshape(arguments.corners, (4, 2))
    shown = frame()
    return pick_corners(
        shown.image, arguments.name, arguments.width, arguments.height, shown.camera
    )


@contextmanager
def _turn_bar() -> Iterator[Callable[[float, str], None]]:
    """A bar of the share of a full turn, with what to do next. A log gets a line now and then."""
    logged: set[float] = set()

    def report(turned_deg: float, message: str) -> None:
        progress(message, turned_deg / _FULL_TURN_DEG)
        if (step := turned_deg // _LOGGED_STEP_DEG) not in logged and not sys.stderr.isatty():
            logged.add(step)
            remark(message)

    with stage_bar() as progress:
        yield report
