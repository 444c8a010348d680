"""Options that several commands have."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable, Container
from math import inf
from pathlib import Path
from typing import Any, TypeVar

from ...settings import Settings

INPUT_HELP = "an image, a folder of images, a video or a bag"
_DECIDED_BY_INPUT = {"track": "for videos and bags"}

Group = TypeVar("Group", bound=Settings)


def settings_from(arguments: Namespace, group: type[Group], **defaults: Any) -> Group:
    """The settings that the user gave, over `defaults`, over the declared defaults."""
    given = {name: getattr(arguments, name) for name, _ in group.declared() if name in arguments}
    return group(**{**defaults, **given})


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a model made by train")


def add_model_and_input(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("input", type=Path, metavar="INPUT", help=INPUT_HELP)


def add_model_output(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="MODEL", help="the .npz file to write"
    )


def add_input_options(parser: ArgumentParser) -> Any:
    """Returns their group."""
    group = parser.add_argument_group("input")
    add_camera_options(group)
    group.add_argument(
        "--apply-baseline",
        action="store_true",
        help="report a stereo pair's second camera in the first one's frame",
    )
    group.add_argument("--topic", help="a bag's image topic, if it has several")
    group.add_argument("--info-topic", help="a bag's camera_info topic, if it is unclear")
    return group


def add_camera_options(group: Any) -> None:
    group.add_argument(
        "--camera",
        type=Path,
        metavar="CALIBRATION.yaml",
        help="a calibration file (ROS, OpenCV or Kalibr)",
    )
    group.add_argument(
        "--rectified",
        action=BooleanOptionalAction,
        help="the images are rectified (default: only a bag's, if its topic says so)",
    )


def add_pose_options(parser: ArgumentParser, required: bool = False) -> None:
    """Where the camera's pose in a fixed frame comes from."""
    group = parser.add_argument_group("camera pose")
    add = group.add_mutually_exclusive_group(required=required).add_argument
    add(
        "--odometry",
        type=Path,
        metavar="PATH.txt",
        help="the optical frame's poses, as lines of 'timestamp tx ty tz qx qy qz qw' (TUM)",
    )
    add("--fixed-frame", metavar="FRAME", help="take them from a bag's TF, in a frame such as odom")


def add_settings(
    parser: ArgumentParser, title: str, settings: type[Settings], only: Container[str] | None = None
) -> None:
    """An option for each declared setting."""
    group = parser.add_argument_group(title)
    for name, declared in settings.declared():
        if only is not None and name not in only:
            continue
        details: dict[str, Any] = {"type": type(declared.default)}
        if isinstance(declared.default, bool):
            details = {"action": BooleanOptionalAction}
        elif declared.choices:
            details["choices"] = declared.choices
        elif declared.limits:
            details["metavar"] = "{:g}..{:g}".format(*declared.limits)
        text = f"{declared.description} (default: {_DECIDED_BY_INPUT.get(name, declared.default)})"
        option = "--" + name.replace("_", "-")
        group.add_argument(option, default=SUPPRESS, help=text.replace("%", "%%"), **details)


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < (value := kind(text)) < inf:
            raise ArgumentTypeError(f"must be above 0, not {text}")
        return value

    return number
