"""Which side of an object a pose shows."""

import numpy as np

from ..support.arrays import Floats


def viewing_directions(poses: Floats) -> Floats:
    """(..., 3): from the origin to the camera of each (4, 4) pose, in the object's frame."""
    eyes = -(poses[..., None, :3, 3] @ poses[..., :3, :3])[..., 0, :]
    return eyes / np.linalg.norm(eyes, axis=-1, keepdims=True)


def angles_between(poses: Floats, pose: Floats) -> Floats:
    """(...,): between the sides that one or many poses show and the side that another does."""
    return np.arccos(np.clip(viewing_directions(poses) @ viewing_directions(pose), -1, 1))


def orbit_axis(poses: Floats) -> Floats:
    """(3,): the direction in the object's frame that the camera sees most alike in all poses."""
    rotations = poses[:, :3, :3]
    return np.linalg.eigh(rotations.sum(0).T @ rotations.sum(0))[1][:, -1]


def turns_rad(poses: Floats) -> Floats:
    """(n,): how far the camera has gone about the `orbit_axis` since the first of n poses."""
    axis, directions = orbit_axis(poses), viewing_directions(poses)
    level = directions - np.outer(directions @ axis, axis)
    return np.unwrap(np.arctan2(np.cross(level[0], level) @ axis, level @ level[0]))
