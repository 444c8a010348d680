"""Where objects may be: features, their votes, and the modes of those."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from .comparison import glance
from .fusion import seek_modes
from .library import Library
from .patterns import Grids, Shapes
from .pyramid import Pyramid
from .sift import Features
from .votes import Votes, cast_votes, unit_sizes_px

_VOTES_PER_FEATURE = 4
_MIN_PROBABILITY = 0.01
_MIN_UNIT_PX = 6.0
_MIN_LIKENESS = 0.15
_TINT_SD = 0.2
_LOG_GAIN_SD = 1.2

# The fusion kernel's radii.
_REACH_UNITS = 0.7
_REACH_LOG_SIZE = 0.5
_REACH_RADIANS = 0.6
_FEATURE_LEVER_UNITS = 0.3
"""A feature's own scale and angle say as much of the warp as a second feature this far away."""


@dataclass(frozen=True, eq=False)
class Proposals:
    """Templates (n,), their warps (n, 3, 3), and the weight of the votes for each (n,)."""

    templates: Ints
    warps: Floats
    supports: Floats


def propose(
    features: Features,
    library: Library,
    shapes: Shapes,
    grids: Grids,
    pyramid: Pyramid,
    planes: Ints,
    max_distances: int,
) -> Proposals:
    """Proposals for verification, best supported first.

    A false proposal costs only time here, so each feature votes for several of its neighbours, and
    a glance at the frame under each vote weighs it. `planes` is each template's number of colours
    to compare, and 0 for a template that is not to be proposed.
    """
    prediction = library.classifier.predict(features.descriptors, max_distances)
    matches = prediction.neighbours
    probabilities = np.take_along_axis(
        prediction.probabilities, library.classifier.labels[matches], 1
    )
    wanted = np.append(planes, 0)[library.templates[matches]] > 0
    wanted &= (wanted.cumsum(1) <= _VOTES_PER_FEATURE) & (probabilities > _MIN_PROBABILITY)
    voters, ranks = np.nonzero(wanted)
    order = np.argsort(library.templates[matches[voters, ranks]], kind="stable")
    voters, ranks = voters[order], ranks[order]
    votes = cast_votes(
        library,
        shapes,
        features.frames[voters],
        matches[voters, ranks],
        probabilities[voters, ranks],
    )
    votes = votes[unit_sizes_px(votes.warps) > _MIN_UNIT_PX]
    correlation, tint, log_gain = glance(pyramid, grids, votes.templates, votes.warps, planes).T
    likeness = (1 + correlation) ** 2 / 4
    likeness *= np.exp(-((tint / _TINT_SD) ** 2 + (log_gain / _LOG_GAIN_SD) ** 2) / 2)
    votes.weights[:] = np.sqrt(votes.weights) * likeness**2
    return _fuse(votes[likeness > _MIN_LIKENESS])


def _fuse(votes: Votes) -> Proposals:
    """Fuse each template's votes in position, size and roll, and fit a warp to each mode's."""
    warps, sizes_px = votes.warps, unit_sizes_px(votes.warps)
    roll = np.arctan2(warps[:, 1, 0] - warps[:, 0, 1], warps[:, 0, 0] + warps[:, 1, 1])
    traits = np.column_stack([np.log(sizes_px), np.cos(roll), np.sin(roll)])
    traits /= _REACH_LOG_SIZE, _REACH_RADIANS, _REACH_RADIANS
    # Each vote's terms in the normal equations of an affine fit.
    seen = np.column_stack([votes.points_px, np.ones(len(warps))])[:, :, None]
    known = np.linalg.solve(warps, seen)
    lever = np.diag([1, 1, 0]) * _FEATURE_LEVER_UNITS**2
    terms = np.hstack([known * known.transpose(0, 2, 1) + lever, known * seen.transpose(0, 2, 1)])
    terms[:, 3:] += (warps @ lever).transpose(0, 2, 1)
    modes = seek_modes(
        votes.templates,
        warps[:, :2, 2],
        _REACH_UNITS * sizes_px,
        traits,
        votes.weights,
        terms.reshape(-1, 18),
    )
    order = np.argsort(-modes.densities)
    equations = modes.means[order].reshape(-1, 2, 3, 3)
    fitted = np.linalg.solve(equations[:, 0], equations[:, 1]).transpose(0, 2, 1)
    return Proposals(
        votes.templates[modes.leaders[order]], np.ascontiguousarray(fitted), modes.densities[order]
    )
