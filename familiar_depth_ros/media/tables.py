"""Detections, sightings and truth as CSV tables."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator, Sequence
from math import isfinite, nan, sqrt
from pathlib import Path
from typing import NamedTuple, TextIO

from ..detection import Detection
from ..evaluation import TruthBox
from ..geometry.boxes import Box
from ..sightings import Sighting
from .spreadsheets import Row, as_text, format_lines, read_rows

_EDGES = ("x0", "y0", "x1", "y1")
_PLACE = ("depth_m", "depth_sd_m", "x_m", "y_m", "relative_depth")
_ORIENTATION = ("qx", "qy", "qz", "qw")
_VELOCITY = ("vx_mps", "vy_mps", "vz_mps")
_MOTION = (*_ORIENTATION, "angle_sd_rad", *_VELOCITY, "ttc_s")
_RIVAL = ("rival", "rival_score")
COLUMNS = (
    "image",
    "object",
    "score",
    *_EDGES,
    *_PLACE,
    "id",
    "time_s",
    *_MOTION,
    *_RIVAL,
    "miss_m",
)
WORLD_COLUMNS = tuple(f"world_{name}" for name in ("x_m", "y_m", "z_m", *_ORIENTATION, *_VELOCITY))
"""They follow `COLUMNS` if the input has camera poses."""
SIGHTING_COLUMNS = (
    *("input", "object", "id", "first_time_s", "last_time_s", "frames", "min_depth_m", "min_ttc_s"),
    *("score", "rival", "rival_score", "best_image", "best_time_s", "x0", "y0", "x1", "y1"),
)
# Readers take an angle as the arc cosine of a dot product, where six digits would cost 0.1°.
_QUATERNION_DIGITS = 10
_LONGEST_HEADER = 1000  # characters
_MOST_NAMES = 5  # In a message, which is one line.


class ProposalTable(NamedTuple):
    """One recording's detections, and the times of the frames that have one, by frame name."""

    boxes: dict[str, list[Detection]]
    times_s: dict[str, float]


def read_detections(path: Path) -> dict[str, list[Detection]]:
    """The detections or proposals of each frame, by the frame's name."""
    detections: dict[str, list[Detection]] = {}
    for row in _detection_rows(path):
        detections.setdefault(row.text("image"), []).extend(_detections(row))
    return detections


def read_proposals(path: Path) -> dict[str, ProposalTable]:
    """As `read_detections`, for each name in the column `input`; that is empty if there is none."""
    by_input: dict[str, ProposalTable] = {}
    for row in _detection_rows(path):
        boxes, times_s = by_input.setdefault(row.text("input", ""), ProposalTable({}, {}))
        boxes.setdefault(frame := row.text("image"), []).extend(_detections(row))
        if isfinite(time_s := row.number("time_s", nan)):
            times_s[frame] = time_s
    return by_input


def parse_rows(text: str) -> Iterator[tuple[str, str, Detection]]:
    """The input, the frame and the detection of each row of a table that we have written."""
    for line, cells in enumerate(csv.DictReader(io.StringIO(text))):
        row = Row(Path(), line, cells, decimal_comma=False)
        yield from ((row.text("input", ""), row.text("image"), each) for each in _detections(row))


def read_truth(path: Path) -> dict[str, list[TruthBox]]:
    """The true boxes of each frame, by its name. A row with only a name says that it has none."""
    truth: dict[str, list[TruthBox]] = {}
    further = (*_ORIENTATION, "vz_mps")
    for row in read_rows(path, ("image", "object"), _EDGES, ("depth_m", "ignore"), further):
        in_frame = truth.setdefault(row.text("image"), [])
        if not _is_bare(row):
            in_frame.append(_truth_box(row))
    return truth


def is_results(path: Path) -> bool:
    """Whether a file's header has a score and a depth, as no table of truth or proposals has."""
    with path.open(errors="replace") as file:
        header = file.readline(_LONGEST_HEADER).rstrip().split(",")
    return {"object", "score"} <= {*header} and not {"depth_m", "min_depth_m"}.isdisjoint(header)


def unknown_names(names: Iterable[str], known: Collection[str]) -> str:
    """The first few of a table's `names` that are not `known`, as words; empty if there is none."""
    meant = {name.casefold(): name for name in known}
    strange = sorted({*names} - {*known}, key=lambda name: (name.casefold() not in meant, name))
    return ", ".join(
        f"{name!r} (only the case differs from {meant[name.casefold()]!r})"
        if name.casefold() in meant
        else repr(name)
        for name in strange[:_MOST_NAMES]
    )


def _detection_rows(path: Path) -> Iterator[Row]:
    further = ("time_s", *_MOTION, "rival_score", "miss_m")
    return read_rows(path, ("image", "object"), ("score", *_EDGES), _PLACE, further)


def _is_bare(row: Row) -> bool:
    return not any(row.cells.get(column) for column in ("object", *_EDGES))


def _detections(row: Row) -> list[Detection]:
    return [] if _is_bare(row) else [_detection(row)]


