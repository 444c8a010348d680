"""A cover tree (Beygelzimer, Kakade and Langford, 2006) over byte vectors, in flat arrays.

A node at level l stands for one point, and
- nests: that point is also its first child's;
- covers: every point below it is within BASE^l of that point;
- separates: its children's points are more than BASE^(l-1) apart.
Each point goes to the nearest child, and levels at which a node would have one child are left
out. A node of at most `_BUCKET` points is a leaf, since the search reads all of them.

In 128 dimensions the radii prune almost nothing, so the order of the search is what counts: it
is best first by the distance to the mean of a node's points, a better guide than any one of them.
"""

from dataclasses import dataclass

import numpy as np

from ..support.arrays import Bytes, Floats, Ints
from ..support.compiled import inlined, kernel
from .descriptors import DIMENSIONS
from .distances import squared_distance

BASE = 1.2
"""The textbook's 2 would put nearly all SIFT descriptors, which are about equally far from each
other, on one level."""

_BUCKET = 64
"""Reading all points of a subtree up to this size is quicker than choosing among its children."""
_RUN = 32
"""Lists are padded to a multiple of this, so that their loops need no scalar remainder."""
_NONE = 1 << 62


@dataclass(frozen=True, eq=False)
class CoverTree:
    """Node 0 is the root; a node's children are consecutive, and so are the points below it.

    Attributes:
        points: (n, 128), in the tree's order.
        indices: (n,): each point's row in the array that the tree was built from.
        spans: (nodes, 4): first and end point, and child. A node's own point is its first.
        levels: (nodes,).
        means: (nodes, 128): the rounded mean of the points below each node.
        radii: (nodes,): the distance from that mean to the furthest of them.
    """

    points: Bytes
    indices: Ints
    spans: Ints
    levels: Ints
    means: Bytes
    radii: Floats

    @classmethod
    def build(cls, points: Bytes) -> "CoverTree":
        """Index at least one (n, 128) point."""
        order = np.random.default_rng(0).permutation(len(points)).astype(np.int32)
        arranged = points[order]
        spans, levels = _build(arranged, order)
        return cls(arranged, order, spans, levels, *_bounding_balls(arranged, spans))

    def nearest(self, queries: Bytes, count: int, max_distances: int = 0) -> tuple[Ints, Ints]:
        """Rows and squared distances of each query's `count` nearest points, nearest first.

        The search is exact unless `max_distances` is given: then it stops once it has computed
        that many distances and has `count` points. A smaller tree returns all that it has.
        """
        places, squares = _search(
            self.points,
            self.spans,
            self.means,
            self.radii,
            np.ascontiguousarray(queries, np.int16),
            min(count, len(self.points)),
            max_distances or _NONE,
        )
        return self.indices[places], squares


@kernel
def _build(points: Bytes, indices: Ints) -> tuple[Ints, Ints]:
    """Split nodes breadth first, moving `points` and `indices` into the tree's order."""
    spans = np.zeros((2 * len(points), 4), np.int32)
    levels = np.zeros(len(spans), np.int32)
    spans[0, 1] = len(points)
    node, node_count = 0, 1
    while node < node_count:
        first, end = spans[node, 0], spans[node, 1]
        if end - first > _BUCKET:
            levels[node], sizes = _split(points[first:end], indices[first:end])
            spans[node, 2] = node_count
            for size in sizes:
                spans[node_count, 0], spans[node_count, 1] = first, first + size
                first += size
                node_count += 1
            spans[node, 3] = node_count
        node += 1
    return spans[:node_count], levels[:node_count]


