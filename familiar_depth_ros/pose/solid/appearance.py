"""What a solid looks like: each posed view's print on its surface, and its colours overall."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from ...geometry.virtual_camera import VirtualCamera
from ...objects import Surface, Template
from ...shape.closeups import SIDE_PX, aimed_at, of_view, opponent, zoomed
from ...shape.colours import colour_bins, histogram
from ...shape.rendering import GRAZING_COSINE, Rendering, render
from ...shape.surfaces import normals_of
from ...support.arrays import Floats, Image, Ints
from .contour import Contour


class Level(NamedTuple):
    """How finely a print is compared. Lengths are pixels of a close-up that is zoomed by `zoom`.

    Attributes:
        spacing_px: Between the samples.
        patch_px: The side of a patch, whose samples share a gain and an offset.
        margin_px: Nearer to the outline, the background is blurred in.
    """

    zoom: int
    blur_px: float
    spacing_px: int
    patch_px: int
    margin_px: float


COARSE = Level(1, 2.0, 4, SIDE_PX, 2.5)
SHADING = Level(1, 0.8, 2, SIDE_PX, 1.5)
"""The finest level of a plain solid, which has only its shading to compare."""
MEDIUM = Level(1, 0.8, 2, 14, 1.5)
FINE = Level(2, 0.8, 2, 16, 3.0)

_MIN_PATCH_SHARE = 0.5
"""Of a square's samples. With fewer, a patch matches by chance."""
_MIN_CONTRAST = 6.0
"""In grey levels: the standard deviation of a patch that holds print, and not noise or shading."""
_MAX_PATCHES = 32
"""Of a view: those with the most detail. More take longer and gain nothing."""
_DISTINCT_RATIO = 0.25
"""Of the eigenvalues of a patch's structure tensor. With less, it also matches when it is slid."""


class Print(NamedTuple):
    """The views' patches at one level.

    Attributes:
        samples: (n, 6): points of the surface and their opponent colours.
        spans: (patches, 2): where each patch's samples start and end.
        views: (patches,): the number of the view that each is from.
        planes: (patches, 6): the mean point and the mean outward normal of its samples.
        areas: (patches,): on the surface, over that of a patch which its view saw square on.
        distinctness: (patches,): how much a match says, from 0 to 1. A straight edge says little.
    """

    samples: Floats
    spans: Ints
    views: Ints
    planes: Floats
    areas: Floats
    distinctness: Floats


class _Patch(NamedTuple):
    samples: Floats
    normal: Floats
    distinctness: float = 1.0


