"""The pose of a solid, from the fits of its views."""

from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from ...alignment.pyramid import Pyramid
from ...detection import Detection
from ...geometry.boxes import Box
from ...geometry.camera import Camera
from ...geometry.rotations import facing, from_quaternion, from_rotation_vector, to_quaternion
from ...objects import FamiliarObject
from ...support.arrays import Floats, Ints
from ...support.pixels import is_grey
from .appearance import Appearance, describe, pictures
from .closeups import Aim, of_frame
from .fitting import refine
from .hull import posed_views
from .rim import find_rim
from .uncertainty import Attempt, checked_score, covariance_of

_COARSE, _FINE = range(2)
_STEPS = (6, 4)
_SAME_START_COSINE = np.cos(np.radians(20))
"""Starts that show sides closer together end at the same pose."""
_DECISIVE_CORRELATION = 0.95
"""No wrong side reaches it, so the other starts need not be tried."""
_BOX_STRIDE = 4
"""A box needs only every so many of the hull's points."""
_CROSS = np.array([1, 1j, -1, -1j])
"""Four points around a view's middle, as complex numbers, by which a warp is measured."""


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

    def locate(
        self,
        found: Detection,
        views: Ints,
        warps: Floats,
        pyramid: Pyramid,
        camera: Camera,
        prior: Detection | None = None,
    ) -> Detection | None:
        """The detection with its pose, outline and 3-D box; None if no fit gives a start.

        Args:
            views: (n,): the numbers of the fitted templates, the best first.
            warps: (n, 3, 3): from their pixels to the frame's.
            prior: Where a track expects the object. Its orientation is one more start.
        """
        starts = self._starts(views, warps, camera, prior)
        if not starts:
            return None
        aim = Aim.at(starts[0][:, 3], self._solid.radius_m)
        closeup = of_frame(pyramid, aim, camera)
        solid = self._grey_solid if self._in_colour and is_grey(closeup) else self._solid
        levels = pictures(closeup, solid)

        def fitted(pose: Floats, level: int) -> Attempt:
            pose, information = pose.copy(), np.empty((6, 6))
            cues = refine(
                solid, levels[level], aim.focal_px, level, _STEPS[level], pose, information
            )
            return Attempt(pose, information, *cues)

        attempts = []
        for start in starts:
            attempts.append(fitted(aim.turn.T @ start, _COARSE))
            if attempts[-1].correlation > _DECISIVE_CORRELATION:
                break
        attempts.sort(key=lambda attempt: -attempt.quality)
        best = fitted(attempts[0].pose, _FINE)
        rim = solid.surface[find_rim(solid.surface, best.pose, aim.focal_px), :3]
        if len(rim) < 3 or not np.isfinite(best.pose).all():
            return None
        pose = aim.turn @ best.pose
        rotation = pose[:, :3]
        x, y, z = (pose[:, 3] - rotation @ solid.centre_m).tolist()
        outline = _outline_px(rim @ rotation.T + pose[:, 3], camera)
        if best.convincing and outline:
            found = replace(found, box=_box(outline))
        return replace(
            found.with_covariance(covariance_of(best, attempts, aim.turn, solid)),
            score=checked_score(found.score, best.correlation),
            position_m=(x, y, z),
            orientation=to_quaternion(rotation),
            corners_px=outline,
            bounds_m=self._known.bounds_m,
        )

    def boxed(self, found: Detection, camera: Camera) -> Detection:
        """A detection that has its pose from one face, with the box of the whole solid."""
        assert self._known.hull is not None
        points = self._known.hull[::_BOX_STRIDE, :3] @ from_quaternion(found.orientation).T
        outline = _outline_px(points + found.position_m, camera)
        return replace(found, box=_box(outline + found.corners_px))

    def _starts(
        self, views: Ints, warps: Floats, camera: Camera, prior: Detection | None
    ) -> list[Floats]:
        """(3, 4) poses of the centre in the real camera's frame, no two of them alike."""
        poses = [self._start(view, warp, camera) for view, warp in zip(views, warps, strict=True)]
        starts = [pose for pose in poses if pose is not None and np.isfinite(pose).all()]
        if starts and prior and np.isfinite(prior.orientation).all():
            starts.insert(0, np.column_stack([from_quaternion(prior.orientation), starts[0][:, 3]]))
        kept: list[Floats] = []
        for start in starts:
            cosines = (((start[:, :3] * other[:, :3]).sum() - 1) / 2 for other in kept)
            if all(cosine < _SAME_START_COSINE for cosine in cosines):
                kept.append(start)
        return kept

    def _start(self, view: int, warp: Floats, camera: Camera) -> "Floats | None":
        """The view's own pose, after the shift, zoom and roll that the warp holds."""
        template, solid = self._known.templates[view - self._first], self._solid
        matrix = template.camera_matrix
        if template.pose is None or matrix is None:
            return None
        centre = template.pose[:3, :3] @ solid.centre_m + template.pose[:3, 3]
        distance, own = np.sqrt(centre @ centre), facing(centre[:2] / centre[2])
        cross = _CROSS * (0.5 * solid.radius_m / distance)
        moved = warp @ matrix @ own @ [cross.real, cross.imag, np.ones(4)]
        rays = camera.rays((moved[:2] / moved[2]).T)
        turn = facing(rays.mean(0))
        seen = rays @ turn[:2] + turn[2]
        change = ((seen[:, 0] + 1j * seen[:, 1]) / seen[:, 2] / cross).mean()
        roll = from_rotation_vector((0, 0, np.angle(change)))
        rotation = turn @ roll @ own.T @ template.pose[:3, :3]
        return np.column_stack([rotation, turn[:, 2] * distance / abs(change)])


def _box(outline: tuple[tuple[float, float], ...]) -> Box:
    xs, ys = zip(*outline, strict=True)
    return Box(min(xs), min(ys), max(xs), max(ys))


def _outline_px(rim: Floats, camera: Camera) -> tuple[tuple[float, float], ...]:
    """The convex outline in the frame of (n, 3) points in its optical frame."""
    places = camera.pixels(rim[:, :2] / rim[:, 2:]).astype(np.float32)
    places = places[np.isfinite(places).all(1)]
    return tuple(map(tuple, cv2.convexHull(places)[:, 0].tolist())) if len(places) else ()
