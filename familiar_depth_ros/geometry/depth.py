"""From the warps of an object's templates to its position, by the table in docs/templates.md."""

from collections.abc import Sequence
from math import isfinite, nan
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..objects import FamiliarObject, Template
from .camera import Camera
from .slant import likely_slants, log_range

_PROBE_UNITS = 0.5
_PROBES = np.array([[0, 1, 0, -1, 0], [0, 0, 1, 0, -1], [1 / _PROBE_UNITS] * 5])
_UNCALIBRATED_FOCAL_WIDTHS = 1.0


class Location(NamedTuple):
    """The fields of a `Detection` that say where its object is."""

    position_m: tuple[float, float, float] = (nan, nan, nan)
    position_sd_m: tuple[float, float, float] = (nan, nan, nan)
    relative_depth: float = nan


def depth_at_own_size_m(
    template: Template, camera: Camera | None, image_size_px: tuple[int, int]
) -> float:
    """The depth at which the object is as large in this camera as in its photo, or NaN."""
    if camera and isfinite(template.metres_per_px):
        focal_px = float(np.sqrt(camera.fx_px * camera.fy_px))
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
            "camera_info, or give a calibration file"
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


class Ranger:
    """Locates objects whose templates have been fitted to a frame."""

    def __init__(self, templates: Sequence[Template], to_template: Floats) -> None:
        """`to_template` (templates, 3, 3) takes the unit coordinates of warps to their pixels."""
        self._templates = templates
        self._units_px = np.hypot(to_template[:, 0, 0], to_template[:, 1, 0])
        self._axes = to_template[:, :2, :2] / self._units_px[:, None, None]
        self._slants = likely_slants()

    def locate(
        self,
        templates: Ints,
        warps: Floats,
        scale_sds: Floats,
        camera: Camera | None,
        image_size_px: tuple[int, int],
    ) -> Location:
        """One object's location from its fits, best first, each with its relative error in scale."""
        width, height = image_size_px
        focal_px = _UNCALIBRATED_FOCAL_WIDTHS * max(image_size_px)
        lens = camera or Camera(width, height, focal_px, focal_px, width / 2, height / 2)
        focal_px = np.sqrt(lens.fx_px * lens.fy_px)
        rays, jacobians, perspectives = _as_if_looked_at(warps, lens)
        log_betas, variances, own_size_m = np.empty((3, len(templates)))
        for index, number in enumerate(templates):
            template, unit_px = self._templates[number], self._units_px[number]
            own_size_m[index] = depth_at_own_size_m(template, camera, image_size_px)
            angular_size = unit_px * template.metres_per_px / template.distance_m
            log_betas[index], variances[index] = log_range(
                jacobians[index],
                perspectives[index],
                template.bearing @ self._axes[number],
                angular_size if isfinite(angular_size) else unit_px / template.photo_scale / focal_px,
                self._slants,
            )
            log_betas[index] += np.log(unit_px / template.photo_scale / focal_px)
        log_betas -= np.log1p((rays**2).sum(1)) / 2
        log_depths = log_betas + np.log(own_size_m)
        known = np.isfinite(log_depths)
        if not known.any():
            return Location(relative_depth=float(np.exp(log_betas[0])))
        log_depth, variance = _consensus(log_depths[known], (variances + scale_sds**2)[known])
        depth_m, relative_sd = float(np.exp(log_depth)), float(np.sqrt(variance))
        best = known.argmax()
        ray = rays[best] if camera else np.full(2, nan)
        ray_sd = scale_sds[best] * np.linalg.norm(jacobians[best], axis=1)
        x, y = (ray * depth_m).tolist()
        x_sd, y_sd = (np.hypot(ray * relative_sd, ray_sd) * depth_m).tolist()
        return Location(
            (x, y, depth_m), (x_sd, y_sd, depth_m * relative_sd), depth_m / float(own_size_m[best])
        )


def _as_if_looked_at(warps: Floats, lens: Camera) -> tuple[Floats, Floats, Floats]:
    """Each warp as an ideal camera would see it that is turned to face the object.

    Returns the (n, 2) rays to the objects, and the (n, 2, 2) Jacobians in radians for each unit
    and (n, 2) perspective terms of the homographies in that camera.
    """
    moved = (warps @ _PROBES).transpose(0, 2, 1)
    rays = lens.rays(moved[..., :2] / moved[..., 2:])
    centres, around = rays[:, :1], rays[:, 1:]
    length = np.sqrt(1 + (centres**2).sum(2, keepdims=True))
    along = (around * centres).sum(2, keepdims=True)
    turned = (around * length - centres * (along / (1 + length) + 1)) / (along + 1)
    ahead, behind = np.split(np.linalg.norm(turned, axis=2, keepdims=True), 2, axis=1)
    scale = _PROBE_UNITS * (ahead + behind)
    jacobians = np.ascontiguousarray((2 * turned[:, :2] * behind / scale).transpose(0, 2, 1))
    return centres[:, 0], jacobians, ((behind - ahead) / scale)[..., 0]


def _consensus(values: Floats, variances: Floats) -> tuple[float, float]:
    """The weighted mean and its variance. Errors are shared, so agreement earns no certainty."""
    weights = 1 / variances / (1 / variances).sum()
    mean = weights @ values
    return mean, weights @ (variances + (values - mean) ** 2)
