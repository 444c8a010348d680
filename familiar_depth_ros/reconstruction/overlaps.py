"""Which of an object's templates show the same face, and by what homography."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from ..alignment.frame import Frame
from ..alignment.patterns import Grids, Shapes, make_grids
from ..alignment.verification import Fits, Verifier
from ..features.mklr_fit import squared_distances
from ..features.sift import SiftSettings, extract_features
from ..features.views import AS_SHOWN, render_views
from ..geometry.camera import Camera
from ..geometry.warps import warp_between, warp_points
from ..objects import Template
from ..pose.rectangles import UNIT_SQUARE
from ..pose.registration import Texture, register
from ..support.arrays import Bytes, Floats

_ROLLS = np.radians(np.arange(0, 360, 15))
"""Alignment reaches about half of this step."""
_POINTS_PER_CELL = (8, 24)
_LOWE_RATIO, _FEWEST_MATCHES, _INLIER_UNITS = 0.8, 6, 0.06
_LEAST_EDGE_AGREEMENT = 0.6
"""Different sides of one carton or can reach about 0.45."""
_LEAST_COMMON_SHARE = 0.5
"""Of the smaller outline. A template's surroundings may hold another copy of the object."""
_COMPARISONS_PER_TEMPLATE = 6
"""Keeps the time linear in the templates, when none of them overlap."""


class AlignedTemplate(NamedTuple):
    """A template in a group that shows one face.

    Attributes:
        template: Its number.
        warp: (3, 3): from the pixels of the group's first template to this one's.
        error: Of that warp at the face's corners, in halves of the face's size.
    """

    template: int
    warp: Floats
    error: float


class Overlaps:
    """Aligns the templates of one object with each other."""

    def __init__(self, templates: Sequence[Template], shapes: Shapes) -> None:
        self._templates, self._shapes = templates, shapes
        self._features: dict[int, tuple[Floats, Bytes]] = {}

    def groups(self) -> list[list[AlignedTemplate]]:
        """Every template in one group, which begins with the earliest of them."""
        waiting, groups = list(range(len(self._templates))), []
        allowance = 0
        while waiting:
            group = [AlignedTemplate(waiting.pop(0), np.eye(3), 0.0)]
            for aligned in group:  # Which grows meanwhile.
                allowance += _COMPARISONS_PER_TEMPLATE
                for other in waiting[:allowance]:
                    if found := self._align(aligned.template, other):
                        waiting.remove(other)
                        error = float(np.hypot(aligned.error, found[1]))
                        group.append(AlignedTemplate(other, found[0] @ aligned.warp, error))
                    else:
                        allowance -= 1
            groups.append(group)
        return groups

    @cached_property
    def _grids(self) -> Grids:
        return make_grids(self._templates, self._shapes)

    def verifier_of(self, target: int) -> Verifier:
        """Compares the templates with one of them, as with a frame."""
        image = self._templates[target].image
        camera = Camera.usual(image.shape[1::-1])  # Any will do.
        return Verifier(self._grids, np.full(len(self._templates), 3), Frame(image, camera))

    def fit(self, source: int, target: int, verifier: Verifier) -> "Floats | None":
        """The rough warp from one template's pixels to another's, if they show the same side."""
        starts = np.array(self._by_outlines(source, target) + self._by_features(source, target))
        sources = np.full(len(starts), source, np.int32)
        fits = verifier.verify(Fits.proposed(sources, starts, np.ones(len(starts))))
        agreements = fits.cue("edge_agreement")
        if not (agreements > _LEAST_EDGE_AGREEMENT).any():
            return None
        warp = fits.warps[np.nanargmax(agreements)] @ np.linalg.inv(
            self._shapes.to_template[source]
        )
        return warp if self._covers(warp, source, target) else None

    def _align(self, source: int, target: int) -> tuple[Floats, float] | None:
        """The exact warp and its error, if that side is flat."""
        to_source, verifier = self._shapes.to_template[source], self.verifier_of(target)
        if (warp := self.fit(source, target, verifier)) is None:
            return None
        points_px = warp_points(to_source, UNIT_SQUARE * self._shapes.half_sizes[source])
        camera = verifier.frame.camera
        assert camera
        rays = camera.rays(warp_points(warp, points_px))
        seen = register(Texture(self._templates[source]), points_px, rays, verifier.frame)
        if seen is None:
            return None
        error = np.sqrt(seen.covariance.diagonal().mean() / rays.var(axis=0).mean())
        return warp_between(points_px, camera.pixels(seen.rays)), float(error)

    def _by_outlines(self, source: int, target: int) -> list[Floats]:
        """Warps from the source's units that take its outline to the target's, at every roll."""
        rolls = np.tile(np.eye(3), (len(_ROLLS), 1, 1))
        cos, sin = np.cos(_ROLLS), np.sin(_ROLLS)
        rolls[:, :2, :2] = np.array([[cos, sin], [-sin, cos]]).T
        outlines = self._shapes.outlines[[source, target], :, :2]
        to_target = self._shapes.to_template[target] @ _from_circle(outlines[1])
        return list(to_target @ rolls @ np.linalg.inv(_from_circle(outlines[0])))

    def _by_features(self, source: int, target: int) -> list[Floats]:
        """The same from matched SIFT features, for templates that show different parts."""
        (points, known), (others, seen) = self._features_of(source), self._features_of(target)
        if min(len(known), len(seen)) < _FEWEST_MATCHES:
            return []
        squared = squared_distances(known, seen)
        nearest, second = np.partition(squared, 1)[:, :2].T
        good = nearest < _LOWE_RATIO**2 * second
        if good.sum() < _FEWEST_MATCHES:
            return []
        warp, _ = cv2.estimateAffine2D(
            points[good], others[squared.argmin(1)[good]], ransacReprojThreshold=_INLIER_UNITS
        )
        if warp is None or not np.linalg.det(warp[:, :2]) > 0:
            return []
        return [self._shapes.to_template[target] @ np.vstack([warp, (0, 0, 1)])]

    def _features_of(self, index: int) -> tuple[Floats, Bytes]:
        """Their places in the template's units, and their descriptors."""
        if index not in self._features:
            view = next(render_views(self._templates[index], AS_SHOWN))
            found = extract_features(view.grey, SiftSettings(), _POINTS_PER_CELL, view.mask)
            to_units = np.linalg.inv(view.from_template @ self._shapes.to_template[index])
            self._features[index] = warp_points(to_units, found.frames[:, :2]), found.descriptors
        return self._features[index]

    def _covers(self, warp: Floats, source: int, target: int) -> bool:
        outlines = (
            warp_points(warp, self._templates[source].outline),
            self._templates[target].outline,
        )
        hulls = [cv2.convexHull(np.float32(outline)) for outline in outlines]
        common = cv2.intersectConvexConvex(*hulls)[0]
        return bool(common > _LEAST_COMMON_SHARE * min(map(cv2.contourArea, hulls)))


def _from_circle(outline: Floats) -> Floats:
    """(3, 3): the stretch and shift that gives the unit circle an outline's second moments."""
    moments = cv2.moments(cv2.convexHull(outline.astype(np.float32)))
    spread = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    warp = np.eye(3)
    warp[:2, :2] = np.linalg.cholesky(spread / moments["m00"])
    warp[:2, 2] = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
    return warp
