"""Fitting the rescorer's weights to labelled frames."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ..detection import Detection
from ..errors import MediaError
from ..evaluation import Detections, Truth, TruthBox, evaluate
from ..rescorer import Rescorer, with_silhouettes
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

# A box shows an object not at all below the first IoU, and fully above the second.
_TARGET_IOUS = (0.3, 0.7)
# Neighbouring frames of a video are near copies, so whole runs of frames are held back.
_RUNS, _HELD_BACK_RUNS = 9, (1, 4, 7)
_MIN_FRAMES = 3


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


@dataclass(frozen=True, eq=False)
class Trial:
    """How tuning did on frames that it had not seen.

    Attributes:
        tuned: The model, tuned on all frames; None if tuning did not beat the old weights.
        held_back: How many frames the two figures were measured on.
        old_map: Mean average precision there with the old weights.
        new_map: Likewise with weights from the other frames.
    """

    tuned: "Model | None"
    held_back: int
    old_map: float
    new_map: float


def try_tuning(
    model: "Model",
    read: Callable[[Container[str]], Iterable[tuple[str, Image]]],
    proposals: Detections,
    truth: Truth,
    progress: Progress = silent,
) -> Trial:
    """`tune`, if that beats the model's present weights on a third of the frames, held back.

    Args:
        read: Gives the name and image of each frame that it is asked for, in the input's order.
    """
    labelled = {name for name in truth if proposals.get(name)}
    if len(labelled) < _MIN_FRAMES:
        raise MediaError(
            f"cannot tune: it takes {_MIN_FRAMES} labelled frames with proposals, "
            f"and there are {len(labelled)}"
        )
    model = with_silhouettes(model)
    examined = _examine_all(
        model.silhouettes, read(labelled), proposals, truth, part_of(progress, 0.0, 0.6)
    )
    runs = np.array_split(np.array(list(examined), object), min(_RUNS, len(examined)))
    held = {name: truth[name] for i in _HELD_BACK_RUNS if i < len(runs) for name in runs[i]}
    progress("weights", 0.6)
    rest = {name: frame for name, frame in examined.items() if name not in held}
    rescorers = Rescorer(model), Rescorer(_fitted(model, rest, truth))
    rescored: tuple[dict[str, list[Detection]], ...] = {}, {}
    for index, (name, image) in enumerate(read(held)):
        progress("frames held back", 0.7 + 0.2 * index / len(held))
        for rescorer, found in zip(rescorers, rescored, strict=True):
            found[name] = rescorer.rescore(image, examined[name].proposals)
    old_map, new_map = (evaluate(held, found).figures["map"] for found in rescored)
    progress("weights", 0.9)
    tuned = _fitted(model, examined, truth) if new_map > old_map else None
    return Trial(tuned, len(held), old_map, new_map)


def tune(
    model: "Model",
    frames: Iterable[tuple[str, Image]],
    proposals: Detections,
    truth: Truth,
    progress: Progress = silent,
) -> "Model":
    """The model with weights that maximise average precision on these frames.

    Only frames that `truth` names are used; one that it gives no box is empty. An object without
    both a right and a false proposal keeps its weights, and if that holds for all of them,
    `MediaError` is raised.
    """
    model = with_silhouettes(model)
    examined = _examine_all(model.silhouettes, frames, proposals, truth, part_of(progress, 0, 0.8))
    progress("weights", 0.8)
    return _fitted(model, examined, truth)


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
    return _table(model, _examine_all(model, frames, proposals, truth, progress), truth)


def _fitted(model: "Model", examined: Mapping[str, _Frame], truth: Truth) -> "Model":
    table, coefficients = _table(model.silhouettes, examined, truth)
    tuned = with_tuning(model.silhouettes, search_weights(table), coefficients)
    return replace(model, silhouettes=tuned)


def _examine_all(
    model: SilhouetteModel,
    frames: Iterable[tuple[str, Image]],
    proposals: Detections,
    truth: Truth,
    progress: Progress,
) -> dict[str, _Frame]:
    names = {entry.name for entry in model.objects}
    proposals = {
        frame: [found for found in proposals.get(frame, ()) if found.name in names]
        for frame in truth
    }
    weights = Weights(margins=_has_margins(proposals))
    blank = (replace(entry, weights=weights, appearance=None) for entry in model.objects)
    measurer = Measurer(replace(model, objects=tuple(blank)), RescorerSettings().max_silhouettes)
    seen: dict[str, _Frame] = {}
    for name, image in frames:
        if name in truth:
            progress("silhouettes", len(seen) / len(truth))
            seen[name] = _examine(measurer, image, proposals[name], truth[name])
    return seen


def _has_margins(proposals: Detections) -> bool:
    return any(not 0 <= found.score <= 1 for boxes in proposals.values() for found in boxes)


def _table(
    model: SilhouetteModel, seen: Mapping[str, _Frame], truth: Truth
) -> tuple[Table, Floats]:
    if not any(frame.measured.silhouettes for frame in seen.values()):
        raise MediaError("cannot tune: no proposal in these frames names an object with templates")
    described = [len(frame.descriptors) for frame in seen.values()]
    coefficients, unseen = learn_appearance(
        np.array([descriptor for frame in seen.values() for descriptor in frame.descriptors]),
        np.vstack([frame.targets for frame in seen.values()]),
        np.repeat(np.arange(len(seen)), described),
    )
    parts = np.split(unseen, np.cumsum(described)[:-1])
    names = [entry.name for entry in model.objects]
    features = [_features(*pair, names) for pair in zip(seen.values(), parts, strict=True)]
    proposals = {name: frame.proposals for name, frame in seen.items()}
    table = Table(
        {name: truth[name] for name in seen},
        proposals,
        np.concatenate(features, axis=1),
        _has_margins(proposals),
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
