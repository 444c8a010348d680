"""Surfaces that a few sizes describe, and what any surface's triangles imply.

The frame of a box or a cylinder is that of its front: the origin is in the front's middle, x runs
to the right, y down and z into the solid.
"""

import numpy as np

from ..objects import Surface
from ..support.arrays import Floats, Ints

NEIGHBOURS = 12
"""So many points of a cloud give a normal."""

_CYLINDER_SIDES = 72
"""The polygon is then within a thousandth of the radius of its circle."""
_MAX_TRIANGLES = 12_000
"""About as many as a hull has. Each is drawn in every frame."""
_CLUSTER_CELLS = 64
"""Along the longest side of a surface that has more. The fit's picture resolves no more."""


def box(width_m: float, height_m: float, thickness_m: float) -> Surface:
    outline = np.array([[-0.5, 0], [0.5, 0], [0.5, 1], [-0.5, 1]]) * (width_m, thickness_m)
    return _prism("box", outline, height_m)


def cylinder(diameter_m: float, height_m: float) -> Surface:
    """One whose axis is parallel to y."""
    angles = np.linspace(0, 2 * np.pi, _CYLINDER_SIDES, endpoint=False)
    outline = np.column_stack([np.sin(angles), 1 - np.cos(angles)]) * diameter_m / 2
    return _prism("cylinder", outline, height_m)


def simplified_mesh(vertices_m: Floats, triangles: Ints) -> Surface:
    """A mesh without the seams of its texture, and with few enough triangles for every frame.

    Vertices that share a cell of a grid are merged (Rossignac and Borrel, 1993).
    """
    cells = _CLUSTER_CELLS if len(triangles) > _MAX_TRIANGLES else 1e5
    places = (vertices_m - vertices_m.min(0)) * cells / np.ptp(vertices_m, axis=0).max()
    clusters = np.unique(places.round(), axis=0, return_inverse=True)[1].ravel()
    sums = np.column_stack([np.bincount(clusters, axis) for axis in vertices_m.T])
    merged = np.unique(np.sort(clusters[triangles], axis=1), axis=0)
    merged = merged[(np.diff(merged, axis=1) > 0).all(1)]
    return Surface("mesh", sums / np.bincount(clusters)[:, None], merged.astype(np.int32))


def edges_of(triangles: Ints) -> Ints:
    """(k, 4): each edge's two vertices, and the triangles that meet there.

    Of m triangles, number t is given as t if it runs along the edge and as m + t if it runs against
    it, and 2 m stands for none. An edge with more than two triangles is listed more than once.
    """
    ends, count = (
        np.vstack([triangles[:, pair] for pair in ([0, 1], [1, 2], [2, 0])]),
        len(triangles),
    )
    numbers = np.arange(3 * count) % count + count * (ends[:, 0] > ends[:, 1])
    ends = np.sort(ends, axis=1).astype(np.int64)
    keys = ends[:, 0] << 32 | ends[:, 1]
    order = np.argsort(keys)
    keys, numbers = keys[order], numbers[order]
    partners = np.where(np.diff(keys, append=-1), 2 * count, np.roll(numbers, -1))
    is_first = (np.arange(len(keys)) - np.searchsorted(keys, keys)) % 2 == 0
    return np.column_stack([ends[order], numbers, partners])[is_first].astype(np.uint32)


def normals_of(surface: Surface) -> Floats:
    """(m, 3): each triangle's unit normal, to whichever side its winding gives."""
    a, b, c = surface.vertices_m[surface.triangles.T]
    normals = np.cross(b - a, c - a)
    return normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30)


def plane_normals(cloud: Floats, points: Floats) -> Floats:
    """(n, 3): of the plane through each point's nearest neighbours in a cloud, either way."""
    from scipy.spatial import cKDTree

    near = cloud[cKDTree(cloud).query(points, NEIGHBOURS)[1]]
    near = near - near.mean(1, keepdims=True)
    return np.linalg.eigh(near.transpose(0, 2, 1) @ near)[1][..., 0]


def _prism(kind: str, outline_m: Floats, height_m: float) -> Surface:
    """The solid that a convex polygon in x and z sweeps along y."""
    count = len(outline_m)
    vertices = np.vstack([np.insert(outline_m, 1, y * height_m, axis=1) for y in (-0.5, 0.5)])
    here, fan = np.arange(count), np.arange(1, count - 1)
    after = np.roll(here, -1)
    triangles = np.hstack(
        [
            [here, after, after + count],
            [here, after + count, here + count],
            [0 * fan, fan + 1, fan],
            [0 * fan + count, fan + count, fan + count + 1],
        ]
    )
    return Surface(kind, vertices, np.ascontiguousarray(triangles.T, np.int32))
