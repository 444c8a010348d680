"""The print's residuals: the colours of patches on the surface, against those in a close-up.

Each patch has its own gain, offset and noise. So the light may differ from side to side, and a
patch that is hidden or glares counts for little.
"""

from dataclasses import dataclass, field

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.compiled import inlined, kernel
from ...support.interpolation import bilinear
from ...support.least_squares import NO_SUMS, add_pair, cauchy, gain_and_correlation, pair_moments
from .equations import FOREGROUND, add_residuals, eye, pixel, rotated

_NOISE = 2.0
"""The least error that is expected of a colour, in grey levels."""
_ROUNDING = 0.2
"""In grey levels: a smaller contrast is an error of the sums."""
_FOREIGN_WEIGHT = 0.3
"""Of a pixel whose colour the solid lacks, against 1 more for one of its own."""
_KNOWN, _SEEN = 6, 7
"""The rows of the colours, below those that `add_residuals` reads."""

_NEAREST_VIEWS = 3
_NEAR_ENOUGH = 0.01
"""A view's weight is 1 / (this + 1 - cos of its angle), so that all within 8° count alike."""
_DOUBT_PER_RAD2 = 8.0
"""A view whose own pose is in doubt counts as if it were four deviations away."""
_MIN_VIEW_WEIGHT = 0.2
"""Of the nearest view's. Less changes nothing, and takes as long."""
_MIN_FACING_COSINE = 0.25
"""A patch that has turned further away is too foreshortened to compare."""


@kernel
def facing_patches(
    pose: Floats, directions: Floats, drifts_rad: Floats, views: Ints, planes: Floats, areas: Floats
) -> tuple[Ints, Floats]:
    """The numbers and weights of the nearest views' patches that face the camera.

    The arrays are those of an `Appearance` and of one of its prints.
    """
    x, y, z = eye(pose)
    scale = 1 / np.sqrt(x * x + y * y + z * z)
    x, y, z = x * scale, y * scale, z * scale
    nearness, shares, total = np.empty(len(directions)), np.zeros(len(directions)), 0.0
    for view in range(len(directions)):
        cosine = directions[view, 0] * x + directions[view, 1] * y + directions[view, 2] * z
        nearness[view] = 1 / (_NEAR_ENOUGH + _DOUBT_PER_RAD2 * drifts_rad[view] ** 2 + 1 - cosine)
    least = 0.0
    for _ in range(_NEAREST_VIEWS):
        best = 0
        for view in range(len(directions)):
            best = view if nearness[view] > nearness[best] else best
        if nearness[best] > least:
            least = max(least, _MIN_VIEW_WEIGHT * nearness[best])
            shares[best], total, nearness[best] = nearness[best], total + nearness[best], 0.0
    chosen, weights, count = np.empty(len(views), np.int64), np.empty(len(views)), 0
    for k in range(len(views)):
        cosine = planes[k, 3] * x + planes[k, 4] * y + planes[k, 5] * z
        chosen[count], weights[count] = k, shares[views[k]] / total * cosine * areas[k]
        count += weights[count] > 0 and cosine > _MIN_FACING_COSINE
    return chosen[:count], weights[:count]


@dataclass
class PatchEvidence:
    """The normal equations of some patches at a pose, for the solver.

    Attributes:
        samples: (n, 6): points of the surface and their opponent colours.
        spans: (patches, 2): where each patch's samples start and end.
        weights: (patches,).
        picture: (side, side, 4): a close-up's opponent colours, and their `FOREGROUND`.
        selectivity: A patch's weight is multiplied by its correlation to this power.
        correlations: (patches,): at the last pose.
    """

    samples: Floats
    spans: Ints
    weights: Floats
    picture: Floats
    focal_px: float
    selectivity: float
    correlations: Floats = field(init=False)

    def __call__(self, pose: Floats) -> Floats:
        system, patches = np.zeros((7, 7)), (self.samples, self.spans, self.weights)
        self.correlations = _add_patches(
            *patches, self.picture, pose, self.focal_px, self.selectivity, system
        )
        return system

    @property
    def correlation(self) -> float:
        """The weighted mean of the `correlations`; 0 without a patch."""
        return float(self.weights @ self.correlations / max(self.weights.sum(), 1e-9))


