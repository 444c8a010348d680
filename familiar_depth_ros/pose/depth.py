"""From the warps of an object's templates to its position, by their sizes or distances."""

from collections.abc import Sequence
from math import exp, hypot, isfinite, nan, sqrt
from typing import NamedTuple

import numpy as np

from ..geometry.camera import Camera
from ..objects import FamiliarObject, Template
from ..support.arrays import Floats, Ints, Records
from ..support.compiled import kernel
from .photo_clues import CLUES, read_clues
from .slant import estimate_log_range

_PROBE_UNITS = 0.5
_PROBES = np.array([[0, 1, 0, -1, 0], [0, 0, 1, 0, -1], [1 / _PROBE_UNITS] * 5])
_CENTRE_SD_UNITS = 0.1


class Location(NamedTuple):
    """The fields of a `Detection` that say where its object is."""

    position_m: tuple[float, float, float] = (nan, nan, nan)
    position_sd_m: tuple[float, float, float] = (nan, nan, nan)
    relative_depth: float = nan

    def covariance(self, relative_variance: float = 0.0) -> Floats:
        """(3, 3), with the depth's error along the viewing ray, and so much more of that."""
        (x, y, z), (x_sd, y_sd, z_sd) = self.position_m, self.position_sd_m
        own, more = (z_sd / z) ** 2, relative_variance
        xy, xz, yz = (product * (own + more) for product in (x * y, x * z, y * z))
        xx, yy, zz = x_sd**2 + more * x * x, y_sd**2 + more * y * y, z_sd**2 + more * z * z
        return np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])


def depth_at_own_size_m(
    template: Template, camera: Camera | None, image_size_px: tuple[int, int]
) -> float:
    """The depth at which the object is as large in this camera as in its photo, or NaN."""
    if camera and isfinite(template.metres_per_px):
        focal_px = sqrt(camera.fx_px * camera.fy_px)
        return template.metres_per_px * template.photo_scale * focal_px
    return template.distance_m if template.camera_size_px == image_size_px else nan


def missing_depth_reason(
    objects: Sequence[FamiliarObject], camera: Camera | None, image_size_px: tuple[int, int]
) -> str | None:
    """Why objects whose size is known get no depth in these images, and what would help."""
    lacking = [
        known
        for known in objects
        if not any(isfinite(depth_at_own_size_m(t, camera, image_size_px)) for t in known.templates)
    ]
    reasons = []
    if camera is None and (sized := [known.name for known in lacking if _has_size(known)]):
        reasons.append(
            f"no depth for {', '.join(sized)}: the camera is not calibrated; publish its "
            "camera_info, or give a calibration file (--camera)"
        )
    for known in lacking:
        sizes = sorted({t.camera_size_px for t in known.templates if t.camera_size_px})
        if sizes and not _has_size(known):
            reasons.append(
                f"no depth for {known.name}: its templates hold for images of "
                f"{sizes[0][0]}×{sizes[0][1]}, not {image_size_px[0]}×{image_size_px[1]}; "
                "use that resolution, or give focal_px in its object.yaml"
            )
    return "; ".join(reasons) or None


def _has_size(known: FamiliarObject) -> bool:
    return isfinite(known.height_m) or any(isfinite(t.metres_per_px) for t in known.templates)


