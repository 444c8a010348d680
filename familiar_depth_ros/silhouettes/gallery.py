"""Comparing one window with the exemplars: its silhouette, and equations 7 to 10."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..support.arrays import Flags, Floats, Ints
from ..support.pixels import is_grey
from .colours import (
    colour_bins,
    divergences,
    histogram,
    log_likelihoods,
    log_table,
    without_colour,
)
from .crf import Field, most_likely_labels
from .model import Exemplars, Feature
from .segments import segment
from .shapes import shape_vector
from .windows import SIDE_PX, Window

# The search starts from the segments that lie in the box by this share.
_BOXED_SHARE = 0.9
# Silhouettes of anything at all agree this well, so an empty one is given no less.
_WORST_SHAPE = 0.5
# Divergences in nats: of colours that are no longer alike, and a lead that settles a name.
_UNLIKE, _CLEAR_LEAD = 2.0, 0.5


class Patch:
    """What is known of a window before any name is tried on it."""

    def __init__(self, window: Window, grey: bool) -> None:
        pixels = without_colour(window.pixels) if grey else window.pixels
        self.window, self.grey = window, grey
        self.bins = colour_bins(pixels)
        self.segments = segment(pixels)
        self.boxed = self.segments.shares(window.inside) >= _BOXED_SHARE
        # A sliver along an edge can tie a segment to the rim that otherwise lies in the box.
        self.free = self.boxed | (self.segments.shares(window.rim) == 0)
        self.around = histogram(self.bins[~window.inside])

    @cached_property
    def distinct(self) -> Floats:
        """The histogram of the box, less of each colour the more it also surrounds the box."""
        inside = histogram(self.bins[self.window.inside])
        shares = inside * (inside / (inside + self.around + np.float32(1e-12))) ** 3
        return shares / shares.sum()

    def terms(self, table: Floats) -> Floats:
        """Each segment's part of equation 3, for each column of a `log_table`."""
        return log_likelihoods(self.bins, self.segments.labels, len(self.segments.borders), table)


class _Profile(NamedTuple):
    """Two `log_table`s with a column for each exemplar, and shapes (exemplars, mirrored, 500)."""

    objects: Floats
    backgrounds: Floats
    shapes: Floats


class Guess(NamedTuple):
    """Which object a window is taken for.

    Attributes:
        held_out: The object and the number of an exemplar that may not be matched.
    """

    owner: int
    held_out: tuple[int, int] | None = None

    def allowed(self, values: Floats) -> Floats:
        """Values (..., exemplars) of the object, without those of an exemplar that is held out."""
        if self.held_out and self.held_out[0] == self.owner:
            return np.delete(values, self.held_out[1], axis=-1)
        return values


class Gallery:
    """The histograms and shapes of every object's exemplars, each made when first needed."""

    def __init__(self, objects: Sequence[Exemplars]) -> None:
        self._objects = objects
        self._profiles: dict[tuple[int, bool], _Profile] = {}
        self.grey = [all(map(is_grey, entry.windows)) for entry in objects]

    def field(self, patch: Patch, guess: Guess) -> Field:
        """The CRF of a window. Its own surroundings are one more value of w_b."""
        profile = self._profile(guess.owner, patch.grey)
        known = guess.allowed(patch.terms(profile.backgrounds))
        return Field(
            np.ascontiguousarray(guess.allowed(patch.terms(profile.objects))),
            np.ascontiguousarray(np.hstack([known, patch.terms(log_table([patch.around]))])),
            patch.segments.borders / (2 * SIDE_PX),
            patch.free,
        )

    def compare(
        self, patch: Patch, guess: Guess, theta: tuple[float, float]
    ) -> tuple[Flags, Floats]:
        """The silhouette, and a row of features with NaN for those that it does not tell."""
        labels = most_likely_labels(self.field(patch, guess), patch.boxed, theta)
        silhouette = labels[patch.segments.labels]
        shapes = self._profile(guess.owner, patch.grey).shapes
        agreements = (shapes @ shape_vector(silhouette)).max(axis=1)
        row = np.full(len(Feature), np.nan)
        row[Feature.SHAPE] = guess.allowed(agreements).max(initial=_WORST_SHAPE)
        row[Feature.FIT] = patch.window.bounds(silhouette).iou(patch.window.box)
        if not patch.grey:
            body = silhouette if labels.any() else patch.window.inside
            row[: Feature.SHAPE] = self._colour_consistency(patch, guess, body)
            distances = self.colour_distances(patch, guess.held_out)
            own, others = distances[guess.owner], np.delete(distances, guess.owner)
            row[Feature.BOX_COLOUR] = np.exp(-own / _UNLIKE)
            if np.isfinite(others).any():
                # A lead means nothing where no object is like the box.
                likeness = np.exp(-distances.min() / _UNLIKE)
                row[Feature.RIVAL_COLOUR] = likeness * np.tanh((others.min() - own) / _CLEAR_LEAD)
        return silhouette, row

    def _colour_consistency(self, patch: Patch, guess: Guess, body: Flags) -> Floats:
        """Equations 7, 8 and 9."""
        profile, whole = self._profile(guess.owner, False), histogram(patch.bins)
        features = np.zeros(3)
        for side, part in enumerate((body, ~body)):
            distances = guess.allowed(divergences(histogram(patch.bins[part]), profile[side]))
            nearest = distances.argmin()
            features[side] = -distances[nearest]
            features[2] += guess.allowed(divergences(whole, profile[side]))[nearest]
        features[2] += features[:2].sum()
        return features

    def colour_distances(self, patch: Patch, held_out: tuple[int, int] | None) -> Floats:
        """(objects,) the divergence of the box's colours from each object's nearest exemplar.

        A silhouette is no fair judge between names, for it gathers what suits its own.
        """
        table, starts = self._all_objects
        distances = divergences(patch.distinct, table)
        if held_out:
            distances[starts[held_out[0]] + held_out[1]] = np.inf
        return np.where(self.grey, np.inf, np.minimum.reduceat(distances, starts))

    @cached_property
    def _all_objects(self) -> tuple[Floats, Ints]:
        """The `log_table` of all exemplars, and each object's first column in it."""
        tables = [self._profile(index, grey).objects for index, grey in enumerate(self.grey)]
        return np.hstack(tables), np.cumsum([0] + [table.shape[1] for table in tables[:-1]])

    def _profile(self, index: int, grey: bool) -> _Profile:
        if (index, grey) not in self._profiles:
            entry = self._objects[index]
            objects, backgrounds, shapes = [], [], []
            for window, silhouette in zip(entry.windows, entry.silhouettes, strict=True):
                bins = colour_bins(without_colour(window) if grey else window)
                objects.append(histogram(bins[silhouette]))
                backgrounds.append(histogram(bins[~silhouette]))
                shapes.append([shape_vector(silhouette), shape_vector(silhouette[:, ::-1].copy())])
            profile = _Profile(log_table(objects), log_table(backgrounds), np.array(shapes))
            self._profiles[index, grey] = profile
        return self._profiles[index, grey]
