"""Fit the score to labelled sets, and judge it on sets that were left out.

Each argument is one fold: sets, joined by commas, that share objects or scenes. Give real ones and
many composed ones. Each fold is scored by a scorer that was fitted to the others, which gives the
table of score against precision. `--write` then fits all, and writes `scorer.json` and the
`evidence.json` of the alignment's three levels.
"""

import argparse
import json
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import numpy as np
from harness import LabelledSet, print_header, print_row, scratch_folder
from monotonic_network import fit_network
from scipy.optimize import minimize
from score_examples import HIT, MISTAKE, SCORED, UNCLEAR, Examples, joined, set_examples

from familiar_depth_ros.alignment import evidence
from familiar_depth_ros.alignment.evidence import LEVEL_NAMES, TERMS, Network
from familiar_depth_ros.alignment.patterns import FINE
from familiar_depth_ros.geometry.suppression import leaders
from familiar_depth_ros.media.images import list_images
from familiar_depth_ros.recognition import scoring
from familiar_depth_ros.recognition.cues import INPUTS
from familiar_depth_ros.recognition.scoring import Scorer, name_terms

SECONDING_LOG_ODDS = 1.0
"""An object's odds are its best fit's, so its much poorer fits are no examples of a hit."""
SAME_PRINT_AGREEMENT, SAME_PRINT_DISAGREEING, SAME_PRINT_HUE_ERROR = 0.7, 0.2, 0.15
BANDS = 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1.0


def heads(examples: Examples, log_odds: np.ndarray, across_names: bool) -> np.ndarray:
    """For each row, the index of the best one that shows the same object."""
    order, result = np.lexsort((-log_odds, examples.frames)), np.empty(len(log_odds), int)
    for part in np.split(order, np.flatnonzero(np.diff(examples.frames[order])) + 1):
        result[part] = part[leaders(examples.boxes[part], examples.labels[part], across_names)]
    return result


def is_telling(examples: Examples) -> np.ndarray:
    """Which rows may teach the odds. A mistake on the same print would teach distrust of prints.

    Nothing tells other colours in grey, and only the softmax tells a twin that was taught too.
    """
    term, hits = dict(zip(TERMS, examples.terms.T, strict=True)), examples.outcomes == HIT
    same_print = np.tanh(term["worst_half_agreement"]) > SAME_PRINT_AGREEMENT
    same_print &= examples.inputs[:, list(INPUTS).index("disagreeing")] < SAME_PRINT_DISAGREEING
    true = heads(examples, 1.0 * hits, True)
    has_twin = hits[true] & (term["hue_error"] < SAME_PRINT_HUE_ERROR)
    has_twin &= examples.labels != examples.labels[true]
    return hits | ((examples.outcomes == MISTAKE) & ~(same_print & ((term["grey"] > 0) | has_twin)))


def fit_level(examples: Examples) -> Network:
    """A first fit to all hits tells which are each object's best, and the second takes those."""
    terms, signs = examples.terms, np.array(list(TERMS.values()))
    hits, weights, used = examples.outcomes == HIT, examples.weights, is_telling(examples)
    odds = fit_network(terms[used][::4], hits[used][::4], weights[used][::4], signs).log_odds(terms)
    used &= ~hits | (odds > odds[heads(examples, odds, False)] - SECONDING_LOG_ODDS)
    return fit_network(terms[used], hits[used], weights[used], signs)


def hypotheses(examples: Examples, fine: Network) -> Examples:
    """The scorer's examples, with the odds that this network gives their fits."""
    scored = examples.where(examples.levels == SCORED)
    scored.inputs[:, list(INPUTS).index("fit_log_odds")] = fine.log_odds(scored.terms)
    return scored


def fit_scorer(examples: Examples) -> Scorer:
    """The network learns each name by itself, and the softmax then which of several is right."""
    used, signs = examples.where(is_telling(examples)), np.array(list(INPUTS.values()))
    network = fit_network(used.inputs, used.outcomes == HIT, used.weights, signs)
    used = examples.where(examples.outcomes != UNCLEAR)
    odds, hits = network.log_odds(used.inputs), used.outcomes == HIT
    places, terms = heads(used, odds, True), name_terms(used.inputs, odds)
    weights = np.bincount(places, hits * used.weights, len(places))

    def loss(name_weights: np.ndarray) -> float:
        logits = terms @ name_weights
        logits = np.clip(logits - logits[places], -50, 50)
        totals = np.bincount(places, np.exp(logits), len(places))
        return weights @ np.log(totals + 1e-30) - (hits * used.weights) @ logits

    start = np.append(1.0, np.zeros(terms.shape[1] - 1))
    return Scorer(network, minimize(loss, start, method="L-BFGS-B").x)


