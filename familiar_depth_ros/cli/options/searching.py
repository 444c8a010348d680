"""Options of the commands that search inputs and judge the results."""

import re
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

from ...settings import BoxSettings, DetectorSettings, MapSettings, RangerSettings, RescorerSettings
from .shared import (
    INPUT_HELP,
    add_input_options,
    add_model,
    add_pose_options,
    add_settings,
    positive,
)


def _detect(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("--rescore", action="store_true", help="check names by their silhouettes")
    _add_search(parser)
    add_pose_options(parser)
    add_settings(parser, "detector", DetectorSettings)
    add_settings(parser, "with --rescore", RescorerSettings)


def _range(parser: ArgumentParser) -> None:
    _add_proposals(parser)
    parser.add_argument("--model", type=Path, help="take the sizes of this model's objects too")
    parser.add_argument(
        "--sizes", type=Path, metavar="SIZES.yaml", help="sizes that add to the built-in ones"
    )
    _add_search(parser)
    add_pose_options(parser)
    add_settings(parser, "ranger", RangerSettings)


def _rescore(parser: ArgumentParser) -> None:
    add_model(parser)
    _add_proposals(parser)
    _add_search(parser)
    add_settings(parser, "rescorer", RescorerSettings, only=["max_silhouettes"])
    add_settings(parser, "boxes", BoxSettings)


def _map(parser: ArgumentParser) -> None:
    add_model(parser)
    _add_replay(parser, "MAP.yaml", needs_poses=True)
    parser.add_argument("--plot", type=Path, help="draw the map from above, as .png, .svg or .pdf")


def _localize(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("map", type=Path, metavar="MAP.yaml", help="made by map, or by hand")
    _add_replay(parser, "PATH.txt", needs_poses=False)


def _add_replay(parser: ArgumentParser, output: str, needs_poses: bool) -> None:
    parser.add_argument("input", type=Path, metavar="RECORDING", help=INPUT_HELP)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar=output, help="the file to write"
    )
    _add_reading(parser)
    add_pose_options(parser, required=needs_poses)
    add_settings(parser, "map", MapSettings)
    add_settings(parser, "detector", DetectorSettings)


def _add_proposals(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--proposals",
        type=Path,
        metavar="BOXES.csv",
        help="another detector's boxes; for several recordings, with a column input, or with "
        "{input} in the name (default: the Detection2DArray messages in a bag)",
    )
    parser.add_argument("--proposals-topic", help="their topic, if a bag has several")


def _add_search(parser: ArgumentParser) -> None:
    """What is searched, where the results go, and who does the work."""
    parser.add_argument(
        "inputs", type=Path, nargs="+", metavar="INPUT", help=f"{INPUT_HELP}, or a tree of them"
    )
    _add_reading(parser)
    add = parser.add_argument_group("output").add_argument
    add(
        "-o",
        "--output",
        action="append",
        default=[],
        metavar="OUT",
        help=".csv, an annotated .mp4, .gif or .png, a bag (.mcap, .db3) or a folder; may be "
        "repeated; {input} stands for each input's name (default: print the detections)",
    )
    add("--sightings", metavar="SIGHTINGS.csv", help="a table with one row for each track")
    add("--report", metavar="REPORT.html", help="a page with timelines and each sighting's picture")
    add("--plot", help="draw range and time to collision over time, as .png, .svg or .pdf")
    add("--depth-map", action="store_true", help="draw boxes shaded by distance")

    group = parser.add_argument_group("work")
    group.add_argument("--resume", action="store_true", help="skip the recordings that are done")
    add = group.add_mutually_exclusive_group().add_argument
    add(
        "--jobs",
        type=positive(int),
        default=1,
        metavar="N",
        help="processes to spread recordings or untracked images over (default: 1)",
    )
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler, such as tcp://HOST:8786")


def _add_reading(parser: ArgumentParser) -> None:
    """How an input's frames are read."""
    add = add_input_options(parser).add_argument
    add(
        "--focal-px",
        type=positive(float),
        help="the focal length, for a camera without a calibration (default: a photo's own)",
    )
    add(
        "--fps",
        type=positive(float),
        help="frames a second of a folder of images, which with --track gives it speeds; also the "
        "rate of a written video (default: the input's, or 10)",
    )
    for edge in "start", "end":
        text = f"where to {edge}, from each recording's first frame, as seconds or [H:]MM:SS"
        add(f"--{edge}", dest=f"{edge}_s", type=_seconds, metavar="TIME", help=text)


def _seconds(text: str) -> float:
    if not re.fullmatch(r"(\d+:){0,2}(\d+\.?\d*|\.\d+)", text):
        raise ArgumentTypeError(f"must be seconds or [H:]MM:SS, as in 90 or 1:30, not {text}")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))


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
    ("map", _map, "map the objects in a recording, and measure their sizes"),
    ("localize", _localize, "find the camera's path through a map"),
    ("evaluate", _evaluate, "score detections against the truth"),
)
