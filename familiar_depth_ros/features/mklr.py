"""Multi-class kernel logistic regression on descriptors (Chen and Liu, equations 1 to 4)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..support.arrays import Bytes, Floats, Ints
from ..support.compiled import kernel
from ..support.parallel import in_halves
from .cover_tree import CoverTree
from .mklr_fit import fit_coefficients, rbf_kernel, softmax

NEIGHBOURS = 20

_WORTH_SHARING = 2500
"""So many queries take long enough for two threads to save more time than they cost."""
_SAMPLES_FOR_WIDTH = 64
_WIDTH_SHARE = 0.25
"""Of the squared distance to the last neighbour. Narrower kernels find fewer objects, and with
wider ones the neighbours no longer stand for the full sums."""
_DISTANCES_FOR_WIDTH = 1000


class Prediction(NamedTuple):
    """What a classifier makes of n descriptors.

    Attributes:
        probabilities: (n, classes): equation 1.
        neighbours: (n, k): the training features in each one's kernel sums, nearest first.
        squared_distances: (n, k): to those.
    """

    probabilities: Floats
    neighbours: Ints
    squared_distances: Ints


@dataclass(frozen=True, eq=False)
class Mklr:
    """A fitted classifier, with K^c(x, y) = exp(-|x - y|² / squared_widths[c]).

    Attributes:
        tree: The training descriptors.
        labels: (features,).
        coefficients: (features, classes): α.
        biases: (classes,): b.
        squared_widths: (classes,).
    """

    tree: CoverTree
    labels: Ints
    coefficients: Floats
    biases: Floats
    squared_widths: Floats

    @classmethod
    def fit(cls, descriptors: Bytes, labels: Ints, class_count: int) -> "Mklr":
        """Learn from (n, 128) descriptors and their labels. A class may have none."""
        tree = CoverTree.build(descriptors)
        widths = _squared_widths(tree, descriptors, labels, class_count)
        return cls(tree, labels, *fit_coefficients(descriptors, labels, widths), widths)

    def predict(
        self, descriptors: Bytes, max_distances: int = 0, count: int = NEIGHBOURS
    ) -> Prediction:
        """Classify by kernel sums over the `count` nearest features; see `CoverTree.nearest`."""
        parts = in_halves(
            lambda part: self._predict(descriptors[part], max_distances, count),
            len(descriptors),
            _WORTH_SHARING,
        )
        if len(parts) == 1:
            return parts[0]
        return Prediction(*map(np.concatenate, zip(*parts, strict=True)))

    @cached_property
    def _distinct_widths(self) -> tuple[Floats, Ints]:
        return np.unique(self.squared_widths, return_inverse=True)

    def _predict(self, descriptors: Bytes, max_distances: int, count: int) -> Prediction:
        neighbours, squared = self.tree.nearest(descriptors, count, max_distances)
        widths, width_of_class = self._distinct_widths
        kernels = np.exp(squared.astype(np.float32) / -widths[:, None, None])
        latent = _expand(neighbours, kernels, width_of_class, self.coefficients, self.biases)
        return Prediction(softmax(latent, axis=0).T.copy(), neighbours, squared)

    def strongest(self, prediction: Prediction) -> Ints:
        """(n,): the feature of equation 4 for each likeliest class; -1 if it is of another."""
        likeliest, neighbours = prediction.probabilities.argmax(1)[:, None], prediction.neighbours
        kernels = np.exp(-prediction.squared_distances / self.squared_widths[likeliest])
        ranks = (self.coefficients[neighbours, likeliest] * kernels).argmax(1)[:, None]
        features = np.take_along_axis(neighbours, ranks, 1)
        return np.where(self.labels[features] == likeliest, features, -1)[:, 0]

    def in_tree_order(self) -> "Mklr":
        """The same, with feature i being the one that was `tree.indices[i]`.

        A query's neighbours then lie together in memory, and so does all that is known of them.
        """
        order = self.tree.indices
        tree = replace(self.tree, indices=np.arange(len(order), dtype=order.dtype))
        return replace(
            self, tree=tree, labels=self.labels[order], coefficients=self.coefficients[order]
        )

    def full_probabilities(self, descriptors: Bytes) -> Floats:
        """(n, classes) by kernel sums over all features, which `predict` approximates."""
        latent = np.tile(self.biases, (len(descriptors), 1))
        coefficients = self.coefficients[self.tree.indices]
        for width in np.unique(self.squared_widths):
            classes = self.squared_widths == width
            gram = rbf_kernel(descriptors, self.tree.points, width)
            latent[:, classes] += gram @ coefficients[:, classes]
        return softmax(latent)


def _squared_widths(tree: CoverTree, descriptors: Bytes, labels: Ints, class_count: int) -> Floats:
    """For each class, a width at which the kernel has died away by the last neighbour summed.

    Widths are rounded to half octaves, because each different one costs a factorisation.
    """
    widths = np.ones(class_count, np.float32)
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        sample = members[:: len(members) // _SAMPLES_FOR_WIDTH + 1]
        _, squared = tree.nearest(descriptors[sample], NEIGHBOURS, _DISTANCES_FOR_WIDTH)
        widths[label] = max(_WIDTH_SHARE * np.median(squared[:, -1]), 1)
    typical = np.median(widths[labels])
    half_octaves = np.clip(np.round(2 * np.log2(widths / typical)), -1, 1)
    return (typical * 2 ** (half_octaves / 2)).astype(np.float32)


@kernel
def _expand(
    neighbours: Ints, kernels: Floats, width_of_class: Ints, coefficients: Floats, biases: Floats
) -> Floats:
    """(classes, n): equation 2, from the (widths, n, k) kernel values of each one's neighbours."""
    latent = np.empty((len(biases), len(neighbours)), np.float32)
    for query in range(len(neighbours)):
        for label in range(len(biases)):
            total, values = biases[label], kernels[width_of_class[label], query]
            for rank in range(len(values)):
                total += values[rank] * coefficients[np.uint32(neighbours[query, rank]), label]
            latent[label, query] = total
    return latent
