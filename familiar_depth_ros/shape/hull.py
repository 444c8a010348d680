"""The visual hull (Laurentini, 1994): the largest shape that fits an object's silhouettes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np

from ..objects import FamiliarObject, Surface, Template
from ..support.arrays import Floats
from .sides import orbit_axis, viewing_directions
from .stereo import DepthMap, depth_maps

_VOXELS = 40
"""Along each side. The surface is interpolated, and so is much finer than a voxel."""
_BALL = 1.1
"""Where no silhouette bounds the hull, a ball of this many times the widest one's radius does."""
_VIEWS_PER_VETO = {True: 18, False: 6}
"""One view in so many may lack a piece of its convex outline, or have a bite, as from a finger."""
_MAX_ELEVATION_SINE = 0.8
"""Views from higher up do not count as going round."""
_MAX_LOPSIDEDNESS = 0.6
"""The length of the mean direction of views that go halfway round."""
_REACH_QUANTILE = 0.75
"""Of the views. The few that reach further may hold some background."""
_TOUCH = 0.15
"""In voxels: a ray that comes so near to the hull may touch the object there."""
_BAND = 3.0
"""In voxels: a depth map says nothing of what lies further behind the surface that it sees."""
_SILHOUETTE_WEIGHT = 0.1
"""Against the depth maps' weights, of which a well printed part has 0.5 in each view."""
_BUMPS = 0.01
"""The share of a hull's vertices that may lie beyond each side of its box."""
_CENTRE_PRIOR = 0.02
"""The weight of the origin, in views, in finding the middle: it counts if the rays are parallel."""


def posed_views(known: FamiliarObject) -> list[Template]:
    """Its templates that have a pose and show all of it, which a face with corners does not."""
    return [
        view
        for view in known.templates
        if view.pose is not None and view.corners_px is None and view.camera_matrix is not None
    ]


def printed_views(known: FamiliarObject) -> list[Template]:
    """Its `posed_views`, and the face whose corners fix its frame, which shows a part of it."""
    faces = (t for t in known.templates if t.corners_px is not None and t.face and t.face.joined)
    return [*posed_views(known), *(face for face in islice(faces, 1) if face.pose is not None)]


def with_surface(known: FamiliarObject) -> FamiliarObject:
    """The object with its given surface or else its posed views' hull, and the box around that."""
    surface = known.surface
    if not (surface and surface.is_given):
        views = [] if known.category else posed_views(known)
        surface = visual_hull(views) if views else None
    if surface is None:
        return known
    beyond = 0 if surface.is_given else _BUMPS
    corners = np.quantile(surface.vertices_m, [beyond, 1 - beyond], axis=0).tolist()
    return replace(known, surface=surface, bounds_m=tuple((x, y, z) for x, y, z in corners))


