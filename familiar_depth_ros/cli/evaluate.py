"""`familiar-depth evaluate`."""

import json
from argparse import Namespace
from math import isnan

from ..errors import MediaError
from ..evaluation import FIGURES, Evaluation, evaluate
from ..media.tables import read_detections, read_truth, unknown_names
from .terminal import remark


def run(arguments: Namespace) -> None:
    truth, detections = read_truth(arguments.truth), read_detections(arguments.detections)
    evaluation = evaluate(truth, detections)
    if not evaluation.rankings:
        raise MediaError(f"{arguments.truth}: there is no true box to find")
    if detections and truth.keys().isdisjoint(detections):
        names = f"{next(iter(truth))!r} and {next(iter(detections))!r}"
        remark(f"warning: the tables have no frame in common; their first are {names}")
    found_names = {found.name for boxes in detections.values() for found in boxes}
    true_names = {true.name for boxes in truth.values() for true in boxes}
    if strange := unknown_names(found_names, true_names):
        remark(f"warning: the truth has no {strange}")
    if arguments.plot:
        from ..drawing.plots import save_plots

        save_plots(arguments.plot, evaluation)
    print(_as_json(evaluation) if arguments.json else _as_table(evaluation))


def _as_json(evaluation: Evaluation) -> str:
    figures = {name: None if isnan(value) else value for name, value in evaluation.figures.items()}
    return json.dumps({**figures, "ap_by_object": evaluation.ap_by_object}, indent=2)


def _as_table(evaluation: Evaluation) -> str:
    lines = [
        f"{name:<10} {'-' if isnan(value) else format(value, '.3f'):>5}  {FIGURES[name]}"
        for name, value in evaluation.figures.items()
    ]
    width = max(map(len, ["object", *evaluation.rankings]))
    lines += ["", f"{'object':<{width}}     ap   true   hits  false"]
    for name, ranking in evaluation.rankings.items():
        counts = (ranking.wanted, ranking.hits.sum(), (~ranking.hits).sum())
        ap = evaluation.ap_by_object[name]
        lines.append(f"{name:<{width}}  {ap:.3f}" + "".join(f"{count:7d}" for count in counts))
    return "\n".join(lines)
