"""Fitting the rescorer's weights to labelled frames."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ..detection import Detection
from ..errors import MediaError
from ..evaluation import Detections, Truth, TruthBox
from ..settings import RescorerSettings
from ..silhouettes.appearance import Describer, learn_appearance
from ..silhouettes.features import Measurements, Measurer
from ..silhouettes.model import Feature, SilhouetteModel, Weights
from ..silhouettes.walk import ALPHAS, Table, search_weights
from ..silhouettes.windows import WindowCutter
from ..support.arrays import Floats, Image
from ..support.pixels import is_grey
from ..support.progress import Progress, part_of, silent

if TYPE_CHECKING:
    from ..model import Model

# A box shows an object not at all below the first overlap, and fully above the second.
_TARGET_IOUS = (0.3, 0.7)


@dataclass(frozen=True, eq=False)
class _Frame:
    """One labelled frame without its pixels.

    Attributes:
        descriptors: Of the boxes in `measured.rows`, then of the true boxes.
        targets: (descriptors, objects) how far each of those boxes shows each object.
    """

    proposals: list[Detection]
    measured: Measurements
    descriptors: list[Floats]
    targets: Floats
    grey: bool


def tune(
    model: "Model",
    frames: Iterable[tuple[str, Image]],
    proposals: Detections,
    truth: Truth,
    progress: Progress = silent,
) -> "Model":
    """The model with weights that maximise average precision on these frames.

    An object without both a right and a false proposal keeps its weights, and if that holds for
    all of them, `MediaError` is raised.
    """
    table, coefficients = tabulate(
        model.silhouettes, frames, proposals, truth, part_of(progress, 0.0, 0.8)
    )
    progress("weights", 0.8)
    tuned = with_tuning(model.silhouettes, search_weights(table), coefficients)
    progress("done", 1.0)
    return replace(model, silhouettes=tuned)


def with_tuning(
    model: SilhouetteModel, weights: dict[str, Weights], coefficients: Floats
) -> SilhouetteModel:
    """The model with new weights for some objects, and their rows of `coefficients`."""
    entries = (
        replace(entry, weights=weights[entry.name], appearance=row)
        if entry.name in weights
        else entry
        for entry, row in zip(model.objects, coefficients, strict=True)
    )
    return replace(model, objects=tuple(entries))


def tabulate(
    model: SilhouetteModel,
    frames: Iterable[tuple[str, Image]],
    proposals: Detections,
    truth: Truth,
    progress: Progress = silent,
) -> tuple[Table, Floats]:
    """The features of all proposals, and each object's coefficients for the learnt ones."""
    names = [entry.name for entry in model.objects]
    proposals = {
        frame: [found for found in boxes if found.name in names]
        for frame, boxes in proposals.items()
    }
    margins = any(found.score < 0 or found.score > 1 for b in proposals.values() for found in b)
    blank = (replace(e, weights=Weights(margins=margins), appearance=None) for e in model.objects)
    measurer = Measurer(replace(model, objects=tuple(blank)), RescorerSettings().max_silhouettes)
    seen: dict[str, _Frame] = {}
    for name, image in frames:
        progress("silhouettes", min(len(seen) / max(len(proposals), 1), 1.0))
        seen[name] = _examine(measurer, image, proposals.get(name, ()), truth.get(name, ()))
    if not any(frame.measured.silhouettes for frame in seen.values()):
        raise MediaError("cannot tune: no proposal in these frames names an object with templates")
    described = [len(frame.descriptors) for frame in seen.values()]
    coefficients, unseen = learn_appearance(
        np.array([descriptor for frame in seen.values() for descriptor in frame.descriptors]),
        np.vstack([frame.targets for frame in seen.values()]),
        np.repeat(np.arange(len(seen)), described),
    )
    parts = np.split(unseen, np.cumsum(described)[:-1])
    features = [_features(*pair, names) for pair in zip(seen.values(), parts, strict=True)]
    table = Table(
        {name: truth.get(name, ()) for name in seen},
        {name: frame.proposals for name, frame in seen.items()},
        np.concatenate(features, axis=1),
        margins,
    )
    return table, coefficients


def _examine(
    measurer: Measurer, image: Image, proposals: Sequence[Detection], truth: Sequence[TruthBox]
) -> _Frame:
    measured, cutter = measurer.measure(image, proposals), WindowCutter(image)
    known = [true for true in truth if true.name in measurer.indices and cutter.shows(true.box)]
    boxes = [silhouette.box for silhouette in measured.silhouettes]
    boxes += [true.box for true in known if not true.ignore]
    targets = np.zeros((len(boxes), len(measurer.indices)))
    for true in known:
        column = targets[:, measurer.indices[true.name]]
        shares = np.interp([true.box.iou(box) for box in boxes], _TARGET_IOUS, (0, 1))
        np.maximum(column, shares, out=column)
    describer = Describer(cutter)
    descriptors = [describer.describe(box) for box in boxes]
    return _Frame(list(proposals), measured, descriptors, targets, is_grey(image))


def _features(frame: _Frame, responses: Floats, names: list[str]) -> Floats:
    """(alphas, proposals, features), with the `responses` (descriptors, objects, 2) filled in."""
    count = len(frame.proposals)
    features = np.array([frame.measured.features(np.full(count, alpha)) for alpha in ALPHAS])
    for box, row in enumerate(frame.measured.sources):
        if row >= 0:
            texture, colour = responses[row, names.index(frame.proposals[box].name)]
            features[:, box, Feature.LEARNT_TEXTURE :] = texture, np.nan if frame.grey else colour
    return features
