"""Options of the commands that make and examine a model."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from ...nodes.settings import ModelSettings
from .shared import (
    add_camera_options,
    add_input_options,
    add_model_and_input,
    add_model_output,
    positive,
)

_NODES_MODEL = Path(ModelSettings().model)
_NODES_MODEL_HELP = f"a model made by train (default: the nodes', {_NODES_MODEL})"


def _train(parser: ArgumentParser) -> None:
    parser.add_argument("templates", type=Path, metavar="TEMPLATES", help="the template folder")
    add_model_output(parser)
    parser.add_argument(
        "--drop-tuning", action="store_true", help="do not keep what tune taught the old model"
    )


def _teach(parser: ArgumentParser) -> None:
    _add_name(parser)
    metres: dict[str, Any] = {"type": positive(float), "metavar": "METRES"}
    face = parser.add_argument_group("a flat, rectangular face, at any slant")
    face.add_argument("--width", **metres, help="of the face, by a ruler")
    face.add_argument("--height", **metres, help="in place of --width, or as well")
    face.add_argument(
        "--corners",
        type=float,
        nargs=8,
        metavar=("X", "Y") * 4,
        help="top left, top right, bottom right and bottom left in pixels (default: click them)",
    )
    face.add_argument("--thickness", **metres, help="behind the face, which makes the object a box")
    parser.add_argument_group("a cylinder, marked as any shape is").add_argument(
        "--diameter", **metres, help="with --height"
    )
    shape = parser.add_argument_group("any shape")
    shape.add_argument(
        "--distance",
        **metres,
        help="from the camera to the middle of the object's front, along the optical axis",
    )
    _add_box(shape, "left, top, right and bottom in pixels (default: drag one with the mouse)")
    turn = parser.add_argument_group("the other sides of a known object")
    turn.add_argument(
        "--follow",
        type=Path,
        nargs="?",
        const=True,
        metavar="INPUT",
        help="keep views while it turns: live, or in a video, a bag or a folder of frames",
    )
    seconds: dict[str, Any] = {"type": float, "metavar": "SECONDS"}
    turn.add_argument("--start", **seconds, default=0.0, help="skip so much of the input")
    turn.add_argument("--end", **seconds, help="stop so long after the input's first frame")
    files = parser.add_argument_group("from a file, without ROS")
    _add_photo(files)
    _add_folder(files)
    files.add_argument("--topic", help="a bag's image topic, if it has several")
    files.add_argument("--info-topic", help="a bag's camera_info topic, if it is unclear")
    _add_trainer(parser)


def _forget(parser: ArgumentParser) -> None:
    _add_name(parser)
    parser.add_argument("--last", action="store_true", help="only its last lesson")
    _add_folder(parser.add_argument_group("in a folder, without ROS"))
    _add_trainer(parser)


def _inspect(parser: ArgumentParser) -> None:
    parser.add_argument(
        "model", type=Path, nargs="?", default=_NODES_MODEL, metavar="MODEL", help=_NODES_MODEL_HELP
    )
    _add_picture_output(parser, "draw each object's views, with their outlines and sizes")


def _why(parser: ArgumentParser) -> None:
    _add_name(parser)
    parser.add_argument(
        "--model", type=Path, default=_NODES_MODEL, metavar="MODEL", help=_NODES_MODEL_HELP
    )
    _add_box(parser, "where you see it, as left, top, right and bottom in pixels")
    _add_picture_output(parser, "draw the frame with the best match")
    _add_photo(parser.add_argument_group("from a file, without ROS"))
    _add_trainer(parser)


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


def _add_name(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the object's name")


def _add_box(group: Any, text: str) -> None:
    group.add_argument("--box", type=float, nargs=4, metavar=("X0", "Y0", "X1", "Y1"), help=text)


def _add_photo(group: Any) -> None:
    group.add_argument("--photo", type=Path, metavar="IMAGE", help="in place of the live camera")
    add_camera_options(group)
    group.add_argument(
        "--focal-px",
        type=positive(float),
        metavar="PIXELS",
        help="the focal length, in place of --camera (default: from a photo's EXIF tags)",
    )


def _add_folder(group: Any) -> None:
    group.add_argument("--templates", type=Path, metavar="TEMPLATES", help="the folder to change")
    group.add_argument("--model", type=Path, metavar="MODEL", help="retrain this model afterwards")


def _add_trainer(parser: ArgumentParser) -> None:
    live = parser.add_argument_group("through a running trainer")
    live.add_argument("--trainer", default="trainer", help="the node's name (default: trainer)")


def _add_picture_output(parser: ArgumentParser, text: str) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="OUT.png", help=text)


COMMANDS = (
    ("train", _train, "build a model from a template folder"),
    ("teach", _teach, "add views of an object, from the live camera or a file"),
    ("forget", _forget, "take an object or its last lesson back"),
    ("inspect", _inspect, "tell what a model knows"),
    ("why", _why, "tell why an object is not found, in the live camera or a photo"),
    ("tune", _tune, "fit the rescorer's weights to labelled frames"),
)
