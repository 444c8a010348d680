"""Accuracy and speed on labelled sets, beside the stock recipe.

A frame's time is that of a run over all frames less that of a run over the first few, so it
includes decoding and leaves out start-up. Unknown options are passed on to `detect`.
"""

import argparse
from collections.abc import Callable, Sequence
from math import isnan, nan
from pathlib import Path

from harness import (
    BASELINE,
    PRODUCT,
    Cost,
    LabelledSet,
    call,
    linked,
    print_header,
    print_row,
    run,
    scratch_folder,
)

from familiar_depth_ros import train
from familiar_depth_ros.evaluation import FIGURES, Evaluation, evaluate
from familiar_depth_ros.media.images import list_images
from familiar_depth_ros.media.tables import read_detections, read_truth

START_UP_FRAMES = 10
FEWEST_TIMED_FRAMES = 20  # Fewer drown in the noise of the start-up.


def trained(labelled: LabelledSet, scratch: Path) -> Path:
    run(*PRODUCT, "train", labelled.templates, "-o", scratch / "model.npz")
    return scratch / "model.npz"


def scored(labelled: LabelledSet, table: Path) -> Evaluation:
    return evaluate(read_truth(labelled.folder / "truth.csv"), read_detections(table))


def print_figures(name: str, who: str, evaluation: Evaluation, cost: Sequence[float]) -> None:
    print_row(
        name,
        who,
        *evaluation.figures.values(),
        *(f"{ms:.2f}" for ms in cost if not isnan(ms)),
        decimals=3,
    )


