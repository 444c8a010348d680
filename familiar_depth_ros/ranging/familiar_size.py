"""Positions from boxes alone, given the sizes of their objects."""

from collections.abc import Iterable, Mapping, Sequence
from math import isfinite, isnan, nan, radians

import numpy as np

from ..detection import Detection, correlations_along_ray
from ..geometry.boxes import Box
from ..geometry.camera import Camera
from ..objects import FamiliarObject, Template
from ..settings import GroundSettings
from ..support.arrays import Floats, Records
from ..support.records import changed
from . import extents
from .box_depth import ESTIMATE, estimate_depths
from .class_names import ClassNames, folded
from .sizes import SIZES, Size, Stance

_HEIGHT_ONLY_SPREAD = 0.10  # Of a model's object that has no template: nothing shows its spread.
_BOX_SD_PX, _BOX_SD = 1.0, 0.02  # Of a box's width or height: in pixels, and as a share of it.
# Networks end the box of a cut object short of the image's edge by about this much.
_EDGE_PX, _EDGE_SHARE = 2.0, 0.025
_MIDDLE_SD = 0.05  # Of a box's middle, as a share of its extent.
_MOST_SHEAR = 0.6  # Beyond it the correction below would exceed what it corrects.
_SQUARENESS = 0.7  # From 0 to 1. Most outlines are nearer to a rectangle than to an ellipse.

_Unit = str | tuple[int, int]
_METRES, _PHOTO_PIXELS = "metres", "photo pixels"
"""A pair as the unit is pixels times metres, in an uncalibrated camera of that image size."""
_Span = tuple[int, int]
_USUAL = {folded(name): size for name, size in SIZES.items()}


