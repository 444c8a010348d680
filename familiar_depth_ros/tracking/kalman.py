"""A Kalman filter of one coordinate and its rate, which changes by white noise."""

from dataclasses import dataclass

_JUMP_GATE = 9.0
"""Squared deviations. An exact measurement beyond it shows a jump, as when another template or a
plane's other pose takes over."""
_OUTLIER_GATE = 4.0
"""Squared deviations. A rough measurement beyond it loses weight, as under Student's t."""


@dataclass(slots=True)
class Axis:
    """A value and its rate of change in a second, with their variances and their covariance."""

    value: float
    variance: float
    rate_variance: float
    rate: float = 0.0
    covariance: float = 0.0
    _far_error: float = 0.0

    def predict(self, duration_s: float, acceleration: float, recession: float = 1.0) -> None:
        """Go on in time.

        Args:
            acceleration: The standard deviation of the rate's change within one second.
            recession: The new depth over the old, for a coordinate such as x/z. If x and z change
                steadily, x/z changes by rate · t / recession, and its rate by 1 / recession².
        """
        step, slowing, noise = duration_s / recession, recession**-2, acceleration**2 * duration_s
        carried = self.covariance + step * self.rate_variance
        self.value += step * self.rate
        self.rate *= slowing
        self.variance += step * (self.covariance + carried) + noise * duration_s**2 / 3
        self.covariance = slowing * carried + noise * duration_s / 2
        self.rate_variance = slowing**2 * self.rate_variance + noise

    def follow(self, value: float, variance: float) -> None:
        """Take in an exact measurement. A jump is followed at once, and not taken for speed."""
        self.variance = max(self.variance, (value - self.value) ** 2 / _JUMP_GATE - variance)
        self._measure(value, variance)

    def approach(self, value: float, variance: float) -> None:
        """Take in a rough measurement. One that is far off moves the filter little."""
        self._measure(
            value, max(variance, (value - self.value) ** 2 / _OUTLIER_GATE - self.variance)
        )

    def measure_rate(self, rate: float, variance: float) -> None:
        """Take in a measurement of the rate. One that is far off moves the filter little, but a
        second one on the same side shows a manoeuvre, and is followed."""
        error = rate - self.rate
        is_far = error**2 > _OUTLIER_GATE * (self.rate_variance + variance)
        if is_far and error * self._far_error > 0:
            self.rate_variance += min(error**2, self._far_error**2) / _OUTLIER_GATE
        self._far_error = error * is_far
        spread = max(self.rate_variance + variance, error**2 / _OUTLIER_GATE)
        value_gain, rate_gain = self.covariance / spread, self.rate_variance / spread
        self.value += value_gain * error
        self.rate += rate_gain * error
        self.variance -= value_gain * self.covariance
        self.covariance *= 1 - rate_gain
        self.rate_variance *= 1 - rate_gain

    def _measure(self, value: float, variance: float) -> None:
        error, spread = value - self.value, self.variance + variance
        value_gain, rate_gain = self.variance / spread, self.covariance / spread
        self.value += value_gain * error
        self.rate += rate_gain * error
        self.rate_variance -= rate_gain * self.covariance
        self.covariance *= 1 - value_gain
        self.variance *= 1 - value_gain
