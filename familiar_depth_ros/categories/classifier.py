"""The third stage: a kernel classifier says whether a box holds an object, and of which category.

The kernel is the mean of four RBF kernels, one for each quarter of the box, so that a new
individual may resemble one template at its top left and another at its bottom right. One machine
tells all categories from background, which lets a rare category learn from a common one that looks
like it, and one for each category then tells it from the others.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..features.mklr_fit import rbf_kernel, softmax
from ..support.arrays import Flags, Floats, Ints
from .calibration import fit_platt, fit_sharpness
from .hog import CHANNELS
from .refinement import GRID
from .svm import fit_kernel

FOLDS = 4
_COMPONENTS = 64  # Of each quarter's 288 features: the kernel's cost grows with them.
_SQUARED_WIDTH = 0.5
"""Of the kernel, along the stored axes. Stored models rely on it: change `_TOTAL_VARIANCE`."""
_TOTAL_VARIANCE = 0.77
"""Of the examples along those axes. More makes the kernel narrower, and keeps more supports."""
_COST = 4.0  # High, since the copies are clean and nearly separable.
_FIRST_NEGATIVES = 600  # Enough for a rough fit to rank the others.
_HARD_NEGATIVES = 2200  # The Gram matrix grows with their square.


class Examples(NamedTuple):
    """Boxes to learn from.

    Attributes:
        cells: (n, CHANNELS, GRID, GRID).
        labels: The index of the category, or -1 for a box that is wrong.
        folds: Below `FOLDS`. Examples that may show the same thing share a fold.
        frequencies: How often a box like this occurs in frames, relative to the others.
    """

    cells: Floats
    labels: Ints
    folds: Ints
    frequencies: Floats


@dataclass(frozen=True, eq=False)
class Classifier:
    """A fitted classifier.

    Attributes:
        axes: (4, features, components): each quarter's principal axes.
        supports: (4, n, components): the examples that it keeps, along those axes.
        coefficients: (n, 1 + categories), which with `offsets` give the log odds of an object and
            then the logit of each name.
    """

    axes: Floats
    supports: Floats
    coefficients: Floats
    offsets: Floats

    def weigh(self, cells: Floats) -> tuple[Floats, Floats]:
        """The log odds (n,) of an object, and each name's probability (n, categories) if so."""
        similarities = _similarities(_quarters(cells) @ self.axes, self.supports)
        outputs = similarities @ self.coefficients + self.offsets
        return outputs[:, 0], softmax(outputs[:, 1:])


def learn_classifier(examples: Examples, prior_log_odds: float) -> Classifier:
    """Fit the machines, and scale their outputs on examples that were held out of the fit.

    `prior_log_odds` is added to the log odds that the examples suggest.
    """
    quarters = _quarters(examples.cells)
    axes = np.array([_principal_axes(quarter[::2]) for quarter in quarters])
    points = quarters @ axes
    kept = _worth_keeping(points, examples.labels >= 0)
    points, labels, folds = points[:, kept], examples.labels[kept], examples.folds[kept]
    gram, positive = _similarities(points, points), labels >= 0

    def fit(used: Flags) -> Floats:
        names = range(labels.max() + 1)
        return np.column_stack(
            [fit_kernel(gram, positive, used, _COST)]
            + [fit_kernel(gram, labels == name, used & positive, _COST) for name in names]
        )

    held_out = np.empty((len(labels), labels.max() + 2))
    for fold in range(FOLDS):
        held_out[folds == fold] = (gram[folds == fold] + 1) @ fit(folds != fold)
    slope, offset = fit_platt(held_out[:, 0], positive, examples.frequencies[kept])
    sharpness = fit_sharpness(held_out[positive, 1:], labels[positive])

    coefficients = fit(np.ones(len(labels), bool))
    coefficients[:, 0] *= slope
    coefficients[:, 1:] *= sharpness
    offsets = coefficients.sum(axis=0)
    offsets[0] += offset + prior_log_odds
    supporting = coefficients.any(axis=1)
    return Classifier(
        axes, np.ascontiguousarray(points[:, supporting]), coefficients[supporting], offsets
    )


def _worth_keeping(points: Floats, positive: Flags) -> Flags:
    """The positives, and the negatives that a fit to a sample finds hardest."""
    negatives = np.flatnonzero(~positive)
    step = len(negatives) // _FIRST_NEGATIVES + 1
    sample = np.append(np.flatnonzero(positive)[::3], negatives[::step])
    similarities = _similarities(points, points[:, sample])
    rough = fit_kernel(similarities[sample], positive[sample], np.ones(len(sample), bool), _COST)
    # Without its own vote, so that an example in the sample does not seem easier than the rest.
    scores = similarities @ rough
    scores[sample] -= rough
    kept = positive.copy()
    kept[negatives[np.argsort(-scores[negatives], kind="stable")[:_HARD_NEGATIVES]]] = True
    return kept


def _quarters(cells: Floats) -> Floats:
    """(4, n, features) from (n, CHANNELS, GRID, GRID)."""
    half = GRID // 2
    split = cells.reshape(len(cells), CHANNELS, 2, half, 2, half).transpose(2, 4, 0, 1, 3, 5)
    return split.reshape(4, len(cells), CHANNELS * half * half)


def _principal_axes(features: Floats) -> Floats:
    """(features, components), scaled so that their variances sum to `_TOTAL_VARIANCE`."""
    centred = features - features.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    spread = np.sqrt(max(variances[-_COMPONENTS:].sum(), 1e-6) / _TOTAL_VARIANCE)
    return (axes[:, -_COMPONENTS:] / spread).astype(np.float32)


def _similarities(first: Floats, second: Floats) -> Floats:
    total = np.zeros((first.shape[1], second.shape[1]), np.float32)
    for pair in zip(first, second, strict=True):
        total += rbf_kernel(*pair, _SQUARED_WIDTH)
    total /= len(first)
    return total
