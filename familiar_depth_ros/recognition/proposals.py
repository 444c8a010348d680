"""Where objects may be: features, their votes, and the modes of those."""

import numpy as np

from ..alignment.verification import CLEAR_SUPPORT, Fits, Verifier
from ..features.sift import Features
from ..geometry.warps import unit_sizes_px
from ..support.arrays import Floats, Ints
from .catalogue import Catalogue
from .fusion import seek_modes
from .votes import Votes, cast_votes

_VOTES_PER_FEATURE = 6
_MIN_UNIT_PX = 6.0

# What goes on from each step to the next.
_THUMBNAILS_PER_FEATURE = 2.2
_FUSED_PER_FEATURE = 0.45
_MIN_VOTES = 200
_LONG_SHOTS_PER_FEATURE = 0.05
_MIN_LONG_SHOTS = 90

# The fusion kernel's radii.
_REACH_UNITS = 0.7
_REACH_LOG_SIZE = 0.5
_REACH_RADIANS = 0.6
_FEATURE_LEVER_UNITS = 0.3
"""A feature's own scale and angle say as much of the warp as a second feature this far away."""


def propose(
    features: Features, catalogue: Catalogue, verifier: Verifier, max_distances: int
) -> Fits:
    """Proposals for verification, best supported first.

    A false proposal costs only time here, so a feature may vote for several of its neighbours, and
    a thumbnail of the frame under each vote weighs it.
    """
    database = catalogue.database
    prediction = database.classifier.predict(features.descriptors, max_distances)
    matches = prediction.neighbours[:, :_VOTES_PER_FEATURE]
    labels, templates = database.classifier.labels[matches], database.templates[matches].ravel()
    probabilities = np.take_along_axis(prediction.probabilities, labels, 1)
    promise = (probabilities / np.arange(1, matches.shape[1] + 1)).ravel()
    chosen = np.flatnonzero(np.append(catalogue.rigid, False)[templates])
    chosen = chosen[_largest(promise[chosen], _THUMBNAILS_PER_FEATURE * len(features) + _MIN_VOTES)]
    chosen = chosen[np.argsort(templates[chosen], kind="stable")]
    votes = cast_votes(
        database,
        catalogue.shapes,
        features.frames[chosen // matches.shape[1]],
        matches.ravel()[chosen],
        np.sqrt(probabilities.ravel()[chosen]),
    )
    votes = votes[unit_sizes_px(votes.warps) > _MIN_UNIT_PX]
    votes.weights[:] *= verifier.thumbnail_similarity(votes.templates, votes.warps) ** 2
    modes = _fuse(votes[_largest(votes.weights, _FUSED_PER_FEATURE * len(features) + _MIN_VOTES)])
    well_supported = np.count_nonzero(modes.supports > CLEAR_SUPPORT)
    return modes[
        : well_supported + max(_MIN_LONG_SHOTS, int(_LONG_SHOTS_PER_FEATURE * len(features)))
    ]


def _largest(values: Floats, count: float) -> Ints:
    """Where the `count` largest values are, in no order."""
    if len(values) <= count:
        return np.arange(len(values))
    return np.argpartition(-values, int(count))[: int(count)]


def _fuse(votes: Votes) -> Fits:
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
    return Fits.proposed(votes.templates[modes.leaders[order]], fitted, modes.densities[order])
