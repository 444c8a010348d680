"""Options of the commands that make and examine a model."""

from argparse import ArgumentParser
from pathlib import Path

from .shared import (
    add_camera_options,
    add_input_options,
    add_model,
    add_model_and_input,
    add_model_output,
    positive,
)


def _train(parser: ArgumentParser) -> None:
    parser.add_argument("templates", type=Path, metavar="TEMPLATES", help="the template folder")
    add_model_output(parser)


def _teach(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the object's name")
    parser.add_argument(
        "--distance",
        type=positive(float),
        required=True,
        metavar="METRES",
        help="from the camera to the middle of the object's front, along the optical axis",
    )
    parser.add_argument(
        "--box",
        type=float,
        nargs=4,
        metavar=("X0", "Y0", "X1", "Y1"),
        help="left, top, right and bottom in pixels (default: drag one with the mouse)",
    )
    photo = parser.add_argument_group("from a photo")
    photo.add_argument("--photo", type=Path, metavar="IMAGE", help="in place of the live camera")
    photo.add_argument("--templates", type=Path, metavar="TEMPLATES", help="the folder to add to")
    add_camera_options(photo)
    photo.add_argument(
        "--focal-px",
        type=positive(float),
        metavar="PIXELS",
        help="the photo's focal length, in place of --camera (default: from its EXIF tags)",
    )
    photo.add_argument("--model", type=Path, metavar="MODEL", help="retrain this model afterwards")
    live = parser.add_argument_group("from the live camera, through a running trainer")
    live.add_argument("--trainer", default="trainer", help="the node's name (default: trainer)")


def _tune(parser: ArgumentParser) -> None:
    add_model_and_input(parser)
    parser.add_argument(
        "--truth", type=Path, required=True, metavar="TRUTH.csv", help="the true boxes"
    )
    parser.add_argument(
        "--proposals",
        type=Path,
        metavar="BOXES.csv",
        help="boxes of the detector to tune for (default: this model's own detections)",
    )
    add_model_output(parser)
    add_input_options(parser)


COMMANDS = (
    ("train", _train, "build a model from a template folder"),
    ("teach", _teach, "add a view of an object, from the live camera or a photo"),
    ("inspect", add_model, "tell what a model knows"),
    ("tune", _tune, "fit the rescorer's weights to labelled frames"),
)
