"""Depth from a box alone, given the size of its object.

A box's extent is the object's extent over its depth. The object's extent depends on how it is
turned and on how much of it the image's edge hides, so it is a Gaussian mixture in log width and
log height. The box's proportions choose among the components; their spread is the uncertainty.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isfinite, isnan, nan
from typing import NamedTuple

import numpy as np

from ..detection import Detection
from ..geometry.boxes import Box
from ..geometry.camera import Camera
from ..objects import FamiliarObject, Template
from ..support.arrays import Floats

# Ways to see one rigid object: probability, then mean and deviation of log width and log height.
_POSES = np.array(
    [
        (0.39, 0.0, 0.0, 0.07, 0.04),  # as in the template
        (0.30, -0.05, 0.0, 0.30, 0.06),  # turned about the vertical
        (0.10, 0.0, -0.15, 0.08, 0.30),  # tipped, or lying flat
    ]
)
# Rolled a little, as by a camera that is not level, or by any angle.
_ROLLS = np.radians([-7, 7, *range(15, 180, 15)])
_ROLLED = np.array([(share, 0.0, 0.0, 0.05, 0.05) for share in [0.03] * 2 + [0.15 / 11] * 11])
_MOST_TEMPLATES = 16

# Covariance of log width and log height within a category, and how many templates that is worth.
_CATEGORY_COVARIANCE = np.array([[0.30**2, 0.01], [0.01, 0.10**2]])
_CATEGORY_WEIGHT = 3.0
_SMOOTHING = 0.2
"""The least share of that covariance which lies around each template."""
# An object that is known by its height may have any width.
_HEIGHT_ONLY_COVARIANCE = np.diag([10.0**2, 0.10**2])

# The share of a side that is visible if its box ends at the image's edge, and how probable that is.
_VISIBLE = np.array([1.0, 0.87, 0.74, 0.6, 0.47, 0.35, 0.24, 0.14])
_VISIBLE_PROBABILITIES = np.array([0.24, 0.2, 0.16, 0.13, 0.11, 0.08, 0.05, 0.03])
_EDGE_PX, _EDGE_SHARE = 2.0, 0.005
_BOX_SD_PX = 1.0
# Of a box's middle, as a share of its extent; and of the log extent, between two visible shares.
_MIDDLE_SD, _VISIBLE_SD = 0.05, 0.1
_MOST_SHEAR = 0.6
_SQUARENESS = 0.7
_WITHIN_TWO_SD = 0.954


class _Mixture(NamedTuple):
    """Probabilities (n,), means (n, 2) and covariances (n, 2, 2) of log width and log height."""

    probabilities: Floats
    means: Floats
    covariances: Floats


@dataclass(frozen=True, eq=False)
class _View:
    """A box as (x, y) pairs, in rays or in pixels.

    Attributes:
        relative_sd: Of the extent.
        cut: Whether the image's edge cuts the near side (first row) and the far side (second row).
    """

    centre: Floats
    extent: Floats
    relative_sd: Floats
    cut: Floats


class FamiliarSize:
    """Ranges the boxes of one object."""

    def __init__(self, familiar: FamiliarObject) -> None:
        def mixture(templates: Sequence[Template], scales: Sequence[float]) -> _Mixture | None:
            known = [pair for pair in zip(templates, scales, strict=True) if isfinite(pair[1])]
            if not known:
                return None
            return _category_mixture(known) if familiar.category else _rigid_mixture(known)

        templates = familiar.templates
        self._metres = mixture(templates, [template.metres_per_px for template in templates])
        if self._metres is None and isfinite(familiar.height_m):
            means = np.full((1, 2), np.log(familiar.height_m))
            self._metres = _Mixture(np.ones(1), means, _HEIGHT_ONLY_COVARIANCE[None])
        self._pixel_metres: dict[tuple[int, int] | None, _Mixture | None] = {}
        for size_px in {template.camera_size_px for template in templates} - {None}:
            taken = [template for template in templates if template.camera_size_px == size_px]
            scales = [template.distance_m / template.photo_scale for template in taken]
            self._pixel_metres[size_px] = mixture(taken, scales)
        self._photo_pixels = mixture(templates[:1], [1 / t.photo_scale for t in templates[:1]])

    def locate(
        self,
        detection: Detection,
        image_size_px: tuple[int, int],
        camera: Camera | None,
        doubt: "Floats | float" = 0.0,
    ) -> Detection:
        """The detection with what its box tells of its position, unless it has a depth already.

        Args:
            doubt: The relative error of the box's width and height. It widens the uncertainty by
                as much as the depth rests on each.
        """
        box = detection.box
        usable = all(map(isfinite, box)) and box.intersection(Box(0, 0, *image_size_px)).area > 0
        if not isnan(detection.depth_m) or not usable or min(box.width, box.height) < 1:
            return detection
        in_pixels = _view_in_pixels(box, image_size_px)
        if self._photo_pixels and isnan(detection.relative_depth):
            detection = replace(detection, relative_depth=_depth(self._photo_pixels, in_pixels)[0])
        in_rays = _view_in_rays(box, in_pixels, camera) if camera else None
        if self._metres and in_rays:
            depth_m, sd_m, hidden = _depth(self._metres, in_rays, doubt)
        elif same_camera := self._pixel_metres.get(image_size_px):
            depth_m, sd_m, hidden = _depth(same_camera, in_pixels, doubt)
        else:
            return detection
        x = y = x_sd = y_sd = nan
        if in_rays:
            shift = in_rays.extent * hidden / 2
            ray = in_rays.centre + shift * (in_rays.cut[1] - in_rays.cut[0])
            ray_sd = np.hypot(shift, in_rays.extent * np.hypot(in_rays.relative_sd, _MIDDLE_SD))
            x, y = (ray * depth_m).tolist()
            x_sd, y_sd = np.hypot(ray * sd_m, ray_sd * depth_m).tolist()
        return replace(detection, position_m=(x, y, depth_m), position_sd_m=(x_sd, y_sd, sd_m))


def _category_mixture(templates: list[tuple[Template, float]]) -> _Mixture:
    """From templates, each with the length of its pixel: they show the spread themselves."""
    sizes = np.log([(t.box.width * scale, t.box.height * scale) for t, scale in templates])
    deviations, count = sizes - sizes.mean(axis=0), len(sizes)
    scatter = deviations.T @ deviations + _CATEGORY_WEIGHT * _CATEGORY_COVARIANCE
    covariance = scatter / (count - 1 + _CATEGORY_WEIGHT) * (1 + 1 / count)
    # Sizes are seldom Gaussian: a long thing is never narrower than from the front. So each
    # template is a component, drawn towards the mean by so much that the covariance stays.
    offsets = deviations * np.sqrt(1 - _SMOOTHING) * count / (count + _CATEGORY_WEIGHT)
    within = covariance - offsets.T @ offsets / count
    return _Mixture(np.ones(count), sizes.mean(axis=0) + offsets, np.tile(within, (count, 1, 1)))


def _rigid_mixture(templates: list[tuple[Template, float]]) -> _Mixture:
    """From templates, each with the length of its pixel: every one in every pose."""
    cosines, sines = np.cos(_ROLLS), np.sin(_ROLLS)
    axes = np.array([[cosines, -sines], [sines, cosines]]).T
    poses = np.vstack([_POSES, _ROLLED])
    chosen = templates[:: -(-len(templates) // _MOST_TEMPLATES)]
    extents = []
    for template, scale in chosen:
        upright = np.tile((template.box.width, template.box.height), (len(_POSES), 1))
        rolled = np.ptp(template.outline @ axes, axis=1)
        extents.append(np.vstack([upright, rolled]) * scale)
    poses = np.tile(poses, (len(chosen), 1))
    means = np.log(np.vstack(extents)) + poses[:, 1:3]
    return _Mixture(poses[:, 0], means, poses[:, 3:, None] ** 2 * np.eye(2))


def _view_in_pixels(box: Box, image_size_px: tuple[int, int]) -> _View:
    """A box that reaches well beyond the image is taken to include the hidden part."""
    tolerance = max(_EDGE_PX, _EDGE_SHARE * max(image_size_px))
    cut = np.abs(np.subtract(box, (0, 0, *image_size_px))).reshape(2, 2) <= tolerance
    extent = np.array([box.width, box.height])
    return _View(np.array(box.centre), extent, _BOX_SD_PX / extent, cut.astype(float))


def _view_in_rays(box: Box, in_pixels: _View, camera: Camera) -> _View | None:
    """None if the calibration does not reach the box."""
    x, y = box.centre
    grid = [(column, row) for row in (box.y0, y, box.y1) for column in (box.x0, x, box.x1)]
    rays = camera.rays(grid).reshape(3, 3, 2)
    spans = np.array([rays[:, 2, 0] - rays[:, 0, 0], rays[2, :, 1] - rays[0, :, 1]])
    # A lens shears what is off its axes, which enlarges the box of a rectangle but hardly that of
    # a round object.
    shifts = np.array([rays[2, 1, 0] - rays[0, 1, 0], rays[1, 2, 1] - rays[1, 0, 1]])
    shear = np.minimum(np.abs(shifts) / spans[:, 1], _MOST_SHEAR)
    extent = spans[:, 1] * (1 - _SQUARENESS * shear)
    if not (extent > 0).all():
        return None
    return _View(rays[1, 1], extent, np.hypot(in_pixels.relative_sd, shear / 2), in_pixels.cut)


def _depth(
    mixture: _Mixture, view: _View, doubt: "Floats | float" = 0.0
) -> tuple[float, float, Floats]:
    """The median depth, its error, and the hidden extent (2,) as a share of the visible one."""
    counts = np.where(view.cut.any(axis=0), len(_VISIBLE), 1).tolist()
    cases = np.indices(counts).reshape(2, -1).T
    # Axes: case of visibility, component, and width or height.
    log_depths = mixture.means + (np.log(_VISIBLE[cases]) - np.log(view.extent))[:, None]
    noise = view.relative_sd**2 + np.where(cases > 0, _VISIBLE_SD**2, 0.0)
    variances = mixture.covariances.diagonal(axis1=1, axis2=2) + noise[:, None]
    by_width, by_height = log_depths[..., 0], log_depths[..., 1]
    shared = mixture.covariances[:, 0, 1]
    # Both sides must give one depth: condition each component on that.
    gap, gap_variance = by_width - by_height, variances.sum(axis=2) - 2 * shared
    gain = (variances[..., 1] - shared) / gap_variance
    means = by_height + gain * gap
    spreads = variances[..., 1] - gain**2 * gap_variance
    spreads += ((np.stack([gain, 1 - gain], axis=-1) * doubt) ** 2).sum(axis=-1)
    surprise = gap**2 / gap_variance / 2
    weights = np.exp(surprise.min() - surprise) / np.sqrt(gap_variance) * mixture.probabilities
    weights *= _VISIBLE_PROBABILITIES[cases].prod(axis=1)[:, None]
    weights /= weights.sum()

    median = _quantile(means, weights, 0.5)
    # Two deviations must also reach a pose that is unlikely but far off, such as a rolled one.
    reach = _quantile(np.abs(np.expm1(means - median)), weights, _WITHIN_TWO_SD)
    between = max(np.sum(weights * (means - median) ** 2), (reach / 2) ** 2)
    # Proportions that no component expects say that the box or the size is wrong.
    variance = (between + np.sum(weights * spreads)) * max(surprise.min(), 1.0)
    depth = float(np.exp(median))
    return depth, depth * float(np.sqrt(variance)), weights.sum(axis=1) @ (1 / _VISIBLE[cases] - 1)


def _quantile(values: Floats, weights: Floats, share: float) -> float:
    """For weights that sum to 1."""
    order = values.argsort(axis=None)
    return float(values.flat[order[np.searchsorted(weights.flat[order].cumsum(), share)]])
