"""A Kalman filter of the odometry's frame in the map, and of the odometry's biases.

Most of a detection's error recurs in the next frame. So an object counts once when it comes into
view, and again only as the camera moves on or sees it better. A parked robot learns nothing more.
"""

from math import exp, expm1, hypot
from weakref import WeakKeyDictionary

import numpy as np
from scipy.linalg import block_diag

from ..support.arrays import Floats
from .landmarks import VIEW_CHANGE, Landmark
from .matching import Belief, Fit
from .odometry import BIAS_SD, Odometer, Reading
from .residuals import adjoint, between, inverse, propagated, stepped

_BIAS_LASTS_M = 200.0
"""Loads, floors and temperatures change, so what is known of the biases fades over this travel."""


class PoseFilter:
    """Carries the camera's pose in the map from frame to frame.

    Attributes:
        alignment: (4, 4): the frame of the odometer's readings in the map.
        learns_bias: False while mapping. Objects that this filter has placed would only confirm
            whatever it believes, so the biases then come from the fit of the whole map.
    """

    def __init__(self, odometer: Odometer) -> None:
        self._odometer, self.alignment = odometer, np.eye(4)
        self._covariance = np.diag([0] * 6 + [*BIAS_SD**2])
        self.learns_bias = True
        self._at: Reading | None = None
        self._counted = WeakKeyDictionary[Landmark, tuple[float, float]]()

    def is_tracking(self, reading: Reading) -> bool:
        """Whether that frame's pose can be predicted."""
        return self._at is not None and self._at.run == reading.run

    def predict(self, reading: Reading) -> Belief | None:
        """Go on to that frame: its pose by odometry, jitter included; None if the robot is lost."""
        if not (self._at and self.is_tracking(reading)):
            return None
        motion = np.eye(len(self._covariance))
        motion[:6, :6] = adjoint(inverse(reading.pose) @ self._at.pose)
        walk, motion[:6, 6:] = reading.error_since(self._at)
        self._covariance = propagated(motion, self._covariance)
        self._covariance[:6, :6] += walk
        unlearnt = np.diag(BIAS_SD**2) - self._covariance[6:, 6:]
        self._covariance[6:, 6:] += unlearnt * -expm1(
            (self._at.travel_m - reading.travel_m) / _BIAS_LASTS_M
        )
        self._at = reading
        return Belief(self.alignment @ reading.pose, self._covariance[:6, :6] + reading.jitter)

    def drift(self, reading: Reading, other: Reading, unlearnt: float = 0.0) -> Floats:
        """(6, 6): the covariance of one camera's pose by odometry, given the other's.

        Args:
            unlearnt: A share of the biases' first deviations that is added to their present ones.
        """
        walk, by_bias = reading.error_since(other)
        return walk + propagated(
            by_bias, self._covariance[6:, 6:] + np.diag(unlearnt * BIAS_SD) ** 2
        )

    def restart(self, belief: Belief, reading: Reading) -> None:
        """Forget all of the pose but this belief about that frame."""
        self.alignment, self._at = belief.pose @ inverse(reading.pose), reading
        self._covariance = block_diag(belief.covariance + reading.jitter, self._covariance[6:, 6:])
        self._counted.clear()

    def replace_bias(self, bias: Floats, covariance: Floats) -> None:
        """Take a better estimate of the biases, (8,) and (8, 8)."""
        self._odometer.bias = bias
        self._covariance = block_diag(self._covariance[:6, :6], covariance)

    def correct(self, predicted: Belief, fit: Fit, reading: Reading) -> None:
        """Take in what is new of a frame that was fitted from that prediction."""
        rows = (fit.rows * np.sqrt(self._novelties(fit, reading))[:, None, None]).reshape(-1, 7)
        information = rows[:, :6].T @ rows[:, :6]
        gradient = rows[:, :6].T @ rows[:, 6] + information @ between(
            predicted.pose, fit.belief.pose
        )
        # The objects tell the camera's pose, of which the jitter is no fault of the odometry.
        gain = self._covariance[:, :6] @ np.linalg.inv(
            np.eye(6) + information @ predicted.covariance
        )
        step, covariance = (
            gain @ gradient,
            self._covariance - gain @ information @ self._covariance[:6],
        )
        if not self.learns_bias:
            step[6:], covariance[6:, 6:] = 0, self._covariance[6:, 6:]
        self.alignment = stepped(predicted.pose, step[:6]) @ inverse(reading.pose)
        self._odometer.bias = self._odometer.bias + step[6:]
        self._covariance = (covariance + covariance.T) / 2

    def _novelties(self, fit: Fit, reading: Reading) -> Floats:
        """The share of each match's information that has not been counted yet."""
        shares = []
        for (observation, landmark), rows in zip(fit.matches, fit.rows, strict=True):
            precision = hypot(*rows[:, :3].ravel().tolist()) ** 2
            counted, travel_m = self._counted.get(landmark, (0.0, reading.travel_m))
            counted *= exp((travel_m - reading.travel_m) / (2 * VIEW_CHANGE * observation.range_m))
            self._counted[landmark] = max(counted, precision), reading.travel_m
            shares.append(max(1 - counted / precision, 0.0))
        return np.array(shares)
