"""Felzenszwalb and Huttenlocher's segments (2004), which are the nodes of the CRF."""

from dataclasses import dataclass

import numpy as np

from ..support.arrays import Flags, Floats, Image, Ints
from ..support.compiled import kernel

SCALE = 60.0
MIN_SIZE_PX = 12
MOST_SEGMENTS = 50

# Edges are sorted by counting, on weights rounded to this many steps for each grey level.
_STEPS = 4
_LEVELS = 442 * _STEPS


@dataclass(frozen=True, eq=False)
class Segments:
    """Attributes:
    labels: (height, width), each pixel's segment.
    borders: (n, n), how many pairs of neighbouring pixels join two segments.
    """

    labels: Ints
    borders: Floats

    def shares(self, flags: Flags) -> Floats:
        """(n,) the share of each segment's pixels that are flagged."""
        labels = self.labels.ravel()
        return np.bincount(labels, flags.ravel()) / np.bincount(labels)


def segment(
    pixels: Image, scale: float = SCALE, min_size_px: int = MIN_SIZE_PX, most: int = MOST_SEGMENTS
) -> Segments:
    """Segment a three-channel image, raising the least size until no more than `most` remain."""
    return Segments(*_segment(pixels, scale, min_size_px, most))


@kernel
def _segment(pixels: Image, scale: float, min_size: int, most: int) -> tuple[Ints, Floats]:
    height, width = pixels.shape[:2]
    edges = _sorted_edges(pixels)
    parents = np.arange(height * width)
    sizes = np.ones(height * width, np.int64)
    tolerances = np.full(height * width, scale)
    count, remaining, least = height * width, len(edges), 0
    # The first pass merges by the paper's predicate, and the later ones absorb small segments.
    while least <= min_size or count > most:
        kept = 0
        for edge in range(remaining):
            a, b = _root(parents, edges[edge, 0]), _root(parents, edges[edge, 1])
            if a == b:
                continue
            weight = edges[edge, 2] / _STEPS
            if least == 0:
                merge = weight <= min(tolerances[a], tolerances[b])
            else:
                merge = min(sizes[a], sizes[b]) < least
            if merge:
                if sizes[a] < sizes[b]:
                    a, b = b, a
                parents[b] = a
                sizes[a] += sizes[b]
                tolerances[a] = weight + scale / sizes[a]
                count -= 1
            else:
                edges[kept, 0], edges[kept, 1], edges[kept, 2] = a, b, edges[edge, 2]
                kept += 1
        remaining = kept
        least = min_size if least == 0 else least + least // 4 + 1

    labels = np.empty(height * width, np.int64)
    numbers = np.full(height * width, -1)
    numbered = 0
    for pixel in range(height * width):
        root = _root(parents, pixel)
        if numbers[root] < 0:
            numbers[root] = numbered
            numbered += 1
        labels[pixel] = numbers[root]
    borders = np.zeros((count, count))
    for edge in range(remaining):
        a, b = labels[edges[edge, 0]], labels[edges[edge, 1]]
        if a != b:
            borders[a, b] += 1.0
            borders[b, a] += 1.0
    return labels.reshape(height, width), borders


@kernel
def _sorted_edges(pixels: Image) -> Ints:
    """(edges, 3) the two pixels and the weight of each edge of the 4-connected grid, by weight."""
    height, width = pixels.shape[:2]
    weights = np.empty((2, height, width), np.int32)
    starts = np.zeros(_LEVELS + 1, np.int32)
    for down in range(2):
        for y in range(height - down):
            for x in range(width - 1 + down):
                squared = 0.0
                for channel in range(3):
                    here = np.float32(pixels[y, x, channel])
                    squared += (here - pixels[y + down, x + 1 - down, channel]) ** 2
                weights[down, y, x] = int(np.sqrt(squared) * _STEPS + 0.5)
                starts[weights[down, y, x] + 1] += 1
    for level in range(_LEVELS):
        starts[level + 1] += starts[level]
    edges = np.empty((starts[_LEVELS], 3), np.int32)
    for down in range(2):
        for y in range(height - down):
            for x in range(width - 1 + down):
                weight = weights[down, y, x]
                edge = starts[weight]
                starts[weight] += 1
                edges[edge, 0] = y * width + x
                edges[edge, 1] = (y + down) * width + x + 1 - down
                edges[edge, 2] = weight
    return edges


@kernel
def _root(parents: Ints, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node
