"""Fit the score to labelled sets, and judge it on sets that were left out.

Each argument is one fold: sets, joined by commas, that share objects or scenes. Give real ones and
many of `compose_set.py`. Each fold is scored by a network that was fitted to the others, which
gives the tables of score against precision. `--write` then fits all, and writes `evidence.json`.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import yaml
from compose_set import hide
from familiar_depth_ros.recognition.places import leaders
from harness import print_header, print_row
from monotonic_network import fit_network
from scipy.special import expit

from familiar_depth_ros import DetectorSettings, train
from familiar_depth_ros.alignment.evidence import LEVEL_NAMES, TERMS, WEIGHTS_PATH, Network
from familiar_depth_ros.alignment.patterns import COARSE, FINE, MEDIUM
from familiar_depth_ros.alignment.verification import Fits
from familiar_depth_ros.evaluation import TruthBox
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.geometry.suppression import pairwise_iou
from familiar_depth_ros.media.images import list_images, read_image
from familiar_depth_ros.media.tables import read_truth
from familiar_depth_ros.recognition.cascade import verify
from familiar_depth_ros.recognition.catalogue import Catalogue
from familiar_depth_ros.recognition.search import Search

MAX_FRAMES = 120
VIDEO_STEP, GREY_STEP = 10, 4
HIT, MISTAKE, UNCLEAR = 1, 0, -1
COMPOSED_WEIGHT = 0.3
"""Composed sets are many, and would otherwise drown what only real photos show."""
SECONDING_LOG_ODDS = 1.0
"""An object's score is its best fit's, so its much poorer fits are no examples of a hit."""
SAME_PRINT_AGREEMENT = 0.7
PROOFS = (
    # A grey print, such as a chessboard or a code, whose worst half agrees by over 0.85.
    ({"worst_half_agreement": 3.0, "grey": 10.0}, -10 - 3 * np.arctanh(0.85), 2.0),
    # A flat face whose best half agrees by over 0.65, whatever hides or outshines the rest.
    ({"flat_edges": 4.0}, -4 * np.arctanh(0.65), 1.5),
    # Against a flat face with print, of which not even a half agrees, however right its outline.
    ({"flat_edges": -10.0, "flat": 12.0, "log_detail": 2.2}, -16.0, -3.0),
)
BANDS = 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1.0


class Examples(NamedTuple):
    """Every fit that the search made, at every level of detail: one row each."""

    terms: np.ndarray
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


def outcomes(
    names: list[str], boxes: np.ndarray, exact: np.ndarray, truth: Sequence[TruthBox]
) -> np.ndarray:
    """A near miss, and a fit on an object that is to be ignored, are UNCLEAR.

    Where the fit's box and the truth are `exact`, a near miss is a wrong pose, and a MISTAKE.
    """
    result = np.full(len(boxes), MISTAKE)
    for true in sorted(truth, key=lambda true: not true.ignore):
        iou = pairwise_iou(boxes, np.array([true.box]))[:, 0]
        own = np.array([true.name in (name, "*") for name in names], bool)
        result[own & (iou > (0.05 if true.ignore else 0.35 + 0.3 * exact)) & (result != HIT)] = (
            UNCLEAR
        )
        result[own & (iou >= 0.5 + 0.25 * exact) & (not true.ignore)] = HIT
    return result


def frame_examples(
    catalogue: Catalogue, image: np.ndarray, truth: Sequence[TruthBox], frame: int, weight: float
) -> Iterator[Examples]:
    search = Search(catalogue, DetectorSettings(), image, None)
    verifier, made = search.verifier, []
    fit, proposals = verifier.fit, search.proposals()

    def recorded(start: Fits, level: int) -> Fits:
        made.append((level, fit(start, level)))
        return made[-1][1]

    verifier.fit = recorded
    verify(proposals, verifier, catalogue)
    # The finer levels also need the best of what was dropped, or they learn too few mistakes.
    dropped = made[0][1].ranked()[len(made[0][1].hopeful()) :]
    recorded(recorded(dropped[:12], MEDIUM), FINE)
    for level, fits in made:
        fits = fits[np.isfinite(fits.log_odds)]
        boxes, labels = catalogue.boxes_and_labels(fits)
        boxes = np.clip(boxes, 0, search.size_px * 2)
        exact = catalogue.grids.flat[fits.templates] & (weight == COMPOSED_WEIGHT)
        found = outcomes(list(map(catalogue.name_of, fits.templates)), boxes, exact, truth)
        levels, weights, frames = (np.full(len(fits), each) for each in (level, weight, frame))
        yield Examples(verifier.terms(fits), levels, found, weights, frames, labels, boxes)


def partly_hidden(image: np.ndarray, truth: Sequence[TruthBox], seed: int) -> np.ndarray:
    """The frame with another part of itself over one side of each object."""
    random, hidden = np.random.default_rng(seed), image.copy()
    for true in truth:
        edges = np.clip(true.box, 0, image.shape[1::-1] * 2).astype(int)
        hide(random, hidden, Box(*edges), image[::-1, ::-1])
    return hidden


def set_examples(folder: Path, number: int, others: Sequence[Path]) -> Examples:
    """Of the set's frames, of some of them in grey, and of `others` that show none of it."""
    about = yaml.safe_load((folder / "set.yaml").read_text())
    model, truth = (
        train(folder / about.get("templates", "templates")),
        read_truth(folder / "truth.csv"),
    )
    catalogue = Catalogue(model.objects, model.database)
    paths = list_images(folder / about.get("frames", "frames"))
    paths = paths[:: VIDEO_STEP if about["video"] else len(paths) // MAX_FRAMES + 1]
    shots = [(path, False) for path in (*paths, *others)] + [(p, True) for p in paths[::GREY_STEP]]
    weight, parts = COMPOSED_WEIGHT if about.get("composed") else 1.0, []
    for index, (path, grey) in enumerate(shots):
        image = read_image(path)
        image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if grey else image
        present = () if path in others else truth.get(path.name, ())
        parts += frame_examples(catalogue, image, present, number * 10_000 + index, weight)
        if present and catalogue.grids.flat.all():  # Or such faces would have to be perfect.
            image, frame = partly_hidden(image, present, index), number * 10_000 + 5000 + index
            parts += frame_examples(catalogue, image, present, frame, weight)
    return joined(parts)


def heads(examples: Examples, log_odds: np.ndarray, across_names: bool) -> np.ndarray:
    """For each fit, the index of the best one that shows the same object."""
    order, result = np.lexsort((-log_odds, examples.frames)), np.empty(len(log_odds), int)
    for part in np.split(order, np.flatnonzero(np.diff(examples.frames[order])) + 1):
        result[part] = part[leaders(examples.boxes[part], examples.labels[part], across_names)]
    return result


def fitted(examples: Examples) -> Network:
    """A first fit to all hits tells which are each object's best, and the second takes those."""
    signs, hits = np.array(list(TERMS.values())), examples.outcomes == HIT
    term = dict(zip(TERMS, examples.terms.T, strict=True))
    # In grey nothing tells the same print in other colours, which would teach distrust of prints.
    same_print = (term["grey"] > 0) & (np.tanh(term["worst_half_agreement"]) > SAME_PRINT_AGREEMENT)
    used = hits | ((examples.outcomes == MISTAKE) & ~same_print)
    first = fit_network(
        examples.terms[used][::4], hits[used][::4], examples.weights[used][::4], signs
    )
    odds = first.log_odds(examples.terms)
    used &= ~hits | (odds > odds[heads(examples, odds, False)] - SECONDING_LOG_ODDS)
    network = fit_network(examples.terms[used], hits[used], examples.weights[used], signs)
    return with_print_as_proof(network)


def with_print_as_proof(network: Network) -> Network:
    """Add the `PROOFS`, which the sets have too few examples of for the network to learn."""
    for proof in PROOFS:
        network = with_unit(network, *proof)
    return network


def with_unit(network: Network, slopes: dict[str, float], bias: float, gain: float) -> Network:
    """One more hidden unit, which adds from 0 to twice its gain. Gains are stored positive."""
    sign = 1 if gain > 0 else -1
    weights = np.column_stack([network.weights, [sign * slopes.get(name, 0) for name in TERMS]])
    biases = np.append(network.biases, sign * bias)
    biases[0] += gain
    return Network(weights, biases, np.append(network.gains, abs(gain)))


def print_calibration(name: str, examples: Examples, network: Network) -> None:
    """The share of hits, and the number, of the places whose best fit scores in each band."""
    odds = network.log_odds(examples.terms)
    counted = heads(examples, odds, True) == np.arange(len(odds))
    counted &= (examples.outcomes != UNCLEAR) & (examples.terms[:, list(TERMS).index("grey")] == 0)
    bands, hits = np.digitize(expit(odds[counted]), BANDS, True), examples.outcomes[counted] == HIT
    cells = [hits[bands == band] for band in range(1, len(BANDS))]
    print_row(name, *(f"{cell.mean():.2f} ({len(cell)})" if len(cell) else "" for cell in cells))


def write(networks: dict[int, Network], path: Path) -> None:
    def table(network: Network) -> str:
        rows = {**dict(zip(TERMS, network.weights, strict=True)), "biases": network.biases}
        rows["gains"] = network.gains
        return ",\n".join(
            f'  "{name}": {json.dumps(row.astype(float).round(3).tolist())}'
            for name, row in rows.items()
        )

    levels = (
        f' "{LEVEL_NAMES[level]}": {{\n{table(each)}\n }}' for level, each in networks.items()
    )
    path.write_text("{\n" + ",\n".join(levels) + "\n}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folds", nargs="+", metavar="SET[,SET...]")
    parser.add_argument("--others", type=Path, help="a folder of photos without any of the objects")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    others = list_images(arguments.others) if arguments.others else []
    sets = [(n, Path(each)) for n, fold in enumerate(arguments.folds) for each in fold.split(",")]
    parts = [set_examples(path, n, others[n :: len(sets)]) for n, (_, path) in enumerate(sets)]
    examples = joined(parts)
    folds = np.repeat([fold for fold, _ in sets], [len(part.levels) for part in parts])
    print_header("Left out", *(f"{low} to {high}" for low, high in pairwise(BANDS)))
    fine = examples.levels == FINE
    for fold in range(len(arguments.folds)):
        name = ", ".join(path.name for n, path in sets if n == fold)
        network = fitted(examples.where(fine & (folds != fold)))
        print_calibration(name, examples.where(fine & (folds == fold)), network)
    if arguments.write:
        levels = COARSE, MEDIUM, FINE
        write({n: fitted(examples.where(examples.levels == n)) for n in levels}, WEIGHTS_PATH)


if __name__ == "__main__":
    main()
