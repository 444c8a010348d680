"""From the categories' templates and some backgrounds to a `CategoryModel`."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..geometry.suppression import pairwise_iou
from ..objects import FamiliarObject
from ..support.arrays import Floats, Image
from ..support.progress import Progress, silent
from .classifier import FOLDS, Examples, learn_classifier
from .examples import Copy, make_copies
from .levels import Levels
from .model import CategoryModel
from .mosaic import make_mosaic, views_of
from .refinement import GRID, Refiner, learn_refiner
from .scan import Filter, learn_filters, scan
from .tints import learn_tints
from .typicality import learn_typicality

_MISTAKES_IN_A_VIEW = 800  # More than the classifier keeps, so that it can choose.
_RIGHT_BOXES, _WRONG_BOXES = 2, 5
"""Around each copy."""
_RIGHT_JITTER = 0.035  # In box sizes: about a refined box's error.
_RIGHT_IOU = 0.5  # Below it a box counts as a miss, as in evaluation.
_PIXELS_FOR_AN_OBJECT = 320 * 240
"""The scores take it that frames show one object in about so many pixels."""
_LITTLE_STOCK, _STOCK_VIEWS = 0.5, 3
"""The user's backgrounds show one kind of scene. Unless they were mostly topped up already, the
classifier also meets the stock photos, or it would take fur and crockery for members."""
_STOCK_PENALTY = 3.0
"""In log odds: frames fool the classifier more often than stock photos lead it to expect."""


def learn_categories(
    objects: Sequence[FamiliarObject], backgrounds: Sequence[Image], progress: Progress = silent
) -> CategoryModel:
    """Learn to find these categories. At least one of them must have a template."""
    random = np.random.default_rng(0)
    shown = [category for category in objects if category.templates]
    mosaic, stock_share = make_mosaic(backgrounds)
    views, copies = views_of(mosaic), make_copies(shown, mosaic, random)
    filters: list[Filter] = []
    for label in range(len(shown)):
        progress("categories", 0.1 + 0.4 * label / len(shown))
        filters += learn_filters([c for c in copies if c.label == label], views, random)
    progress("categories", 0.5)
    refiner = learn_refiner(copies, random)

    background_px = sum(np.prod(view.size_px) for view in views)
    frequency = background_px / _PIXELS_FOR_AN_OBJECT / len(copies)
    parts = [_mistakes(view, filters, refiner, 1.0) for view in views]
    del views  # Their features take 100 MB.
    if stock_share < _LITTLE_STOCK:
        stock, _ = make_mosaic([])
        # These teach the classifier, but the scores are calibrated for the user's scenes.
        parts += [_mistakes(view, filters, refiner, 0.0) for view in views_of(stock)[:_STOCK_VIEWS]]
    folds = []
    for index, copy in enumerate(copies):
        # The only template of a category cannot be held out; its copies can.
        folds.append((copy.template if len(shown[copy.label].templates) > 1 else index) % FOLDS)
        parts += _around(copy, refiner, folds[-1], frequency, random)
    progress("categories", 0.8)
    classifier = learn_classifier(
        Examples(*map(np.concatenate, zip(*parts, strict=True))),
        -_STOCK_PENALTY * stock_share,
    )
    members = [c.levels.patches(c.jittered(_RIGHT_JITTER, 1, random), GRID, GRID) for c in copies]
    labels = np.array([copy.label for copy in copies])
    typicality = learn_typicality(np.concatenate(members), labels, np.array(folds))
    tints = learn_tints([t for known in shown for t in known.templates], backgrounds, random)
    names = tuple(category.name for category in shown)
    return CategoryModel(names, tuple(filters), refiner, classifier, typicality, tints)


def _mistakes(
    view: Levels, filters: Sequence[Filter], refiner: Refiner, frequency: float
) -> Examples:
    """What the first two stages make of a background. Its folds are stripes."""
    boxes = refiner.refine(view, scan(view, filters, _MISTAKES_IN_A_VIEW, mining=True))
    stripes = (FOLDS * (boxes[:, 0] + boxes[:, 2]) / 2 / view.size_px[0]).astype(int)
    return _examples(view, boxes, -1, np.clip(stripes, 0, FOLDS - 1), frequency)


def _around(
    copy: Copy, refiner: Refiner, fold: int, frequency: float, random: np.random.Generator
) -> Iterator[Examples]:
    """Good boxes of a copy, and poor ones that refinement does not mend."""
    right = copy.jittered(_RIGHT_JITTER, _RIGHT_BOXES, random)
    yield _examples(copy.levels, right, copy.label, fold, frequency / _RIGHT_BOXES)

    def poor(boxes: Floats) -> Floats:
        return boxes[pairwise_iou(boxes, copy.box[None])[:, 0] < _RIGHT_IOU]

    starts = poor(copy.jittered(0.3, 2 * _WRONG_BOXES, random))[:_WRONG_BOXES]
    wrong = poor(refiner.refine(copy.levels, starts))
    # These teach the classifier, but in a frame the object's good box suppresses them.
    yield _examples(copy.levels, wrong, -1, fold, 0.0)


def _examples(
    levels: Levels, boxes: Floats, label: int, fold: "int | Floats", frequency: float
) -> Examples:
    each = (np.broadcast_to(value, len(boxes)) for value in (label, fold, frequency))
    return Examples(levels.describe(boxes, GRID, GRID), *each)
