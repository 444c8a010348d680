"""The print's residuals: the colours of patches on the surface, against those in a close-up.

Each patch has its own gain, offset and noise. So the light may differ from side to side, and a
patch that is hidden or glares counts for little.
"""

from dataclasses import dataclass, field

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.compiled import inlined, kernel
from .equations import FOREGROUND, add_equations, pixel, rotated, sample

_NOISE = 2.0
"""The least error that is expected of a colour, in grey levels."""
_FOREIGN_WEIGHT = 0.3
"""Of a pixel whose colour the solid lacks, against 1 more for one of its own."""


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
        terms, priors = np.zeros((6, 3 * count)), np.zeros(count)
        for i in range(count):
            x, y, z = rotated(pose, own[i, 0], own[i, 1], own[i, 2])
            u, v = pixel(pose, focal_px, side, x, y, z)
            if 0 <= u < side - 1 and 0 <= v < side - 1:
                priors[i] = max(
                    _FOREIGN_WEIGHT + picture[int(v + 0.5), int(u + 0.5), FOREGROUND], 0
                )
                for plane in range(3):
                    k = 3 * i + plane
                    terms[0, k], terms[1, k], terms[2, k] = x, y, z
                    terms[5, k], terms[3, k], terms[4, k] = sample(picture, u, v, plane)
        robust, errors, variance, correlation = priors.copy(), np.empty(3 * count), 1.0, 0.0
        for _ in range(2):  # The second time without what the first finds to be hidden.
            variance, correlation = _compare(own, terms[5], robust, errors)
            for i in range(count):
                squared = errors[3 * i] ** 2 + errors[3 * i + 1] ** 2 + errors[3 * i + 2] ** 2
                robust[i] = priors[i] / (1 + squared / variance)
        weight = weights[patch] * max(correlation, 0.01) ** selectivity / variance
        _weigh(terms, errors, robust, weight)
        add_equations(terms, pose, focal_px, system)
        correlations[patch] = correlation
    return correlations


@inlined
def _weigh(terms: Floats, errors: Floats, robust: Floats, weight: float) -> None:
    """Write the weighted slopes and errors. A mean slope is left out: the offset absorbs it."""
    for plane in range(3):
        total, across, down = 1e-9, 0.0, 0.0
        for i in range(len(robust)):
            total += robust[i]
            across += robust[i] * terms[3, 3 * i + plane]
            down += robust[i] * terms[4, 3 * i + plane]
        for i in range(len(robust)):
            k, root = 3 * i + plane, np.sqrt(weight * robust[i])
            terms[3, k] = root * (terms[3, k] - across / total)
            terms[4, k] = root * (terms[4, k] - down / total)
            terms[5, k] = root * errors[k]


@inlined
def _compare(samples: Floats, seen: Floats, weights: Floats, errors: Floats) -> tuple[float, float]:
    """Write the (3n,) errors of colours `seen`. Returns their variance, and the correlation."""
    total, means = 1e-9, np.zeros((2, 3))
    aa = bb = ab = 0.0
    for i in range(len(weights)):
        total += weights[i]
    for plane in range(3):
        known = found = 0.0
        for i in range(len(weights)):
            a, b, w = samples[i, 3 + plane], seen[3 * i + plane], weights[i] / total
            known, found = known + w * a, found + w * b
            aa, bb, ab = aa + w * a * a, bb + w * b * b, ab + w * a * b
        means[0, plane], means[1, plane] = known, found
        aa, bb, ab = aa - known * known, bb - found * found, ab - known * found
    aa, bb = max(aa, 1e-3), max(bb, 1e-3)
    gain, correlation = np.sqrt(bb / aa), ab / np.sqrt(aa * bb)
    for i in range(len(weights)):
        for plane in range(3):
            expected = gain * (samples[i, 3 + plane] - means[0, plane]) + means[1, plane]
            errors[3 * i + plane] = expected - seen[3 * i + plane]
    return 2 * bb * (1 - correlation) + _NOISE**2, correlation
