"""The likeliest labelling of pixels as object or background (Boykov and Jolly, 2001)."""

import numpy as np

from ..support.arrays import Flags, Floats, Image

_SMOOTHNESS = 8.0
"""The log odds against a border between two neighbours of one colour."""
_EDGE_SMOOTHNESS = 0.1
"""The share of that which is left across a strong edge."""
_UNITS = 16
"""For each of log odds, since SciPy's capacities are whole numbers."""


def graph_cut(image: Image, log_odds: Floats) -> Flags:
    """The object's pixels, by each one's own log odds and by the edges of a BGR image.

    Unlike OpenCV's GrabCut, it takes odds that depend on where a pixel is.
    """
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import breadth_first_order, maximum_flow

    pixels = np.arange(log_odds.size).reshape(log_odds.shape)
    first = np.append(pixels[:, :-1], pixels[:-1])
    second = np.append(pixels[:, 1:], pixels[1:])
    colours = image.reshape(-1, 3).astype(float)
    steps = ((colours[first] - colours[second]) ** 2).sum(1)
    ties = _SMOOTHNESS * (_EDGE_SMOOTHNESS + np.exp(-steps / (2 * steps.mean() + 1)))
    own, source, sink = log_odds.ravel(), log_odds.size, log_odds.size + 1
    starts = np.concatenate([first, second, np.where(own > 0, source, pixels.ravel())])
    ends = np.concatenate([second, first, np.where(own > 0, pixels.ravel(), sink)])
    capacities = np.round(_UNITS * np.concatenate([ties, ties, abs(own)])).astype(np.int32)
    graph = csr_matrix((capacities, (starts, ends)), (sink + 1, sink + 1))
    result = maximum_flow(graph, source, sink)
    spare = graph - (result.flow if hasattr(result, "flow") else result.residual)  # SciPy 1.8.
    reached = breadth_first_order(spare > 0, source, return_predecessors=False)
    return np.isin(pixels, reached)
