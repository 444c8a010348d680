"""Which points are the object's. A hand that grips it moves with it for a while, and so does the
table when the camera goes round."""

import cv2
import numpy as np

from ..shape.sides import orbit_axis, viewing_directions
from ..shape.surfaces import plane_normals
from ..support.arrays import Flags, Floats
from .reconstruction import MAX_ERROR_PX, Reconstruction

# Lengths are in radii of the first side.
_MAX_REACH = 4.0
"""A carton that was taught from its narrow end reaches this far behind it."""
_LINK = 0.35
"""The widest plain stretch between two printed parts of one object."""
_CROWD = 3
"""A point with fewer neighbours within a link is a stray."""
_NEAR_COSINE, _FACING_COSINE = np.cos(np.radians([25, 60]))
"""A point should show in a keyframe so near to one that saw it, if it faces the camera so well."""
_FOUND_SHARE, _MIN_FINDS = 0.3, 5
"""Blur and fingers hide a printed corner in many keyframes. A hand's is found in fewer still."""
_BACKERS = 8
"""A point lies on the surface if it is in the tangent planes of more lasting points than this."""
_TABLE_THICKNESS = 0.07
"""About twice a triangulated point's error."""
_TABLE_TRIALS = 200
_MIN_TABLE_POINTS = 12
_MAX_TABLE_TILT_RAD = np.radians(25)
"""From the axis of the turn: a camera goes round a table, not under it."""


def lasting_points(scene: Reconstruction) -> Flags:
    """(n,): the `body_points` that were found again, and those in line with them.

    A hand changes its grip, and its corners are not found again.
    """
    from scipy.spatial import cKDTree

    # A corner of the background that stands still passes for a point on the axis of the turn.
    body = body_points(scene) & (_travels_px(scene) > 2 * MAX_ERROR_PX)
    seen, directions = scene.observations(), viewing_directions(scene.poses)
    saw = np.zeros((len(directions), body.sum()), bool)
    saw[seen.poses[body[seen.points]], (np.cumsum(body) - 1)[seen.points[body[seen.points]]]] = True
    points, normals = scene.points[body] / scene.radius_m, scene.normals[body]
    is_near = (directions @ directions.T > _NEAR_COSINE) @ saw
    should_show = is_near & (directions @ normals.T > _FACING_COSINE)
    is_cut_short = saw[0] | saw[-1]  # By the lesson's beginning or end.
    needed = np.maximum(_FOUND_SHARE * should_show.sum(0), np.where(is_cut_short, 0, _MIN_FINDS))
    is_sure = (saw & should_show).sum(0) >= needed
    if is_sure.sum() <= _MIN_TABLE_POINTS:
        return body
    is_sure &= cKDTree(points[is_sure]).query_ball_point(points, _LINK, return_length=True) > _CROWD
    # Corners at the rim, and on a side that passed quickly, are seldom found.
    sure, sure_normals = points[is_sure], plane_normals(points[is_sure], points[is_sure])
    offsets = points[:, None] - sure
    in_plane = abs((offsets * sure_normals).sum(2)) < _TABLE_THICKNESS / 2
    backers = (in_plane & (np.linalg.norm(offsets, axis=2) < 2 * _LINK)).sum(1)
    lasting = body.copy()
    lasting[body] = is_sure | (backers > _BACKERS)
    return lasting


def _travels_px(scene: Reconstruction) -> Floats:
    """(n,): how far each point's corner got from where it was first seen."""
    seen, travels_px = scene.observations(), np.zeros(len(scene.points))
    _, firsts, owners = np.unique(seen.points, return_index=True, return_inverse=True)
    moves_px = scene.focal_px * np.hypot(*(seen.rays - seen.rays[firsts[owners]]).T)
    np.maximum.at(travels_px, seen.points, moves_px)
    return travels_px


def body_points(scene: Reconstruction) -> Flags:
    """(n,): the triangulated points that hang together with the lesson's, not through a table."""
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import cKDTree

    scaled = scene.points / scene.radius_m
    near = np.flatnonzero(scene.triangulated & (np.linalg.norm(scaled, axis=1) < _MAX_REACH))
    body = np.zeros(len(scaled), bool)
    if not scene.triangulated[scene.first].any() or len(near) <= _MIN_TABLE_POINTS:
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
