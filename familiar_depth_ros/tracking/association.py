"""Which detection belongs to which track, by the assignment of least total cost."""

from collections.abc import Sequence

import numpy as np

from ..detection import Detection
from ..support.arrays import Floats
from ..support.compiled import inlined, kernel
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
    tracks: Sequence[Track], found: Sequence[Detection], size_px: tuple[float, float]
) -> dict[int, Track]:
    """The track of each detection that has one, by its index.

    A detection that comes with an id belongs to the track of that id, and to no other.
    """
    if not tracks or not found:
        return {}
    names = {name: row for row, name in enumerate({track.seen.name for track in tracks})}
    rows = [(*t.expected_box, _centre_sd(t), _track_cost(t), names[t.seen.name]) for t in tracks]
    columns = [(*each.box, *_name_costs(each, names)) for each in found]
    costs = _costs(np.array(rows, float), np.array(columns, float), *map(float, size_px))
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


def _name_costs(found: Detection, names: dict[str, int]) -> list[float]:
    """What it costs a track of each of the numbered names to go on with a detection."""
    own = _WEAKER_COST * (1 - found.score) if 0 <= found.score <= 1 else 0.0
    costs = [own + _OTHER_NAME_COST] * len(names)
    for each in found, *found.rivals:
        if each.name in names:
            costs[names[each.name]] = own
    return costs


def _centre_sd(track: Track) -> float:
    blind_s = 0.0 if track.correlation > _FOUND_CORRELATION else track.unseen_s
    return min(_CENTRE_SD_SIZES + _WANDER_SIZES_PER_S * blind_s, _MAX_CENTRE_SD_SIZES)


@kernel
def _costs(tracks: Floats, found: Floats, width_px: float, height_px: float) -> Floats:
    """(m, n). Only the parts of the boxes that are in the image are compared.

    Args:
        tracks: (m, 7): each one's box, `_centre_sd`, `_track_cost` and the number of its name.
        found: (n, 4 + names): each one's box and `_name_costs`.
    """
    costs = np.empty((len(tracks), len(found)))
    for row, track in enumerate(tracks):
        own = track[5] + 2 * np.log(track[4] / _CENTRE_SD_SIZES)
        for column, each in enumerate(found):
            costs[row, column] = own + each[4 + int(track[6])]
            for axis, limit in enumerate((width_px, height_px)):
                expected, expected_size = _in_view(track[axis], track[axis + 2], limit)
                middle, size = _in_view(each[axis], each[axis + 2], limit)
                offset = (middle - expected) / max(size, expected_size) / track[4]
                costs[row, column] += (
                    offset**2 + (np.log(size / expected_size) / _LOG_SIZE_SD) ** 2 / 2
                )
    return costs


@inlined
def _in_view(start: float, end: float, limit: float) -> tuple[float, float]:
    """The middle and the length. What lies outside keeps a sliver there, which matches no box."""
    start = min(max(start, 0.0), end - _SLIVER_PX)
    end = max(min(end, limit), start + _SLIVER_PX)
    return (start + end) / 2, end - start
