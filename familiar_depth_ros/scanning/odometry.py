"""The pose of a turning object from frame to frame, by the corners on it."""

import cv2
import numpy as np

from ..geometry.camera import Camera
from ..geometry.rotations import from_rotation_vector, make_pose
from ..shape.sides import angles_between, turns_rad
from ..support.arrays import Flags, Floats, Image, Ints
from ..support.pixels import to_grey
from .body import body_points
from .bundle import fit_pose, project
from .corners import filled, find_again, new_corners, retrack, track
from .reconstruction import MAX_ERROR_PX, Keyframe, Reconstruction

MIN_CORNERS = 12
"""Twice what a pose needs, so that wrong ones stand out."""
MAX_CORNERS = 250
"""Enough for three sides, and a keyframe still takes a fraction of a second."""

_KEYFRAME_RAD = np.radians(6)
"""A corner lasts for about 50°, and should be in several keyframes."""
_KEYFRAME_ERROR_PX = 0.7
"""While the shape is a guess, a turn shows as this median error before it shows in the pose."""
_KEYFRAME_KEPT_SHARE = 0.6
"""Of the last keyframe's corners. With fewer, new ones are needed."""
_AMBIGUOUS_RAD = np.radians(45)
"""Until the object has turned so far, its shape may be inside out."""
_GROWTH = 0.25
"""New corners are sought this far around the known ones, in radii of the first side."""
_STILL_PX = 0.3
"""A corner that moves less from keyframe to keyframe is on the background of a fixed camera."""
_REVISIT_RAD = np.radians(15)
"""An early side is sought from so near. Past a whole turn, drift may hide that it is near."""
_LOOP_RAD = np.radians(300)
"""A side that shows after less of a turn has come back the way it went."""


def spacing_px(area: Image) -> int:
    """Between corners, so that `MAX_CORNERS` cover the area."""
    return max(4, round(0.6 * np.sqrt(cv2.countNonZero(area) / MAX_CORNERS)))


