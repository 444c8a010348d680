"""The commands and their options."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable, Container
from math import inf
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from ..settings import DetectorSettings, RescorerSettings, Settings

PROGRAM = "familiar-depth"
_INPUT = "an image, a folder of images, a video or a bag"
_DECIDED_BY_INPUT = {"track": "for videos and bags"}

Group = TypeVar("Group", bound=Settings)


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")


def build_parser() -> ArgumentParser:
    """The parser of all commands; `command` names the module that runs the chosen one."""
    parser = _Parser(
        prog=PROGRAM,
        description="Find objects that were shown in a few photos, and say how far away they are.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, declare, summary in (
        ("train", _train, "build a model from a template folder"),
        ("detect", _detect, "find objects and their depths"),
        ("rescore", _rescore, "give another detector's boxes new scores and a depth"),
        ("tune", _tune, "fit the rescorer's weights to labelled frames"),
        ("evaluate", _evaluate, "score detections against the truth"),
        ("inspect", _model, "tell what a model knows"),
        ("teach", _teach, "add a view of an object, from the live camera or a photo"),
        ("demo", _demo, "run the nodes on a rendered scene"),
    ):
        declare(commands.add_parser(name, help=summary, description=f"{summary.capitalize()}."))
    return parser


def settings_from(arguments: Namespace, group: type[Group], **defaults: Any) -> Group:
    """The settings that the user gave, over `defaults`, over the declared defaults."""
    given = {name: getattr(arguments, name) for name, _ in group.declared() if name in arguments}
    return group(**{**defaults, **given})


def _train(parser: ArgumentParser) -> None:
    parser.add_argument("templates", type=Path, metavar="TEMPLATES", help="the template folder")
    _model_output(parser)


def _detect(parser: ArgumentParser) -> None:
    _model(parser)
    parser.add_argument("inputs", type=Path, nargs="+", metavar="INPUT", help=_INPUT)
    parser.add_argument(
        "-o",
        "--output",
        action="append",
        default=[],
        metavar="OUT",
        help=".csv, an annotated .mp4, .gif or .png, a bag (.mcap, .db3) or a folder; may be "
        "repeated; {input} stands for each input's name (default: print the detections)",
    )
    parser.add_argument("--rescore", action="store_true", help="check names by their silhouettes")
    parser.add_argument("--depth-map", action="store_true", help="draw boxes shaded by distance")
    parser.add_argument(
        "--fps",
        type=_positive(float),
        help="frame rate of the output (default: the input's, or 10)",
    )
    parser.add_argument(
        "--jobs",
        type=_positive(int),
        default=1,
        metavar="N",
        help="processes to spread several inputs or untracked images over (default: 1)",
    )
    _input_options(parser)
    _settings(parser, "detector", DetectorSettings)
    _settings(parser, "with --rescore", RescorerSettings)


def _rescore(parser: ArgumentParser) -> None:
    _model_and_input(parser)
    parser.add_argument(
        "--proposals", type=Path, required=True, metavar="BOXES.csv", help="the boxes to rescore"
    )
    parser.add_argument(
        "-o", "--output", metavar="OUT", help="as for detect (default: print the detections)"
    )
    _input_options(parser)
    _settings(parser, "rescorer", RescorerSettings, only=["max_silhouettes"])


def _tune(parser: ArgumentParser) -> None:
    _model_and_input(parser)
    parser.add_argument(
        "--truth", type=Path, required=True, metavar="TRUTH.csv", help="the true boxes"
    )
    parser.add_argument(
        "--proposals",
        type=Path,
        metavar="BOXES.csv",
        help="boxes of the detector to tune for (default: this model's own detections)",
    )
    _model_output(parser)
    _input_options(parser)


def _evaluate(parser: ArgumentParser) -> None:
    parser.add_argument("truth", type=Path, metavar="TRUTH.csv", help="the true boxes")
    parser.add_argument("detections", type=Path, metavar="DETECTIONS.csv", help="what was found")
    parser.add_argument(
        "--plot",
        type=Path,
        metavar="PLOT",
        help="draw precision against recall and depth against truth, as .png, .svg or .pdf",
    )
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def _teach(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the object's name")
    parser.add_argument(
        "--distance",
        type=_positive(float),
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
    _camera_options(photo)
    photo.add_argument(
        "--focal-px",
        type=_positive(float),
        metavar="PIXELS",
        help="the photo's focal length, in place of --camera (default: from its EXIF tags)",
    )
    photo.add_argument("--model", type=Path, metavar="MODEL", help="retrain this model afterwards")
    live = parser.add_argument_group("from the live camera, through a running trainer")
    live.add_argument("--trainer", default="trainer", help="the node's name (default: trainer)")


def _demo(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("out/demo.gif"),
        metavar="OUT",
        help="the annotated animation (default: out/demo.gif)",
    )


def _model(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a model made by train")


def _model_and_input(parser: ArgumentParser) -> None:
    _model(parser)
    parser.add_argument("input", type=Path, metavar="INPUT", help=_INPUT)


def _model_output(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="MODEL", help="the .npz file to write"
    )


def _input_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("input")
    _camera_options(group)
    group.add_argument("--topic", help="a bag's image topic, if it has several")
    group.add_argument("--info-topic", help="a bag's camera_info topic, if it is unclear")


def _camera_options(group: Any) -> None:
    group.add_argument(
        "--camera", type=Path, metavar="CALIBRATION.yaml", help="a ROS calibration file"
    )
    group.add_argument(
        "--rectified",
        action=BooleanOptionalAction,
        help="the images are rectified (default: only a bag's, if its topic says so)",
    )


def _settings(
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


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < (value := kind(text)) < inf:
            raise ArgumentTypeError(f"must be above 0, not {text}")
        return value

    return number