@kernel
def _split(points: Bytes, indices: Ints) -> tuple[int, Ints]:
    """Group a node's points by child, each child's own first; its level, and the groups' sizes."""
    count = len(points)
    owners, gaps = np.zeros(count, np.int32), np.empty(count, np.int32)
    furthest = 0
    for i in range(count):
        gaps[i] = squared_distance(points, 0, points, i)
        furthest = max(furthest, gaps[i])
    if furthest == 0:
        return 0, np.ones(count, np.int32)
    level = 0
    while BASE ** (2 * level) < furthest:
        level += 1
    separation, centres = BASE ** (2 * level - 2), np.zeros(count, np.int32)
    children = 1
    for candidate in range(count):
        if gaps[candidate] > separation:
            for i in range(count):
                gap = squared_distance(points, candidate, points, i)
                if gap < gaps[i]:
                    gaps[i], owners[i] = gap, children
            centres[children] = candidate
            children += 1
    sizes, starts = np.zeros(children, np.int32), np.zeros(children, np.int32)
    for owner in owners:
        sizes[owner] += 1
    for child in range(1, children):
        starts[child] = starts[child - 1] + sizes[child - 1]
    free = starts.copy()
    old_points, old_indices = points.copy(), indices.copy()
    for i in range(count):
        place = starts[owners[i]]
        if i != centres[owners[i]]:
            free[owners[i]] += 1
            place = free[owners[i]]
        indices[place] = old_indices[i]
        for k in range(DIMENSIONS):
            points[place, k] = old_points[i, k]
    return level, sizes


@kernel
def _bounding_balls(points: Bytes, spans: Ints) -> tuple[Bytes, Floats]:
    means, radii = np.empty((len(spans), DIMENSIONS), np.uint8), np.zeros(len(spans), np.float32)
    for node in range(len(spans)):
        first, end = spans[node, 0], spans[node, 1]
        sums = np.zeros(DIMENSIONS, np.float32)
        for i in range(first, end):
            for k in range(DIMENSIONS):
                sums[k] += points[i, k]
        for k in range(DIMENSIONS):
            means[node, k] = sums[k] / np.float32(end - first) + np.float32(0.5)
        furthest = 0
        for i in range(first, end):
            furthest = max(furthest, squared_distance(means, node, points, i))
        radii[node] = np.sqrt(furthest) + 0.01  # Rounding must not shrink the ball.
    return means, radii


@kernel
def _search(
    points: Bytes,
    spans: Ints,
    means: Bytes,
    radii: Floats,
    queries: Ints,
    count: int,
    max_distances: int,
) -> tuple[Ints, Ints]:
    """The (queries, count) places in `points`, and their squared distances.

    A heap would spend most of its time on branches that the processor cannot predict. So the nodes
    that wait, and the points that were read, are plain lists that vector instructions run through.
    """
    places = np.empty((len(queries), count), np.int32)
    squares = np.empty_like(places)
    nodes, node_keys = np.empty(len(spans), np.uint32), np.empty(len(spans) + _RUN, np.int64)
    read, read_keys = np.empty(len(points), np.uint32), np.empty(len(points) + _RUN, np.int64)
    for query in range(len(queries)):
        node = met = kept = 0
        while True:
            first, end = np.uint32(spans[node, 0]), np.uint32(spans[node, 1])
            if end - first > _BUCKET:
                for child in range(np.uint32(spans[node, 2]), np.uint32(spans[node, 3])):
                    squared = squared_distance(queries, query, means, child)
                    met = _append(nodes, node_keys, met, child, squared - _head_start(radii[child]))
                _pad(node_keys, met)
            else:
                for place in range(first, end):
                    squared = squared_distance(queries, query, points, place)
                    kept = _append(read, read_keys, kept, place, squared)
            if kept == len(points) or (met + kept >= max_distances and kept >= count):
                break
            node = np.int64(_take_least(nodes, node_keys, met)[0])
        _pad(read_keys, kept)
        for rank in range(count):
            places[query, rank], squares[query, rank] = _take_least(read, read_keys, kept)
    return places, squares


@inlined
def _head_start(radius: float) -> int:
    """A wide node is likelier than a narrow one to hold a point nearer than its mean."""
    return int(radius) ** 2 // 8


@inlined
def _append(items: Ints, keys: Ints, size: int, item: int, priority: int) -> int:
    """A key holds the priority in its upper half, and its own index in the lower."""
    items[np.uint32(size)], keys[np.uint32(size)] = item, priority << 32 | size
    return size + 1


@inlined
def _pad(keys: Ints, size: int) -> None:
    for index in range(_RUN):
        keys[np.uint32(size) + np.uint32(index)] = _NONE


@inlined
def _take_least(items: Ints, keys: Ints, size: int) -> tuple[int, int]:
    """The item of least priority that has not been taken yet, and that priority."""
    least = _NONE
    for index in range(np.uint32((size + _RUN - 1) & -_RUN)):
        least = min(least, keys[index])
    keys[np.uint32(least)] = _NONE
    return items[np.uint32(least)], least >> 32
