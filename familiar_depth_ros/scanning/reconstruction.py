"""The points of a turning object, and the keyframes that saw them. All is in the object's frame."""

from dataclasses import dataclass

import numpy as np

from ..geometry.camera import Camera
from ..geometry.pose import Pose
from ..geometry.rotations import from_rotation_vector, make_pose, to_rotation_vector
from ..geometry.symmetry import Symmetry
from ..objects import Surface
from ..pose.solid.starts import other_lean
from ..shape.rendering import cast_rays
from ..shape.sides import orbit_axis, viewing_directions
from ..shape.surfaces import NEIGHBOURS, plane_normals
from ..support.arrays import Flags, Floats, Image, Ints
from .bundle import Observations, adjust, fit_pose, loss, project

MAX_ERROR_PX = 2.0
"""A corner that strays further from its point has slid, or is not fixed to the object."""

_TRIANGULATED_RAD, _CONFIRMED_RAD = np.radians(16), np.radians(8)
"""From the first parallax on, a point's depth is known to a few pixels' worth. On a given surface,
the second shows that a point moves with it."""
_WINDOW = 8
"""Keyframes that a new one may move: about as many as one corner lasts."""
_CENTRAL_SHARE = 0.3
"""Of the first points: those nearest to the origin, whose depth the lesson gave."""
_SURFACE_SLACK = 0.015
"""In radii, for the cost of a pixel: how far a point may be from its place on a face, or off a
given surface. Along that, and for a new point, the slack is 1."""
_DOME_SLACK = 0.25
"""For a first point whose depth is still guessed. With more, the first few degrees of a turn are
explained by a large tilt of a flattened shape, and the tracking never recovers."""
_FIRST_SLACK, _ANCHORINGS = 0.1, 5
"""Without a face, the lesson's tilt may be 15° off, and a close hold would bend the scale instead.
It is tightened at the end, when the points are cast on the surface anew so many times."""
_OLD_SHARE = 0.6
"""Of the points in view: the oldest, by which the lean is judged."""
_MIRROR_MARGIN = 0.95
"""The mirrored shape must have less than this share of the error, so that noise flips nothing."""


@dataclass(eq=False)
class Keyframe:
    """A frame, the object's (4, 4) pose in it, and the (n, 2) rays of the points numbered `ids`.

    `speed_px` is how far they had moved since the frame before, which blurs it.
    """

    image: Image
    pose: Floats
    ids: Ints
    rays: Floats
    speed_px: float = 0.0


