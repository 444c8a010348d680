"""A cover tree (Beygelzimer, Kakade and Langford, 2006) over byte vectors, in flat arrays.

Each node stands for one point, and has a distance r at which it
- nests: that point is also its first child's;
- covers: every point below a child is within r of that child's point;
- separates: its children's points are more than r apart.
Levels at which a node would have few children are left out. A node of at most `_BUCKET` points is
a leaf, since the search reads all of them.

In 128 dimensions such bounds prune almost nothing, so the order of the search is what counts. It
is best first by the distance to the mean of a node's points, a better guide than any one of them.
For the same reason a point that several children cover goes to the one with the nearest mean, as
in k-means. That finds more neighbours with half the distances.
"""

from dataclasses import dataclass

import numpy as np

from ..support.arrays import Bytes, Floats, Ints
from ..support.compiled import inlined, kernel
from .distances import squared_distance
from .mklr_fit import squared_distances

_BASE = 1.05
"""Of the distances at successive levels. The textbook's 2 would put nearly all SIFT descriptors,
which are about equally far from each other, on one level."""
_BUCKET, _CHILDREN = 64, 24
"""Reading so many points, or the means of so many children, is quicker than one more choice."""
_LLOYD_ROUNDS = 5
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
        means: (nodes, 128): the rounded mean of the points below each node.
        radii: (nodes,): the distance from that mean to the furthest of them.
    """

    points: Bytes
    indices: Ints
    spans: Ints
    means: Bytes
    radii: Floats

    @classmethod
    def build(cls, points: Bytes) -> "CoverTree":
        """Index at least one (n, 128) point."""
        # Shuffled by a hash, so that the same points give the same tree in any order.
        words = np.ascontiguousarray(points).view(np.uint64)
        hashes = words @ np.random.default_rng(0).integers(
            2**64, size=words.shape[1], dtype=np.uint64
        )
        order = np.argsort(hashes, kind="stable").astype(np.int32)
        spans, means, radii = [[0, len(points), 0, 0]], [], []
        for span in spans:  # Breadth first: the list grows meanwhile.
            first, end = span[:2]
            own = points[order[first:end]].astype(np.float32)
            means.append(own.mean(0).round())
            radii.append(np.sqrt(squared_distances(means[-1][None], own).max()))
            if end - first > _BUCKET:
                grouped, sizes = _split(own)
                order[first:end], ends = order[first:end][grouped], first + np.cumsum(sizes)
                span[2:] = len(spans), len(spans) + len(sizes)
                spans += [[stop - size, stop, 0, 0] for stop, size in zip(ends, sizes, strict=True)]
        arrays = np.array(spans, np.int32), np.array(means, np.uint8), np.array(radii, np.float32)
        return cls(points[order], order, *arrays)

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


def _split(points: Floats) -> tuple[Ints, Ints]:
    """The order that groups a node's points by child, each child's own first; and their counts.

    The means are rounded, so that all distances are whole numbers and exact in single precision.
    """
    norms = np.einsum("ij,ij->i", points, points)

    def gaps_to(centres: Floats) -> Floats:
        return norms - 2 * centres @ points.T + (centres**2).sum(-1, keepdims=True)

    centres, gaps = [0], [gaps_to(points[0])]
    least, wanted = gaps[0].copy(), min(_CHILDREN, 2 * len(points) // _BUCKET)
    if not least.any():  # Copies of one point.
        return np.arange(len(points)), np.ones(len(points), int)
    while len(centres) < wanted and least.any():
        squared_reach = least.max() / _BASE**2
        while least[uncovered := int((least > squared_reach).argmax())] > squared_reach:
            centres.append(uncovered)
            gaps.append(gaps_to(points[uncovered]))
            np.minimum(least, gaps[-1], out=least)
    children, owners = np.arange(len(centres)), np.argmin(gaps, 0)
    barred = np.where(np.array(gaps) > squared_reach, np.float32(np.inf), np.float32(0))
    for _ in range(_LLOYD_ROUNDS):
        members = (owners == children[:, None]).astype(np.float32)
        means = (members @ points / members.sum(1, keepdims=True)).round()
        owners = (gaps_to(means) + barred).argmin(0)
    keys = 2 * owners + 1
    keys[centres] -= 1
    return np.argsort(keys, kind="stable"), np.bincount(owners)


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
