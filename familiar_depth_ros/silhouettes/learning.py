"""Learning the rescorer's model from the objects' templates alone."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, islice, zip_longest

import numpy as np

from ..features.backgrounds import painted_backgrounds
from ..objects import FamiliarObject
from ..support.arrays import Floats, Image
from .crf import learn_theta
from .exemplars import exemplar_window, exemplars_of
from .gallery import Gallery, Guess, Patch
from .model import Exemplars, Feature, SilhouetteModel, Weights
from .scenes import compose
from .scores import fit_logistic, standardise

_THETA_EXAMPLES = 48
_SCENES = 56
_WRONG_NAME_SHARE = 2 / 3
_RIDGE = 8.0
# The others would only learn how scenes are composed, and where the photos were taken.
_UNTUNED_FEATURES = [
    Feature.OBJECT_COLOUR,
    Feature.SHAPE,
    Feature.FIT,
    Feature.BOX_COLOUR,
    Feature.RIVAL_COLOUR,
]


def learn_silhouettes(
    objects: Sequence[FamiliarObject], previous: SilhouetteModel | None = None
) -> SilhouetteModel:
    """Exemplars, θ and weights for the objects that have templates.

    Whatever was tuned in `previous` is kept.
    """
    backgrounds = painted_backgrounds()  # Photos of the room give no better weights.
    shown = [familiar for familiar in objects if familiar.templates]
    earlier = {entry.name: entry for entry in previous.objects} if previous else {}
    entries = [
        exemplars_of(familiar, backgrounds, earlier.get(familiar.name)) for familiar in shown
    ]
    gallery = Gallery(entries)
    theta = _learn_theta(gallery, entries)
    # Colour says less of a category than of one object, so each kind has weights of its own.
    for category in (False, True):
        indices = [
            index
            for index, familiar in enumerate(shown)
            if familiar.category == category and not entries[index].weights.tuned
        ]
        if indices:
            weights = _learn_weights(
                *_composed_examples(gallery, entries, indices, backgrounds, theta)
            )
            for index in indices:
                entries[index] = replace(entries[index], weights=weights)
    return SilhouetteModel(tuple(entries), theta)


def _in_turn(entries: Sequence[Exemplars], indices: Sequence[int]) -> list[tuple[int, int]]:
    """Each object's first exemplar, then each one's second, and so on."""
    columns = [[(index, n) for n in range(len(entries[index].windows))] for index in indices]
    return [pair for row in zip_longest(*columns) for pair in row if pair]


def _learn_theta(gallery: Gallery, entries: Sequence[Exemplars]) -> tuple[float, float]:
    """An exemplar may not be matched to itself, so an object with only one takes no part."""
    several = [index for index, entry in enumerate(entries) if len(entry.windows) > 1]
    examples = []
    for index, number in _in_turn(entries, several)[:_THETA_EXAMPLES]:
        patch = Patch(exemplar_window(entries[index].windows[number]), gallery.grey[index])
        truth = patch.segments.shares(entries[index].silhouettes[number]) > 0.5
        examples.append((gallery.field(patch, Guess(index, (index, number))), truth))
    return learn_theta(examples, SilhouetteModel().theta)


def _composed_examples(
    gallery: Gallery,
    entries: Sequence[Exemplars],
    indices: Sequence[int],
    backgrounds: Sequence[Image],
    theta: tuple[float, float],
) -> tuple[Floats, Floats]:
    """Features of right boxes in composed scenes, and of as many with a wrong name or no object."""
    random = np.random.default_rng(0)
    right, wrong = [], []
    for index, number in islice(cycle(_in_turn(entries, indices)), _SCENES):
        entry, grey = entries[index], gallery.grey[index]
        background = backgrounds[int(random.integers(len(backgrounds)))]
        scene, empty = compose(entry.windows[number], entry.silhouettes[number], background, random)
        patch = Patch(scene, grey)
        held_out = (index, number) if len(entry.windows) > 1 else None
        right.append(gallery.compare(patch, Guess(index, held_out), theta)[1])
        # A detector confuses what looks alike, so the wrong name is the most plausible one.
        distances = gallery.colour_distances(patch, held_out)
        distances[index] = np.inf
        if not grey and np.isfinite(distances.min()) and random.random() < _WRONG_NAME_SHARE:
            index = int(distances.argmin())
        else:
            patch = Patch(empty, grey)
        wrong.append(gallery.compare(patch, Guess(index, held_out), theta)[1])
    return np.array(right), np.array(wrong)


def _learn_weights(right: Floats, wrong: Floats) -> Weights:
    """With as many wrong boxes as right ones, the fitted log-odds are a log likelihood ratio."""
    features = np.vstack([right, wrong])
    centres, spreads = standardise(features)
    inputs = np.nan_to_num((features - centres) / spreads)[:, _UNTUNED_FEATURES]
    hits = np.arange(len(features)) < len(right)
    count = len(_UNTUNED_FEATURES)
    weights = np.zeros(len(Feature))
    weights[_UNTUNED_FEATURES] = fit_logistic(inputs, hits, np.full(count, _RIDGE), count)
    return Weights(tuple((weights / spreads).tolist()), tuple(centres.tolist()))