def visual_hull(views: Sequence[Template]) -> Surface | None:
    """The hull of views that have a `pose` and a `camera_matrix`; None if they share no space."""
    from skimage.measure import marching_cubes

    views = list(map(_unhidden, views))
    centre, radius = _bounding_ball(views)
    voxel = 2.1 * radius / (_VOXELS - 1)
    offsets = (np.indices((_VOXELS,) * 3).reshape(3, -1).T - (_VOXELS - 1) / 2) * voxel
    points = (centre + offsets).astype(np.float32)
    field, bounds = np.linalg.norm(offsets, axis=1) - radius, []
    for convex, views_per_veto in _VIEWS_PER_VETO.items():
        distances = (_cone_distances(view, points, convex) for view in views)
        field = np.maximum(field, _nth_greatest(distances, 1 + len(views) // views_per_veto))
        bounds.append(field)
    field, corner = field.reshape((_VOXELS,) * 3), centre + offsets[0]
    if len(axes := _trimming_axes(views)):
        reaches = [_least_reaches(view, axes, field, corner, voxel) for view in views]
        rank = int(_REACH_QUANTILE * len(views))
        beyond = (axes @ points.T - np.sort(reaches, axis=0)[rank, :, None]).max(0)
        field, bounds[0] = (
            np.maximum(field, beyond.reshape(field.shape)),
            np.maximum(bounds[0], beyond),
        )
    if field.min() >= 0:
        return None
    maps = depth_maps(views, centre, radius)
    # The depths may fill a finger's bite, but add nothing beyond the convex outlines.
    fused = _fused(field.ravel(), points, maps, voxel)
    field = np.maximum(fused, bounds[0]).reshape(field.shape)
    if field.min() >= 0:
        return None
    vertices, triangles, _, _ = marching_cubes(field, 0.0, allow_degenerate=False)
    return Surface("hull", corner + vertices * voxel, triangles.astype(np.int32))


def _unhidden(view: Template) -> Template:
    """With all of the solid as its mask, since what is hidden must not be carved away."""
    if view.outline_px is None:
        return view
    corners = np.rint(np.clip(view.outline_px, -1e4, 1e4) - 0.5).astype(np.int32)
    return replace(view, mask=cv2.fillPoly(view.silhouette.astype(np.uint8), [corners], 1) > 0)


def _fused(field: Floats, points: Floats, maps: Sequence[DepthMap], voxel: float) -> Floats:
    """The field at (n, 3) points, moved to where the depth maps see the surface.

    They are fused as truncated signed distances (Curless and Levoy, 1996).
    """
    total, sums, band = np.zeros(len(field)), np.zeros(len(field)), _BAND * voxel
    for each in maps:
        seen = cv2.transform(points.reshape(_VOXELS, -1, 3), each.projection)
        x, y = (seen[..., axis] / seen[..., 2] - 0.5 for axis in (0, 1))
        depths, weights = (cv2.remap(m, x, y, cv2.INTER_NEAREST).ravel() for m in each[1:])
        ahead = depths - seen[..., 2].ravel()
        weights *= ahead > -band
        total, sums = total + weights, sums + weights * np.minimum(ahead, band)
    trust = total / (total + _SILHOUETTE_WEIGHT)
    return field + trust * (sums / np.maximum(total, 1e-9) - field)


def _nth_greatest(arrays: Iterable[Floats], n: int) -> Floats:
    """Of each element, without holding all the arrays."""
    greatest = np.full((n, _VOXELS**3), -np.inf, np.float32)
    for values in arrays:
        for rank in greatest:
            rank[:], values = np.maximum(rank, values), np.minimum(rank, values)
    return greatest[-1]


def _trimming_axes(views: Sequence[Template]) -> Floats:
    """(n, 3): the object's axes and the orbit's, both ways; none unless the views go round.

    Only a view along a flat side shows that it is flat. Without one, the hull has a roof there.
    """
    poses = np.array([view.pose for view in views])
    axis, directions = orbit_axis(poses), viewing_directions(poses)
    low = directions[abs(directions @ axis) < _MAX_ELEVATION_SINE]
    level = low - np.outer(low @ axis, axis)
    if np.linalg.norm(level.sum(0)) >= _MAX_LOPSIDEDNESS * len(level):
        return np.empty((0, 3))
    return np.vstack([axis, -axis, np.eye(3), -np.eye(3)])


def _least_reaches(
    view: Template, axes: Floats, field: Floats, corner: Floats, voxel: float
) -> Floats:
    """(n,): how far the object must reach along each axis to touch all rays of a view's outline."""
    from scipy.ndimage import map_coordinates

    eye, rays = _rays(view, view.outline)
    middle = np.linalg.norm(corner + voxel * _VOXELS / 2 - eye)
    points = eye + rays[:, None] * (middle + voxel * np.arange(-_VOXELS, _VOXELS)[:, None] / 2)
    distances = map_coordinates(field, ((points - corner) / voxel).T, order=1, cval=1e9).T
    nearest = distances.min(1, keepdims=True)
    touching = distances < np.maximum(nearest, 0) + _TOUCH * voxel
    reaches = np.where(touching[..., None], points @ axes.T, np.inf).min(1)
    return reaches[nearest[:, 0] < voxel].max(0, initial=-voxel * _VOXELS**2)


def _rays(view: Template, pixels: Floats) -> tuple[Floats, Floats]:
    """The camera's place, and the (n, 3) unit rays through its pixels, in the object's frame."""
    assert view.pose is not None and view.camera_matrix is not None
    rays = np.insert(pixels, 2, 1, axis=1) @ np.linalg.inv(view.camera_matrix).T @ view.pose[:3, :3]
    return -view.pose[:3, 3] @ view.pose[:3, :3], rays / np.linalg.norm(rays, axis=1, keepdims=True)


def _bounding_ball(views: Sequence[Template]) -> tuple[Floats, float]:
    """Around the point nearest to the rays through the silhouettes' middles."""
    cones = [_rays(view, np.vstack([view.box.centre, view.outline])) for view in views]
    eyes, rays = zip(*cones, strict=True)
    across = np.array([np.eye(3) - np.outer(each[0], each[0]) for each in rays])
    centre = np.linalg.solve(
        across.sum(0) + _CENTRE_PRIOR * np.eye(3), np.einsum("nij,nj->i", across, eyes)
    )
    reaches = [
        np.linalg.norm(np.cross(each, centre - eye), axis=1).max()
        for each, eye in zip(rays, eyes, strict=True)
    ]
    return centre, _BALL * float(np.quantile(reaches, 0.9))


def _cone_distances(view: Template, points: Floats, convex: bool) -> Floats:
    """(n,): how far outside the silhouette's cone each point is; negative inside."""
    assert view.pose is not None and view.camera_matrix is not None
    inside = view.silhouette.astype(np.uint8)
    if convex:
        borders = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        cv2.fillConvexPoly(inside, cv2.convexHull(np.vstack(borders)), 1)
    outward, inward = (cv2.distanceTransform(m, cv2.DIST_L2, 5) for m in (1 - inside, inside))
    distances_px = np.where(inside, 0.5 - np.minimum(inward, inside.size), outward - 0.5)
    seen = cv2.transform(points.reshape(_VOXELS, -1, 3), view.camera_matrix @ view.pose[:3])
    depths = np.maximum(seen[..., 2], 1e-6)
    x, y = (seen[..., axis] / depths - 0.5 for axis in (0, 1))
    sampled = cv2.remap(distances_px, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return (sampled * depths / np.float32(view.camera_matrix[0, 0])).ravel()
