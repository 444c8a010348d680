"""Chen and Liu's method alone: one vote from each feature, fused into boxes and depths."""

import numpy as np

from ..detection import Detection
from ..geometry.boxes import Box
from ..geometry.warps import unit_sizes_px
from .fusion import seek_modes
from .hypothesis import Hypothesis
from .search import Proposals, Search
from .votes import cast_votes

_REACH_SIZES = 0.25
_REACH_LOG = 0.4
_POINTS_PER_CELL = (24, 48)
"""Many more than verification needs, because here only their number tells true from false."""
_HALF_SCORE_VOTES = 3.5
"""The weight of agreeing votes that scores 0.5."""
_CHANCE_SDS = 0.4
_FIT_ERROR = np.ones(1)
"""Votes give a scale about as well as the poorest dense fit does."""


def propose_by_votes(search: Search) -> Proposals:
    """A hypothesis for each significant mode of the votes of equation 4, before any pruning."""
    catalogue, database = search.catalogue, search.catalogue.database
    features = search.features(_POINTS_PER_CELL)
    prediction = database.classifier.predict(features.descriptors, search.settings.search_distances)
    strongest = database.classifier.strongest(prediction)
    voters = (strongest >= 0) & (database.templates[strongest] >= 0)
    runner_up, likeliest = np.sort(prediction.probabilities[voters])[:, -2:].T
    matches = strongest[voters]
    votes = cast_votes(
        features.frames[voters],
        catalogue.anchors[matches],
        database.templates[matches],
        likeliest - runner_up,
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
    # Stray votes pile up by chance, the higher the more there are.
    half_score_votes = max(_HALF_SCORE_VOTES, _CHANCE_SDS * np.sqrt(votes.weights.sum()))
    detections = []
    for leader, density, mean in zip(*modes, strict=True):
        score = float(density**2 / (density**2 + half_score_votes**2))
        if score < search.settings.threshold:
            continue
        box, size_px = Box(*mean[:4].tolist()), np.exp(mean[4])
        warp = np.array([[size_px, 0, box.centre[0]], [0, size_px, box.centre[1]], [0, 0, 1]])
        template = votes.templates[leader : leader + 1]
        location = catalogue.locator.ranger.locate(
            template, warp[None], _FIT_ERROR, search.frame.camera, search.frame.size_px
        )
        detections.append(Detection(catalogue.name_of(template[0]), score, box, *location))
    return Proposals(hypotheses=list(map(Hypothesis.of, detections)))
