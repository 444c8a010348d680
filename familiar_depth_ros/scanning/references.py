"""What each point of a reconstruction should look like from a new pose, by an earlier keyframe.

As in PTAM (Klein and Murray, 2007), a point's patch is cut from a keyframe that saw it from near
the same side, and is warped as its tangent plane would be.
"""

import numpy as np

from ..shape.sides import angles_between
from ..support.arrays import Floats, Ints
from .bundle import project
from .corners import patches_at
from .reconstruction import Reconstruction

_NEAR_RAD, _MAX_RAD = np.radians(20), np.radians(40)
"""The earliest keyframe within the first angle is taken, so that a side which comes back is tied to
its first showing. Beyond the second, a patch no longer matches, and the point may be hidden."""
_MIN_FACING_COSINE = 0.25


class References:
    """The keyframes' views of the points, as they are when it is made."""

    def __init__(self, scene: Reconstruction) -> None:
        seen, self._scene, self._poses = scene.observations(), scene, scene.poses
        self._rays = np.full((len(self._poses), len(scene.points), 2), np.nan)
        self._rays[seen.poses, seen.points] = seen.rays
        self._saw = np.isfinite(self._rays[..., 0])

    def visible(self, pose: Floats) -> Ints:
        """The numbers of the known points that should show at a pose."""
        scene, near = self._scene, angles_between(self._poses, pose) < _MAX_RAD
        ids = np.flatnonzero(self._saw[near].any(0))
        to_eye = -pose[:3, 3] @ pose[:3, :3] - scene.points[ids]
        cosines = (to_eye * scene.normals[ids]).sum(1) / np.linalg.norm(to_eye, axis=1)
        return ids[scene.is_known(ids) & (cosines > _MIN_FACING_COSINE)]

    def patches(self, pose: Floats, ids: Ints) -> Floats:
        """`patches_at` for these points, as a frame at that pose would show them."""
        scene, angles = self._scene, angles_between(self._poses, pose)
        costs = np.where(angles < _NEAR_RAD, np.arange(len(angles)) - len(angles), angles)
        sources = np.where(self._saw[:, ids], costs[:, None], np.inf).argmin(0)
        points, normals = scene.points[ids], scene.normals[ids]
        # Two short steps along each tangent plane, as either camera sees them.
        across = np.cross(normals, (0.36, 0.48, 0.8))
        steps = 0.01 * scene.radius_m * np.array([across, np.cross(normals, across)])
        then, now = (
            (project(each, points + steps) - project(each, points)).transpose(1, 2, 0)
            for each in (self._poses[sources], pose)
        )
        stretches = then @ np.linalg.pinv(now)
        places, order = (
            scene.camera.pixels(self._rays[sources, ids]),
            np.argsort(sources, kind="stable"),
        )
        parts = [
            patches_at(scene.keyframes[k].image, places[sources == k], stretches[sources == k])
            for k in np.unique(sources)
        ]
        return np.concatenate(parts)[np.argsort(order)]