def final_scores(examples: Examples, scorer: Scorer) -> np.ndarray:
    """The score of each hypothesis as users get it, and 0 for one that loses its place."""
    odds, scores = scorer.network.log_odds(examples.inputs), np.zeros(len(examples.frames))
    places = heads(examples, odds, True)
    for frame in np.unique(examples.frames):
        rows = np.flatnonzero(examples.frames == frame)
        scores[rows] = scorer.scores(examples.inputs[rows], odds[rows], places[rows])
    return scores * (heads(examples, scores, True) == np.arange(len(scores)))


def print_calibration(name: str, examples: Examples, scorer: Scorer) -> None:
    """The share of hits, and the number, of the detections that score in each band."""
    scores = final_scores(examples, scorer)
    counted = (examples.outcomes != UNCLEAR) & (examples.frames > 0)
    bands, hits = np.digitize(scores[counted], BANDS, True), examples.outcomes[counted] == HIT
    cells = [hits[bands == band] for band in range(1, len(BANDS))]
    print_row(name, *(f"{cell.mean():.2f} ({len(cell)})" if len(cell) else "" for cell in cells))


def table(network: Network, names: Iterable[str]) -> dict[str, np.ndarray]:
    rows = dict(zip(names, network.weights, strict=True))
    return rows | {"biases": network.biases, "gains": network.gains}


def write(tables: dict[str, dict[str, np.ndarray]], path: Path) -> None:
    """As JSON with one row of weights on each line."""

    def lines(rows: dict[str, np.ndarray]) -> str:
        numbers = (json.dumps(row.astype(float).round(3).tolist()) for row in rows.values())
        return ",\n".join(f'  "{name}": {row}' for name, row in zip(rows, numbers, strict=True))

    parts = (f' "{name}": {{\n{lines(rows)}\n }}' for name, rows in tables.items())
    path.write_text("{\n" + ",\n".join(parts) + "\n}\n")


def write_weights(examples: Examples) -> None:
    levels = {level: fit_level(examples.where(examples.levels == level)) for level in LEVEL_NAMES}
    write({LEVEL_NAMES[n]: table(each, TERMS) for n, each in levels.items()}, evidence.WEIGHTS_PATH)
    network, name_weights = fit_scorer(hypotheses(examples, levels[FINE]))
    tables = {"odds": table(network, INPUTS), "names": {"weights": name_weights}}
    write(tables, scoring.WEIGHTS_PATH)


def print_left_out(name: str, fitted: Examples, left_out: Examples) -> None:
    fine = fit_level(fitted.where(fitted.levels == FINE))
    print_calibration(name, hypotheses(left_out, fine), fit_scorer(hypotheses(fitted, fine)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folds", nargs="+", metavar="SET[,SET...]")
    parser.add_argument("--others", type=Path, help="a folder of photos without any of the objects")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    others = list_images(arguments.others) if arguments.others else []
    sets = [(n, name) for n, fold in enumerate(arguments.folds) for name in fold.split(",")]
    with scratch_folder() as scratch:
        parts = [
            set_examples(LabelledSet.named(name, scratch), n, others[n :: len(sets)])
            for n, (_, name) in enumerate(sets)
        ]
    examples = joined(parts)
    folds = np.repeat([fold for fold, _ in sets], [len(part.levels) for part in parts])
    print_header("Left out", *(f"{low} to {high}" for low, high in pairwise(BANDS)))
    for fold in range(len(arguments.folds) if len(arguments.folds) > 1 else 0):
        name = ", ".join(Path(name).name for n, name in sets if n == fold)
        print_left_out(name, examples.where(folds != fold), examples.where(folds == fold))
    if arguments.write:
        write_weights(examples)


if __name__ == "__main__":
    main()
