"""Rescoring any detector's boxes by their silhouettes, and giving them a depth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING

import cv2
import numpy as np

from .detection import Detection
from .geometry.boxes import Box
from .geometry.camera import Camera
from .geometry.suppression import suppress
from .ranging.box_reader import BoxReader
from .ranging.familiar_size import FamiliarSizes
from .ranging.stereo import in_camera_frame, in_reference_frame
from .settings import BoxSettings, RescorerSettings
from .silhouettes.features import Measurer, Silhouette
from .silhouettes.learning import learn_silhouettes
from .silhouettes.scores import logit, probability
from .support.arrays import Image, Ints
from .support.pixels import checked_size_px

if TYPE_CHECKING:
    from .model import Model

_Scored = tuple[Detection, Silhouette | None]


@dataclass(frozen=True, eq=False)
class Rescored:
    """The detections that a `Rescorer` kept, in the order of its input.

    Attributes:
        sources: The index of each in the input.
        silhouettes: That of each, if it has one.
    """

    detections: list[Detection]
    sources: list[int]
    silhouettes: list[Silhouette | None]

    def mask(self, size_px: tuple[int, int]) -> Image:
        """A grey image of the frame's width and height: 255 on the silhouettes, else 0."""
        mask = np.zeros(size_px[::-1], np.uint8)
        for silhouette in filter(None, self.silhouettes):
            left, top, right, bottom = map(round, silhouette.area)
            part = mask[top:bottom, left:right]
            part[cv2.resize(silhouette.flags * np.uint8(255), part.shape[::-1]) > 127] = 255
        return mask


@lru_cache(maxsize=1)  # Each recording of a search gets a new rescorer.
def with_silhouettes(model: "Model") -> "Model":
    """The model with the rescorer's part, which training leaves out since few users need it."""
    if model.silhouettes.objects:
        return model
    return replace(model, silhouettes=learn_silhouettes(model.objects))


