"""The objects of a map while it is in use, and the keyframes that saw them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from math import inf, isfinite, nan
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ..geometry.pose import Pose, Vector
from ..support.arrays import Floats
from .object_map import MappedObject
from .observations import UNKNOWN_ANGLE_SD_RAD, Observation
from .odometry import Reading
from .residuals import in_parent_axes, inverse, linearise, propagated, stepped

SCALE_SD = 0.25
"""Of the logarithm of an object's scale before the camera has moved."""
VIEW_CHANGE = 0.2
"""A camera that moves by this share of its range gets an error that is mostly new."""
_STATED_SD = (0.005, 0.02, 0.01)
"""Of a position in metres, an orientation in radians and a scale that a person has measured."""
_MOST_OBSERVATIONS, _NEWEST_OBSERVATIONS = 32, 8
"""What an object keeps, however long the robot drives. The newest keep loops closed."""
_MOST_VIEWPOINTS, _NEW_VIEW = 6, 2 * VIEW_CHANGE
_UNKNOWN_RADIUS_M = 0.1
_DOUBLE_WITHIN_M = 0.05
_LOWER = np.tril_indices(7)


@dataclass(eq=False)
class Keyframe:
    """A frame that takes part in the map's fit.

    Attributes:
        pose: (4, 4): the camera's, in the map.
        leg: Odometry joins only keyframes of one leg. Carrying the robot off begins another.
    """

    reading: Reading
    pose: Floats
    leg: int


class KeyframeObservation(NamedTuple):
    """What one keyframe saw of one object."""

    keyframe: Keyframe
    observation: Observation


