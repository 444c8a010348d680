"""The points of a turning object, and the keyframes that saw them. All is in the object's frame."""

from dataclasses import dataclass

import numpy as np

from ..geometry.rotations import from_rotation_vector, make_pose, to_rotation_vector
from ..shape.sides import orbit_axis, viewing_directions
from ..support.arrays import Flags, Floats, Image, Ints
from .bundle import Observations, adjust, loss, project

MAX_ERROR_PX = 2.0
"""A corner that strays further from its point has slid, or is not fixed to the object."""

_SETTLED_RAD = np.radians(16)
"""From this parallax on, a point's depth is known to a few pixels' worth."""
_WINDOW = 8
"""Keyframes that a new one may move: about as many as one corner lasts."""
_CENTRAL_SHARE = 0.3
"""Of the first points: those nearest to the origin, whose depth the lesson gave."""
_FACE_SLACK = 0.02
"""In radii, for the cost of a pixel: how flat a printed face is. A guessed point may move by 1."""
_MIRROR_MARGIN = 0.9
"""The mirrored shape must have less than this share of the loss, so that noise flips nothing."""


@dataclass(eq=False)
class Keyframe:
    """A frame, the object's (4, 4) pose in it, and the (n, 2) rays of the points numbered `ids`."""

    image: Image
    pose: Floats
    ids: Ints
    rays: Floats


