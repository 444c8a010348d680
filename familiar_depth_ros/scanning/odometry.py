"""The pose of a turning object from frame to frame, by the corners on it."""

import cv2
import numpy as np

from ..geometry.rotations import from_rotation_vector, make_pose
from ..shape.sides import angles_between, turns_rad
from ..support.arrays import Flags, Floats, Image, Ints
from .body import body_points
from .bundle import fit_pose, project
from .corners import align, filled, find_again, new_corners, track
from .reconstruction import MAX_ERROR_PX, Keyframe, Reconstruction
from .references import References

MIN_CORNERS = 12
"""Twice what a pose needs, so that wrong ones stand out."""

_CORNERS_ACROSS = 26
"""Along the side of a square as large as the object: a few hundred in all."""
_ALIGNED_CORRELATION, _KEPT_CORRELATION = 0.8, 0.6
"""With its reference patch. Between the two, as in a blurred frame, a corner is merely tracked."""
_LEAN_MARGIN = 0.9
"""The other lean must have less than this share of the loss, so that noise flips nothing."""
_KEYFRAME_RAD = np.radians(6)
"""A corner lasts for about 50°, and should be in several keyframes."""
_KEYFRAME_ERROR_PX = 0.7
"""While the shape is a guess, a turn shows as this median error before it shows in the pose."""
_AMBIGUOUS_RAD = np.radians(45)
"""Until the object has turned so far, its shape may be inside out."""
_GROWTH = 0.5
"""New corners are sought this far around the known ones, in radii of the first side."""
_RIM_PX = 4
"""On a given surface they keep so far from its outline, where the background shows."""
_STILL_PX = 0.3
"""A corner that moves less from keyframe to keyframe is on the background of a fixed camera."""
_REVISIT_RAD = np.radians(15)
"""An early side is sought from so near. Past a whole turn, drift may hide that it is near."""
_LOOP_RAD = np.radians(300)
"""A side that shows after less of a turn has come back the way it went."""


def spacing_px(area: Image) -> int:
    """Between corners on an object that covers the area."""
    return max(4, round(np.sqrt(cv2.countNonZero(area)) / _CORNERS_ACROSS))


