"""The first stage: linear filters, slid over every level of a frame, propose boxes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..geometry.suppression import suppress
from ..support.arrays import Floats, Ints
from ..support.compiled import kernel
from .examples import Copy
from .hog import CELL_PX, CHANNELS
from .levels import Levels, moved
from .svm import fit_linear

_SHORT_SIDE_CELLS = 6  # So the smallest member is 30 px; five cells find fewer.
_MOST_CELLS = 80  # A filter's cost grows with its cells.
_LONGEST_ASPECT = 12.0  # Keeps the short side at three cells.
_MOST_FILTERS = 3  # For one category: each is another pass over the frame.
_TEMPLATES_FOR_A_FILTER = 8  # With fewer, a filter learns the individuals.
_ASPECT_TOLERANCE = 0.35
"""How far a filter reaches in log aspect ratio."""

_JITTER = 0.03  # In box sizes: a scan's window never fits exactly.
_COST = 0.02  # Low, since there are about as many features as examples.
_RANDOM_NEGATIVES = 800  # For the first fit, which only has to find the hard ones.
_HARD_NEGATIVES = 400  # From each view of the backgrounds.
_LOWEST_SCORE = -1.1  # Just beyond the SVM's margin: later stages decide.
_LOWEST_MINED_SCORE = -1.5  # Lower, to gather enough mistakes from plain backgrounds.
_SAME_BOX_IOU = 0.5  # Refinement takes closer boxes to the same place.
_PEAKS_FOR_A_BOX = 6  # Neighbouring levels and filters repeat each peak.
_BLOCK = 1024
"""So many sums stay in the first-level cache."""


@dataclass(frozen=True, eq=False)
class Filter:
    """One shape of one category: a score for any window of (CHANNELS, rows, columns) features."""

    weights: Floats
    bias: float


class _Peaks(NamedTuple):
    """Windows that score more than their neighbours, best first.

    Attributes:
        spans: (n, 4) boxes in the cells of `levels`.
    """

    scores: Floats
    boxes: Floats
    levels: Ints
    spans: Ints


def scan(levels: Levels, filters: Sequence[Filter], count: int, mining: bool = False) -> Floats:
    """(n, 4) the best distinct boxes, at most `count`. `mining` admits weaker ones."""
    lowest = _LOWEST_MINED_SCORE if mining else _LOWEST_SCORE
    scores, boxes, *_ = _peaks(levels, filters, lowest, _PEAKS_FOR_A_BOX * count)
    survivors = suppress(boxes, scores, np.zeros(len(boxes), int), _SAME_BOX_IOU, count)
    return boxes[survivors == np.arange(len(boxes))]


def learn_filters(
    copies: Sequence[Copy], backgrounds: Sequence[Levels], random: np.random.Generator
) -> Iterator[Filter]:
    """A filter for each common aspect ratio among the copies of one category."""
    aspects = np.log(np.clip([c.aspect for c in copies], 1 / _LONGEST_ASPECT, _LONGEST_ASPECT))
    for aspect in _common_aspects(aspects, len({copy.template for copy in copies})):
        distances = np.abs(aspects - aspect)
        alike = np.flatnonzero(distances <= max(_ASPECT_TOLERANCE, np.quantile(distances, 0.1)))
        yield _learn_filter(
            [copies[i] for i in alike.tolist()], _window(aspect), backgrounds, random
        )


def _common_aspects(aspects: Floats, template_count: int) -> Floats:
    narrow, wide = np.quantile(aspects, [0.1, 0.92])
    needed = 1 + int((wide - narrow) / _ASPECT_TOLERANCE + 0.5)
    # Few templates of much the same shape share one filter, since each would learn too little.
    afforded = 1 + max(template_count // _TEMPLATES_FOR_A_FILTER, needed // 3)
    count = min(needed, afforded, _MOST_FILTERS)
    return np.linspace(narrow, wide, count) if count > 1 else np.median(aspects, keepdims=True)


def _window(log_aspect: float) -> tuple[int, int]:
    """Rows and columns."""
    elongation = float(np.exp(abs(log_aspect)))
    short = min(_SHORT_SIDE_CELLS, round((_MOST_CELLS / elongation) ** 0.5))
    long = round(short * elongation)
    return (short, long) if log_aspect > 0 else (long, short)


def _learn_filter(
    copies: Sequence[Copy],
    window: tuple[int, int],
    backgrounds: Sequence[Levels],
    random: np.random.Generator,
) -> Filter:
    """Fit against random background, then again with the windows that this first fit mistakes."""
    rows, columns = window
    # In a scan a window's cells are normalised by their neighbours, so these are described too.
    ring = np.array([-1 / columns, -1 / rows, 1 / columns, 1 / rows])
    examples = []
    for copy in copies:
        ringed = moved(copy.jittered(_JITTER, 1, random), ring)
        examples.append(copy.levels.describe(ringed, rows + 2, columns + 2)[0, :, 1:-1, 1:-1])

    def fit() -> Filter:
        positive = np.arange(len(examples)) < len(copies)
        weights, bias = fit_linear(np.reshape(examples, (len(examples), -1)), positive, _COST)
        return Filter(weights.reshape(CHANNELS, rows, columns), bias)

    level_count = backgrounds[0].count((max(window) + 1) * CELL_PX)
    for level, *place in random.random((_RANDOM_NEGATIVES, 3)):
        cells = backgrounds[0].cells(int(level**2 * level_count))
        y, x = (np.subtract(cells.shape[1:], window) * place).astype(int)
        examples.append(cells[:, y : y + rows, x : x + columns])
    first = fit()
    for levels in backgrounds:
        peaks = _peaks(levels, [first], _LOWEST_MINED_SCORE, _HARD_NEGATIVES)
        for level, (x0, y0, x1, y1) in zip(peaks.levels, peaks.spans, strict=True):
            examples.append(levels.cells(level)[:, y0:y1, x0:x1])
    return fit()


def _peaks(levels: Levels, filters: Sequence[Filter], lowest: float, most: int) -> _Peaks:
    found = [_Peaks(np.empty(0), np.empty((0, 4)), np.empty(0, int), np.empty((0, 4), int))]
    smallest_px = min(min(each.weights.shape[1:]) for each in filters) * CELL_PX
    for level in range(levels.count(smallest_px)):
        cells = levels.cells(level)
        maxima = [_maxima(cells, each.weights, each.bias, lowest) for each in filters]
        scores, spans = map(np.concatenate, zip(*maxima, strict=True))
        found.append(
            _Peaks(scores, levels.boxes_of(level, spans), np.full(len(spans), level), spans)
        )
    columns = [np.concatenate(column) for column in zip(*found, strict=True)]
    best = np.argsort(-columns[0], kind="stable")[:most]
    return _Peaks(*(column[best] for column in columns))


@kernel
def _maxima(cells: Floats, weights: Floats, bias: float, lowest: float) -> tuple[Floats, Ints]:
    """Scores (n,) and spans (n, 4) of the windows above `lowest` that no neighbour beats."""
    _, rows, columns = weights.shape
    sums = correlate(cells, weights)
    scores, spans, count = np.empty(sums.size), np.empty((sums.size, 4), np.int64), 0
    for y in range(sums.shape[0]):
        for x in range(sums.shape[1]):
            if sums[y, x] + bias <= lowest:
                continue
            # Element by element, since array methods take Numba seconds to compile.
            is_peak = True
            for row in range(max(y - 1, 0), min(y + 2, sums.shape[0])):
                for column in range(max(x - 1, 0), min(x + 2, sums.shape[1])):
                    is_peak &= sums[y, x] >= sums[row, column]
            if is_peak:
                scores[count] = sums[y, x] + bias
                spans[count, 0], spans[count, 1] = x, y
                spans[count, 2], spans[count, 3] = x + columns, y + rows
                count += 1
    return scores[:count], spans[:count]


@kernel
def correlate(cells: Floats, weights: Floats) -> Floats:
    """The weighted sum of every window that fits, by the row and column of its first cell."""
    _, height, width = cells.shape
    _, rows, columns = weights.shape
    if rows > height or columns > width:
        return np.zeros((0, 0), np.float32)
    # With the rows end to end the inner loop is long on every level. What wraps round is cut off.
    planes = cells.reshape(CHANNELS, height * width)
    sums = np.zeros((height - rows + 1) * width, np.float32)
    for start in range(0, len(sums) - columns + 1, _BLOCK):
        block = sums[start : min(start + _BLOCK, len(sums) - columns + 1)]
        for first in range(0, CHANNELS, 6):
            for row in range(rows):
                for column in range(columns):
                    at = start + row * width + column
                    a, b, c = planes[first, at:], planes[first + 1, at:], planes[first + 2, at:]
                    d, e, f = planes[first + 3, at:], planes[first + 4, at:], planes[first + 5, at:]
                    wa, wb, wc, wd, we, wf = weights[first : first + 6, row, column]
                    for i in range(len(block)):
                        block[i] += (
                            wa * a[i] + wb * b[i] + wc * c[i] + wd * d[i] + we * e[i] + wf * f[i]
                        )
    return sums.reshape(height - rows + 1, width)[:, : width - columns + 1]
