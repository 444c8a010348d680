"""How far a solid's fitted pose may be off, and how much the fit says for the solid."""

from collections.abc import Sequence

import numpy as np

from ...detection import Detection, PoseHypothesis
from ...geometry.pose import Pose
from ...geometry.symmetry import Symmetry
from ...support.arrays import Floats
from ..hypotheses import with_poses
from .appearance import Appearance
from .fitting import Attempt

_ERRORS = {
    "mesh": (6.0, 0.005),
    "box": (6.0, 0.012),
    "cylinder": (6.0, 0.012),
    "hull": (16.0, 0.012),
}
"""For each kind of surface, two errors. The first, times the root of 1 - correlation, inflates
every deviation: what a fit leaves unexplained is light and wrong shape, which neighbouring samples
share. The second is the surface's own, in radians and as a share of its size."""
_UNMATCHED_SD = 0.2
"""The same where the print of a given surface does not match: a side of it may have been found,
but at a wrong slant. A contour that agrees takes this back."""
_EXTRAPOLATION = 0.15
"""The deviation of a hull's orientation, as a share of the angle from the nearest view. The share
grows to all of it where no second view is near, since the shape is then a guess."""
_PULL = 0.005
"""In 1 - cosine: a guessed shape draws the fit about 6° towards its view."""
_FREE_SPIN_RAD = 0.2
"""With a greater deviation about a cylinder's axis, its print does not fix that rotation."""

_CHANCE_MATCHES, _CHANCE_SHARE = 1.5, 0.1
"""Six degrees of freedom make so many patches match in clutter, or on a wrong side, at the most."""
_LOG_ODDS_PER_MATCH, _MAX_LOG_ODDS = 1.5, 10.0

CONVINCING_CORRELATION = 0.8
"""Nine in ten true objects reach it, and one in ten strangers of their colour."""


def with_fits(
    found: Detection,
    fits: Sequence[Attempt],
    weights: Floats,
    log_odds: float,
    rotation: Floats,
    solid: Appearance,
) -> Detection:
    """The detection with the pose of the first fit, its covariance, and the poses that also fit.

    Args:
        weights: (fits,): their probabilities.
        log_odds: The solid's `print_log_odds`.
        rotation: (3, 3): from the close-up's frame to the real camera's.
    """
    best = fits[0]
    covariance, symmetry = _own_covariance(best, log_odds, solid), found.symmetry
    spin = np.append(np.zeros(3), best.pose[:, 1])
    if solid.surface.kind == "cylinder" and (
        log_odds <= 0 or spin @ covariance @ spin > _FREE_SPIN_RAD**2
    ):
        x, y, z = solid.centre_m.tolist()
        symmetry, kept = Symmetry((0.0, 1.0, 0.0), 0, (x, y, z)), np.eye(6) - np.outer(spin, spin)
        covariance = kept @ covariance @ kept + np.outer(spin, spin) * _ERRORS["cylinder"][1] ** 2
    poses = [
        PoseHypothesis(weight, *_at_origin(fit, covariance, rotation, solid))
        for fit, weight in zip(fits, weights.tolist(), strict=True)
    ]
    return with_poses(found, poses, symmetry=symmetry)


def _own_covariance(fit: Attempt, log_odds: float, solid: Appearance) -> Floats:
    """(6, 6), of the centre and the orientation in the close-up's frame."""
    (inflation, shape_sd), centre = _ERRORS[solid.surface.kind], fit.pose[:, 3]
    covariance = np.linalg.inv(fit.information) * inflation**2 * max(1 - fit.correlation, 0.01)
    remoteness = 1 + solid.directions @ (centre @ fit.pose[:, :3]) / np.sqrt(centre @ centre)
    if solid.surface.is_given and log_odds < 0:
        shape_sd += _UNMATCHED_SD * (1 - fit.agreement)
    covariance[:3, :3] += shape_sd**2 * np.outer(centre, centre)
    # A view's own error is its print's, and moves the surface about as far at the solid's radius.
    variance = solid.drifts_rad[remoteness.argmin()] ** 2 / 3 + shape_sd**2
    covariance += variance * np.diag(np.repeat([solid.radius_m**2, 1], 3))
    if not solid.surface.is_given:
        nearest, second = [*sorted(remoteness.tolist()), 2.0][:2]
        covariance[[3, 4], [3, 4]] += nearest * _EXTRAPOLATION**2 + (nearest + _PULL) * second / 2
    return covariance


def _at_origin(
    fit: Attempt, covariance: Floats, rotation: Floats, solid: Appearance
) -> tuple[Pose, Floats]:
    """The pose and covariance of the object's own frame in the real camera's."""
    pose = rotation @ fit.pose
    x, y, z = (fit.pose[:, :3] @ solid.centre_m).tolist()
    pose[:, 3] -= pose[:, :3] @ solid.centre_m
    change = np.zeros((6, 6))
    change[:3, :3] = change[3:, 3:] = rotation
    change[:3, 3:] = rotation @ [[0, -z, y], [z, 0, -x], [-y, x, 0]]  # A turn moves the origin.
    return Pose.from_matrix(pose), change @ covariance @ change.T


def print_log_odds(fit: Attempt) -> float:
    """That the solid is there, by the patches that match at one pose. Hidden ones count little."""
    chance = _CHANCE_MATCHES + _CHANCE_SHARE * fit.patches
    return min(_LOG_ODDS_PER_MATCH * (fit.matches - chance), _MAX_LOG_ODDS)
