"""The one renderer of surfaces: a z-buffer, for a pinhole camera.

A camera matrix K is for coordinates that count pixels by their edges, as everywhere.
"""

from typing import NamedTuple

import numpy as np

from ..geometry.camera import Camera
from ..objects import Surface
from ..support.arrays import Flags, Floats, Ints
from ..support.compiled import kernel
from .surfaces import normals_of

GRAZING_COSINE = 0.3
"""Where a surface is seen more obliquely, a small error moves a pixel's point far along it."""


class Rendering(NamedTuple):
    """What the centre of each pixel sees of a surface.

    Attributes:
        depths_m: (height, width): along the optical axis; infinite beside the surface.
        triangles: (height, width): the number of the triangle; -1 beside the surface.
        pose: (3, 4) or (4, 4): the surface's frame in the optical frame.
        matrix: (3, 3): K.
    """

    depths_m: Floats
    triangles: Ints
    pose: Floats
    matrix: Floats

    @property
    def mask(self) -> Flags:
        return self.triangles >= 0

    def points_m(self, rows: Ints, columns: Ints) -> Floats:
        """(n, 3): the points that these pixels of the `mask` see, in the surface's frame."""
        pixels = np.column_stack([columns + 0.5, rows + 0.5, np.ones(len(rows))])
        seen = pixels @ np.linalg.inv(self.matrix).T * self.depths_m[rows, columns, None]
        return (seen - self.pose[:3, 3]) @ self.pose[:3, :3]


def render(surface: Surface, pose: Floats, matrix: Floats, size_px: tuple[int, int]) -> Rendering:
    """The surface in a picture of that width and height."""
    projected = project_vertices(surface.vertices_m, matrix @ pose[:3])
    nearness, triangles = rasterise(projected, surface.triangles, *size_px)
    with np.errstate(divide="ignore"):
        return Rendering(1 / nearness, triangles, pose, matrix)


def cast_rays(
    surface: Surface, pose: Floats, camera: Camera, rays: Floats
) -> tuple[Floats, Floats, Flags]:
    """Where a pinhole camera's (n, 2) rays meet a surface at a pose, in the surface's frame.

    Returns:
        (n, 3) points, (n, 3) outward normals, and (n,): which rays meet it without grazing it.
    """
    seen = render(surface, pose, camera.matrix, camera.size_px)
    columns, rows = np.clip(camera.pixels(rays), 0, np.subtract(camera.size_px, 1)).astype(int).T
    triangles, eye = seen.triangles[rows, columns], -pose[:3, 3] @ pose[:3, :3]
    normals, directions = (
        normals_of(surface)[triangles],
        np.insert(rays, 2, 1, axis=1) @ pose[:3, :3],
    )
    cosines, corners = (
        (normals * directions).sum(1),
        surface.vertices_m[surface.triangles[triangles, 0]],
    )
    is_on = (triangles >= 0) & (abs(cosines) > GRAZING_COSINE)
    depths = ((corners - eye) * normals).sum(1) / np.where(is_on, cosines, 1)
    return eye + directions * depths[:, None], -normals * np.sign(cosines)[:, None], is_on


@kernel
def project_vertices(vertices_m: Floats, projection: Floats) -> Floats:
    """(n, 3): x and y in pixels and the inverse depth, under the (3, 4) matrix K [R t]."""
    projected, p = np.empty((len(vertices_m), 3)), projection
    for i in range(len(vertices_m)):
        x, y, z = vertices_m[i, 0], vertices_m[i, 1], vertices_m[i, 2]
        nearness = 1 / (p[2, 0] * x + p[2, 1] * y + p[2, 2] * z + p[2, 3])
        projected[i, 0] = (p[0, 0] * x + p[0, 1] * y + p[0, 2] * z + p[0, 3]) * nearness
        projected[i, 1] = (p[1, 0] * x + p[1, 1] * y + p[1, 2] * z + p[1, 3]) * nearness
        projected[i, 2] = nearness
    return projected


@kernel
def rasterise(projected: Floats, triangles: Ints, width: int, height: int) -> tuple[Floats, Ints]:
    """Each pixel's inverse depth and triangle; 0 and -1 where there is none.

    A triangle that reaches behind the camera is left out.
    """
    nearness = np.zeros((height, width), np.float32)
    numbers = np.full((height, width), -1, np.int32)
    for number in range(len(triangles)):
        a, b, c = triangles[number, 0], triangles[number, 1], triangles[number, 2]
        ax, ay, an = projected[a, 0], projected[a, 1], projected[a, 2]
        bx, by, bn = projected[b, 0], projected[b, 1], projected[b, 2]
        cx, cy, cn = projected[c, 0], projected[c, 1], projected[c, 2]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if not (min(an, bn, cn) > 0 and 1e-12 < abs(area) < 1e12):
            continue
        left, right = max(min(ax, bx, cx), 0.0), min(max(ax, bx, cx), width)
        top, bottom = max(min(ay, by, cy), 0.0), min(max(ay, by, cy), height)
        for row in range(int(top + 0.5), int(bottom + 0.5)):
            for column in range(int(left + 0.5), int(right + 0.5)):
                x, y = column + 0.5 - ax, row + 0.5 - ay
                to_b = (x * (cy - ay) - y * (cx - ax)) / area
                to_c = (y * (bx - ax) - x * (by - ay)) / area
                near = an + to_b * (bn - an) + to_c * (cn - an)
                if min(to_b, to_c, 1 - to_b - to_c) > -1e-9 and near > nearness[row, column]:
                    nearness[row, column], numbers[row, column] = near, number
    return nearness, numbers