def _detection(row: Row) -> Detection:
    box = _box(row)
    depth_m, depth_sd_m, x_m, y_m, relative_depth = _numbers(row, _PLACE)
    qx, qy, qz, qw, angle_sd_rad, vx_mps, vy_mps, vz_mps, ttc_s = _numbers(row, _MOTION)
    axis_sd_rad = angle_sd_rad / sqrt(3)  # The table has only the trace.
    rival, rival_score = row.text("rival", ""), row.number("rival_score", nan)
    return Detection(
        row.text("object"),
        row.number("score"),
        box,
        position_m=(x_m, y_m, depth_m),
        position_sd_m=(nan, nan, depth_sd_m),
        relative_depth=relative_depth,
        id=row.text("id", ""),
        rivals=(Detection(rival, rival_score, box),) if rival and isfinite(rival_score) else (),
        orientation=(qx, qy, qz, qw),
        orientation_sd_rad=(axis_sd_rad, axis_sd_rad, axis_sd_rad),
        velocity_mps=(vx_mps, vy_mps, vz_mps),
        ttc_s=ttc_s,
        miss_m=row.number("miss_m", nan),
    )


def _truth_box(row: Row) -> TruthBox:
    depth_m, vz_mps, qx, qy, qz, qw = _numbers(row, ("depth_m", "vz_mps", *_ORIENTATION))
    if depth_m <= 0:
        raise row.error("depth_m", "must be above 0, or empty if unknown")
    if qx == qy == qz == qw == 0:
        raise row.error("qw", "belongs to no orientation; leave qx to qw empty if it is unknown")
    name, ignore = row.text("object"), row.flag("ignore")
    orientation = (qx, qy, qz, qw) if isfinite(qx + qy + qz + qw) else None
    return TruthBox(name, _box(row), depth_m, ignore, orientation, vz_mps)


def _numbers(row: Row, columns: Sequence[str]) -> list[float]:
    return [row.number(column, nan) if column in row.cells else nan for column in columns]


def _box(row: Row) -> Box:
    box = Box(*(row.number(edge) for edge in _EDGES))
    if box.width < 0 or box.height < 0:
        edge = "x1" if box.width < 0 else "y1"
        raise row.error(edge, "is before the box's start; give two corners, not a size")
    return box


class TableWriter:
    """Writes the header at once, and then one row for each detection."""

    def __init__(self, file: TextIO, exact_boxes: bool = False) -> None:
        self._file, self._exact_boxes = file, exact_boxes
        file.write(format_lines([COLUMNS]))

    def write(self, frame: str, detections: Iterable[Detection], time_s: float = nan) -> None:
        """Add one frame's rows."""
        self._file.write(format_rows(frame, detections, (), time_s, self._exact_boxes))


def format_rows(
    frame: str,
    detections: Iterable[Detection],
    more: Sequence[str] = (),
    time_s: float = nan,
    exact_boxes: bool = False,
    with_world: bool = False,
) -> str:
    """One frame's rows, each ending in `more`. Boxes are rounded to 0.01 px unless exact."""
    frame, time, more = as_text(frame), time_cell(time_s), [*map(as_text, more)]
    return format_lines(
        (
            frame,
            *_cells(found, time, exact_boxes),
            *(_world_cells(found) if with_world else ()),
            *more,
        )
        for found in detections
    )


def _world_cells(found: Detection) -> tuple[str, ...]:
    """Positions are to a micrometre, since a fixed frame's origin may be far away."""
    pose = found.world_pose
    return (
        *(f"{each:.6f}" if isfinite(each) else "" for each in found.world_position_m),
        *(number_cell(q, _QUATERNION_DIGITS) for q in (pose.orientation if pose else (nan,) * 4)),
        *map(number_cell, found.world_velocity_mps),
    )


def _cells(found: Detection, time: str, exact_box: bool) -> tuple[str | float, ...]:
    x_m, y_m, depth_m = found.position_m
    rival = found.rivals[0] if found.rivals else None
    return (
        as_text(found.name),
        f"{found.score:.7g}",
        *(float(edge) if exact_box else f"{edge:.2f}" for edge in found.box),
        *map(number_cell, (depth_m, found.depth_sd_m, x_m, y_m, found.relative_depth)),
        as_text(found.id),
        time,
        *(number_cell(each, _QUATERNION_DIGITS) for each in found.orientation),
        *map(number_cell, (found.angle_sd_rad, *found.velocity_mps, found.ttc_s)),
        *((as_text(rival.name), f"{rival.score:.7g}") if rival else ("", "")),
        number_cell(found.miss_m),
    )


def number_cell(value: float, digits: int = 6) -> str:
    """Empty for an unknown."""
    return f"{value:.{digits}g}" if isfinite(value) else ""


def time_cell(time_s: float) -> str:
    """To a microsecond, however long the recording."""
    return f"{time_s:.6f}".rstrip("0").removesuffix(".") if isfinite(time_s) else ""


def format_sightings(recording: str, sightings: Iterable[Sighting], timed: bool) -> str:
    """One recording's rows. Unless it is `timed`, its times are frame numbers and are left out."""

    def time(value: float) -> str:
        return time_cell(value if timed else nan)

    return format_lines(
        (
            *map(as_text, (recording, each.name, each.id)),
            *map(time, (each.first_time, each.last_time)),
            each.frames,
            *map(number_cell, (each.min_depth_m, each.min_ttc_s)),
            number_cell(each.score, 7),
            as_text(each.rival),
            number_cell(each.rival_score, 7),
            as_text(each.best_image),
            time(each.best_time),
            *(f"{edge:.2f}" for edge in each.box),
        )
        for each in sightings
    )