class Odometry:
    """Tracks corners in a pinhole camera's frames, and adds keyframes to a reconstruction.

    Attributes:
        pose: The object's, in the last frame in which it was seen.
        places: (n, 2): the tracked corners in that frame.
        closed: Whether a side has come back after a whole turn.
    """

    def __init__(self, scene: Reconstruction, camera: Camera) -> None:
        first = scene.keyframes[0]
        self.scene, self.pose, self.closed = scene, first.pose, False
        self.places, self._ids = camera.pixels(first.rays), first.ids
        self._camera, self._grey = camera, to_grey(first.image)
        self._flow = np.zeros_like(self.places)
        self._body = np.ones(len(first.ids), bool)
        self._misses, self._tested = 0, len(first.ids)

    @property
    def body_places(self) -> Floats:
        """(n, 2): where the object's points are in the last frame."""
        points = self.scene.points[np.flatnonzero(self._body)]
        return self._camera.pixels(project(self.pose, points))

    def update(self, image: Image) -> bool:
        """Take the next frame, and say whether the object was seen in it."""
        grey = to_grey(image)
        if not (self._track(grey) or self._recover(grey)):
            self._misses += 1
            return False
        self._grey, self._misses = grey, 0
        if self._needs_keyframe():
            self._add_keyframe(image)
        return True

    def _track(self, grey: Image) -> bool:
        places, kept = track(self._grey, grey, self.places, self.places + self._flow)
        ids, last = self._ids, self.scene.keyframes[-1]
        _, now, then = np.intersect1d(np.where(kept, ids, -1), last.ids, return_indices=True)
        before = self._camera.pixels(last.rays[then])
        places[now] = retrack(to_grey(last.image), grey, before, places[now])
        rays = self._camera.rays(places)
        trusted = self._trusted(kept)
        if trusted.sum() < MIN_CORNERS:
            return False
        scene = self.scene
        pose = fit_pose(self.pose, scene.points[ids[trusted]], rays[trusted], scene.focal_px)
        fits = trusted & (scene.errors_px(pose, ids, rays) < MAX_ERROR_PX)
        # New corners alone may all be the background's, which fits some pose too.
        known = np.count_nonzero(fits & scene.is_known(ids))
        if fits.sum() < max(MIN_CORNERS, trusted.sum() / 3) or known < MIN_CORNERS / 2:
            return False
        self.pose, self._flow, self.places = pose, places - self.places, places
        self._keep(kept)
        return True

    def _trusted(self, among: Flags) -> Flags:
        """The settled corners or, if they are few, all that have passed a keyframe's test."""
        settled = among & self.scene.settled[self._ids]
        return settled if settled.sum() >= 2 * MIN_CORNERS else among & (self._ids < self._tested)

    def _recover(self, grey: Image) -> bool:
        """Look all over the frame for one keyframe's side: the last one's every other time."""
        frames = self.scene.keyframes
        keyframe = frames[-1 - (self._misses % 2) * (self._misses // 2 * 3 % len(frames))]
        if not (found := self._find(keyframe, grey, np.ones_like(grey))):
            return False
        self.pose, self._ids, self.places = found
        self._flow = np.zeros_like(self.places)
        return True

    def _find(
        self, keyframe: Keyframe, grey: Image, area: Image
    ) -> "tuple[Floats, Ints, Floats] | None":
        """The pose, numbers and places of a keyframe's points in another frame."""
        own = np.isin(keyframe.ids, np.flatnonzero(self._body))
        before = self._camera.pixels(keyframe.rays[own])
        places, found = find_again(to_grey(keyframe.image), grey, before, area)
        ids, places, scene = keyframe.ids[own][found], places[found], self.scene
        if len(ids) < MIN_CORNERS:
            return None
        rays = self._camera.rays(places)
        solved, turn, position, _ = cv2.solvePnPRansac(
            scene.points[ids],
            rays,
            np.eye(3),
            None,
            reprojectionError=MAX_ERROR_PX / scene.focal_px,
            flags=cv2.SOLVEPNP_SQPNP,
        )
        if not solved:
            return None
        pose = make_pose(from_rotation_vector(turn), position.ravel())
        pose = fit_pose(pose, scene.points[ids], rays, scene.focal_px)
        fits = scene.errors_px(pose, ids, rays) < MAX_ERROR_PX
        return (pose, ids[fits], places[fits]) if fits.sum() >= MIN_CORNERS else None

    def _needs_keyframe(self) -> bool:
        last, trusted = self.scene.keyframes[-1], self._trusted(np.ones(len(self._ids), bool))
        rays = self._camera.rays(self.places[trusted])
        error_px = np.median(self.scene.errors_px(self.pose, self._ids[trusted], rays))
        return bool(
            angles_between(last.pose, self.pose) > _KEYFRAME_RAD
            or (error_px > _KEYFRAME_ERROR_PX and not self.scene.settled.any())
            or len(self._ids) < _KEYFRAME_KEPT_SHARE * len(last.ids)
        )

    def _add_keyframe(self, image: Image) -> None:
        scene = self.scene
        self._drop_still_corners()
        keyframe = Keyframe(image, self.pose, self._ids, self._camera.rays(self.places))
        scene.keyframes.append(keyframe)
        if angles_between(scene.poses, scene.poses[0]).max() < _AMBIGUOUS_RAD:
            scene.refine_both_ways()
        else:
            scene.refine_latest()
        self.pose = keyframe.pose
        self._keep(scene.errors_px(self.pose, keyframe.ids, keyframe.rays) < MAX_ERROR_PX)
        keyframe.ids, keyframe.rays = self._ids, self._camera.rays(self.places)
        if (body := body_points(scene)).sum() >= 2 * MIN_CORNERS:
            self._body = body
        margin_px = _GROWTH * scene.radius_m * scene.focal_px / self.pose[2, 3]
        area = filled(self.body_places, image.shape, margin_px)
        self._close_loop(keyframe, area)
        if len(self._ids):
            self._add_corners(area)

    def _drop_still_corners(self) -> None:
        last = self.scene.keyframes[-1]
        _, now, before = np.intersect1d(self._ids, last.ids, return_indices=True)
        moves_px = np.full(len(self._ids), np.inf)
        moves_px[now] = np.hypot(*(self.places[now] - self._camera.pixels(last.rays[before])).T)
        if np.count_nonzero(moves_px > 5 * _STILL_PX) >= MIN_CORNERS:
            self._keep(moves_px > _STILL_PX)

    def _add_corners(self, area: Image) -> None:
        self._tested = len(self.scene.points)
        wanted = MAX_CORNERS - len(self._ids)
        fresh = new_corners(self._grey, area, self.places, spacing_px(area), wanted)
        nearest = ((fresh[:, None] - self.places) ** 2).sum(2).argmin(1)
        self._ids = np.append(self._ids, self.scene.add_points(self._camera.rays(fresh)))
        self.places = np.vstack([self.places, fresh])
        self._flow = np.vstack([self._flow, self._flow[nearest]])

    def _close_loop(self, keyframe: Keyframe, area: Image) -> None:
        """If an early keyframe's side has come back, tie the two together and spread the drift."""
        scene, turns = self.scene, turns_rad(self.scene.poses)
        early = np.where(
            abs(turns - turns[-1]) > _LOOP_RAD, angles_between(scene.poses, self.pose), np.pi
        )
        if early.min() > _REVISIT_RAD + max(np.ptp(turns) - 2 * np.pi, 0):
            return
        if not (found := self._find(scene.keyframes[early.argmin()], self._grey, area)):
            return
        pose, ids, places = found
        new = ~np.isin(ids, keyframe.ids)
        keyframe.ids = np.append(keyframe.ids, ids[new])
        keyframe.rays = np.vstack([keyframe.rays, self._camera.rays(places[new])])
        scene.spread_drift(int(early.argmin()), pose)
        self.pose, self.closed = keyframe.pose, True

    def _keep(self, kept: Flags) -> None:
        self._ids, self.places, self._flow = self._ids[kept], self.places[kept], self._flow[kept]
