"""Chen and Liu's method alone: one vote from each feature, fused into boxes and depths."""

import numpy as np

from ..arrays import Floats, Image, Ints
from ..detection import Detection
from ..geometry.boxes import Box
from ..geometry.camera import Camera
from ..geometry.depth import Ranger
from .catalogue import Catalogue
from .fusion import seek_modes
from .sift import Features
from .votes import cast_votes, unit_sizes_px

_REACH_SIZES = 0.25
_REACH_LOG = 0.4
_HALF_SCORE_VOTES = 5.0
"""The weight of agreeing votes that scores 0.5."""
_VOTE_SCALE_SD = 0.1


def detect_by_votes(
    features: Features,
    catalogue: Catalogue,
    camera: Camera | None,
    image_size_px: tuple[int, int],
    max_distances: int,
    min_score: float,
) -> list[Detection]:
    """A detection for each significant mode of the votes of equation 4, before any pruning."""
    library = catalogue.library
    prediction = library.classifier.predict(features.descriptors, max_distances)
    voters = (prediction.strongest >= 0) & (library.templates[prediction.strongest] >= 0)
    votes = cast_votes(
        library,
        catalogue.shapes,
        features.frames[voters],
        prediction.strongest[voters],
        prediction.probabilities[voters].max(1),
    )
    boxes = catalogue.shapes.boxes(votes.templates, votes.warps)
    sides_px, log_sizes = boxes[:, 2:] - boxes[:, :2], np.log(unit_sizes_px(votes.warps))
    modes = seek_modes(
        catalogue.labels[votes.templates],
        votes.warps[:, :2, 2],
        _REACH_SIZES * np.sqrt(sides_px.prod(1)),
        np.column_stack([np.log(sides_px), log_sizes]) / _REACH_LOG,
        votes.weights,
        np.column_stack([boxes, log_sizes]),
    )
    detections = []
    for leader, density, mean in zip(*modes, strict=True):
        score = float(density**2 / (density**2 + _HALF_SCORE_VOTES**2))
        if score < min_score:
            continue
        box, size_px = Box(*mean[:4].tolist()), np.exp(mean[4])
        warp = np.array([[size_px, 0, box.centre[0]], [0, size_px, box.centre[1]], [0, 0, 1]])
        template = votes.templates[leader : leader + 1]
        location = catalogue.ranger.locate(
            template, warp[None], np.array([_VOTE_SCALE_SD]), camera, image_size_px
        )
        detections.append(Detection(catalogue.name_of(template[0]), score, box, *location))
    return detections
