"""Giving each recording its share of another detector's boxes."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from ..errors import MediaError
from ..media.tables import Proposals, read_proposals
from .tree import EACH_INPUT, Recording

_log = logging.getLogger(__name__)


def with_proposals(recordings: Sequence[Recording], table: str | PathLike[str]) -> list[Recording]:
    """The recordings with their boxes, or `MediaError`.

    Args:
        table: One whose column `input` has the recordings' names, or a path with `{input}`.
    """
    if EACH_INPUT in str(table):
        return [replace(each, proposals=Path(each.fill(str(table)))) for each in recordings]
    by_input = _read(Path(table))
    if len(recordings) == 1 and len(by_input) == 1:
        return [replace(recordings[0], proposals=by_input.popitem()[1])]
    if "" in by_input:
        raise MediaError(
            f"{table}: with several recordings, give each row's in a column input, "
            f"or put {EACH_INPUT} in the table's name"
        )
    if strange := by_input.keys() - {each.name for each in recordings}:
        problem = f"{table}: no recording is named {min(strange)!r}; one is {recordings[0].name!r}"
        if len(strange) == len(by_input):
            raise MediaError(problem)
        _log.warning(problem)
    return [replace(r, proposals=by_input.get(r.name, Proposals({}, {}))) for r in recordings]


def proposals_of(recording: Recording) -> Proposals | None:
    """A recording's own table is read only when its turn comes."""
    if isinstance(table := recording.proposals, Path):
        by_input = _read(table)
        if len(by_input) > 1 and recording.name not in by_input:
            raise MediaError(f"{table}: it has several inputs, and none is {recording.name!r}")
        return by_input.get(recording.name) or next(iter(by_input.values()), Proposals({}, {}))
    return table


def _read(table: Path) -> dict[str, Proposals]:
    by_input = read_proposals(table)
    frames = (boxes for each in by_input.values() for boxes in each.boxes.values())
    if 0 < max((max(found.box) for boxes in frames for found in boxes), default=0) <= 1:
        raise MediaError(f"{table}: the boxes run from 0 to 1, but must be in pixels")
    return by_input
