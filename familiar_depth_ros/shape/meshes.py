"""The views of a coloured mesh from all round, which serve as its templates."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..geometry.boxes import Box
from ..geometry.rotations import make_pose
from ..objects import Surface, Template
from ..support.arrays import Floats, Image, Ints
from .rendering import Rendering, render

VIEW_COUNT = 42
"""No direction is then more than 24° from a view, which is as far as a view is reliably found."""

_SIDE_PX = 320
_RADIUS_PX = 128
"""Of the ball around the mesh. The rest of a view is its plain surroundings."""
_DISTANCE_RADII = 7.0
"""A camera with an ordinary lens sees the ball 170 pixels wide from there."""
_OVERSAMPLING = 2
_GREY = 128


@dataclass(frozen=True, eq=False)
class Paint:
    """The colours of a mesh: those of its vertices, or a texture.

    Attributes:
        values: (n, 3): each vertex's blue, green and red; or (n, 2): its place in the `texture`,
            from 0 to 1 across and down, beyond which the texture repeats.
    """

    values: Floats
    texture: "Image | None" = None


def mesh_views(mesh: Surface, paint: Paint, source: str) -> tuple[Template, ...]:
    """Posed views from directions that are spread evenly over the sphere, named `source#01`, …."""
    distance_m, focal_px = _DISTANCE_RADII * mesh.radius_m, _DISTANCE_RADII * _RADIUS_PX
    large_px = _OVERSAMPLING * _SIDE_PX
    matrix = np.diag([_OVERSAMPLING * focal_px, _OVERSAMPLING * focal_px, 1])
    matrix[:2, 2] = large_px / 2
    views = []
    for number, rotation in enumerate(_rotations(), 1):
        pose = make_pose(rotation, (0, 0, distance_m) - rotation @ mesh.centre_m)
        seen = render(mesh, pose, matrix, (large_px, large_px))
        image, cover = (
            cv2.resize(each, (_SIDE_PX, _SIDE_PX), interpolation=cv2.INTER_AREA)
            for each in (_painted(seen, mesh, paint), seen.mask * np.uint8(255))
        )
        x, y, width, height = cv2.boundingRect((cover > 127).view(np.uint8))
        if min(width, height) < _RADIUS_PX / 8:  # A sheet, seen along its edge.
            continue
        box = Box(x, y, x + width, y + height)
        across, down = (np.subtract(box.centre, _SIDE_PX / 2) / focal_px).tolist()
        views.append(
            Template(
                f"{source}#{number:02}",
                image,
                box,
                cover > 127,
                metres_per_px=distance_m / focal_px,
                distance_m=distance_m,
                bearing=(across, down),
                pose=pose,
            )
        )
    return tuple(views)


def _rotations() -> list[Floats]:
    """(3, 3) each: of the mesh, for cameras on a Fibonacci lattice."""
    rotations = []
    for number in range(VIEW_COUNT):
        height, angle = 1 - (2 * number + 1) / VIEW_COUNT, number * np.pi * (3 - np.sqrt(5))
        right = np.array([np.cos(angle), 0, -np.sin(angle)])
        ahead = np.cross(right, (0, 1, 0)) * np.sqrt(1 - height**2) + (0, height, 0)
        rotations.append(np.array([right, np.cross(ahead, right), ahead]))
    return rotations


def _painted(seen: Rendering, mesh: Surface, paint: Paint) -> Image:
    rows, columns = np.nonzero(seen.mask)
    corners = mesh.triangles[seen.triangles[rows, columns]]
    values = _interpolated(paint.values, corners, mesh.vertices_m, seen.points_m(rows, columns))
    if paint.texture is None:
        image = np.empty((*seen.mask.shape, 3), np.uint8)
        image[rows, columns] = np.clip(values, 0, 255).round()
    else:
        places = np.zeros((*seen.mask.shape, 2), np.float32)
        places[rows, columns] = values % 1 * paint.texture.shape[1::-1] - 0.5
        image = cv2.remap(paint.texture, places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    image[~seen.mask] = _GREY
    return image


def _interpolated(values: Floats, corners: Ints, vertices_m: Floats, points_m: Floats) -> Floats:
    """The vertices' `values` at (n, 3) points, each in the triangle of its (n, 3) `corners`."""
    a, b, c = vertices_m[corners.T]
    sides, offsets = (b - a, c - a), points_m - a
    (bb, bc, pb), (_, cc, pc) = (
        [np.einsum("ij,ij->i", side, other) for other in (*sides, offsets)] for side in sides
    )
    shares = np.array([cc * pb - bc * pc, bb * pc - bc * pb]) / np.maximum(bb * cc - bc**2, 1e-40)
    first, second, third = values[corners.T]
    return first + shares[0, :, None] * (second - first) + shares[1, :, None] * (third - first)
