"""The pose of a solid, from the fits of its views."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from math import isfinite
from typing import NamedTuple

import cv2
import numpy as np

from ...alignment.pyramid import Pyramid
from ...detection import Detection
from ...geometry.boxes import Box
from ...geometry.camera import Camera
from ...geometry.rotations import from_quaternion, to_quaternion
from ...objects import FamiliarObject
from ...shape.hull import posed_views
from ...support.arrays import Floats, Ints
from ...support.pixels import is_grey
from .appearance import Appearance, describe, pictures
from .closeups import Aim, of_frame
from .fitting import refine
from .rim import find_rim
from .starts import Start, Vantage
from .uncertainty import Attempt, covariance_of

_COARSE, _FINE = range(2)
_STEPS, _GREY_STEPS = (6, 4), (12, 8)
"""At each level. In colour twice as many gain nothing; in grey the outline pulls less."""
_SAME_START_COSINE = np.cos(np.radians(20))
"""Starts that show sides closer together end at the same pose."""
_DECISIVE_CORRELATION = 0.95
"""No wrong side reaches it, so the other starts need not be tried."""
_BOX_STRIDE = 4
"""A box needs only every so many of the hull's points."""
_MAX_ATTEMPTS = 5
"""Three views, and the first one tilted both ways."""


class _Scene(NamedTuple):
    """A solid, and a frame's close-up at each level."""

    solid: Appearance
    aim: Aim
    levels: list[Floats]
    steps: tuple[int, int]

    def fit(self, start: Floats, level: int) -> Attempt:
        pose, information = start.copy(), np.empty((6, 6))
        picture, steps = self.levels[level], self.steps[level]
        cues = refine(self.solid, picture, self.aim.focal_px, level, steps, pose, information)
        return Attempt(pose, information, *cues)


class SolidLocator:
    """Fits the pose of one object that has a `hull`, and whose templates count from `first`."""

    def __init__(self, known: FamiliarObject, first: int) -> None:
        self._known, self._first = known, first
        self._in_colour = not all(is_grey(view.image) for view in posed_views(known))

    @cached_property
    def _solid(self) -> Appearance:
        return describe(self._known, in_colour=self._in_colour)

    @cached_property
    def _grey_solid(self) -> Appearance:
        return describe(self._known, in_colour=False)

    @cached_property
    def _vantages(self) -> list[Vantage | None]:
        solid = self._solid
        return [Vantage.of(view, solid.centre_m, solid.radius_m) for view in self._known.templates]

    def locate(
        self,
        found: Detection,
        views: Ints,
        warps: Floats,
        pyramid: Pyramid,
        camera: Camera,
        prior: Detection | None = None,
    ) -> tuple[Detection, float] | None:
        """The detection with its pose, outline and 3-D box, and the correlation of the whole shape
        with the frame; None if no fit gives a start.

        Args:
            views: (n,): the numbers of the fitted templates, the best first.
            warps: (n, 3, 3): from their pixels to the frame's.
            prior: A track's last detection, which is the first start.
        """
        vantages = (self._vantages[view - self._first] for view in views)
        starts = (Start(v, warp, camera) for v, warp in zip(vantages, warps, strict=True) if v)
        poses = _poses(starts, prior, self._solid.centre_m)
        if (first := next(poses, None)) is None:
            return None
        scene = self._scene(first, pyramid, camera)
        attempts: list[Attempt] = []
        for start in islice(chain([first], poses), _MAX_ATTEMPTS):
            attempts.append(scene.fit(scene.aim.turn.T @ start, _COARSE))
            if attempts[-1].correlation > _DECISIVE_CORRELATION:
                break
        attempts.sort(key=lambda attempt: -attempt.quality)
        if not attempts[0].pose[2, 3] > scene.solid.radius_m:
            return None
        if not scene.aim.holds(attempts[0].pose[:, 3], scene.solid.radius_m):
            pose = scene.aim.turn @ attempts[0].pose
            scene = self._scene(pose, pyramid, camera)
            attempts = [scene.fit(scene.aim.turn.T @ pose, _COARSE)]
        best, (solid, aim, _, _) = scene.fit(attempts[0].pose, _FINE), scene
        rim = solid.surface[find_rim(solid.surface, best.pose, aim.focal_px), :3]
        if len(rim) < 3:
            return None
        pose = aim.turn @ best.pose
        rotation = pose[:, :3]
        x, y, z = (pose[:, 3] - rotation @ solid.centre_m).tolist()
        outline = _outline_px(rim @ rotation.T + pose[:, 3], camera)
        if best.convincing and outline:
            found = replace(found, box=_box(outline))
        return replace(
            found.with_covariance(covariance_of(best, attempts, aim.turn, solid)),
            position_m=(x, y, z),
            orientation=to_quaternion(rotation),
            corners_px=outline,
            bounds_m=self._known.bounds_m,
        ), best.correlation

    def boxed(self, found: Detection, camera: Camera) -> Detection:
        """A detection that has its pose from one face, with the box of the whole solid."""
        assert self._known.hull is not None
        points = self._known.hull[::_BOX_STRIDE, :3] @ from_quaternion(found.orientation).T
        outline = _outline_px(points + found.position_m, camera)
        return replace(found, box=_box(outline + found.corners_px))

    def _scene(self, pose: Floats, pyramid: Pyramid, camera: Camera) -> _Scene:
        aim = Aim.at(pose[:, 3], self._solid.radius_m)
        closeup = of_frame(pyramid, aim, camera)
        solid = self._grey_solid if self._in_colour and is_grey(closeup) else self._solid
        steps = _STEPS if self._in_colour and solid is self._solid else _GREY_STEPS
        return _Scene(solid, aim, pictures(closeup, solid), steps)


def _poses(starts: Iterable[Start], prior: Detection | None, centre_m: Floats) -> Iterator[Floats]:
    """The poses to try, the likeliest first and no two of them alike."""

    def candidates() -> Iterator[Floats]:
        usable = []
        for start in starts:
            if start.usable:
                usable.append(start)
                pose = start.upright()
                if prior and isfinite(prior.orientation[3]) and len(usable) == 1:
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


def _outline_px(rim: Floats, camera: Camera) -> tuple[tuple[float, float], ...]:
    """The convex outline in the frame of (n, 3) points in its optical frame."""
    places = camera.pixels(rim[:, :2] / rim[:, 2:]).astype(np.float32)
    places = places[np.isfinite(places).all(1)]
    return tuple(map(tuple, cv2.convexHull(places)[:, 0].tolist())) if len(places) else ()