class Rescorer:
    """Levine and DeJong's second stage, and depth from familiar size.

    A detection whose name the model does not know, in any spelling or as a number, passes
    unchanged. An object that is known by its height alone keeps its score and gains a depth.
    """

    def __init__(
        self,
        model: "Model",
        settings: RescorerSettings | None = None,
        boxes: BoxSettings | None = None,
    ) -> None:
        model, self._settings = with_silhouettes(model), settings or RescorerSettings()
        self._exemplars = model.silhouettes.objects
        self._weights = {entry.name: entry.weights for entry in self._exemplars}
        self._measurer = Measurer(model.silhouettes, self._settings.max_silhouettes)
        self._names, self._sizes = frozenset(model.names), FamiliarSizes(model.objects, boxes)
        self._reader = BoxReader(boxes or BoxSettings(), model.names, to_known=True)

    @property
    def warning(self) -> str | None:
        """What seems wrong with the classes or the boxes so far, as one line."""
        return self._reader.warning

    def set_labels(self, labels: Mapping[int, str]) -> None:
        """Say which name each class number has. If empty, the setting `class_ids` says it."""
        self._reader.set_labels(labels)

    def warm_up(self) -> None:
        """Compile the kernels and prepare the histograms, which would delay the first frame."""
        self._sizes.warm_up()
        for entry in self._exemplars:
            self._score(entry.windows[0], [Detection(entry.name, 1.0, Box(16, 16, 48, 48))])

    def rescore(
        self, image: Image, detections: Sequence[Detection], camera: Camera | None = None
    ) -> list[Detection]:
        """Every detection with its new score and, if it had none, a depth; its rivals likewise."""
        size_px = checked_size_px(image)
        camera = camera and camera.for_image(size_px)
        detections, view = self._reader.read(in_camera_frame(detections, camera), size_px)
        groups = self._score_groups(image, detections)
        rescored = [_with_rivals([found for found, _ in names]) for names in groups]
        return in_reference_frame(self._sizes.locate_with_rivals(rescored, view, camera), camera)

    def refine(
        self, image: Image, detections: Sequence[Detection], camera: Camera | None = None
    ) -> Rescored:
        """Rescore, keep one box for each object under its best name, and apply the threshold."""
        size_px = checked_size_px(image)
        camera = camera and camera.for_image(size_px)
        detections, view = self._reader.read(in_camera_frame(detections, camera), size_px)
        groups = dict(enumerate(self._score_groups(image, detections)))
        for names in groups.values():
            if names[0][0].name in self._weights:
                names.sort(key=lambda scored: -scored[0].score)
        self._suppress_duplicates(groups)
        kept = Rescored([], [], [])
        for source, names in groups.items():
            found = detections[source]
            if found.name in self._names:
                found = replace(_with_rivals([each for each, _ in names]), id=found.id)
                if found.score < self._settings.rescored_threshold:
                    continue
            kept.detections.append(found)
            kept.sources.append(source)
            kept.silhouettes.append(names[0][1])
        located = list(
            map(
                Detection.covering_rivals,
                self._sizes.locate_with_rivals(kept.detections, view, camera),
            )
        )
        return replace(kept, detections=in_reference_frame(located, camera))

    def _score_groups(self, image: Image, detections: Sequence[Detection]) -> list[list[_Scored]]:
        """For each detection, itself and then its rivals, with their new scores."""
        groups = [(found, *found.rivals) for found in detections]
        flat = [each for group in groups for each in group]
        known = [group[0].name in self._names for group in groups for _ in group]
        scored: list[_Scored] = [(each, None) for each in flat]
        shown = [i for i, each in enumerate(flat) if known[i] and each.name in self._weights]
        for index, each in enumerate(flat):
            if known[index] and not 0 <= each.score <= 1:
                score = float(probability(logit(np.array(each.score))))
                scored[index] = replace(each, score=score), None
        group_ids = np.repeat(np.arange(len(groups)), list(map(len, groups)))[shown]
        rescored = self._score(
            image, [flat[i] for i in shown], np.unique(group_ids, return_inverse=True)[1]
        )
        for index, result in zip(shown, rescored, strict=True):
            scored[index] = result
        remaining = iter(scored)
        return [list(islice(remaining, len(group))) for group in groups]

    def _score(
        self, image: Image, detections: list[Detection], group_ids: "Ints | None" = None
    ) -> list[_Scored]:
        """New scores for detections of objects that have exemplars. A box's rivals share its id."""
        if not detections:
            return []
        weights = [self._weights[found.name] for found in detections]
        measured = self._measurer.measure(image, detections)
        scores = measured.scores(detections, weights, self._settings.same_object_overlap, group_ids)
        return [
            (replace(found, score=score), measured.silhouettes[row] if row >= 0 else None)
            for found, score, row in zip(detections, scores.tolist(), measured.sources, strict=True)
        ]

    def _suppress_duplicates(self, groups: dict[int, list[_Scored]]) -> None:
        """Non-maximum suppression, in place. A suppressed box's names join the winner's rivals."""
        sources = [source for source, names in groups.items() if names[0][1]]
        winners = [groups[source][0][0] for source in sources]
        survivors = suppress(
            np.array([found.box for found in winners]).reshape(-1, 4),
            np.array([found.score for found in winners]),
            np.zeros(len(winners), int),
            self._settings.same_object_overlap,
            len(winners),
        )
        for source, survivor in zip(sources, survivors, strict=True):
            if sources[survivor] != source:
                groups[sources[survivor]] += groups.pop(source)
        for source in {sources[survivor] for survivor in survivors}:
            best: dict[str, _Scored] = {}
            for scored in sorted(groups[source], key=lambda scored: -scored[0].score):
                best.setdefault(scored[0].name, scored)
            groups[source] = list(best.values())


def _with_rivals(names: list[Detection]) -> Detection:
    return replace(names[0], rivals=tuple(replace(each, rivals=()) for each in names[1:]))
