"""An evaluation as two plots: precision against recall, and depth against truth."""

from math import isfinite
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..errors import MediaError
from ..evaluation import RIGHT_DEPTH_ERROR, Evaluation
from ..support.atomic import writing
from ..support.ownership import signed_write

_SUFFIXES = (".png", ".svg", ".pdf", ".jpg")
_MOST_LEGEND_ENTRIES = 10  # As many as there are colours.
_STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "grid.color": "0.92",
    "legend.fontsize": 9,
    "legend.edgecolor": "none",
}


def save_plots(path: Path, evaluation: Evaluation) -> None:
    """Write both plots to one file; only the first if no hit has a depth and a true depth."""
    if path.suffix.lower() not in _SUFFIXES:
        raise MediaError(f"{path}: a plot is written as {', '.join(_SUFFIXES)}")
    has_depths = any(isfinite(found.depth_m + true.depth_m) for found, true in evaluation.hits)
    panels = [_precision_recall, _depths] if has_depths else [_precision_recall]
    with rc_context(_STYLE):  # type: ignore[arg-type, unused-ignore]
        figure = Figure(figsize=(4.8 * len(panels), 4.2), constrained_layout=True)
        for index, draw in enumerate(panels):
            draw(figure.add_subplot(1, len(panels), index + 1), evaluation)
        with writing(path), signed_write(path) as temporary:
            figure.savefig(temporary, dpi=120)


def _precision_recall(axes: Axes, evaluation: Evaluation) -> None:
    lines, labels, colours = [], [], _colours(evaluation)
    for name, ranking in evaluation.rankings.items():
        recall, precision = ranking.recall[ranking.hits], ranking.precision[ranking.hits]
        lines += axes.step(
            np.r_[0 * recall[:1], recall],
            np.r_[precision[:1], precision],
            where="pre",
            color=colours[name],
            linewidth=2,
            marker="o",
            markevery=[-1] if len(recall) else None,
        )
        # A pair of dollar signs would start a formula.
        labels.append(f"{name}  {evaluation.ap_by_object[name]:.2f}".replace("$", r"\$"))
    if len(lines) <= _MOST_LEGEND_ENTRIES:
        axes.legend(lines, labels, title="Average precision", loc="best")
    axes.set(xlim=(0, 1.03), ylim=(0, 1.03), xlabel="Recall", ylabel="Precision")
    axes.set_title(f"Mean average precision {evaluation.figures['map']:.2f}")


def _depths(axes: Axes, evaluation: Evaluation) -> None:
    hits = [pair for pair in evaluation.hits if isfinite(pair[0].depth_m + pair[1].depth_m)]
    true_m, found_m = np.array([(true.depth_m, found.depth_m) for found, true in hits]).T
    # A few wild depths must not squeeze the rest into a corner, so they are drawn at the edge.
    ends = np.array([0.85 * true_m.min(), 1.15 * true_m.max()])
    band = ends * (1 - RIGHT_DEPTH_ERROR), ends * (1 + RIGHT_DEPTH_ERROR)
    axes.fill_between(ends, *band, color="0.9", label=f"within {100 * RIGHT_DEPTH_ERROR:.0f} %")
    axes.plot(ends, ends, color="0.6", linewidth=1, zorder=1)
    colour_of = _colours(evaluation)
    colours = [colour_of[true.name] for _, true in hits]
    axes.scatter(true_m, found_m.clip(*ends), 14, colours, alpha=0.8, linewidths=0, clip_on=False)
    axes.legend(loc="upper left")
    axes.set(xlim=ends, ylim=ends, xlabel="True depth (m)", ylabel="Estimated depth (m)")
    axes.set_title(f"Median depth error {100 * evaluation.figures['depth_p50']:.1f} %")


def _colours(evaluation: Evaluation) -> dict[str, str]:
    return {name: f"C{index}" for index, name in enumerate(evaluation.rankings)}
