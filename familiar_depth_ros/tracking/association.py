"""Which detection belongs to which track, by the assignment of least total cost."""

from collections.abc import Sequence

import numpy as np

from ..detection import Detection
from ..support.arrays import Floats
from .track import Track

# Standard deviations between a track's box and its detection's.
_CENTRE_SD_SIZES = 0.15
"""Three of them stay short of the next of a row of identical objects."""
_LOG_SIZE_SD = 0.25
"""Wide, because a box shrinks when something cuts it."""
_WANDER_SIZES_PER_S = 2.0
"""Added to `_CENTRE_SD_SIZES` for each second unseen, if the track's patch was not found."""
_MAX_CENTRE_SD_SIZES = 0.6
_FOUND_CORRELATION = 0.7
_SLIVER_PX = 1.0

# Costs are twice the negative log likelihood.
_MAX_COST = 14.0
_OTHER_NAME_COST = 8.0
"""A network that wavers between car and truck keeps its track, if the box stays where it is."""
_JUNIOR_COST = 2.0
_WEAKER_COST = 2.0
"""Times 1 - score: of two boxes of one object, the stronger continues its track."""
_FORBIDDEN = 1e6


def associate(
    tracks: Sequence[Track], found: Sequence[Detection], boxes: Floats, size_px: tuple[float, float]
) -> dict[int, Track]:
    """The track of each detection that has one, by its index. `boxes` (n, 4) are the detections'.

    A detection that comes with an id belongs to the track of that id, and to no other.
    """
    if not tracks or not found:
        return {}
    costs = _box_costs(tracks, boxes, size_px)
    costs += [[_track_cost(track)] for track in tracks]
    costs += [_WEAKER_COST * (1 - each.score) if 0 <= each.score <= 1 else 0.0 for each in found]
    names = np.array([track.seen.name for track in tracks])[:, None]
    renamed = names != np.array([each.name for each in found])
    for column, each in enumerate(found):
        for rival in each.rivals:
            renamed[:, column] &= names[:, 0] != rival.name
    costs += _OTHER_NAME_COST * renamed
    if any(each.id for each in found):
        given = np.array([each.id for each in found])
        same = np.array([track.seen.id for track in tracks])[:, None] == given
        costs = np.where(same, np.where(given == "", costs, 0.0), _FORBIDDEN)
    return {column: tracks[row] for row, column in pair_off(costs, _MAX_COST)}


def pair_off(costs: Floats, max_cost: float) -> list[tuple[int, int]]:
    """The rows and columns of the cheapest pairing, whose pairs cost less than `max_cost`."""
    from scipy.optimize import linear_sum_assignment

    # Capped, a pair beyond the gate costs as much as no pair, and cannot displace a good one.
    rows, columns = linear_sum_assignment(np.fmin(costs, max_cost))
    pairs = zip(rows.tolist(), columns.tolist(), strict=True)
    return [(row, column) for row, column in pairs if costs[row, column] < max_cost]


def _track_cost(track: Track) -> float:
    """Of two tracks at one place, the one that is longer known and was just reported goes on."""
    return _JUNIOR_COST * (
        (track.unseen_frames > 1) + (track.image_velocity is None) + (not track.id)
    )


def _box_costs(tracks: Sequence[Track], boxes: Floats, size_px: tuple[float, float]) -> Floats:
    """(tracks, n), between the parts of the boxes that are in the image."""
    expected = _in_view(np.array([track.box for track in tracks]), size_px)[:, None]
    boxes = _in_view(boxes, size_px)
    blind_s = [[0.0 if t.correlation > _FOUND_CORRELATION else t.unseen_s] for t in tracks]
    sds = np.minimum(
        _CENTRE_SD_SIZES + _WANDER_SIZES_PER_S * np.array(blind_s), _MAX_CENTRE_SD_SIZES
    )
    sizes, expected_sizes = boxes[:, 2:] - boxes[:, :2], expected[..., 2:] - expected[..., :2]
    moved = boxes - expected
    offsets = (moved[..., :2] + moved[..., 2:]) / (2 * np.maximum(sizes, expected_sizes))
    return (
        (offsets**2).sum(2) / sds**2
        + 2 * np.log(sds / _CENTRE_SD_SIZES)
        + (np.log(sizes / expected_sizes) ** 2).mean(2) / _LOG_SIZE_SD**2
    )


def _in_view(boxes: Floats, size_px: tuple[float, float]) -> Floats:
    """A box that lies outside keeps a sliver there, which matches no box in view."""
    inside = np.empty_like(boxes)
    inside[:, :2] = np.minimum(np.maximum(boxes[:, :2], 0), boxes[:, 2:] - _SLIVER_PX)
    inside[:, 2:] = np.maximum(np.minimum(boxes[:, 2:], size_px), inside[:, :2] + _SLIVER_PX)
    return inside
