"""Options of the commands that search inputs and judge the results."""

from argparse import ArgumentParser
from pathlib import Path

from ...settings import DetectorSettings, RangerSettings, RescorerSettings
from .shared import (
    INPUT_HELP,
    add_input_options,
    add_model,
    add_model_and_input,
    add_settings,
    positive,
)


def _detect(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("inputs", type=Path, nargs="+", metavar="INPUT", help=INPUT_HELP)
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
        type=positive(float),
        help="frames a second of a folder of images, without which it has no speeds; also the rate "
        "of a written video (default: the input's, or 10)",
    )
    parser.add_argument(
        "--jobs",
        type=positive(int),
        default=1,
        metavar="N",
        help="processes to spread several inputs or untracked images over (default: 1)",
    )
    add_input_options(parser)
    add_settings(parser, "detector", DetectorSettings)
    add_settings(parser, "with --rescore", RescorerSettings)


def _range(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="INPUT", help=INPUT_HELP)
    parser.add_argument("--proposals", type=Path, required=True, metavar="BOXES.csv")
    parser.add_argument("--model", type=Path, metavar="MODEL")
    parser.add_argument("--sizes", type=Path, metavar="SIZES.yaml")
    parser.add_argument("--fps", type=positive(float))
    parser.add_argument("-o", "--output", metavar="OUT")
    add_input_options(parser)
    add_settings(parser, "ranger", RangerSettings)


def _rescore(parser: ArgumentParser) -> None:
    add_model_and_input(parser)
    parser.add_argument(
        "--proposals", type=Path, required=True, metavar="BOXES.csv", help="the boxes to rescore"
    )
    parser.add_argument(
        "-o", "--output", metavar="OUT", help="as for detect (default: print the detections)"
    )
    add_input_options(parser)
    add_settings(parser, "rescorer", RescorerSettings, only=["max_silhouettes"])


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


COMMANDS = (
    ("detect", _detect, "find objects and their depths"),
    ("range", _range, "give another detector's boxes a position and a speed, without a model"),
    ("rescore", _rescore, "give another detector's boxes new scores and a depth"),
    ("evaluate", _evaluate, "score detections against the truth"),
)