class FamiliarSizes:
    """Ranges all boxes of a frame at once. Their names may be in any spelling.

    Args:
        objects: Their templates or their heights give their sizes.
        ground: Used for categories, and for the classes that stand on the ground.
        overrides: Sizes that replace those of `objects`, or add to them.
        defaults: Sizes of the classes that neither of those two gives a size.

    Attributes:
        names: Of all that can be ranged.
    """

    def __init__(
        self,
        objects: Iterable[FamiliarObject] = (),
        ground: GroundSettings | None = None,
        overrides: Mapping[str, Size] | None = None,
        defaults: Mapping[str, Size] | None = None,
    ) -> None:
        ground = ground or GroundSettings()
        self._ground = float(ground.camera_height_m), radians(ground.camera_pitch_deg)
        pitch_deg = ground.camera_pitch_deg if any(self._ground) else None
        mixtures: dict[tuple[str, _Unit], Records] = {}
        sizes = {}
        for familiar in objects:
            mixtures |= {(familiar.name, unit): m for unit, m in _mixtures(familiar).items()}
            if (familiar.name, _METRES) not in mixtures and isfinite(familiar.height_m):
                sizes[familiar.name] = Size(familiar.height_m, height_spread=_HEIGHT_ONLY_SPREAD)
        shown = [name for name, unit in mixtures if unit == _METRES]
        stated = {folded(name): size for name, size in (overrides or {}).items()}
        for name in (*shown, *sizes, *(overrides or ())):
            if size := stated.get(folded(name)) or sizes.get(name):
                sizes[name] = size.completed_by(_USUAL.get(folded(name)))
        taken = set(map(folded, (*shown, *sizes)))
        sizes |= {name: s for name, s in (defaults or {}).items() if folded(name) not in taken}
        for name, size in sizes.items():
            mixtures[name, _METRES] = extents.from_size(size, pitch_deg)
        self.names = tuple(dict.fromkeys(name for name, _ in mixtures))
        self._names = ClassNames(self.names, {})
        self._components = np.concatenate([np.empty(0, extents.COMPONENT), *mixtures.values()])
        ends = np.cumsum([0, *map(len, mixtures.values())]).tolist()
        self._spans = {key: (ends[i], ends[i + 1]) for i, key in enumerate(mixtures)}

    def warm_up(self) -> None:
        """Compile or load the kernel."""
        self._estimate([], np.empty((0, 4)), np.empty((0, 2)), np.empty((0, 4)), (0.0, 0.0))

    def locate(
        self,
        detections: Sequence[Detection],
        view: Box,
        camera: Camera | None,
        box_sds: "Floats | None" = None,
    ) -> list[Detection]:
        """Each detection with what its box tells of its position, unless it has a depth already.

        Args:
            view: The part of the image that the detector saw, whose edges may cut a box.
            box_sds: (n, 2) relative errors of each box's width and height, beyond the usual.
        """
        located = list(detections)
        boxes = np.array([found.box for found in located], float).reshape(-1, 4)
        with np.errstate(invalid="ignore"):
            inside = np.minimum(boxes[:, 2:], view[2:]) > np.maximum(boxes[:, :2], view[:2])
            sides_px = boxes[:, 2:] - boxes[:, :2]
        usable = (inside & (sides_px >= 1) & np.isfinite(sides_px)).all(axis=1)
        rows = [i for i in np.flatnonzero(usable).tolist() if isnan(located[i].depth_m)]
        if not rows:
            return located
        boxes, sides_px = boxes.take(rows, 0), sides_px.take(rows, 0)
        noise = (_BOX_SD_PX / sides_px) ** 2 + _BOX_SD**2
        shares = np.full(2, _EDGE_SHARE)
        if box_sds is not None:
            noise += box_sds[rows] ** 2
            shares = np.hypot(shares, box_sds[rows])
        # A box that reaches well beyond the image is taken to include the hidden part.
        tolerances_px = _EDGE_PX + np.tile(shares * sides_px, 2)
        cut = np.exp(-(((boxes - view) / tolerances_px) ** 2) / 2)
        rays, shear = _in_rays(boxes, camera)
        names = [self._names.known(located[row].name) or "" for row in rows]

        def estimated(unit: _Unit, wanted: Iterable[bool]) -> tuple[list[int], Records]:
            """Indices into `rows` of the `wanted` boxes with a size in `unit`, and their depths."""
            spans = [self._spans.get((name, unit)) for name in names]
            at = [k for k, needed in enumerate(wanted) if needed and spans[k]]
            chosen = [span for k in at if (span := spans[k])]
            if not at:
                return at, np.empty(0, ESTIMATE)
            if unit != _METRES:
                return at, self._estimate(chosen, boxes[at], noise[at], cut[at], (0.0, 0.0))
            sheared = noise[at] + (shear[at] / 2) ** 2
            return at, self._estimate(chosen, rays[at], sheared, cut[at], self._ground)

        at, estimates = estimated(_PHOTO_PIXELS, (isnan(located[i].relative_depth) for i in rows))
        for k, depth in zip(at, estimates["depth"].tolist(), strict=True):
            located[rows[k]] = changed(located[rows[k]], relative_depth=depth)
        reached = np.isfinite(rays).all(axis=1).tolist()
        for unit in _METRES, (round(view.x1), round(view.y1)):
            wanted = reached if unit == _METRES else [isnan(located[i].depth_m) for i in rows]
            at, estimates = estimated(unit, wanted)
            if at:
                placed = _placed([located[rows[k]] for k in at], estimates, rays[at], cut[at])
                for k, found in zip(at, placed, strict=True):
                    located[rows[k]] = found
        return located

    def locate_with_rivals(
        self, detections: Sequence[Detection], view: Box, camera: Camera | None
    ) -> list[Detection]:
        """As `locate`, and each rival at the depth that its own size implies."""
        rivals = [rival for found in detections for rival in found.rivals]
        located = self.locate([*detections, *rivals], view, camera)
        rest = iter(located[len(detections) :])
        return [
            changed(found, rivals=tuple(next(rest) for _ in found.rivals))
            if found.rivals
            else found
            for found in located[: len(detections)]
        ]

    def _estimate(
        self,
        spans: list[_Span],
        edges: Floats,
        noise: Floats,
        cut: Floats,
        ground: tuple[float, float],
    ) -> Records:
        estimates = np.empty(len(spans), ESTIMATE)
        bounds = np.array(spans, np.int64).reshape(-1, 2)
        estimate_depths(self._components, bounds, edges, noise, cut, ground, estimates)
        return estimates