class Odometry:
    """Tracks corners in a pinhole camera's frames, and adds keyframes to a reconstruction.

    Attributes:
        pose: The object's, in the last frame in which it was seen.
        places: (n, 2): the tracked corners in that frame.
        closed: Whether a side has come back after a whole turn.
    """

    def __init__(self, scene: Reconstruction) -> None:
        first, self._camera = scene.keyframes[0], scene.camera
        self.scene, self.pose, self.closed = scene, first.pose, False
        self.places, self._ids = scene.camera.pixels(first.rays), first.ids
        self._image, self._references = first.image, References(scene)
        self._flow = np.zeros_like(self.places)
        self._body = np.ones(len(first.ids), bool)
        self._misses, self._tested = 0, len(first.ids)

    @property
    def body_places(self) -> Floats:
        """(n, 2): where the object's points are in the last frame."""
        surface = self.scene.surface
        points = surface.vertices_m if surface else self.scene.points[np.flatnonzero(self._body)]
        return self._camera.pixels(project(self.pose, points))

    def update(self, image: Image) -> bool:
        """Take the next BGR frame, and say whether the object was seen in it."""
        if not (self._track(image) or self._recover(image)):
            self._misses += 1
            return False
        self._image, self._misses = image, 0
        if self._needs_keyframe():
            self._add_keyframe()
        return True

    def _track(self, image: Image) -> bool:
        """From the last frame to this one, and then against the keyframes."""
        scene, camera = self.scene, self._camera
        places, kept = track(self._image, image, self.places, self.places + self._flow)
        ids, before, places = self._ids[kept], self.places[kept], places[kept]
        if (pose := self._fitted(self.pose, ids, places)) is None:
            return False
        lost = np.setdiff1d(self._references.visible(pose), ids)
        was, expected = (camera.pixels(project(p, scene.points[lost])) for p in (self.pose, pose))
        is_tracked = np.arange(len(ids) + len(lost)) < len(ids)
        ids, before, places = (
            np.append(ids, lost),
            np.vstack([before, was]),
            np.vstack([places, expected]),
        )
        flow = places - before
        aligned, correlations = align(self._references.patches(pose, ids), image, places)
        is_aligned = correlations > _ALIGNED_CORRELATION
        places[is_aligned] = aligned[is_aligned]
        kept = is_aligned | (is_tracked & (correlations > _KEPT_CORRELATION))
        if (pose := self._fitted(pose, ids[kept], places[kept])) is None:
            return False
        # A flat side that passes square on to the camera may come out leaning the wrong way.
        trusted = np.flatnonzero(kept)[self._trusted(ids[kept])]
        other, ratio = scene.other_lean(pose, ids[trusted], camera.rays(places[trusted]))
        pose = other if ratio < _LEAN_MARGIN else pose
        # A known point that strays has been taken along by a finger. It is sought again.
        strays = scene.errors_px(pose, ids, camera.rays(places)) > 2 * MAX_ERROR_PX
        self.pose, self._ids, self.places, self._flow = pose, ids, places, flow
        self._keep(kept & ~(strays & scene.triangulated[ids]))
        return True

    def _fitted(self, start: Floats, ids: Ints, places: Floats) -> "Floats | None":
        """The pose that the trusted ones among these corners give, if enough of them agree."""
        scene, trusted = self.scene, self._trusted(ids)
        if trusted.sum() < MIN_CORNERS:
            return None
        ids, rays = ids[trusted], self._camera.rays(places[trusted])
        pose = fit_pose(start, scene.points[ids], rays, scene.focal_px)
        fits = scene.errors_px(pose, ids, rays) < MAX_ERROR_PX
        # New corners alone may all be the background's, which fits some pose too.
        known = np.count_nonzero(fits & scene.is_known(ids))
        is_sound = fits.sum() >= max(MIN_CORNERS, len(ids) / 3) and known >= MIN_CORNERS / 2
        return pose if is_sound else None

    def _trusted(self, ids: Ints) -> Flags:
        """The known corners or, if they are few, all that have passed a keyframe's test."""
        known = self.scene.is_known(ids)
        return known if known.sum() >= 2 * MIN_CORNERS else ids < self._tested

    def _recover(self, image: Image) -> bool:
        """Look all over the frame for one keyframe's side: the last one's every other time."""
        frames = self.scene.keyframes
        keyframe = frames[-1 - (self._misses % 2) * (self._misses // 2 * 3 % len(frames))]
        if not (found := self._find(keyframe, image, np.ones(image.shape[:2], np.uint8))):
            return False
        self.pose, self._ids, self.places = found
        self._flow = np.zeros_like(self.places)
        return True

    def _find(
        self, keyframe: Keyframe, image: Image, area: Image
    ) -> "tuple[Floats, Ints, Floats] | None":
        """The pose, numbers and places of a keyframe's points in another frame."""
        own = self.scene.is_known(keyframe.ids)
        before = self._camera.pixels(keyframe.rays[own])
        places, found = find_again(keyframe.image, image, before, area)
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
        last, trusted = self.scene.keyframes[-1], self._trusted(self._ids)
        rays = self._camera.rays(self.places[trusted])
        error_px = np.median(self.scene.errors_px(self.pose, self._ids[trusted], rays))
        return bool(
            angles_between(last.pose, self.pose) > _KEYFRAME_RAD
            or (error_px > _KEYFRAME_ERROR_PX and self.scene.is_guessed)
        )

    def _add_keyframe(self) -> None:
        scene = self.scene
        self._drop_still_corners()
        rays, speeds_px = self._camera.rays(self.places), np.hypot(*self._flow.T)
        speed_px = float(np.median(speeds_px[self._trusted(self._ids)]))
        keyframe = Keyframe(self._image, self.pose, self._ids, rays, speed_px)
        scene.keyframes.append(keyframe)
        if not scene.surface and angles_between(scene.poses, scene.poses[0]).max() < _AMBIGUOUS_RAD:
            scene.refine_both_ways()
        else:
            scene.refine_latest()
        self.pose = keyframe.pose
        self._keep(scene.errors_px(self.pose, keyframe.ids, keyframe.rays) < MAX_ERROR_PX)
        keyframe.ids, keyframe.rays = self._ids, self._camera.rays(self.places)
        if not scene.surface and (body := body_points(scene)).sum() >= 2 * MIN_CORNERS:
            self._body = body
        growth_px = _GROWTH * scene.radius_m * scene.focal_px / self.pose[2, 3]
        area = filled(self.body_places, self._image.shape, -_RIM_PX if scene.surface else growth_px)
        self._close_loop(keyframe, area)
        if len(self._ids):
            self._add_corners(area)
        self._references = References(scene)

    def _drop_still_corners(self) -> None:
        last = self.scene.keyframes[-1]
        _, now, before = np.intersect1d(self._ids, last.ids, return_indices=True)
        moves_px = np.full(len(self._ids), np.inf)
        moves_px[now] = np.hypot(*(self.places[now] - self._camera.pixels(last.rays[before])).T)
        if np.count_nonzero(moves_px > 5 * _STILL_PX) >= MIN_CORNERS:
            self._keep(moves_px > _STILL_PX)

    def _add_corners(self, area: Image) -> None:
        self._tested = len(self.scene.points)
        corners = new_corners(self._image, area, self.places, spacing_px(area))
        ids, rays = self.scene.add_points(self._camera.rays(corners))
        fresh = self._camera.pixels(rays)
        nearest = ((fresh[:, None] - self.places) ** 2).sum(2).argmin(1)
        self._ids, self.places = np.append(self._ids, ids), np.vstack([self.places, fresh])
        self._flow = np.vstack([self._flow, self._flow[nearest]])

    def _close_loop(self, keyframe: Keyframe, area: Image) -> None:
        """If an early keyframe's side has come back, tie the two together and spread the drift."""
        scene, turns = self.scene, turns_rad(self.scene.poses)
        early = np.where(
            abs(turns - turns[-1]) > _LOOP_RAD, angles_between(scene.poses, self.pose), np.pi
        )
        if early.min() > _REVISIT_RAD + max(np.ptp(turns) - 2 * np.pi, 0):
            return
        if not (found := self._find(scene.keyframes[early.argmin()], self._image, area)):
            return
        pose, ids, places = found
        new = ~np.isin(ids, keyframe.ids)
        keyframe.ids = np.append(keyframe.ids, ids[new])
        keyframe.rays = np.vstack([keyframe.rays, self._camera.rays(places[new])])
        scene.spread_drift(int(early.argmin()), pose)
        self.pose, self.closed = keyframe.pose, True

    def _keep(self, kept: Flags) -> None:
        self._ids, self.places, self._flow = self._ids[kept], self.places[kept], self._flow[kept]