def frame_cost(
    command: Callable[[Path], list[object]], frames: Path, runs: int, scratch: Path
) -> Cost:
    """The command is last run on all frames. The first run, which may compile, does not count."""
    files = list_images(frames)
    few = min(START_UP_FRAMES, len(files) // 4)
    if len(files) < FEWEST_TIMED_FRAMES:
        run(*command(frames))
        return Cost(nan, nan)
    start_up = run(*command(linked(scratch, files[:few])), runs=runs + 1)
    return run(*command(frames), runs=runs).each(len(files) - few, less=start_up)


def detection(
    labelled: LabelledSet, scratch: Path, runs: int, options: list[str], alone: bool
) -> None:
    folder, model, table = labelled.folder, trained(labelled, scratch), scratch / "found.csv"
    ending = [*labelled.camera_option, "-o", table]
    options = [*labelled.tracking_options, *options]
    truth = read_truth(folder / "truth.csv")
    pose = ["--pose"] * any(true.orientation for boxes in truth.values() for true in boxes)
    commands = {
        "baseline": lambda frames: [*BASELINE, labelled.templates, frames, *ending, *pose],
        "package": lambda frames: [*PRODUCT, "detect", model, frames, *ending, *options],
    }
    costs = {}
    for who in ["package"] if alone else commands:
        costs[who] = frame_cost(commands[who], labelled.frames, runs, scratch / who)
        print_figures(folder.name, who, scored(labelled, table), costs[who])
    if not alone and not isnan(costs["package"].wall_ms):
        ratios = (f"{stock / ours:.1f}×" for stock, ours in zip(*costs.values(), strict=True))
        print_row(folder.name, "speed-up", *[""] * len(FIGURES), *ratios)


def rescoring(labelled: LabelledSet, scratch: Path, runs: int) -> None:
    """A box's time includes its share of the start-up."""
    folder, model, table = labelled.folder, trained(labelled, scratch), scratch / "rescored.csv"
    if (validation := folder / "validation").exists():
        labels = ["--truth", validation / "truth.csv", "--proposals", validation / "proposals.csv"]
        run(*PRODUCT, "tune", model, validation / "frames", *labels, "-o", model)
    proposals = folder / "proposals.csv"
    inputs = [model, labelled.frames, "--proposals", proposals, *labelled.camera_option]
    cost = run(*PRODUCT, "rescore", *inputs, "-o", table, runs=runs)
    before, after = scored(labelled, proposals), scored(labelled, table)
    count = sum(map(len, read_detections(proposals).values()))
    print_header("set", "boxes", *FIGURES, "wall ms a box", "CPU ms a box")
    print_row(folder.name, "proposed", *before.figures.values(), "", "", decimals=3)
    print_figures(folder.name, "rescored", after, cost.each(count))
    print_header("AP", *before.ap_by_object)
    print_row("proposed", *before.ap_by_object.values(), decimals=3)
    print_row("rescored", *after.ap_by_object.values(), decimals=3)


def ranging(labelled: LabelledSet, scratch: Path, options: list[str]) -> None:
    table, proposals = scratch / "ranged.csv", labelled.folder / "proposals.csv"
    inputs = [labelled.frames, "--proposals", proposals, *labelled.camera_option]
    run(*PRODUCT, "range", *inputs, *labelled.tracking_options, *options, "-o", table)
    print_figures(labelled.folder.name, "range", scored(labelled, table), ())


def false_alarms(labelled: LabelledSet, scratch: Path, frames: Path, options: list[str]) -> None:
    table = scratch / "alarms.csv"
    run(*PRODUCT, "detect", trained(labelled, scratch), frames, "-o", table, *options)
    alarms, count = len(read_detections(table)), len(list_images(frames))
    print_row(labelled.folder.name, count, alarms, f"{100 * alarms / count:.1f} %")


def training(labelled: LabelledSet, scratch: Path, runs: int) -> None:
    """In a process that has trained before, as the training node has, and as a new command."""
    templates, model = labelled.templates, scratch / "model.npz"
    warm_ms = call(lambda: train(templates).save(model), runs + 1).wall_ms
    command_ms = min(
        run(*PRODUCT, "train", templates, "-o", scratch / f"{index}.npz").wall_ms
        for index in range(runs)
    )
    frame_ms = frame_cost(
        lambda frames: [*BASELINE, templates, frames, "-o", scratch / "found.csv"],
        linked(scratch / "sample", list_images(labelled.frames)[:50]),
        runs,
        scratch / "few",
    ).wall_ms
    times = (warm_ms / 1000, warm_ms / frame_ms, command_ms / 1000, command_ms / frame_ms)
    print_row(labelled.folder.name, *times, frame_ms)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("sets", nargs="+", metavar="SET", help="a set's folder, or 'demo'")
    parser.add_argument("--runs", type=int, default=1, help="take the fastest of so many")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--no-baseline", action="store_true", help="run the package alone")
    mode.add_argument("--proposals", action="store_true", help="rescore each proposals.csv")
    mode.add_argument("--range", action="store_true", help="range each proposals.csv")
    mode.add_argument("--training", action="store_true", help="time the training")
    mode.add_argument(
        "--false-alarms", type=Path, metavar="FRAMES", help="images without any of the objects"
    )
    arguments, options = parser.parse_known_args()
    if options and (arguments.training or arguments.proposals):
        parser.error(f"this mode does not run detect: {' '.join(options)}")
    if arguments.false_alarms:
        print_header("model of", "frames", "with a detection", "share")
    elif arguments.training:
        in_frames = "in baseline frames"
        print_header("set", "train() s", in_frames, "command s", in_frames, "baseline ms a frame")
    elif not arguments.proposals:
        print_header("set", "detector", *FIGURES, "wall ms", "CPU ms")
    for name in arguments.sets:
        with scratch_folder() as scratch:
            labelled = LabelledSet.named(name, scratch)
            if arguments.false_alarms:
                false_alarms(labelled, scratch, arguments.false_alarms, options)
            elif arguments.range:
                ranging(labelled, scratch, options)
            elif arguments.training:
                training(labelled, scratch, arguments.runs)
            elif arguments.proposals:
                rescoring(labelled, scratch, arguments.runs)
            else:
                detection(labelled, scratch, arguments.runs, options, arguments.no_baseline)


if __name__ == "__main__":
    main()