class Appearance:
    """A solid's surface and posed views, in a frame whose origin is the surface's centre.

    Attributes:
        centre_m: (3,): that origin, in the object's frame.
        directions: (views, 3): towards each view's camera.
        drifts_rad: (views,): each one's `orientation_sd_rad`.
        colours: The share of the solid that has each of `colour_bins`.
        in_colour: If not, only the luma is compared.
    """

    def __init__(self, surface: Surface, views: Sequence[Template], in_colour: bool) -> None:
        self.centre_m, self.radius_m, self.in_colour = surface.centre_m, surface.radius_m, in_colour
        self.surface = replace(surface, vertices_m=surface.vertices_m - self.centre_m)
        self.contour, self._normals = Contour(self.surface), normals_of(surface)
        directions, bins = [], []
        patches: dict[Level, list[tuple[int, _Patch]]] = {}
        for number, view in enumerate(views):
            assert view.pose is not None
            centre = view.pose[:3] @ np.append(self.centre_m, 1)
            aim = aimed_at(centre, self.radius_m)
            pose = aim.rotation.T @ np.column_stack([view.pose[:3, :3], centre])
            seen = {zoom: self._seen(view, zoomed(aim, zoom), pose) for zoom in (1, 2)}
            for level in COARSE, SHADING, MEDIUM, FINE:
                own = self._patches(level, *seen[level.zoom])
                patches.setdefault(level, []).extend((number, each) for each in own)
            closeup, _, margins = seen[1]
            colours = opponent(closeup, MEDIUM.blur_px, in_colour)
            bins.append(colour_bins(colours)[margins > COARSE.margin_px])
            directions.append(-pose[2, :3])
        self.directions, self.colours = np.array(directions), histogram(np.concatenate(bins))
        self.drifts_rad = np.array([view.orientation_sd_rad for view in views])
        self.prints = {level: _packed(own, self.directions) for level, own in patches.items()}

    def _seen(
        self, view: Template, aim: VirtualCamera, pose: Floats
    ) -> tuple[Image, Rendering, Floats]:
        """A view's close-up, the surface in it, and how far each pixel is inside both outlines."""
        closeup, mask = of_view(view, aim)
        rendering = render(self.surface, pose, aim.from_rays @ aim.rotation, aim.size_px)
        inside = (mask & rendering.mask).view(np.uint8)
        return closeup, rendering, cv2.distanceTransform(inside, cv2.DIST_L2, 3)

    def _patches(
        self, level: Level, closeup: Image, rendering: Rendering, margins: Floats
    ) -> list[_Patch]:
        """Those of one view."""
        step, is_whole = level.spacing_px, level.patch_px == SIDE_PX
        rows, columns = np.multiply(np.nonzero(margins[::step, ::step] > level.margin_px), step)
        normals = self._normals[rendering.triangles[rows, columns]]
        cosines = -normals @ rendering.pose[2, :3]
        normals *= np.sign(cosines)[:, None]
        colours = opponent(closeup, level.blur_px, self.in_colour)
        samples = np.hstack([rendering.points_m(rows, columns), colours[rows, columns]])
        if is_whole:
            return [_Patch(samples, -rendering.pose[2, :3])] if len(samples) else []
        kept = np.flatnonzero(abs(cosines) > GRAZING_COSINE)
        squares = (rows // level.patch_px * len(margins) + columns // level.patch_px)[kept]
        order = np.argsort(squares, kind="stable")
        kept, (_, starts, counts) = kept[order], np.unique(squares[order], True, return_counts=True)
        if not len(kept):
            return []

        def means(values: Floats) -> Floats:
            return np.add.reduceat(values, starts) / counts[:, None]

        samples, places = samples[kept], (rows[kept], columns[kept])
        x, y = (cv2.Sobel(colours, cv2.CV_32F, *axis, ksize=1)[places] for axis in ((1, 0), (0, 1)))
        tensors = means(np.column_stack([(a * b).sum(1) for a in (x, y) for b in (x, y)]))
        least, most = np.linalg.eigvalsh(tensors.reshape(-1, 2, 2)).T
        variances = (means(samples[:, 3:] ** 2) - means(samples[:, 3:]) ** 2).sum(1)
        is_full = counts > _MIN_PATCH_SHARE * (level.patch_px / step) ** 2
        usable = np.flatnonzero(is_full & (variances > _MIN_CONTRAST**2))
        mean_normals, distinctness = means(normals[kept]), least / (most + 1e-9) / _DISTINCT_RATIO
        return [
            _Patch(
                samples[starts[k] : starts[k] + counts[k]], mean_normals[k], min(distinctness[k], 1)
            )
            for k in usable[np.argsort(-least[usable])[:_MAX_PATCHES]]
        ]


def _packed(numbered: Sequence[tuple[int, _Patch]], directions: Floats) -> Print:
    views, patches = np.array([view for view, _ in numbered], int), [each for _, each in numbered]
    ends = np.cumsum([0, *(len(each.samples) for each in patches)])
    planes = np.reshape([(each.samples[:, :3].mean(0), each.normal) for each in patches], (-1, 6))
    return Print(
        np.vstack([np.empty((0, 6)), *(each.samples for each in patches)]).astype(np.float32),
        np.column_stack([ends[:-1], ends[1:]]),
        views,
        planes,
        1 / (planes[:, 3:] * directions[views]).sum(1),
        np.array([each.distinctness for each in patches]),
    )