class Reconstruction:
    """Structure from motion, begun with a guess at the points that the first keyframe shows.

    Attributes:
        points: (n, 3), in metres.
        settled: (n,): whether each was seen from sides so far apart that its depth is known.
        first: The numbers of the first keyframe's points nearest to the origin.
        radius_m: The size of the first side.
    """

    def __init__(self, first: Keyframe, points: Floats, focal_px: float, exact: bool) -> None:
        """The points are `exact` if they lie on a face whose pose is known."""
        self._exact_count = len(points) if exact else 0
        self.keyframes, self.points, self.focal_px = [first], points, focal_px
        self.settled, self._anchors = np.zeros(len(points), bool), points.copy()
        off_centre = np.hypot(*(first.rays - project(first.pose, np.zeros(3))).T)
        self.radius_m = float(off_centre.max() * first.pose[2, 3])
        self.first = np.argsort(off_centre)[: max(int(_CENTRAL_SHARE * len(points)), 5)]
        self._first_depths_m = self._depths_in_first()

    @property
    def poses(self) -> Floats:
        return np.array([keyframe.pose for keyframe in self.keyframes])

    def is_known(self, ids: Ints) -> Flags:
        """Whether each point is settled, or is on the side that the lesson showed."""
        return self.settled[ids] | (ids < len(self.keyframes[0].ids))

    def add_points(self, rays: Floats) -> Ints:
        """Number the last keyframe's new corners, each at the depth of its nearest neighbour."""
        last = self.keyframes[-1]
        rotation, position = last.pose[:3, :3], last.pose[:3, 3]
        known = self.settled[last.ids] | ~self.settled[last.ids].any()
        nearest = ((rays[:, None] - last.rays[known]) ** 2).sum(2).argmin(1)
        depths = self.points[last.ids[known][nearest]] @ rotation[2] + position[2]
        points = (np.insert(rays, 2, 1, axis=1) * depths[:, None] - position) @ rotation
        ids = len(self.points) + np.arange(len(rays))
        self.points = np.vstack([self.points, points])
        self._anchors = np.vstack([self._anchors, points])
        self.settled = np.append(self.settled, np.zeros(len(rays), bool))
        last.ids, last.rays = np.append(last.ids, ids), np.vstack([last.rays, rays])
        return ids

    def errors_px(self, pose: Floats, ids: Ints, rays: Floats) -> Floats:
        """(n,): how far the points are from their rays, under one pose or n."""
        return self.focal_px * np.hypot(*(project(pose, self.points[ids]) - rays).T)

    def refine_latest(self) -> None:
        """Adjust the last few keyframes and their points."""
        self._adjust(max(len(self.keyframes) - _WINDOW, 1), steps=4)
        self._review()

    def refine_all(self, steps: int) -> None:
        """Adjust everything, and restore the lesson's scale."""
        self._adjust(1, steps)
        self._rescale()
        self._review()

    def refine_both_ways(self) -> None:
        """As `refine_all`, also from the shape mirrored in depth, turning the other way.

        Only perspective tells the two apart (Necker's reversal), and so only after some turning.
        """
        outcomes = []
        for mirrored in False, True:
            if mirrored:
                self._mirror()
            cost = self._adjust(1, steps=8) / (_MIRROR_MARGIN if mirrored else 1)
            outcomes.append((cost, self.poses, self.points.copy(), self._anchors.copy()))
        _, poses, self.points, self._anchors = min(outcomes, key=lambda outcome: outcome[0])
        self._set_poses(poses)
        self._rescale()
        self._review()

    def spread_drift(self, early: int, pose: Floats) -> None:
        """Give the last keyframe the `pose` that an `early` one's points imply, and adjust all.

        The keyframes in between get a growing share of the correction, and so do their points.
        """
        poses, seen = self.poses, self._observations()
        drift = np.linalg.inv(pose) @ poses[-1]
        turn, shift = to_rotation_vector(drift[:3, :3]), drift[:3, 3]
        shares = np.clip((np.arange(len(poses)) - early) / (len(poses) - 1 - early), 0, 1)
        moves = np.array([make_pose(from_rotation_vector(s * turn), s * shift) for s in shares])
        born = np.zeros(len(self.points), int)
        ids, firsts = np.unique(seen.points, return_index=True)
        born[ids] = seen.poses[firsts]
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
        self.points, self._anchors = self.points @ turn, self._anchors @ turn
        self._set_poses(self.poses @ make_pose(turn, np.zeros(3)))

    def _observations(self) -> Observations:
        frames = self.keyframes
        return Observations(
            np.repeat(np.arange(len(frames)), [len(each.ids) for each in frames]),
            np.concatenate([each.ids for each in frames]),
            np.vstack([each.rays for each in frames]),
        )

    def _adjust(self, first_free: int, steps: int) -> float:
        """Move the keyframes from `first_free` on, and their points. Returns the loss."""
        seen, count = self._observations(), len(self.points)
        wanted = np.bincount(seen.points[seen.poses >= first_free], minlength=count) > 0
        wanted &= np.bincount(seen.points, minlength=count) > 1
        seen = Observations(*(column[wanted[seen.points]] for column in seen))
        poses, self.points[wanted] = adjust(
            self.poses,
            np.arange(len(self.keyframes)) >= first_free,
            self.points[wanted],
            self._anchors[wanted],
            seen._replace(points=(np.cumsum(wanted) - 1)[seen.points]),
            self.focal_px,
            self.radius_m * np.where(np.flatnonzero(wanted) < self._exact_count, _FACE_SLACK, 1),
            steps,
        )
        self._set_poses(poses)
        return loss(self.errors_px(poses[seen.poses], seen.points, seen.rays))

    def _review(self) -> None:
        """Settle the points whose corners agree with them from sides far enough apart."""
        seen, poses, count = self._observations(), self.poses, len(self.points)
        fits = self.errors_px(poses[seen.poses], seen.points, seen.rays) < MAX_ERROR_PX / 2
        directions = viewing_directions(poses)[seen.poses[fits]]
        sums = [np.bincount(seen.points[fits], axis, count) for axis in directions.T]
        fitting = np.bincount(seen.points[fits], minlength=count)
        # Unit vectors spread evenly over an angle a have a mean of length 1 - a² / 24.
        spread = np.linalg.norm(sums, axis=0) < fitting * (1 - _SETTLED_RAD**2 / 12)
        self.settled = (
            spread & (fitting >= 3) & (fitting >= 0.7 * np.bincount(seen.points, None, count))
        )
        guessed = self.settled & (np.arange(count) >= self._exact_count)
        self._anchors[guessed] = self.points[guessed]

    def _depths_in_first(self) -> Floats:
        pose = self.keyframes[0].pose
        return self.points[self.first] @ pose[2, :3] + pose[2, 3]

    def _rescale(self) -> None:
        """Scale all about the first camera, which changes no picture."""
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
        for points in self.points[self._exact_count :], self._anchors[self._exact_count :]:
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
