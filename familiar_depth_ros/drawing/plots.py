"""Plots of an evaluation, and of range and time to collision."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager, get_font
from matplotlib.lines import Line2D

from ..errors import MediaError
from ..evaluation import RIGHT_DEPTH_ERROR, Evaluation
from ..sightings import Sighting
from ..support.atomic import writing
from ..support.ownership import signed_write
from .lettering import font_files

_SUFFIXES = (".png", ".svg", ".pdf", ".jpg")
_MOST_LEGEND_ENTRIES = 10  # As many as there are colours.
_TRACK_COLOURS = [f"C{index}" for index in (3, 1, 0, 2, 4, 5, 6, 8, 9)]  # C7 is grey, as the rest.
_LONGEST_TTC_S = 20.0  # Longer ones would squeeze those that matter.
_UNDATED: dict[str, Any] = {
    ".svg": {"metadata": {"Date": None}},
    ".pdf": {"metadata": {"CreationDate": None}},
}
_STYLE = {
    "svg.hashsalt": "",  # Else its ids are random.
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


def check_plot_name(path: Path) -> None:
    """Raise `MediaError` unless a plot can have this file's format."""
    if path.suffix.lower() not in _SUFFIXES:
        raise MediaError(f"{path}: a plot is written as {', '.join(_SUFFIXES)}")


def save_plots(path: Path, evaluation: Evaluation) -> None:
    """Write precision against recall, and depth against truth if any hit has both."""
    has_depths = any(isfinite(found.depth_m + true.depth_m) for found, true in evaluation.hits)
    panels = [_precision_recall, _depths] if has_depths else [_precision_recall]
    with saved_figure(path, (4.8 * len(panels), 4.2), evaluation.rankings) as figure:
        for index, draw in enumerate(panels):
            draw(figure.add_subplot(1, len(panels), index + 1), evaluation)


def save_range_plot(
    path: Path, sightings: Sequence[Sighting], span: tuple[float, float], timed: bool
) -> None:
    """Write depth over time, above the time to collision if anything closes.

    The tracks that come closest to a collision get a colour and a name, and the rest are grey.
    Detections without a track are dots, coloured by their object.
    """
    series: dict[str, list[Sighting]] = {}
    for each in sorted(sightings, key=_urgency):
        if isfinite(each.min_depth_m) or isfinite(each.min_ttc_s):
            series.setdefault(f"{each.name} #{each.id}" if each.id else each.name, []).append(each)
    labels, groups = list(series)[: len(_TRACK_COLOURS)], list(series.values())
    closes = any(isfinite(each.min_ttc_s) for each in sightings)
    with saved_figure(path, (9.6, 6.0 if closes else 3.6), labels) as figure:
        panels = figure.subplots(2 if closes else 1, sharex=True, squeeze=False)[:, 0]
        _draw_tracks(panels, [each for group in groups[len(labels) :] for each in group], "0.8")
        named = zip(groups, _TRACK_COLOURS, strict=False)
        if lines := [_draw_tracks(panels, group, colour) for group, colour in named]:
            panels[0].legend(lines, [*map(plain, labels)], loc="upper left", bbox_to_anchor=(1, 1))
        panels[0].set(ylim=(0, 1.05 * abs(panels[0].get_ylim()[1])), ylabel="Depth (m)")
        panels[-1].set_xlabel("Time (s)" if timed else "Frame")
        if span[0] < span[1]:
            panels[-1].set_xlim(span)
        if closes:
            top_s = min(1.05 * panels[1].get_ylim()[1], _LONGEST_TTC_S)
            panels[1].set(ylim=(0, top_s), ylabel="Time to collision (s)")


def _urgency(sighting: Sighting) -> tuple[float, ...]:
    times = min(_LONGEST_TTC_S, sighting.min_ttc_s), sighting.min_depth_m
    return tuple(np.nan_to_num(times, nan=np.inf))


def _draw_tracks(panels: Sequence[Axes], sightings: Sequence[Sighting], colour: str) -> Line2D:
    """As one broken line in each panel, since thousands of lines would take Matplotlib minutes."""
    gap = (np.nan,) * 4
    samples = [gap, *(sample for each in sightings for sample in (*each.samples, gap))]
    time, depth_m, sd_m, ttc_s = np.array(samples).T
    style: dict[str, Any] = {"color": colour, "linewidth": 1.5, "marker": ".", "markersize": 3}
    if len(sightings) == 1:
        panels[0].fill_between(time, depth_m - sd_m, depth_m + sd_m, color=colour, alpha=0.1, lw=0)
    if len(panels) > 1:
        panels[1].plot(time, ttc_s, **style)
    return panels[0].plot(time, depth_m, **style)[0]


@contextmanager
def saved_figure(
    path: Path, size_inches: tuple[float, float], names: Iterable[str]
) -> Iterator[Figure]:
    """A figure in our style, with fonts for `names`, that is then saved without a date."""
    check_plot_name(path)
    fonts = font_files("".join(names))
    for file in fonts[1:]:
        fontManager.addfont(file)
    style = {**_STYLE, "font.family": [get_font(file).family_name for file in fonts]}
    with rc_context(style):  # type: ignore[arg-type, unused-ignore]
        yield (figure := Figure(figsize=size_inches, constrained_layout=True))
        with writing(path), signed_write(path) as temporary:
            figure.savefig(temporary, dpi=120, **_UNDATED.get(path.suffix.lower(), {}))


def plain(text: str) -> str:
    """A pair of dollar signs would start a formula, and a legend omits what begins with `_`."""
    return " " * text.startswith("_") + text.replace("$", r"\$")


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
        labels.append(plain(f"{name}  {evaluation.ap_by_object[name]:.2f}"))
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
