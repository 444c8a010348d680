"""What each stage adds to the accuracy, from Chen and Liu's method alone upward."""

import argparse
from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import patch

from harness import DEMO, LabelledSet, print_header, print_row, scratch_folder

# isort: split
import numpy as np

from familiar_depth_ros import Camera, Detector, DetectorSettings, train
from familiar_depth_ros.evaluation import evaluate
from familiar_depth_ros.features.backgrounds import painted_backgrounds
from familiar_depth_ros.features.database import learn_database
from familiar_depth_ros.features.views import AS_SHOWN
from familiar_depth_ros.media.images import list_images, read_image
from familiar_depth_ros.media.tables import read_truth
from familiar_depth_ros.templates.folder import read_folder

FIGURES = ("found", "precision", "right", "depth_p50")


def by_area(jacobians: np.ndarray, _: np.ndarray, sizes: np.ndarray, *rest: object) -> tuple:
    """The usual range, from the square root of the best fit's area."""
    return np.log(sizes[0] / np.sqrt(abs(np.linalg.det(jacobians[0])))), np.nan


def measure(labelled: LabelledSet) -> None:
    folder = labelled.folder
    model, shown = train(folder / "templates"), read_folder(folder / "templates")
    backgrounds = (*shown.backgrounds, *painted_backgrounds())
    plain = replace(model, database=learn_database(shown.objects, backgrounds, viewpoints=AS_SHOWN))
    camera, truth = Camera.load(folder / "camera.yaml"), read_truth(folder / "truth.csv")
    votes, verified = DetectorSettings(method="votes"), DetectorSettings()
    area = patch("familiar_depth_ros.pose.depth.estimate_log_range", by_area)
    stages = [
        ("the paper's method", plain, votes, nullcontext()),
        ("+ more views", model, votes, nullcontext()),
        ("+ verification", model, verified, area),
        ("+ slant", model, verified, nullcontext()),
    ]
    if labelled.is_video:
        stages.append(("+ tracking", model, DetectorSettings(track=True), nullcontext()))
    for stage, learnt, settings, context in stages:
        detector, frames = Detector(learnt, settings), list_images(folder / "frames")
        with context:
            found = {path.name: detector.detect(read_image(path), camera) for path in frames}
        figures = evaluate(truth, found).figures
        print_row(folder.name, stage, *(figures[name] for name in FIGURES), decimals=3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=[DEMO])
    names = parser.parse_args().sets
    print_header("Set", "Stage", *FIGURES)
    with scratch_folder() as scratch:
        for name in names:
            measure(LabelledSet.named(name, scratch))


if __name__ == "__main__":
    main()
