"""The database of features: what each one is, and where in its template it lies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..objects import FamiliarObject
from ..support.arrays import Floats, Image, Ints
from ..support.pixels import to_grey
from ..support.progress import Progress, silent
from .mklr import Mklr
from .sift import SiftSettings, extract_features
from .views import ALL_AROUND, AS_SHOWN, SyntheticView, render_views

_TEMPLATE_POINTS_PER_CELL = (8, 24)
_BACKGROUND_POINTS_PER_CELL = (3, 10)
_MAX_BACKGROUND_FEATURES = 20_000


@dataclass(frozen=True, eq=False)
class FeatureDatabase:
    """Every training feature. The classifier's classes are the objects and, last, the background.

    Attributes:
        sift: How the features were extracted.
        classifier: Holds their descriptors and labels.
        templates: (n,): each one's template, counting through all objects; -1 for a background.
        anchors: (n, 2, 3): the map from its template's pixels to the feature's own frame, in
            which it lies at the origin, with σ = 1 and pointing along x.
    """

    sift: SiftSettings
    classifier: Mklr
    templates: Ints
    anchors: Floats


def learn_database(
    objects: Sequence[FamiliarObject],
    backgrounds: Sequence[Image],
    progress: Progress = silent,
    viewpoints: tuple[SyntheticView, ...] = ALL_AROUND,
) -> FeatureDatabase:
    """Extract the features of every view of every template, and fit the classifier."""
    sift = SiftSettings()
    shown = [(label, each) for label, known in enumerate(objects) for each in known.templates]
    descriptors, anchors = [], []
    for number, (label, template) in enumerate(shown):
        progress("features", 0.6 * number / len(shown))
        # A category's many templates are its views.
        views = list(render_views(template, AS_SHOWN if objects[label].category else viewpoints))
        found = [extract_features(v.grey, sift, _TEMPLATE_POINTS_PER_CELL, v.mask) for v in views]
        descriptors.append(np.concatenate([each.descriptors for each in found]))
        anchors += [
            _into_frames(each.frames) @ view.from_template
            for each, view in zip(found, views, strict=True)
        ]
    clutter = np.concatenate(
        [
            extract_features(grey, sift, _BACKGROUND_POINTS_PER_CELL).descriptors
            for grey in map(to_grey, backgrounds)
        ]
    )
    descriptors.append(clutter[:: len(clutter) // _MAX_BACKGROUND_FEATURES + 1])
    anchors.append(np.zeros((len(descriptors[-1]), 2, 3)))
    counts = [len(each) for each in descriptors]
    labels = np.repeat([*(label for label, _ in shown), len(objects)], counts).astype(np.int32)
    templates = np.repeat([*range(len(shown)), -1], counts).astype(np.int32)
    progress("classifier", 0.6)
    classifier = Mklr.fit(np.concatenate(descriptors), labels, len(objects) + 1)
    order = classifier.tree.indices
    ordered_anchors = np.concatenate(anchors, dtype=np.float32)[order]
    return FeatureDatabase(sift, classifier.in_tree_order(), templates[order], ordered_anchors)


def _into_frames(frames: Floats) -> Floats:
    """(n, 2, 3): from an image's pixels to each feature's own frame."""
    x, y, sigma, angle = frames.T
    cos, sin = np.cos(angle) / sigma, np.sin(angle) / sigma
    rows = [[cos, sin, -cos * x - sin * y], [-sin, cos, sin * x - cos * y]]
    return np.array(rows).transpose(2, 0, 1)
