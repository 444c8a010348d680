"""`familiar-depth why`."""

from argparse import Namespace

from ..drawing.overlay import draw_detections
from ..errors import FamiliarDepthError
from ..geometry.boxes import Box
from ..model import Model
from ..training.near_misses import explain
from .lessons import read_photo, running_trainer
from .pictures import write_picture


def run(arguments: Namespace) -> None:
    model = Model.load(arguments.model.expanduser())
    if arguments.photo:
        frame, _ = read_photo(arguments.photo, arguments)
    elif arguments.camera or arguments.focal_px:
        raise FamiliarDepthError("--camera and --focal-px go with --photo")
    else:
        with running_trainer(arguments, "asking without --photo") as trainer:
            trainer.hold_image()
            frame = trainer.held_frame()
    box = Box(*arguments.box) if arguments.box else None
    answer = explain(model, arguments.name, frame.image, frame.camera, box)
    print(answer)
    if arguments.output:
        shown = [answer.nearest] if answer.nearest else []
        write_picture(arguments.output, draw_detections(frame.image, shown))