class Reconstruction:
    """Structure from motion, on a given surface or begun with a guess at the first side's points.

    Attributes:
        points: (n, 3), in metres.
        normals: (n, 3): of the surface at each, outwards.
        triangulated: (n,): whether each has moved with the object through so wide an angle that
            its depth is known.
        first: The numbers of the first keyframe's points nearest to the origin.
        radius_m: The size of the first side.
        drifts_rad: (keyframes,): the deviation of each one's orientation, after `refine_all`.
    """

    def __init__(
        self, first: Keyframe, points: Floats, camera: Camera, face: bool, surface: Surface | None
    ) -> None:
        """The points lie on a known `face`, or on a given `surface`, or are guessed."""
        self.keyframes, self.points, self.camera, self.surface = [first], points, camera, surface
        self.focal_px, self._face_count = camera.fx_px, len(points) if face else 0
        self.triangulated, self._anchors = np.zeros(len(points), bool), points.copy()
        self._births, self.drifts_rad = np.zeros(len(points), int), np.zeros(1)
        normal = np.array([0, 0, -1.0]) if face else viewing_directions(first.pose)
        self.normals = np.tile(normal, (len(points), 1))
        off_centre = np.hypot(*(first.rays - project(first.pose, np.zeros(3))).T)
        self.radius_m = float(off_centre.max() * first.pose[2, 3])
        self.first = np.argsort(off_centre)[: max(int(_CENTRAL_SHARE * len(points)), 5)]
        # Where the shape fixes the frame, the first pose is as uncertain as any other.
        self._first_free = 0 if face or surface else 1
        self._lesson_pose = first.pose.copy()
        self._slack = _SURFACE_SLACK if face else _FIRST_SLACK
        self._anchor_on_surface(0)
        self._first_depths_m = self._depths_in_first()

    @property
    def poses(self) -> Floats:
        return np.array([keyframe.pose for keyframe in self.keyframes])

    @property
    def is_guessed(self) -> bool:
        """Whether nothing is known of the shape yet."""
        return not (self.surface or self._face_count or self.triangulated.any())

    def is_known(self, ids: Ints) -> Flags:
        """Whether each point is triangulated, or is on the side that the lesson showed."""
        return self.triangulated[ids] | (self._births[ids] == 0)

    def add_points(self, rays: Floats) -> tuple[Ints, Floats]:
        """Take the last keyframe's new corners. Returns the kept ones' numbers and rays.

        Each starts on the given surface, or else at the depth of its nearest neighbour.
        """
        last = self.keyframes[-1]
        if self.surface:
            points, normals, is_on = cast_rays(self.surface, last.pose, self.camera, rays)
            points, normals, rays = points[is_on], normals[is_on], rays[is_on]
        else:
            rotation, position = last.pose[:3, :3], last.pose[:3, 3]
            known = self.is_known(last.ids) | ~self.is_known(last.ids).any()
            nearest = ((rays[:, None] - last.rays[known]) ** 2).sum(2).argmin(1)
            depths = self.points[last.ids[known][nearest]] @ rotation[2] + position[2]
            points = (np.insert(rays, 2, 1, axis=1) * depths[:, None] - position) @ rotation
            normals = np.tile(viewing_directions(last.pose), (len(rays), 1))
        ids = len(self.points) + np.arange(len(rays))
        self.points = np.vstack([self.points, points])
        self._anchors = np.vstack([self._anchors, points])
        self.normals = np.vstack([self.normals, normals])
        self.triangulated = np.append(self.triangulated, np.zeros(len(rays), bool))
        self._births = np.append(self._births, np.full(len(rays), len(self.keyframes) - 1))
        last.ids, last.rays = np.append(last.ids, ids), np.vstack([last.rays, rays])
        return ids, rays

    def errors_px(self, pose: Floats, ids: Ints, rays: Floats) -> Floats:
        """(n,): how far the points are from their rays, under one pose or n."""
        return self.focal_px * np.hypot(*(project(pose, self.points[ids]) - rays).T)

    def other_lean(self, pose: Floats, ids: Ints, rays: Floats) -> tuple[Floats, float]:
        """The other pose of these points if they are flat, and its loss over that of `pose`."""
        if not len(ids):
            return pose, 1.0
        # The newest points may have been triangulated under the wrong lean, and then bear it out.
        is_old = ids <= np.quantile(ids, _OLD_SHARE)
        ids, rays = ids[is_old], rays[is_old]
        plane = np.append(self.points[ids].mean(0), self.normals[ids].mean(0))
        other = np.vstack([other_lean(pose[:3], plane), pose[3]])
        other = fit_pose(other, self.points[ids], rays, self.focal_px)
        own_loss, other_loss = (loss(self.errors_px(each, ids, rays)) for each in (pose, other))
        return other, other_loss / (own_loss + 1e-9)

    def refine_latest(self) -> None:
        """Adjust the last few keyframes and their points."""
        self._adjust(max(len(self.keyframes) - _WINDOW, self._first_free), steps=4)
        self._review()

    def refine_all(self, steps: int) -> None:
        """Adjust everything, and restore the lesson's scale."""
        self._adjust(self._first_free, steps)
        self._rescale()
        self._review()

    def refine_finally(self) -> None:
        """Adjust everything, with the points held closely to a given surface."""
        self._slack = _SURFACE_SLACK
        for _ in range(_ANCHORINGS if self.surface and not self._face_count else 1):
            self.refine_all(steps=6)
        if self.surface and self.surface.kind == "cylinder":
            # Nothing holds its rotation about its axis, so the front is put back where it was.
            x, y, z = self.surface.centre_m.tolist()
            first, lesson = map(Pose.from_matrix, (self.poses[0], self._lesson_pose))
            self._move_frame(
                first.inverse() @ Symmetry((0, 1, 0), 0, (x, y, z)).nearest(first, lesson)
            )

    def refine_both_ways(self) -> None:
        """As `refine_all`, also from the shape mirrored in depth, turning the other way.

        Only perspective tells the two apart (Necker's reversal), and so only after some turning.
        """
        outcomes = []
        for mirrored in False, True:
            if mirrored:
                self._mirror()
            self._adjust(self._first_free, steps=8)
            cost = self._median_error_px() / (_MIRROR_MARGIN if mirrored else 1)
            outcomes.append((cost, self.poses, self.points.copy(), self._anchors.copy()))
        _, poses, self.points, self._anchors = min(outcomes, key=lambda outcome: outcome[0])
        self._set_poses(poses)
        self._rescale()
        self._review()

    def spread_drift(self, early: int, pose: Floats) -> None:
        """Give the last keyframe the `pose` that an `early` one's points imply, and adjust all.

        The keyframes in between get a growing share of the correction, and so do their points.
        """
        poses, born = self.poses, self._births
        drift = np.linalg.inv(pose) @ poses[-1]
        turn, shift = to_rotation_vector(drift[:3, :3]), drift[:3, 3]
        shares = np.clip((np.arange(len(poses)) - early) / (len(poses) - 1 - early), 0, 1)
        moves = np.array([make_pose(from_rotation_vector(s * turn), s * shift) for s in shares])
        for points in self.points, self._anchors:
            points[:] = (moves[born, :3, :3] @ points[..., None])[..., 0] + moves[born, :3, 3]
        self._set_poses(poses @ np.linalg.inv(moves))
        self.refine_all(steps=6)

    def stand_upright(self) -> None:
        """Turn the object's frame by the least that lays its x or y along the axis of the turn."""
        axis = orbit_axis(self.poses)
        nearest = int(abs(axis[:2]).argmax())
        axis *= np.sign(axis[nearest])
        hinge = np.cross(np.eye(3)[nearest], axis)
        angle = np.arccos(min(axis[nearest], 1))
        turn = from_rotation_vector(hinge / np.sinc(angle / np.pi))
        self._move_frame(Pose.from_matrix(make_pose(turn, np.zeros(3))))

    def _move_frame(self, frame: Pose) -> None:
        """Make a `frame`, which is given in the object's, the object's own."""
        self.points, self._anchors = map(frame.inverse().apply, (self.points, self._anchors))
        self.normals = self.normals @ frame.rotation
        self._set_poses(self.poses @ frame.matrix)

    def observations(self) -> Observations:
        frames = self.keyframes
        return Observations(
            np.repeat(np.arange(len(frames)), [len(each.ids) for each in frames]),
            np.concatenate([each.ids for each in frames]),
            np.vstack([each.rays for each in frames]),
        )

    def _adjust(self, first_free: int, steps: int) -> None:
        """Move the keyframes from `first_free` on, and their points."""
        seen, count = self.observations(), len(self.points)
        wanted = np.bincount(seen.points[seen.poses >= first_free], minlength=count) > 0
        wanted &= np.bincount(seen.points, minlength=count) > 1
        seen = Observations(*(column[wanted[seen.points]] for column in seen))
        self._anchor_on_surface(first_free)
        across = self.normals[wanted] * bool(self.surface) / self._slack
        stiffness = np.eye(3) + across[:, :, None] * across[:, None]
        if not self.surface:
            stiffness[((self._births == 0) & ~self.triangulated)[wanted]] /= _DOME_SLACK**2
        stiffness[np.flatnonzero(wanted) < self._face_count] = np.eye(3) / _SURFACE_SLACK**2
        poses, self.points[wanted], information = adjust(
            self.poses,
            np.arange(len(self.keyframes)) >= first_free,
            self.points[wanted],
            self._anchors[wanted],
            seen._replace(points=(np.cumsum(wanted) - 1)[seen.points]),
            self.focal_px,
            stiffness / self.radius_m**2,
            steps,
        )
        self._set_poses(poses)
        if first_free == self._first_free:
            variances = np.linalg.inv(information).diagonal().reshape(-1, 6)[:, 3:].sum(1)
            self.drifts_rad = np.sqrt(np.pad(variances, (first_free, 0)))

    def _median_error_px(self) -> float:
        """Of the points in three keyframes or more, since two fit almost any shape.

        A sum would favour whichever shape happens to suit the corners of a hand or the background.
        """
        seen = self.observations()
        is_tested = np.bincount(seen.points)[seen.points] >= min(len(self.keyframes), 3)
        errors_px = self.errors_px(self.poses[seen.poses], seen.points, seen.rays)[is_tested]
        return float(np.median(errors_px)) if len(errors_px) else 0.0

    def _review(self) -> None:
        """Mark the points whose corners agree with them from sides far enough apart."""
        seen, poses, count = self.observations(), self.poses, len(self.points)
        fits = self.errors_px(poses[seen.poses], seen.points, seen.rays) < MAX_ERROR_PX / 2
        directions = viewing_directions(poses)[seen.poses[fits]]
        sums = [np.bincount(seen.points[fits], axis, count) for axis in directions.T]
        fitting = np.bincount(seen.points[fits], minlength=count)
        parallax_rad = _CONFIRMED_RAD if self.surface else _TRIANGULATED_RAD
        # Unit vectors spread evenly over an angle a have a mean of length 1 - a² / 24.
        spread = np.linalg.norm(sums, axis=0) < fitting * (1 - parallax_rad**2 / 12)
        self.triangulated = (
            spread & (fitting >= 3) & (fitting >= 0.7 * np.bincount(seen.points, None, count))
        )
        guessed = self.triangulated & (np.arange(count) >= self._face_count)
        if not self.surface and guessed.sum() > NEIGHBOURS:
            self._anchors[guessed] = self.points[guessed]
            normals = plane_normals(self.points[self.triangulated], self.points[guessed])
            outwards = (normals * np.transpose(sums)[guessed]).sum(1, keepdims=True)
            self.normals[guessed] = normals * np.sign(outwards)

    def _anchor_on_surface(self, first_free: int) -> None:
        """Anchor the new points of the keyframes from `first_free` on where their rays meet it."""
        for number, frame in enumerate(self.keyframes):
            own = (self._births[frame.ids] == number) & (frame.ids >= self._face_count)
            if self.surface and number >= first_free and own.any():
                points, normals, is_on = cast_rays(
                    self.surface, frame.pose, self.camera, frame.rays[own]
                )
                ids = frame.ids[own][is_on]
                self._anchors[ids], self.normals[ids] = points[is_on], normals[is_on]

    def _depths_in_first(self) -> Floats:
        pose = self.keyframes[0].pose
        return self.points[self.first] @ pose[2, :3] + pose[2, 3]

    def _rescale(self) -> None:
        """Scale all about the first camera, which changes no picture."""
        if self._face_count or self.surface:
            return
        scale = np.median(self._first_depths_m / self._depths_in_first())
        poses = self.poses
        eye = -poses[0, :3, 3] @ poses[0, :3, :3]
        self.points, self._anchors = (eye + scale * (p - eye) for p in (self.points, self._anchors))
        poses[:, :3, 3] = scale * poses[:, :3, 3] + (scale - 1) * poses[:, :3, :3] @ eye
        self._set_poses(poses)

    def _mirror(self) -> None:
        """Reflect the guessed points through the origin's depth, along the first camera's rays."""
        poses = self.poses
        rotation, position = poses[0, :3, :3], poses[0, :3, 3]
        axis = position / np.linalg.norm(position)
        for points in self.points[self._face_count :], self._anchors[self._face_count :]:
            seen = points @ rotation.T + position
            seen *= (2 * np.linalg.norm(position) / (seen @ axis) - 1)[:, None]
            points[:] = (seen - position) @ rotation
        flips = [_reflection(pose[:3, 3]) for pose in poses]
        poses[:, :3, :3] = flips @ poses[:, :3, :3] @ rotation.T @ flips[0] @ rotation
        self._set_poses(poses)

    def _set_poses(self, poses: Floats) -> None:
        for keyframe, pose in zip(self.keyframes, poses, strict=True):
            keyframe.pose = pose


def _reflection(ray: Floats) -> Floats:
    """(3, 3): in the plane square to a ray."""
    return np.eye(3) - 2 * np.outer(ray, ray) / (ray @ ray)
