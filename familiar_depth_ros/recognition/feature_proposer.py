"""Where objects may be: features, their votes, and the modes of those."""

import numpy as np

from ..alignment.verification import Fits
from ..geometry.suppression import ranks_within
from ..support.arrays import Flags, Floats, Ints
from ..support.compiled import kernel
from .fusion import seek_modes
from .search import Proposals, Search
from .votes import Votes, cast_votes, weigh_matches

CLEAR_SUPPORT = 1.5
"""A weight of votes that chance seldom gives."""

_POINTS_PER_CELL = (5, 10)
"""Few, because one good feature is enough to propose an object. With (3, 8), clutter in the same
cell crowds out one in fifteen of the small or partly hidden ones."""
_MATCHES = 12
"""Of each feature. With 8 or with 20, slightly fewer objects are found."""

# How many go on from each step to the next: so many for each feature, and so many more. Twice as
# many find no more, because stray votes then pile up.
_THUMBNAILS = (1.5, 120)
_FUSED_VOTES = (0.35, 120)
_LONG_SHOTS = (0.04, 44)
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

    prediction = catalogue.database.classifier.predict(
        features.descriptors, max_distances, _MATCHES
    )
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
    fused = votes[_best_votes(votes.weights, firsts[chosen], quota(*_FUSED_VOTES))]
    return Proposals(_fuse(fused, catalogue.labels, quota(*_LONG_SHOTS)))


def _best_votes(weights: Floats, firsts: Flags, count: int) -> Ints:
    """The `count` heaviest, and each feature's first choice that has some weight.

    Without those, the clearest of many copies would use up the quota.
    """
    return np.flatnonzero(_largest(weights, count) | firsts & (weights > _FIRST_CHOICE_WEIGHT))


def _largest(values: Floats, count: int) -> Flags:
    """Which are the `count` largest of the positive values."""
    return values > (np.partition(values, -count - 1)[-count - 1] if len(values) > count else 0)


def _fuse(votes: Votes, labels: Ints, long_shots: int) -> Fits:
    """Fuse each template's votes in position, size and roll, and fit a warp to the best modes."""
    reaches_px, traits, equations = _describe(votes.warps, votes.points_px)
    centres_px = votes.warps[:, :2, 2]
    modes = seek_modes(votes.templates, centres_px, reaches_px, traits, votes.weights, equations)
    order = np.argsort(-modes.densities)
    templates, supports = votes.templates[modes.leaders[order]], modes.densities[order]
    kept = supports > CLEAR_SUPPORT
    weak = np.s_[np.count_nonzero(kept) :]
    turns = ranks_within(labels[templates[weak]])
    kept[weak] = _largest(supports[weak] / (1 + turns) ** _CROWDING_POWER, long_shots)
    sides = modes.means[order[kept]].reshape(-1, 2, 3, 3)
    warps = np.linalg.solve(sides[:, 0], sides[:, 1]).transpose(0, 2, 1)
    return Fits.proposed(templates[kept], warps, supports[kept])


@kernel
def _describe(warps: Floats, points_px: Floats) -> tuple[Floats, Floats, Floats]:
    """Of n votes: the kernel's (n,) reaches, the (n, 3) size and roll in units of its radius, and
    the (n, 18) terms on both sides of the normal equations of an affine fit."""
    reaches_px, traits = np.empty(len(warps)), np.empty((len(warps), 3))
    terms, lever = np.empty((len(warps), 2, 3, 3)), _FEATURE_LEVER_UNITS**2
    for n in range(len(warps)):
        xx, xy, yx, yy = warps[n, 0, 0], warps[n, 0, 1], warps[n, 1, 0], warps[n, 1, 1]
        area, radius = xx * yy - xy * yx, np.hypot(xx + yy, yx - xy) * _REACH_RADIANS
        reaches_px[n] = _REACH_UNITS * np.sqrt(area)
        traits[n, 0] = np.log(area) / (2 * _REACH_LOG_SIZE)
        traits[n, 1], traits[n, 2] = (xx + yy) / radius, (yx - xy) / radius
        seen = np.float64(points_px[n, 0]), np.float64(points_px[n, 1]), 1.0
        x, y = seen[0] - warps[n, 0, 2], seen[1] - warps[n, 1, 2]
        known = (yy * x - xy * y) / area, (xx * y - yx * x) / area, 1.0
        for i in range(3):
            for j in range(3):
                terms[n, 0, i, j] = known[i] * known[j] + lever * (i < 2) * (i == j)
                terms[n, 1, i, j] = known[i] * seen[j] + lever * (i < 2) * warps[n, j, i]
    return reaches_px, traits, terms.reshape(len(warps), 18)
