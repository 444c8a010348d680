"""Giving each recording its share of another detector's boxes."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from ..errors import MediaError, SettingError
from ..media.formats import is_bag
from ..media.frames import Source
from ..media.tables import ProposalTable, read_proposals
from .tree import EACH_INPUT, Recording

_log = logging.getLogger(__name__)


def with_proposals(
    recordings: Sequence[Recording], table: str | PathLike[str] | None
) -> list[Recording]:
    """The recordings with their boxes, or `MediaError`.

    Args:
        table: One whose column `input` has the recordings' names, or a path with `{input}`. A bag
            serves as well; None stands for each recording itself, which must be one.
    """
    if table is None:
        if not any(is_bag(each.path) for each in recordings):
            raise SettingError("give --proposals, unless the input is a bag that holds the boxes")
        return [replace(each, proposals=each.path) for each in recordings]
    if EACH_INPUT in str(table) or is_bag(Path(table)):
        return [replace(each, proposals=Path(each.fill(str(table)))) for each in recordings]
    by_input = read_proposals(Path(table))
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
    return [replace(r, proposals=by_input.get(r.name, ProposalTable({}, {}))) for r in recordings]


def proposals_of(recording: Recording, topic: str | None, images: Source) -> ProposalTable | None:
    """A recording's boxes. Its own table, or its bag's `topic`, is read only now."""
    if not isinstance(path := recording.proposals, Path):
        return path
    if is_bag(path):
        from ..media.bag_proposals import read_bag_proposals  # An optional extra.

        return read_bag_proposals(path, topic, images)
    if path == recording.path:
        raise MediaError(f"{path} is no bag, and so holds no boxes")
    by_input = read_proposals(path)
    if len(by_input) > 1 and recording.name not in by_input:
        raise MediaError(f"{path}: it has several inputs, and none is {recording.name!r}")
    return by_input.get(recording.name) or next(iter(by_input.values()), ProposalTable({}, {}))


def check_in_pixels(proposals: ProposalTable, recording: Recording) -> None:
    """Raise `MediaError` for boxes that are shares of the image."""
    edges = (max(found.box) for boxes in proposals.boxes.values() for found in boxes)
    if 0 < max(edges, default=0) <= 1:
        raise MediaError(
            f"{recording.path}: the boxes run from 0 to 1, but must be in pixels, or need "
            "--network-width-px 1 --network-height-px 1"
        )