@kernel
def _add_patches(
    samples: Floats,
    spans: Ints,
    weights: Floats,
    picture: Floats,
    pose: Floats,
    focal_px: float,
    selectivity: float,
    system: Floats,
) -> Floats:
    """Add the residuals to the normal equations. Returns each patch's correlation."""
    correlations, side = np.empty(len(spans)), len(picture)
    for patch in range(len(spans)):
        own = samples[spans[patch, 0] : spans[patch, 1]]
        count = len(own)
        # A residual for each colour of each sample, one colour after the other.
        terms, robust = np.zeros((8, 3 * count), np.float32), np.empty(3 * count, np.float32)
        priors, variance, correlation = np.zeros(count, np.float32), 1.0, 0.0
        for i in range(count):
            x, y, z = rotated(pose, own[i, 0], own[i, 1], own[i, 2])
            u, v = pixel(pose, focal_px, side, x, y, z)
            if 0 <= u < side - 1 and 0 <= v < side - 1:
                priors[i] = max(
                    _FOREIGN_WEIGHT + picture[int(v + 0.5), int(u + 0.5), FOREGROUND], 0
                )
                for plane in range(3):
                    k = np.uint32(plane * count + i)
                    terms[0, k], terms[1, k], terms[2, k] = x, y, z
                    terms[_KNOWN, k] = own[i, 3 + plane]
                    terms[_SEEN, k], terms[3, k], terms[4, k] = bilinear(picture, u, v, plane)
            robust[i] = priors[i]
        luma, first, second = terms[5], terms[5, count:], terms[5, 2 * count :]
        for _ in range(2):  # The second time without what the first finds to be hidden.
            variance, correlation = _compare(terms, robust[:count])
            for i in range(count):
                squared = luma[i] * luma[i] + first[i] * first[i] + second[i] * second[i]
                robust[i] = priors[i] * cauchy(squared, np.float32(variance))
        weight = weights[patch] * max(correlation, 0.01) ** selectivity / variance
        _weigh(terms, robust, np.float32(weight))
        add_residuals(system, terms, robust, pose, focal_px)
        correlations[patch] = correlation
    return correlations


@inlined
def _weigh(terms: Floats, robust: Floats, weight: float) -> None:
    """Spread the samples' weights over the colours, and take off each colour's mean slope, which
    its offset absorbs."""
    count = len(robust) // 3
    for plane in range(2, -1, -1):
        across, down, sums = terms[3, plane * count :], terms[4, plane * count :], NO_SUMS
        for i in range(count):
            sums = add_pair(sums, robust[i], across[i], down[i])
        means, own = pair_moments(sums), robust[plane * count :]
        for i in range(count):
            across[i], down[i], own[i] = (
                across[i] - means[0],
                down[i] - means[1],
                weight * robust[i],
            )


@kernel
def _compare(terms: Floats, weights: Floats) -> tuple[float, float]:
    """Write the colours' errors. Returns their variance, and the correlation."""
    count, means = len(weights), np.empty((3, 2), np.float32)
    known_variance = seen_variance = covariance = 0.0
    for plane in range(3):
        known, seen, sums = terms[_KNOWN, plane * count :], terms[_SEEN, plane * count :], NO_SUMS
        for i in range(count):
            sums = add_pair(sums, weights[i], known[i], seen[i])
        means[plane, 0], means[plane, 1], aa, bb, ab = pair_moments(sums)
        known_variance, seen_variance = known_variance + aa, seen_variance + bb
        covariance += ab
    gain, correlation = gain_and_correlation(known_variance, seen_variance, covariance, _ROUNDING)
    for plane in range(3):
        known, seen = terms[_KNOWN, plane * count :], terms[_SEEN, plane * count :]
        errors, offset = terms[5, plane * count :], means[plane, 1] - gain * means[plane, 0]
        for i in range(count):
            errors[i] = np.float32(gain) * known[i] + np.float32(offset) - seen[i]
    return 2 * seen_variance * max(1 - correlation, 0) + _NOISE**2, correlation