class WarpRanger:
    """Locates objects whose templates have been fitted to a frame."""

    def __init__(self, templates: Sequence[Template], to_template: Floats) -> None:
        """`to_template` (templates, 3, 3) takes the unit coordinates of warps to their pixels."""
        self._templates = templates
        units_px = np.hypot(to_template[:, 0, 0], to_template[:, 1, 0])
        self._units_photo_px = units_px / [template.photo_scale for template in templates]
        self._clues = np.array(list(map(read_clues, templates, to_template)), CLUES)

    def locate(
        self,
        templates: Ints,
        warps: Floats,
        fit_errors: Floats,
        camera: Camera | None,
        image_size_px: tuple[int, int],
    ) -> Location:
        """One object's location from its fits, best first, whose `fit_errors` run from 0 to 1."""
        own_size_m = [
            depth_at_own_size_m(self._templates[t], camera, image_size_px)
            for t in templates.tolist()
        ]
        used = [index for index, each in enumerate(own_size_m) if isfinite(each)]
        own_size, metric = [own_size_m[index] for index in used] or [1.0], bool(used)
        if len(own_size) < len(templates):
            templates, warps, fit_errors = (a[used or [0]] for a in (templates, warps, fit_errors))
        lens = camera or Camera.usual(image_size_px)  # Its focal length affects only the slant.
        units = self._units_photo_px[templates] / sqrt(lens.fx_px * lens.fy_px)
        clues = self._clues.take(templates)
        np.copyto(clues["angular_size"], units, where=np.isnan(clues["angular_size"]))
        rays, jacobians, perspectives = as_if_looked_at(warps, lens, clues)
        log_range, relative_sd = estimate_log_range(
            jacobians, perspectives, units * own_size, fit_errors, clues
        )
        x, y = rays[0].tolist()
        depth = exp(log_range) / hypot(1, x, y)
        if not metric:
            return Location(relative_depth=depth)
        x, y = (x, y) if camera else (nan, nan)
        across, down = (_CENTRE_SD_UNITS * hypot(*row) for row in jacobians[0].tolist())
        sds = hypot(x * relative_sd, across), hypot(y * relative_sd, down), relative_sd
        x_sd, y_sd, z_sd = (depth * sd for sd in sds)
        return Location((x * depth, y * depth, depth), (x_sd, y_sd, z_sd), depth / own_size[0])


def as_if_looked_at(warps: Floats, lens: Camera, clues: Records) -> tuple[Floats, Floats, Floats]:
    """Each warp between ideal cameras that are turned to face the object, in the photo and here.

    Returns the (n, 2) rays to the objects, and the (n, 2, 2) Jacobians in radians for each unit
    and (n, 2) perspective terms of the homographies in that camera.
    """
    moved = (warps @ _PROBES).transpose(0, 2, 1)
    return _turned_to_face(np.ascontiguousarray(lens.rays(moved[..., :2] / moved[..., 2:])), clues)


@kernel
def _turned_to_face(rays: Floats, clues: Records) -> tuple[Floats, Floats, Floats]:
    """The same from the (n, 5, 2) rays of the `_PROBES`."""
    centres, turned = np.empty((len(rays), 2)), np.empty((4, 2))
    jacobians, perspectives = np.empty((len(rays), 2, 2)), np.empty((len(rays), 2))
    for n in range(len(rays)):
        x, y = rays[n, 0, 0], rays[n, 0, 1]
        centres[n, 0], centres[n, 1], length = x, y, np.sqrt(1 + x * x + y * y)
        for probe in range(4):
            along = rays[n, probe + 1, 0] * x + rays[n, probe + 1, 1] * y
            for axis in range(2):
                back = centres[n, axis] * (along / (1 + length) + 1)
                turned[probe, axis] = (rays[n, probe + 1, axis] * length - back) / (along + 1)
        for probe in range(2):
            ahead = np.hypot(turned[probe, 0], turned[probe, 1])
            behind = np.hypot(turned[probe + 2, 0], turned[probe + 2, 1])
            scale = _PROBE_UNITS * (ahead + behind)
            perspectives[n, probe] = (behind - ahead) / scale
            for axis in range(2):
                jacobians[n, axis, probe] = 2 * turned[probe, axis] * behind / scale
        facing = clues[n]["facing"]
        for row in jacobians[n, 0], jacobians[n, 1], perspectives[n]:
            x, y = row[0], row[1]
            row[0], row[1] = (
                x * facing[0, 0] + y * facing[1, 0],
                x * facing[0, 1] + y * facing[1, 1],
            )
        for axis in range(2):
            perspectives[n, axis] -= clues[n]["perspective_of_bearing"][axis]
    return centres, jacobians, perspectives
