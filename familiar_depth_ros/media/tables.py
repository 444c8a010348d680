"""Detections and truth as CSV tables."""

import csv
from collections.abc import Iterable, Sequence
from math import isfinite, nan
from pathlib import Path
from typing import TextIO

from ..detection import Detection
from ..evaluation import TruthBox
from ..geometry.boxes import Box
from .spreadsheets import Row, as_text, read_rows

_EDGES = ("x0", "y0", "x1", "y1")
_MEASURES = ("depth_m", "depth_sd_m", "x_m", "y_m", "relative_depth")
COLUMNS = ("image", "object", "score", *_EDGES, *_MEASURES, "id")


def read_detections(path: Path) -> dict[str, list[Detection]]:
    """The detections or proposals of each frame, by the frame's name."""
    detections: dict[str, list[Detection]] = {}
    for row in read_rows(path, ("image", "object"), ("score", *_EDGES), _MEASURES):
        detection = Detection(
            row.text("object"),
            row.number("score"),
            _box(row),
            position_m=(row.number("x_m", nan), row.number("y_m", nan), row.number("depth_m", nan)),
            position_sd_m=(nan, nan, row.number("depth_sd_m", nan)),
            relative_depth=row.number("relative_depth", nan),
            id=row.text("id", ""),
        )
        detections.setdefault(row.text("image"), []).append(detection)
    return detections


def read_truth(path: Path) -> dict[str, list[TruthBox]]:
    """The true boxes of each frame, by the frame's name."""
    truth: dict[str, list[TruthBox]] = {}
    for row in read_rows(path, ("image", "object"), _EDGES, ("depth_m", "ignore")):
        depth_m = row.number("depth_m", nan)
        if depth_m <= 0:
            raise row.error("depth_m", "must be above 0, or empty if unknown")
        true = TruthBox(row.text("object"), _box(row), depth_m, row.flag("ignore"))
        truth.setdefault(row.text("image"), []).append(true)
    return truth


def _box(row: Row) -> Box:
    box = Box(*(row.number(edge) for edge in _EDGES))
    if box.width < 0 or box.height < 0:
        edge = "x1" if box.width < 0 else "y1"
        raise row.error(edge, "is before the box's start; give two corners, not a size")
    return box


class TableWriter:
    """Writes the header at once, and then one row for each detection."""

    def __init__(
        self, file: TextIO, exact_boxes: bool = False, more_columns: Sequence[str] = ()
    ) -> None:
        """Boxes are rounded to 0.01 px unless `exact_boxes`."""
        self._writer = csv.writer(file, lineterminator="\n")
        self._exact_boxes = exact_boxes
        self._writer.writerow((*COLUMNS, *more_columns))

    def write(self, frame: str, detections: Iterable[Detection], *more: str) -> None:
        """Add one frame's rows, each ending in `more`."""
        for found in detections:
            x_m, y_m, depth_m = found.position_m
            measures = (depth_m, found.depth_sd_m, x_m, y_m, found.relative_depth)
            self._writer.writerow(
                (
                    as_text(frame),
                    as_text(found.name),
                    f"{found.score:.7g}",
                    *(float(edge) if self._exact_boxes else f"{edge:.2f}" for edge in found.box),
                    *(f"{value:.6g}" if isfinite(value) else "" for value in measures),
                    *map(as_text, (found.id, *more)),
                )
            )
