"""What `teach`, `forget` and `why` share."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ..calibration.checks import check_focal_length
from ..geometry.camera import Camera
from ..media.exif import camera_from_exif
from ..media.frames import InputFrame
from ..media.images import read_image
from .ros import nodes_module
from .terminal import remark, stage_bar

if TYPE_CHECKING:  # A live lesson is sent without loading any of training.
    from ..nodes.clients.teach import Trainer
    from ..training.lessons import Lessons, Outcome


@contextmanager
def running_trainer(arguments: Namespace, purpose: str) -> Iterator["Trainer"]:
    """The node that `--trainer` names. Without ROS, the error says that `purpose` needs it."""
    with nodes_module("teach", purpose).running_trainer(arguments.trainer) as trainer:
        yield trainer


@contextmanager
def lessons_in(arguments: Namespace) -> Iterator["Lessons"]:
    """Those of `--templates` and `--model`, with a bar while they train."""
    from ..training.lessons import Lessons

    with stage_bar() as progress:
        yield Lessons(arguments.templates, arguments.model, progress)


def print_outcome(outcome: "Outcome", model_path: Path | None) -> None:
    print(outcome.change)
    for note in outcome.notes:
        remark(f"note: {note}")
    if outcome.model:
        print(f"{model_path}: {outcome.model}")


def read_photo(path: Path, arguments: Namespace) -> tuple[InputFrame, str]:
    """The photo with its camera, and what the user should know of that."""
    image = read_image(path)
    size_px, caveat = (image.shape[1], image.shape[0]), ""
    camera: Camera | None
    if arguments.camera:
        camera = Camera.load(arguments.camera, bool(arguments.rectified)).for_image(size_px)
    elif arguments.focal_px:
        check_focal_length(arguments.focal_px, size_px)
        camera = Camera.centred(size_px, arguments.focal_px)
    elif camera := camera_from_exif(path):
        caveat = f"the focal length is {camera.fx_px:.0f} px by EXIF, good to a few percent"
    else:
        caveat = (
            "without --camera or --focal-px the photo counts as the robot's own, "
            "and gives a depth only in frames of {} × {} px".format(*size_px)
        )
    return InputFrame(path.name, image, 0, camera), caveat
