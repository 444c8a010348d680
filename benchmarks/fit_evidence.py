"""Fit the weights of `recognition/evidence.py` to labelled sets, and print them.

Give several sets of different objects and cameras, real ones and those of `compose_set.py`.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression

from familiar_depth_ros import DetectorSettings, train
from familiar_depth_ros.alignment.evidence import WEIGHTS, terms
from familiar_depth_ros.alignment.patterns import COARSE, FINE, MEDIUM
from familiar_depth_ros.evaluation import TruthBox
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.media.images import list_images, read_image
from familiar_depth_ros.media.tables import read_truth
from familiar_depth_ros.recognition.catalogue import Catalogue
from familiar_depth_ros.recognition.search import Search

MAX_FRAMES = 120
UNCLEAR = -1


def outcome(name: str, box: Box, truth: Sequence[TruthBox]) -> int:
    """1 for a hit, 0 for a mistake, and UNCLEAR for a near miss or a rival's name."""
    for true in truth:
        if true.name == name and not true.ignore and box.iou(true.box) >= 0.5:
            return 1
    for true in truth:
        near = box.iou(true.box.enlarged(2)) > 0.1 and 0.5 < box.area / true.box.area < 2
        ignored = true.ignore and box.intersection(true.box).area > box.area / 2
        if box.iou(true.box) >= 0.5 or (true.name == name and (near or ignored)):
            return UNCLEAR
    return 0


def examples(folder: Path, others: list[Path], grey: bool) -> Iterator[list[float]]:
    """The terms of each proposal's fit, and last its outcome."""
    model, truth = train(folder / "templates"), read_truth(folder / "truth.csv")
    catalogue = Catalogue(model.objects, model.database)
    frames = list_images(folder / "frames")
    for path in frames[:: len(frames) // MAX_FRAMES + 1] + others:
        image, present = read_image(path), () if path in others else truth.get(path.name, ())
        luma = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        search = Search(catalogue, DetectorSettings(), luma if grey else image, None)
        fits = search.verifier.fit(search.proposals(), COARSE, MEDIUM, FINE)
        values = np.column_stack(list(terms(fits.cues, fits.warps, fits.supports).values()))
        boxes = catalogue.shapes.boxes(fits.templates, fits.warps)
        for template, edges, row in zip(fits.templates, boxes, values, strict=True):
            box = Box(*edges).intersection(Box(0, 0, *luma.shape[::-1]))
            yield [*row, outcome(catalogue.name_of(template), box, present)]


def fit_weights(rows: np.ndarray) -> np.ndarray:
    rows = rows[np.isfinite(rows).all(1) & (rows[:, -1] != UNCLEAR)]
    fitted = LogisticRegression(C=3, solver="newton-cholesky").fit(rows[:, 1:-1], rows[:, -1])
    return np.append(fitted.intercept_, fitted.coef_)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--others", type=Path, help="a folder of photos without any of the objects")
    arguments = parser.parse_args()
    others, count = list_images(arguments.others) if arguments.others else [], len(arguments.sets)
    columns = []
    for grey in False, True:
        parts = (examples(each, others[n::count], grey) for n, each in enumerate(arguments.sets))
        columns.append(fit_weights(np.array([row for part in parts for row in part])))
    for name, in_colour, in_grey in zip(WEIGHTS, *columns, strict=True):
        print(f'    "{name}": ({in_colour:.1f}, {in_grey:.1f}),')


if __name__ == "__main__":
    main()
