"""Which points are the object's. When the camera goes round, the table moves with it too."""

import cv2
import numpy as np

from ..shape.sides import orbit_axis, viewing_directions
from ..support.arrays import Flags, Floats
from .reconstruction import Reconstruction

# Lengths are in radii of the first side.
_MAX_REACH = 4.0
"""A carton that was taught from its narrow end reaches this far behind it."""
_LINK = 0.35
"""The widest plain stretch between two printed parts of one object."""
_CROWD = 3
"""A point with fewer neighbours within a link is a stray."""
_TABLE_THICKNESS = 0.07
"""About twice a settled point's error."""
_TABLE_TRIALS = 200
_MIN_TABLE_POINTS = 12
_MAX_TABLE_TILT_RAD = np.radians(25)
"""From the axis of the turn: a camera goes round a table, not under it."""


def body_points(scene: Reconstruction) -> Flags:
    """(n,): the settled points that hang together with the lesson's, but not through a table."""
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import cKDTree

    scaled = scene.points / scene.radius_m
    near = np.flatnonzero(scene.settled & (np.linalg.norm(scaled, axis=1) < _MAX_REACH))
    body = np.zeros(len(scaled), bool)
    if not scene.settled[scene.first].any() or len(near) <= _MIN_TABLE_POINTS:
        return body
    near = near[_above_table(scaled[near], scaled[scene.first], scene.poses)]
    tree = cKDTree(scaled[near])
    near = near[tree.query_ball_point(scaled[near], _LINK, return_length=True) > _CROWD]
    tree = cKDTree(scaled[near])
    groups = connected_components(tree.sparse_distance_matrix(tree, _LINK), directed=False)[1]
    body[near[np.isin(groups, groups[np.isin(near, scene.first)])]] = True
    return body


def _above_table(points: Floats, first: Floats, poses: Floats) -> Flags:
    """(n,): all, unless many lie in a plane that has the `first` points on the cameras' side.

    No face of a convex object is such a plane. It is found by RANSAC.
    """
    trios = points[np.random.default_rng(0).integers(len(points), size=(3, _TABLE_TRIALS * 10))]
    normals = np.cross(trios[1] - trios[0], trios[2] - trios[0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    directions = viewing_directions(poses)
    normals *= np.sign(normals @ directions.mean(0))[:, None]
    levels = (normals * trios[0]).sum(1)
    possible = abs(normals @ orbit_axis(poses)) > np.cos(_MAX_TABLE_TILT_RAD)
    possible &= np.quantile(first @ normals.T, 0.1, axis=0) - levels > 2 * _TABLE_THICKNESS
    heights = points @ normals[possible][:_TABLE_TRIALS].T - levels[possible][:_TABLE_TRIALS]
    # A slice through the object has as many points just below it as in it.
    support = (abs(heights) < _TABLE_THICKNESS / 2).sum(0) - (heights < -_TABLE_THICKNESS).sum(0)
    if not len(support) or support.max() < _MIN_TABLE_POINTS:
        return np.ones(len(points), bool)
    height, normal = heights[:, support.argmax()], normals[possible][support.argmax()]
    flat = (points @ np.linalg.svd(normal[None])[2][1:].T).astype(np.float32)
    above = height > _TABLE_THICKNESS
    footprint = cv2.convexHull(flat[above])
    # The object's own lowest points lie in a plane too, but a table reaches beyond the object.
    beyond = sum(
        cv2.pointPolygonTest(footprint, place, True) < -_TABLE_THICKNESS
        for place in flat[abs(height) < _TABLE_THICKNESS / 2].tolist()
    )
    return above | (beyond < _MIN_TABLE_POINTS)
