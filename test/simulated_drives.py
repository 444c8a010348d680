"""A robot among flat objects, without pictures: detections and odometry with exact truth.

The world's z is up. A detection's error is mostly a smooth function of the viewpoint, so that it
recurs, and a far plane has a second lean that is sometimes taken for the first.
"""

from dataclasses import dataclass, field
from math import cos, sin, tau

import numpy as np
from scipy.spatial.transform import Rotation

from familiar_depth_ros import Box, Camera, Detection, Pose
from familiar_depth_ros.detection import PoseHypothesis
from familiar_depth_ros.geometry.rotations import facing, from_rotation_vector, make_pose

CAMERA = Camera.centred((640, 480), 525.0)
BOUNDS_M = ((-0.1, -0.14, 0.0), (0.1, 0.14, 0.0))
REACH_M = 3.5


def looking(x, y, yaw_deg, z=0.8, pitch_deg=0.0):
    """The pose of an optical frame, or of a face that such a camera sees squarely."""
    turn = Rotation.from_euler("ZY", [yaw_deg, -pitch_deg], degrees=True)
    turn *= Rotation.from_quat([0.5, -0.5, 0.5, -0.5])
    return Pose((x, y, z), turn.as_quat())


@dataclass(eq=False)
class Thing:
    name: str
    pose: Pose
    scale: float = 1.0
    symmetry: object = None
    score: float = 0.98


@dataclass
class Robot:
    """Its odometry drifts at random, and has a wrong unit and a pull to the left."""

    things: list
    seed: int = 0
    drift: float = 1.0
    noise: float = 1.0
    rate_hz: float = 10.0
    stamp_s: float = 0.0
    pose: Pose | None = None
    odometry: Pose | None = None
    _waves: dict = field(default_factory=dict)

    def __post_init__(self):
        self.random = np.random.default_rng(self.seed)
        self._unit, self._pull = 1 + self.random.normal(0, 0.015 * self.drift), 0.003 * self.drift

    def go(self, pose):
        """Drive there within one frame; what `update` takes."""
        if self.pose is None:
            self.odometry = self.odometry or pose
        else:
            step = self.pose.inverse() @ pose
            metres = np.linalg.norm(step.position_m)
            radians = 2 * np.arccos(min(abs(step.orientation[3]), 1))
            shift, turn = self.random.normal(0, self.drift, (2, 3))
            shift = 0.01 * metres**0.5 * shift + (self._unit - 1) * np.array(step.position_m)
            turn = 0.008 * (metres + radians) ** 0.5 * turn - (0, self._pull * metres, 0)
            self.odometry = self.odometry @ step @ _small(shift, turn)
        self.pose, self.stamp_s = pose, self.stamp_s + 1 / self.rate_hz
        return self.look()

    def look(self, mount=None):
        """What `update` takes, for a camera with this pose on the robot's first."""
        mount, shake = mount or Pose(), self.random.normal(0, 0.003 * self.noise, 3)
        odometry = self.odometry @ mount @ _small((0, 0, 0), shake)
        return self.detect(self.pose @ mount), CAMERA, self.stamp_s, odometry

    def carry_to(self, pose):
        """Odometry does not notice."""
        self.pose = pose

    def detect(self, camera):
        back = camera.inverse()
        near = (t for t in self.things if _distance(t.pose, camera) < REACH_M)
        return [found for thing in near if (found := self._detect(thing, back @ thing.pose))]

    def _detect(self, thing, seen):
        position = np.array(seen.position_m) / thing.scale
        range_m = np.linalg.norm(position)
        ray, pixel = position / range_m, CAMERA.project(position)
        slant = np.arccos(min(ray @ seen.rotation[:, 2], 1))
        if not (np.all(pixel > 15) and np.all(pixel < (625, 465)) and slant < 1.1):
            return None
        if self.random.random() < 0.1 * self.noise:
            return None
        axes = np.kron(np.eye(2), facing(position[:2] / position[2]))
        sds = range_m * np.array([0.002, 0.002, 0.003 + 0.004 * range_m, 0.015, 0.015, 0.004])
        covariance = axes * sds**2 @ axes.T
        waves = self._waves.setdefault(thing, self.random.normal(size=(6, 4)))
        viewpoint = np.array(seen.inverse().position_m)
        recurring = 2**0.5 * np.sin(waves[:, :3] @ viewpoint * 2 + tau * waves[:, 3])
        error = axes @ (sds * self.noise * (0.9 * recurring + 0.4 * self.random.normal(size=6)))
        rotation = from_rotation_vector(error[3:]) @ seen.rotation
        if thing.symmetry:
            order = thing.symmetry.order or 1000
            turn = thing.symmetry.turn(tau * self.random.integers(order) / order)
            rotation = rotation @ turn.rotation
        poses = [Pose.from_matrix(make_pose(rotation, position + error[:3]))]
        weights = [1.0]
        if range_m > 1.5 and not thing.symmetry:
            mirror = np.eye(3) - 2 * np.outer(ray, ray)
            poses.append(
                Pose.from_matrix(make_pose(mirror @ rotation * (1, 1, -1), position + error[:3]))
            )
            weights = [0.75, 0.25]
            if self.random.random() < 0.25 * self.noise:
                poses.reverse()
        gap = np.r_[
            0, 0, 0, Rotation.from_matrix(poses[-1].rotation @ poses[0].rotation.T).as_rotvec()
        ]
        hypotheses = [PoseHypothesis(w, p, covariance) for w, p in zip(weights, poses, strict=True)]
        found = Detection(
            *(thing.name, thing.score, Box(*(pixel - 20), *(pixel + 20)), poses[0].position_m),
            orientation=poses[0].orientation,
            bounds_m=BOUNDS_M,
            poses=tuple(hypotheses) if len(poses) > 1 else (),
            symmetry=thing.symmetry,
        )
        return found.with_covariance(covariance + 0.5 * np.outer(gap, gap))


def ring(count, radius_m, names=None, seed=0):
    """Objects on a round wall, facing its middle more or less."""
    random = np.random.default_rng(seed)
    things = []
    for k in range(count):
        angle = tau * (k + random.uniform(-0.25, 0.25)) / count
        where = radius_m * cos(angle), radius_m * sin(angle)
        pose = looking(
            *where, np.degrees(angle) + random.uniform(-20, 20), random.uniform(0.5, 1.2)
        )
        things.append(Thing(f"thing{random.integers(names) if names else k}", pose))
    return things


def lap(radius_m, laps=1.0, step_m=0.05):
    """Camera poses round a circle, looking outwards and a little ahead."""
    for angle in np.arange(0, tau * laps, step_m / radius_m):
        yield looking(radius_m * cos(angle), radius_m * sin(angle), np.degrees(angle) + 20)


def sweep(start, end, frames):
    """Camera poses from one (x, y, yaw_deg) to another."""
    return [looking(*each) for each in np.linspace(start, end, frames)]


def _small(shift, turn):
    return Pose.from_matrix(make_pose(from_rotation_vector(turn), shift))


def _distance(first, second):
    return (
        sum((a - b) ** 2 for a, b in zip(first.position_m, second.position_m, strict=True)) ** 0.5
    )
