"""The pose of a solid, from the fits of its views."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from ...alignment.frame import Frame
from ...detection import Detection
from ...geometry.boxes import Box
from ...geometry.camera import Camera
from ...geometry.rotations import from_quaternion
from ...objects import FamiliarObject
from ...shape.hull import printed_views
from ...support.arrays import Floats, Ints
from ...support.pixels import is_grey
from ...support.records import changed
from .appearance import Appearance
from .search import Fitted, better, search, track
from .starts import ReferenceView, Start
from .twins import Twins, find_twins
from .uncertainty import CONVINCING_CORRELATION, with_fits

_SAME_START_COSINE = np.cos(np.radians(20))
"""Starts that show sides closer together end at the same pose."""


class SolidFit(NamedTuple):
    """A solid's detection with its pose, and what the fit of its whole shape says of it.

    Attributes:
        correlation: Of the nearest views' colours with the frame's.
        print_log_odds: That it is there, by the patches of its print that match at this one pose.
        agreement: Of its contour with the frame's edges.
    """

    found: Detection
    correlation: float
    print_log_odds: float
    agreement: float

    @property
    def is_convincing(self) -> bool:
        return self.print_log_odds > 0 or self.correlation > CONVINCING_CORRELATION


class SolidLocator:
    """Fits the pose of one object that has a `surface`, and whose templates count from `first`."""

    def __init__(self, known: FamiliarObject, first: int) -> None:
        assert known.surface
        self._known, self._surface, self._first = known, known.surface, first
        self._views = printed_views(known)
        self._in_colour = not all(is_grey(view.image) for view in self._views)

    @cached_property
    def _solid(self) -> Appearance:
        return Appearance(self._surface, self._views, self._in_colour)

    @cached_property
    def _grey_solid(self) -> Appearance:
        return Appearance(self._surface, self._views, in_colour=False)

    @cached_property
    def _twins(self) -> Twins:
        return find_twins(self._solid, self._views)

    @cached_property
    def _references(self) -> list[ReferenceView | None]:
        solid = self._solid
        return [ReferenceView.of(v, solid.centre_m, solid.radius_m) for v in self._known.templates]

    def locate(
        self,
        found: Detection,
        views: Ints,
        warps: Floats,
        frame: Frame,
        prior: Detection | None = None,
    ) -> SolidFit | None:
        """The detection with its pose, outline and 3-D box; None if nothing gives a start.

        Args:
            views: (n,): the numbers of the fitted templates, the best first.
            warps: (n, 3, 3): from their pixels to the frame's.
            prior: A track's last detection, which is the first start.
        """
        assert frame.camera
        references = (self._references[view - self._first] for view in views)
        pairs, solid = zip(references, warps, strict=True), self._appearance(frame)
        starts = (Start(view, warp, frame.camera) for view, warp in pairs if view)
        fitted = search(solid, self._twins.rotations, frame, _poses(starts, prior, solid.centre_m))
        if prior and prior.pose:
            fitted = better(fitted, track(solid, self._twins.rotations, frame, prior, prior.box))
        return self._reported(found, frame.camera, fitted) if fitted else None

    def track(self, last: Detection, box: Box, frame: Frame) -> SolidFit | None:
        """As `locate`, without templates: from its `last` pose, and the box where it should be."""
        assert frame.camera
        fitted = track(self._appearance(frame), self._twins.rotations, frame, last, box)
        return (
            self._reported(Detection(last.name, 0.0, box), frame.camera, fitted) if fitted else None
        )

    def _appearance(self, frame: Frame) -> Appearance:
        return self._grey_solid if self._in_colour and frame.is_grey else self._solid

    def _reported(self, found: Detection, camera: Camera, fitted: Fitted) -> SolidFit:
        scene, fits, weights, log_odds = fitted
        best = fits[0]
        pose = scene.aim.rotation @ best.pose
        outline = _outline_px(best.contour_m @ pose[:, :3].T + pose[:, 3], camera)
        found = changed(
            found, corners_px=outline, bounds_m=self._known.bounds_m, symmetry=self._twins.symmetry
        )
        found = with_fits(found, fits, weights, log_odds, scene.aim.rotation, scene.solid)
        fit = SolidFit(found, scene.correlation(best.pose), log_odds, best.agreement)
        # The outline of a poor fit makes a poorer box than the views' did.
        is_boxed = outline and fit.is_convincing
        return fit._replace(found=changed(found, box=_box(outline))) if is_boxed else fit

    def boxed(self, found: Detection, camera: Camera) -> Detection:
        """A detection that has its pose from one face, with the box of the whole solid."""
        points = self._surface.vertices_m @ from_quaternion(found.orientation).T
        outline = _outline_px(points + found.position_m, camera)
        return changed(found, box=_box(outline + found.corners_px))


def _poses(starts: Iterable[Start], prior: Detection | None, centre_m: Floats) -> Iterator[Floats]:
    """The poses to try, the likeliest first and no two of them alike."""

    def candidates() -> Iterator[Floats]:
        usable = []
        for start in starts:
            if start.usable:
                usable.append(start)
                pose = start.upright()
                if prior and prior.pose and len(usable) == 1:
                    # A side that turns away shrinks, so that its fit knows the bearing only.
                    rotation = from_quaternion(prior.orientation)
                    depth_m = prior.depth_m + rotation[2] @ centre_m
                    yield np.column_stack([rotation, pose[:, 3] * depth_m / pose[2, 3]])
                yield pose
        for start in usable:
            yield from start.tilted()

    tried: list[Floats] = []
    for pose in candidates():
        # The trace of one rotation times another's inverse is 1 + 2 cos of their angle.
        if all((pose[:, :3] * other).sum() < 1 + 2 * _SAME_START_COSINE for other in tried):
            tried.append(pose[:, :3])
            yield pose


def _box(outline: tuple[tuple[float, float], ...]) -> Box:
    xs, ys = zip(*outline, strict=True)
    return Box(min(xs), min(ys), max(xs), max(ys))


def _outline_px(points_m: Floats, camera: Camera) -> tuple[tuple[float, float], ...]:
    """The convex outline in the frame of (n, 3) points in its optical frame."""
    places = camera.project(points_m).astype(np.float32)
    places = places[np.isfinite(places).all(1)]
    return tuple(map(tuple, cv2.convexHull(places)[:, 0].tolist())) if len(places) else ()