@dataclass(eq=False)
class Landmark:
    """One physical object.

    Attributes:
        pose: (4, 4).
        covariance: (7, 7): of its pose and log scale, relative to the cameras that saw it.
        variances: (7,): of the same in the map as a whole, along the map's axes.
        first, last: The frames in which it was first and last seen, since the map was loaded.
        latest: What that last frame showed.
        stated: What a loaded map said of it.
        viewpoints_m: Places from which it was seen, in its own frame.
        missed_s: For how long its place has been in plain view and empty since it was last seen.
        overlooked_s: The longest such time after which it was seen again.
    """

    name: str
    pose: Floats
    covariance: Floats
    scale: float = 1.0
    id: int = 0
    variances: Floats = field(default_factory=lambda: np.full(7, nan))
    bounds_m: tuple[Vector, ...] = ()
    count: int = 0
    first: Reading | None = None
    last: Reading | None = None
    latest: Observation | None = None
    stated: MappedObject | None = None
    observations: list[KeyframeObservation] = field(default_factory=list)
    viewpoints_m: list[Floats] = field(default_factory=list)
    missed_s: float = 0.0
    overlooked_s: float = 0.0
    gone: bool = False

    @classmethod
    def seen(cls, observation: Observation, camera: Floats) -> "Landmark":
        """A new one, where a camera at this pose saw it."""
        seen = observation.poses[0]
        errors = np.diag([0.0] * 6 + [SCALE_SD**2])
        errors[:6, :6] = observation.spreads[0]
        by_object = linearise(seen[None], np.ones(1), seen[None]).by_object[0]
        to_own = np.linalg.inv(np.vstack([by_object, np.eye(7)[6]]))
        return cls(observation.name, camera @ seen, propagated(to_own, errors))

    @classmethod
    def loaded(cls, stated: MappedObject) -> "Landmark":
        """One of a map that was saved or written by hand."""
        pose = stated.pose
        sds = np.array([*stated.position_sd_m, *stated.orientation_sd_rad, stated.scale_sd])
        sds[6] /= stated.scale
        local = np.where(np.isfinite(sds), sds, np.repeat(_STATED_SD, (3, 3, 1)))
        if not stated.is_oriented:
            local[3:6] = UNKNOWN_ANGLE_SD_RAD
        factor = np.diag(local + 1e-6)
        factor[:3], factor[3:6] = pose.rotation.T @ factor[:3], pose.rotation.T @ factor[3:6]
        if stated.local_cholesky:
            factor = np.zeros((7, 7))
            factor[_LOWER] = stated.local_cholesky
        return cls(
            *(stated.name, pose.matrix, factor @ factor.T, stated.scale, stated.id, sds**2),
            bounds_m=stated.bounds_m,
            count=stated.sightings,
            stated=stated,
            viewpoints_m=[pose.inverse().apply(each) for each in stated.seen_from_m],
            gone=stated.gone,
        )

    @property
    def is_rigid(self) -> bool:
        """Whether a person has stated its pose, which is then never adjusted."""
        return self.stated is not None and not isfinite(sum(self.stated.position_sd_m))

    @property
    def first_s(self) -> float:
        """When it entered the map, on the clock of `Reading.time_s`."""
        return self.first.time_s if self.first and not self.stated else -inf

    @property
    def last_s(self) -> float:
        """When it was last seen, likewise."""
        return self.last.time_s if self.last else -inf

    @property
    def radius_m(self) -> float:
        """Half of its longest side."""
        return self.scale * radius_m(self.bounds_m)

    def may_be(self, observation: Observation) -> bool:
        """Whether it can be what was observed, wherever that was."""
        return self.name == observation.name and self.last_s < observation.since_s

    def note(self, observation: Observation, reading: Reading) -> None:
        """It is seen."""
        self.first, self.last, self.latest = self.first or reading, reading, observation
        self.overlooked_s = max(self.overlooked_s, self.missed_s)
        self.count, self.missed_s = self.count + 1, 0.0
        self.bounds_m = observation.bounds_m or self.bounds_m

    def keep(self, kept: KeyframeObservation, camera: Floats) -> None:
        """Keep an observation for the map's next fit. Until then a Kalman step takes it in."""
        seen = inverse(camera) @ self.pose
        viewpoint_m = inverse(seen)[:3, 3]
        if (view_changes(np.array([viewpoint_m, *self.viewpoints_m]))[0, 1:] > _NEW_VIEW).all():
            self.viewpoints_m = [*self.viewpoints_m[1 - _MOST_VIEWPOINTS :], viewpoint_m]
        if (self.observations or self.stated) and not self.is_rigid:
            self._correct(kept, seen)
        self.observations.append(kept)
        self._thin()

    def absorb(self, newer: "Landmark") -> None:
        """Take over all that was seen of a landmark that has turned out to be this one."""
        if newer.last_s > self.last_s:
            self.last, self.latest = newer.last, newer.latest
        self.count += newer.count
        self.observations = self.observations + newer.observations
        self.missed_s, self.gone = 0.0, False
        self._thin()

    def _thin(self) -> None:
        """Drop the observations that tell least, which are the newer of the two most alike."""
        while len(self.observations) > _MOST_OBSERVATIONS:
            older = self.observations[:-_NEWEST_OBSERVATIONS]
            changes = view_changes(np.array([k.pose[:3, 3] for k, _ in older]) - self.pose[:3, 3])
            changes[np.triu_indices(len(changes))] = inf
            del self.observations[int(changes.min(1).argmin())]

    def describe(self) -> MappedObject:
        """As users see it."""
        described = replace(
            self.stated or MappedObject(self.name, self.id, (nan, nan, nan)),
            sightings=self.count,
            gone=self.gone,
            bounds_m=self.bounds_m,
        )
        if not self.last:
            return described
        seen_from_m = [self.pose[:3, :3] @ each + self.pose[:3, 3] for each in self.viewpoints_m]
        described = replace(
            described, last_seen_s=self.last.stamp_s, seen_from_m=tuple(map(_vector, seen_from_m))
        )
        if self.is_rigid:
            return described
        pose, sds = Pose.from_matrix(self.pose), np.sqrt(self.variances)
        is_oriented = sds[3:6].max() < UNKNOWN_ANGLE_SD_RAD / 10
        return replace(
            described,
            position_m=pose.position_m,
            orientation=pose.orientation if is_oriented else (nan, nan, nan, nan),
            scale=self.scale,
            position_sd_m=_vector(sds[:3]),
            orientation_sd_rad=_vector(sds[3:6] if is_oriented else np.full(3, nan)),
            scale_sd=float(self.scale * sds[6]),
            local_cholesky=tuple(np.linalg.cholesky(self.covariance)[_LOWER].tolist()),
        )

    def local_variances(self) -> Floats:
        """(7,): the diagonal of `covariance`, along the map's axes."""
        pose_variances = in_parent_axes(self.pose, self.covariance[:6, :6]).diagonal()
        return np.append(pose_variances, self.covariance[6, 6])

    def _correct(self, kept: KeyframeObservation, seen: Floats) -> None:
        observation, count = kept.observation.merged(), len(kept.observation.spreads)
        residuals, by_camera, by_object = linearise(
            np.tile(seen, (count, 1, 1)), np.full(count, self.scale), observation.poses
        )
        noises = observation.covariances + propagated(by_camera, kept.keyframe.reading.jitter)
        informations = np.linalg.inv(noises + propagated(by_object, self.covariance))
        costs = np.einsum("ki,kij,kj->k", residuals, informations, residuals)
        best = costs.argmin()
        gain = self.covariance @ by_object[best].T @ informations[best]
        step, kept = -gain @ residuals[best], np.eye(7) - gain @ by_object[best]
        # The position is linear in the scale itself, and not in its logarithm.
        growth = max(1 + step[6], 0.5)
        before, self.pose = self.pose, stepped(self.pose, step[:6])
        self.scale *= growth
        covariance = propagated(kept, self.covariance) + propagated(gain, noises[best])
        # The position's error lies along the ray, and must not turn with the object's own axes.
        to_new = np.diag([1] * 6 + [1 / growth])
        to_new[:3, :3] = self.pose[:3, :3].T @ before[:3, :3]
        self.covariance = propagated(to_new, covariance)


