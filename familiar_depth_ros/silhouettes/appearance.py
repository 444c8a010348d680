"""A linear model of the texture and colour of a box and its frame, learnt from labelled frames.

Templates show a few individuals, often from another camera. Labelled frames also show what the
detector mistakes for them.
"""

import cv2
import numpy as np

from ..geometry.boxes import Box
from ..support.arrays import Floats, Image, Ints
from ..support.compiled import kernel
from .colours import LEVELS, colour_bins, histogram
from .windows import SIDE_PX, WindowCutter

_TEXTURE_SIDE_PX = 128
_OCTAVES = 3
_CONTRASTS = (4, 14)
_PATTERNS = 3**4
_MIDDLE = 0.6
_COARSE_COLOURS = (4, 8, 8)

TEXTURE_LENGTH = 3 * _OCTAVES * len(_CONTRASTS) * _PATTERNS
LENGTH = TEXTURE_LENGTH + 3 * int(np.prod(_COARSE_COLOURS))
PARTS = (slice(0, TEXTURE_LENGTH), slice(TEXTURE_LENGTH, LENGTH))

_FOLDS = 5
# In units of a descriptor's total variance.
_RIDGE = 8.0


class Describer:
    """Describes boxes of one frame."""

    def __init__(self, cutter: WindowCutter) -> None:
        self._cutter = cutter
        self._frame_texture = self._texture(cutter.whole)[0]
        self._frame_colour = _colour(colour_bins(cutter.crop(cutter.whole, SIDE_PX)[0]))

    def describe(self, box: Box) -> Floats:
        """(LENGTH,) roots of histograms: those of texture, then those of colour."""
        window = self._cutter.cut(box)
        bins = colour_bins(window.pixels)
        colours = _colour(bins[window.inside]), _colour(bins[~window.inside]), self._frame_colour
        return np.concatenate([*self._texture(box), self._frame_texture, *colours])

    def _texture(self, box: Box) -> Floats:
        """Local ternary patterns (Tan and Triggs): a row for the box and one for its middle."""
        grey = cv2.cvtColor(self._cutter.crop(box, _TEXTURE_SIDE_PX)[0], cv2.COLOR_BGR2GRAY)
        counts = []
        for _ in range(_OCTAVES):
            counts += [pattern_counts(grey, contrast) for contrast in _CONTRASTS]
            grey = cv2.pyrDown(grey)
        return np.sqrt(np.hstack([each / each.sum(axis=1, keepdims=True) for each in counts]))


def responses(descriptor: Floats, coefficients: Floats) -> list[float]:
    """The two learnt features of one box: texture and colour."""
    return [float(descriptor[part] @ coefficients[part]) for part in PARTS]


def learn_appearance(descriptors: Floats, targets: Floats, frames: Ints) -> tuple[Floats, Floats]:
    """Ridge regression of `targets` (n, objects) on `descriptors` (n, LENGTH).

    Returns the coefficients (objects, LENGTH), and each box's responses (n, objects, 2) under
    coefficients that never saw its frame or, in a video, the frames near it.
    """
    folds = frames * _FOLDS // (frames.max() + 1)
    # What tells any of the objects from clutter is learnt from all of them.
    targets = targets + targets.mean(axis=1, keepdims=True)
    targets = (targets - targets.mean(axis=0)).astype(np.float32)
    coefficients = np.empty((targets.shape[1], LENGTH), np.float32)
    unseen = np.empty((*targets.shape, len(PARTS)))
    for column, part in enumerate(PARTS):
        mean = descriptors[:, part].mean(axis=0)
        centred = descriptors[:, part] - mean
        gram, moments = centred.T @ centred, centred.T @ targets
        gram[np.diag_indices_from(gram)] += _RIDGE * gram.trace() / len(centred) + 1e-3
        solution = np.linalg.solve(gram, moments)
        coefficients[:, part] = solution.T
        for fold in np.unique(folds):
            held, wanted = centred[folds == fold], targets[folds == fold]
            without = np.linalg.solve(gram - held.T @ held, moments - held.T @ wanted)
            unseen[folds == fold, :, column] = held @ without + mean @ solution
    return coefficients, unseen


def _colour(bins: Ints) -> Floats:
    shape = [size for count in _COARSE_COLOURS for size in (count, LEVELS // count)]
    return np.sqrt(histogram(bins).reshape(shape).sum(axis=1).sum(axis=2).sum(axis=3)).ravel()


@kernel
def pattern_counts(grey: Image, contrast: int) -> Floats:
    """(2, 81) how often a pixel's four neighbours are darker, alike or brighter in each way.

    The first row counts all of a square image, and the second its middle.
    """
    side = len(grey)
    margin = round(side * (1 - _MIDDLE) / 2)
    counts = np.zeros((2, _PATTERNS), np.float32)
    for y in range(1, side - 1):
        for x in range(1, side - 1):
            centre, pattern = float(grey[y, x]), 0
            for neighbour in (grey[y - 1, x], grey[y + 1, x], grey[y, x - 1], grey[y, x + 1]):
                difference = float(neighbour) - centre
                pattern = 3 * pattern + (difference >= -contrast) + (difference > contrast)
            counts[0, pattern] += 1
            if margin <= min(x, y) and max(x, y) < side - margin:
                counts[1, pattern] += 1
    return counts
