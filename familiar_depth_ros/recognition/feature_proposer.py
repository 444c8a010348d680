"""Where objects may be: features, their votes, and the modes of those."""

import numpy as np

from ..alignment.verification import Fits
from ..geometry.suppression import ranks_within
from ..geometry.warps import unit_sizes_px
from ..support.arrays import Flags, Floats, Ints
from .fusion import seek_modes
from .search import Proposals, Search
from .votes import Votes, cast_votes, weigh_matches

CLEAR_SUPPORT = 1.5
"""A weight of votes that chance seldom gives."""

_POINTS_PER_CELL = (5, 10)
"""Few, because one good feature is enough to propose an object. With (3, 8), clutter in the same
cell crowds out one in fifteen of the small or partly hidden ones."""

# How many go on from each step to the next: so many for each feature, and so many more. Twice as
# many find no more, because stray votes then pile up.
_THUMBNAILS = (1.5, 120)
_FUSED_VOTES = (0.35, 120)
_LONG_SHOTS = (0.03, 36)
_PART_ALLOWANCE = 1.5
"""A search of a part of the frame gets that part of the second numbers, and half as many again."""
_FIRST_CHOICE_WEIGHT = 0.1
"""A feature that the classifier knows, with a passable thumbnail."""
_SURE_LIKENESS, _SURE_POWER = 0.4, 8
"""The least that a thumbnail counts for, times the classifier's probability to that power.
Something bright in front spoils the thumbnail of every right vote."""
_CROWDING_POWER = 0.75
"""An object's nth long shot is discounted by n to this power, so that an object whose look is
common, such as a white one, leaves the others their turn."""

# The fusion kernel's radii.
_REACH_UNITS = 0.7
_REACH_LOG_SIZE = 0.5
_REACH_RADIANS = 0.6
_FEATURE_LEVER_UNITS = 0.3
"""A feature's own scale and angle say as much of the warp as a second feature this far away."""


def propose_by_features(search: Search) -> Proposals:
    """Proposals for alignment: all that are well supported, and a few weak ones ("long shots").

    A false proposal costs only time here, so a feature votes for all of its neighbours in the
    database. One pixel of the frame weighs each vote, and then a thumbnail weighs the best.
    """
    catalogue, max_distances = search.catalogue, search.settings.search_distances
    if not catalogue.rigid.any():
        return Proposals()
    features, verifier = search.features(_POINTS_PER_CELL), search.verifier
    share = min(_PART_ALLOWANCE * search.share, 1.0)

    def quota(per_feature: float, more: int) -> int:
        return int(per_feature * len(features) + more * share)

    prediction = catalogue.database.classifier.predict(features.descriptors, max_distances)
    weights = weigh_matches(
        verifier.pyramid,
        features.frames,
        prediction.neighbours,
        prediction.probabilities,
        catalogue.voting_templates,
        catalogue.anchors,
        catalogue.labels,
        catalogue.middle_colours,
        verifier.planes,
    ).ravel()
    firsts = np.zeros(len(weights), bool)
    per_feature = prediction.neighbours.shape[1]
    best_ranks = weights.reshape(-1, per_feature).argmax(1)
    firsts[best_ranks + np.arange(len(features)) * per_feature] = True
    chosen = _best_votes(weights, firsts, quota(*_THUMBNAILS))
    matches = prediction.neighbours.ravel()[chosen]
    templates = catalogue.voting_templates[matches]
    order = np.argsort(templates, kind="stable")
    chosen, matches, templates = chosen[order], matches[order], templates[order]
    frames = features.frames[chosen // per_feature]
    votes = cast_votes(frames, catalogue.anchors[matches], templates, weights[chosen])
    likenesses = verifier.thumbnail_similarity(votes.templates, votes.warps) ** 2
    probabilities = prediction.probabilities[chosen // per_feature, catalogue.labels[templates]]
    floors = _SURE_LIKENESS * probabilities**_SURE_POWER * firsts[chosen]
    votes.weights[:] *= np.maximum(likenesses, floors)
    modes = _fuse(votes[_best_votes(votes.weights, firsts[chosen], quota(*_FUSED_VOTES))])
    clear = np.count_nonzero(modes.supports > CLEAR_SUPPORT)
    turns = ranks_within(catalogue.labels[modes.templates[clear:]])
    priorities = modes.supports[clear:] / (1 + turns) ** _CROWDING_POWER
    long_shots = clear + np.sort(_largest(priorities, quota(*_LONG_SHOTS)))
    return Proposals(modes[np.append(np.arange(clear), long_shots)])


def _best_votes(weights: Floats, firsts: Flags, count: int) -> Ints:
    """The `count` heaviest, and each feature's first choice that has some weight.

    Without those, the clearest of many copies would use up the quota.
    """
    kept = firsts & (weights > _FIRST_CHOICE_WEIGHT)
    kept[_largest(weights, count)] = True
    return np.flatnonzero(kept)


def _largest(values: Floats, count: int) -> Ints:
    """Where the `count` largest positive values are, in no order."""
    positive = np.flatnonzero(values > 0)
    if len(positive) <= count:
        return positive
    return positive[np.argpartition(-values[positive], count)[:count]]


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