class Landmarks:
    """A set of landmarks that can be searched by name and place."""

    def __init__(self, landmarks: Iterable[Landmark] = ()) -> None:
        self.reset(landmarks)

    def __iter__(self) -> Iterator[Landmark]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)

    def reset(self, landmarks: Iterable[Landmark]) -> None:
        """Hold these, where they now are."""
        self._all = list(landmarks)
        self.positions_m = np.reshape([each.pose[:3, 3] for each in self._all], (-1, 3))
        self._rows: dict[str, list[int]] = {}
        for row, each in enumerate(self._all):
            self._rows.setdefault(each.name, []).append(row)

    def add(self, landmark: Landmark) -> None:
        """Hold one more."""
        self._rows.setdefault(landmark.name, []).append(len(self._all))
        self._all.append(landmark)
        self.positions_m = np.vstack([self.positions_m, landmark.pose[:3, 3]])

    def merge_doubles(self) -> bool:
        """Merge any two of one name that fill one place and were never seen together."""
        merged = set[Landmark]()
        for rows in sorted(cKDTree(self.positions_m).query_pairs(_DOUBLE_WITHIN_M)):
            old, new = (self._all[row] for row in rows)
            is_free = not (old.gone or new.gone or new.stated or merged & {old, new})
            together = {k for k, _ in old.observations} & {k for k, _ in new.observations}
            if old.name == new.name and is_free and not together:
                old.absorb(new)
                merged.add(new)
        if merged:
            self.reset([each for each in self._all if each not in merged])
        return bool(merged)

    def named(self, name: str) -> list[Landmark]:
        """All of that name."""
        return [self._all[row] for row in self._rows.get(name, ())]

    def near(self, point_m: Floats, radius_m: float) -> list[Landmark]:
        """All within that distance."""
        offsets_m = self.positions_m - point_m
        rows = np.flatnonzero(np.einsum("ni,ni->n", offsets_m, offsets_m) <= radius_m**2)
        return [self._all[row] for row in rows.tolist()]


def radius_m(bounds_m: tuple[Vector, ...]) -> float:
    """Half of the longest side of a box, which may be unknown."""
    return max(b - a for a, b in zip(*bounds_m, strict=True)) / 2 if bounds_m else _UNKNOWN_RADIUS_M


def view_changes(cameras_m: Floats) -> Floats:
    """(n, n): the distances between cameras (n, 3) about an object, over their mean ranges."""
    ranges_m = np.linalg.norm(cameras_m, axis=1)
    return (
        2
        * np.linalg.norm(cameras_m[:, None] - cameras_m, axis=2)
        / np.add.outer(ranges_m, ranges_m)
    )


def _vector(values: Floats) -> Vector:
    x, y, z = values.tolist()
    return x, y, z
