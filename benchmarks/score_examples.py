"""What the pipeline measures on a labelled set, with the truth of each measurement."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from compose_set import hide
from harness import LabelledSet

from familiar_depth_ros import Box, Camera, DetectorSettings, train
from familiar_depth_ros.alignment.frame import Frame
from familiar_depth_ros.alignment.patterns import FINE, MEDIUM
from familiar_depth_ros.alignment.verification import Fits
from familiar_depth_ros.evaluation import TruthBox
from familiar_depth_ros.geometry.rotations import from_quaternion
from familiar_depth_ros.geometry.suppression import pairwise_iou
from familiar_depth_ros.geometry.warps import jacobians
from familiar_depth_ros.media.images import list_images, read_image
from familiar_depth_ros.media.tables import read_truth
from familiar_depth_ros.recognition.catalogue import Catalogue
from familiar_depth_ros.recognition.cues import INPUTS, examine, scorer_inputs
from familiar_depth_ros.recognition.lookalikes import settle_repeats
from familiar_depth_ros.recognition.pipeline import find, pose
from familiar_depth_ros.recognition.search import Search

MAX_FRAMES = 250
VIDEO_STEP, GREY_STEP = 10, 4
SHRINK, TURNED_RAD = 0.8, 0.9
NEAR_MISS_IOU = 0.35
"""Such a fit may yet be aligned. A hypothesis has its final box, and is a hit or a mistake."""
HIT, MISTAKE, UNCLEAR = 1, 0, -1
SCORED = -1
"""The level of a hypothesis, beside the levels of detail of single fits."""
COMPOSED_WEIGHT = 0.25
"""Composed sets are many, and would otherwise drown what only real photos show."""


class Examples(NamedTuple):
    """Every fit that the search made, and every hypothesis: one row each.

    Attributes:
        terms: Of the fit, or of the hypothesis's best fit.
        inputs: The scorer's; zeros for a fit.
        frames: A number for each image. It is negative for a grey, smaller or partly hidden copy.
    """

    terms: np.ndarray
    inputs: np.ndarray
    levels: np.ndarray
    outcomes: np.ndarray
    weights: np.ndarray
    frames: np.ndarray
    labels: np.ndarray
    boxes: np.ndarray

    def where(self, chosen: np.ndarray) -> "Examples":
        return Examples(*(column[chosen] for column in self))


def joined(parts: Sequence[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def set_examples(labelled: LabelledSet, number: int, others: Sequence[Path]) -> Examples:
    """Of the set's frames, of some of them in grey or hidden, and of `others` that show none."""
    model, truth = train(labelled.templates), read_truth(labelled.folder / "truth.csv")
    catalogue, camera = Catalogue(model.objects, model.database), labelled.camera
    paths = list_images(labelled.frames)
    paths = paths[:: VIDEO_STEP if labelled.is_video else len(paths) // MAX_FRAMES + 1]
    weight, parts = COMPOSED_WEIGHT if labelled.about.get("composed") else 1.0, []
    for index, path in enumerate([*paths, *others]):
        image, frame = read_image(path), number * 10_000 + 3 * index + 1
        present = truth.get(path.name, ()) if index < len(paths) else ()
        shots = {frame: image}
        if present and index % GREY_STEP == 0:
            shots[-frame] = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        if present and catalogue.grids.flat.all():  # Or such faces would have to be perfect.
            shots[-frame - 1] = partly_hidden(image, present, index)
        size_px = image.shape[1::-1]
        lens = camera if camera and index < len(paths) else Camera.centred(size_px, size_px[0])
        for shot, pixels in shots.items():
            search = Search(catalogue, DetectorSettings(), Frame(pixels, lens))
            parts += frame_examples(search, present, shot, weight)
        if weight != COMPOSED_WEIGHT:  # Real frames are few, and at another size give other fits.
            pixels = cv2.resize(image, None, None, SHRINK, SHRINK, cv2.INTER_AREA)
            search = replace(search, frame=Frame(pixels, lens.resized(pixels.shape[1::-1])))
            smaller = [replace(each, box=Box(*np.multiply(each.box, SHRINK))) for each in present]
            parts += frame_examples(search, smaller, -frame - 2, weight)
    return joined(parts)


def frame_examples(
    search: Search, truth: Sequence[TruthBox], frame: int, weight: float
) -> Iterator[Examples]:
    catalogue, verifier, made = search.catalogue, search.verifier, []
    fit = verifier.fit

    def recorded(start: Fits, *levels: int) -> Fits:
        made.append((levels[-1], fit(start, *levels)))
        return made[-1][1]

    def examples(level: int, fits: Fits, inputs: np.ndarray, boxes: np.ndarray) -> Examples:
        boxes = np.clip(boxes, 0, search.frame.size_px * 2)
        exact = catalogue.grids.flat[fits.templates] & (weight == COMPOSED_WEIGHT)
        axes = np.where(exact, jacobians(fits.warps)[..., 0] @ (1, 1j), np.nan)
        names = list(map(catalogue.name_of, fits.templates))
        found = outcomes(names, boxes, axes, truth, 0.5 if level == SCORED else NEAR_MISS_IOU)
        levels, weights, frames = (np.full(len(fits), each) for each in (level, weight, frame))
        labels = catalogue.labels[fits.templates]
        return Examples(
            verifier.terms(fits), np.float32(inputs), levels, found, weights, frames, labels, boxes
        )

    verifier.fit = recorded
    hypotheses = settle_repeats(find(search), search)
    if made:  # The finer levels need the best of what was dropped, or they learn too few mistakes.
        dropped = made[0][1].ranked()[len(made[0][1].hopeful()) :]
        recorded(recorded(dropped[:12], MEDIUM), FINE)
    for level, fits in made:
        fits = fits[np.isfinite(fits.log_odds)]
        yield examples(
            level, fits, np.zeros((len(fits), len(INPUTS))), catalogue.boxes_and_labels(fits)[0]
        )
    if frame % 2:  # A track's fits have no votes of this frame.
        hypotheses = [replace(each, fits=each.fits.carried()) for each in hypotheses]
    if hypotheses := pose(search, examine(hypotheses, search)):
        heads = Fits.joined([each.fits[:1] for each in hypotheses])
        boxes = np.array([each.detection.box for each in hypotheses])
        yield examples(SCORED, heads, scorer_inputs(hypotheses), boxes)


def outcomes(
    names: list[str],
    boxes: np.ndarray,
    axes: np.ndarray,
    truth: Sequence[TruthBox],
    near_iou: float,
) -> np.ndarray:
    """A miss that has `near_iou`, and a fit on an object that is to be ignored, are UNCLEAR.

    `axes` holds the direction of a fit's x as a complex number where the truth is exact, and else
    NaN. There a near miss is a MISTAKE. A turned fit is UNCLEAR, since the print may be symmetric.
    """
    result, exact = np.full(len(boxes), MISTAKE), np.isfinite(axes)
    for true in sorted(truth, key=lambda true: not true.ignore):
        iou = pairwise_iou(boxes, np.array([true.box]))[:, 0]
        own = np.array([true.name in (name, "*") for name in names], bool)
        near = iou > (0.05 if true.ignore else np.where(exact, 0.65, near_iou))
        result[own & near & (result != HIT)] = UNCLEAR
        if exact.any():
            own &= ~(
                abs(np.angle(axes / complex(*from_quaternion(true.orientation)[:2, 0])))
                > TURNED_RAD
            )
        result[own & (iou >= 0.5 + 0.25 * exact) & (not true.ignore)] = HIT
    return result


def partly_hidden(image: np.ndarray, truth: Sequence[TruthBox], seed: int) -> np.ndarray:
    """The frame with another part of itself over one side of each object."""
    random, hidden = np.random.default_rng(seed), image.copy()
    for true in truth:
        edges = np.clip(true.box, 0, image.shape[1::-1] * 2).astype(int)
        hide(random, hidden, Box(*edges), image[::-1, ::-1])
    return hidden