def _mixtures(familiar: FamiliarObject) -> dict[_Unit, Records]:
    """An object's extents, in each unit in which its templates tell them."""
    templates = familiar.templates
    scaled: dict[_Unit, list[tuple[Template, float]]] = {
        _METRES: [(each, each.metres_per_px) for each in templates],
        _PHOTO_PIXELS: [(each, 1 / each.photo_scale) for each in templates[:1]],
    }
    for each in templates:
        if each.camera_size_px:
            pair = each, each.distance_m / each.photo_scale
            scaled.setdefault(each.camera_size_px, []).append(pair)
    known = {unit: [pair for pair in pairs if isfinite(pair[1])] for unit, pairs in scaled.items()}
    mix = extents.from_category if familiar.category else extents.from_rigid
    mixtures = {unit: mix(pairs) for unit, pairs in known.items() if pairs}
    usual = _USUAL.get(folded(familiar.name))
    if familiar.category and _METRES in mixtures and usual and usual.stance is Stance.ROAD:
        mixtures[_METRES] = extents.from_vehicles(known[_METRES], usual)
    return mixtures


def _in_rays(boxes: Floats, camera: Camera | None) -> tuple[Floats, Floats]:
    """Boxes (n, 4) as x/z and y/z, NaN where no calibration reaches, and their shear (n, 2)."""
    if camera is None:
        return np.full_like(boxes, nan), np.zeros((len(boxes), 2))
    if not camera.distorted:
        return camera.rays(boxes.reshape(-1, 2)).reshape(-1, 4), np.zeros((len(boxes), 2))
    x0, y0, x1, y1 = boxes.T
    x, y = (x0 + x1) / 2, (y0 + y1) / 2
    points = np.column_stack([np.hstack([x0, x, x1, x, x]), np.hstack([y, y0, y, y1, y])])
    left, top, right, bottom, middle = camera.rays(points).reshape(5, -1, 2)
    across, down = right - left, bottom - top
    spans = np.column_stack([across[:, 0], down[:, 1]])
    spans[~(spans > 0)] = nan
    # A lens shears what is off its axes, which enlarges the box of a rectangle but hardly that of
    # a round object.
    shear = np.minimum(np.abs(np.column_stack([down[:, 0], across[:, 1]])) / spans, _MOST_SHEAR)
    half = spans * (1 - _SQUARENESS * shear) / 2
    return np.hstack([middle - half, middle + half]), shear


def _placed(
    detections: Sequence[Detection], estimates: Records, rays: Floats, cut: Floats
) -> list[Detection]:
    """The detections with positions and covariances, from their `estimates` of depth.

    Each lies on the ray through the middle of its whole box, hidden part included.
    """
    spans = rays[:, 2:] - rays[:, :2]
    shifts = spans * estimates["hidden"] / 2
    middles = (rays[:, :2] + rays[:, 2:]) / 2 + shifts * (cut[:, 2:] - cut[:, :2])
    depths = estimates["depth"][:, None]
    positions = np.hstack([middles * depths, depths])
    along = positions * np.sqrt(estimates["variance"])[:, None]
    sds = np.abs(along)
    sds[:, :2] = np.hypot(along[:, :2], np.hypot(shifts, spans * _MIDDLE_SD) * depths)
    shares = np.divide(along, sds, out=np.zeros_like(sds), where=sds > 0)
    columns = positions, sds, shares, np.sqrt(estimates["size_variance"]), estimates["whole"]
    return [
        changed(
            found,
            position_m=tuple(position),
            position_sd_m=tuple(sd),
            correlations=correlations_along_ray(*share),
            size_sd=size_sd,
            whole=whole,
        )
        for found, position, sd, share, size_sd, whole in zip(
            detections, *(column.tolist() for column in columns), strict=True
        )
    ]
