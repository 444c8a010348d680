"""The posterior of a box's depth, given a mixture of extents and perhaps the ground.

A hypothesis is one component of the mixture with one visible share of the width and of the height.
Under it each side gives a depth, z = extent × share / (the box's extent in rays), and the two must
agree. So the proportions choose among the views, and tell a whole object from one that the image's
edge or an occluder hides. The ground gives a third depth, z = camera height / slope of the ray to
the object's foot. A foot that the usual size would put under the ground is that of a far smaller
individual, which only the ground can range. All depths are logarithms, with Gaussian errors.
"""

import numpy as np

from ..support.arrays import Floats, Ints, Records
from ..support.compiled import inlined, kernel

ESTIMATE = np.dtype(
    [
        ("depth", float),  # Of the nearest point, in the unit of the components.
        ("variance", float),  # Relative.
        ("size_variance", float),  # The part of it that the individual's size causes.
        ("whole", float),
        ("hidden", float, (2,)),  # Width and height, as shares of the visible ones.
    ]
)

# The share of a side that is visible, and how probable each is once some of it is hidden.
_VISIBLE = np.array([1.0, 0.87, 0.74, 0.6, 0.47, 0.35, 0.26, 0.19, 0.14])
_SHARES = np.array([0.0, 0.25, 0.21, 0.17, 0.14, 0.10, 0.06, 0.04, 0.03])
_LOG_VISIBLE, _CASES = np.log(_VISIBLE), len(_VISIBLE)
_VISIBLE_VARIANCE = 0.1**2  # Of the log extent, between two listed shares.
_HIDDEN_AT_EDGE = 0.76  # Of the boxes that end at the image's edge, the rest just touch it.
# The same for a class with only one known side, whose proportions cannot say how much is cut. It
# is lower, so that the depth hardly moves as a box reaches the edge, and only its error grows.
_UNCHECKED_AT_EDGE = 0.55
_FLANK_SD = 0.35  # Relative, of the width that a flank adds: a small turn changes it much.
_LEAST_PRIOR = 0.03  # Below this, both sides being hidden is not worth 64 more hypotheses.
# The gap between the two depths has Student's distribution, so that proportions which no
# component expects widen the error. These degrees of freedom make its density an eighth power.
_FREEDOM = 15.0
_SLOPE_VARIANCE = 0.012**2  # Radians: a vehicle pitches, and a road's grade changes.
_CAMERA_HEIGHT_VARIANCE = 0.02**2  # Relative: a tape's error, and the load on the springs.
# Of the feet that are not on the stated ground, half are on one that rises or falls by about this
# angle. The others are above it, with this density per radian of their ray. None is under it.
_GRADE_RAD, _RAISED_DENSITY = 0.03, 0.5
# The log of how many times smaller an undersized individual is has a gamma distribution of shape 2
# and this scale: 1.35 times is likeliest, and one in 200 is a tenth of the size or less.
_UNDERSIZE_SCALE = 0.3
_LEAST_NEAREST = 0.1  # Of the middle's depth: an absurdly large box stays before the camera.
_WITHIN_TWO_SD = 0.954
_ITERATIONS = 12  # Both searches settle to a thousandth of the depth.

# Rows of the hypotheses' array.
_WEIGHT, _MEAN, _VARIANCE = range(3)


@kernel
def estimate_depths(
    components: Records,
    spans: Ints,
    edges: Floats,
    noise: Floats,
    cut: Floats,
    ground: tuple[float, float],
    estimates: Records,
) -> None:
    """Fill `estimates` (n,) of the type `ESTIMATE`.

    Args:
        components: Of the type `extents.COMPONENT`.
        spans: (n, 2) where each box's mixture starts and ends among them.
        edges: (n, 4) left, top, right and bottom, as x/z and y/z.
        noise: (n, 2) the variance of the log width and the log height.
        cut: (n, 4) how surely each edge lies at the image's, from 0 to 1.
        ground: The camera's height, or 0, and its pitch in radians.
    """
    for box in range(len(edges)):
        mixture, estimate = components[spans[box, 0] : spans[box, 1]], estimates[box]
        hypotheses = np.empty((3, 2 * len(mixture) * _CASES**2))
        count = _hypothesise(
            mixture, edges[box], noise[box], cut[box], ground, hypotheses, estimate
        )
        median, estimate["variance"] = _summarise(hypotheses, count)
        estimate["depth"] = np.exp(median)


@inlined
def _hypothesise(
    mixture: Records,
    edges: Floats,
    noise: Floats,
    cut: Floats,
    ground: tuple[float, float],
    hypotheses: Floats,
    estimate: Records,
) -> int:
    """List the hypotheses, with weights that sum to 1, and put their averages in `estimate`."""
    left, top, right, bottom = edges[0], edges[1], edges[2], edges[3]
    count, total, size_variance, whole, hidden_x, hidden_y = 0, 1e-300, 0.0, 0.0, 0.0, 0.0
    for component in mixture:
        covariance, shared = component["covariance"], component["covariance"][0, 1]
        by_width = _log_depth(component, 0, left, right)
        by_height = _log_depth(component, 1, top, bottom)
        face = 2 * max(abs(component["half_axes"][0, 0]), abs(component["half_axes"][2, 0]))
        flank = max(1 - face / (np.exp(by_width) * (right - left)), 0.0)
        width_variance = covariance[0, 0] + noise[0] + (_FLANK_SD * flank) ** 2
        at_edge = _HIDDEN_AT_EDGE if component["occlusion"][1] else _UNCHECKED_AT_EDGE
        lost_x = max(component["occlusion"][0], at_edge * max(cut[0], cut[2]))
        lost_y = max(component["occlusion"][1], at_edge * max(cut[1], cut[3]))
        for j in range(_CASES if lost_y else 1):
            # What is hidden lies below the box, unless the image's top cuts it.
            hidden_below = (bottom - top) * (1 / _VISIBLE[j] - 1) * (1 - cut[1] * (1 - cut[3]))
            foot_variance = _SLOPE_VARIANCE + (bottom - top) ** 2 * noise[1] / 2
            foot_variance += hidden_below**2 * _VISIBLE_VARIANCE
            for i in range(_CASES if lost_x and (j == 0 or lost_x * lost_y > _LEAST_PRIOR) else 1):
                weight = component["probability"]
                weight *= lost_x * _SHARES[i] if i else 1 - lost_x
                weight *= lost_y * _SHARES[j] if j else 1 - lost_y
                x_variance = width_variance + (_VISIBLE_VARIANCE if i else 0.0)
                y_variance = covariance[1, 1] + noise[1] + (_VISIBLE_VARIANCE if j else 0.0)
                # Both sides must give one depth: condition on that.
                gap = by_width + _LOG_VISIBLE[i] - by_height - _LOG_VISIBLE[j]
                gap_variance = x_variance + y_variance - 2 * shared
                gain = (y_variance - shared) / gap_variance
                surprise = 1 + gap**2 / gap_variance / _FREEDOM
                weight /= surprise**8 * np.sqrt(gap_variance)
                mean = by_height + _LOG_VISIBLE[j] + gain * gap
                variance = (y_variance - gain**2 * gap_variance) * surprise
                of_size = gain**2 * covariance[0, 0] + (1 - gain) ** 2 * covariance[1, 1]
                of_size += 2 * gain * (1 - gain) * shared
                small_weight = small_mean = small_variance = 0.0
                if ground[0] and component["on_ground"]:
                    slope = (bottom + hidden_below) * np.cos(ground[1]) + np.sin(ground[1])
                    small_weight, small_mean, small_variance = _undersized(
                        component, ground[0], slope, foot_variance, mean
                    )
                    likelihood, mean, grounded = _on_ground(
                        component, ground[0], slope, foot_variance, mean, variance
                    )
                    # The ground's errors are the same in every frame, as the size's are.
                    of_size *= min(grounded / variance, 1.0)
                    small_weight, weight = weight * small_weight, weight * likelihood
                    variance = grounded
                count = _append(hypotheses, count, weight, mean, variance)
                if small_weight:
                    count = _append(hypotheses, count, small_weight, small_mean, small_variance)
                size_variance += weight * of_size + small_weight * small_variance
                weight += small_weight
                total += weight
                whole += 0.0 if i or j else weight
                hidden_x += weight * (1 / _VISIBLE[i] - 1)
                hidden_y += weight * (1 / _VISIBLE[j] - 1)
    for index in range(count):
        hypotheses[_WEIGHT, index] /= total
    estimate["size_variance"], estimate["whole"] = size_variance / total, whole / total
    estimate["hidden"][0], estimate["hidden"][1] = hidden_x / total, hidden_y / total
    return count


@inlined
def _append(hypotheses: Floats, count: int, weight: float, mean: float, variance: float) -> int:
    hypotheses[_WEIGHT, count] = weight
    hypotheses[_MEAN, count] = mean
    hypotheses[_VARIANCE, count] = variance
    return count + 1


@inlined
def _log_depth(component: Records, axis: int, low: float, high: float) -> float:
    """The log depth of the nearest point of a block that just fits between two rays.

    The rays `low` and `high` are x/z for `axis` 0, and y/z for 1. The block's middle is at the z
    for which z (high - low) = h(axis - high z) + h(axis - low z), where h is its support function.
    So the flank of a car in the next lane is not taken for its rear.
    """
    footprint = 1 - component["taper"] if axis else 1.0
    middle = _support(component, axis, 1.0, low, footprint)
    middle = (middle + _support(component, axis, 1.0, high, footprint)) / (high - low)
    nearest = middle - _half_depth(component)
    return float(np.log(max(nearest, _LEAST_NEAREST * middle)))


@inlined
def _half_depth(component: Records) -> float:
    """From the block's middle to its nearest point at the same height, along z."""
    return _support(component, 0, 0.0, 1.0, 1.0) - float(abs(component["half_axes"][1, 2]))


@inlined
def _support(component: Records, axis: int, along: float, slope: float, footprint: float) -> float:
    """How far the block, with its footprint scaled, reaches along (`along` axis - `slope` z)."""
    axes = component["half_axes"]
    across = abs(along * axes[0, axis] - slope * axes[0, 2])
    down = abs(along * axes[1, axis] - slope * axes[1, 2])
    ahead = abs(along * axes[2, axis] - slope * axes[2, 2])
    corner = across + ahead - np.sqrt(across**2 + ahead**2)
    return float(down + footprint * (across + ahead - component["rounding"] * corner))


@inlined
def _setback(component: Records) -> float:
    """How far the block's foot is behind its nearest point."""
    return float(component["taper"] * _half_depth(component) + component["half_axes"][1, 2])


@inlined
def _undersized(
    component: Records, camera_height: float, slope: float, slope_variance: float, mean: float
) -> tuple[float, float, float]:
    """An individual that is small enough to stand on the ground where its foot's ray meets it.

    Returns:
        The likelihood of the ray's `slope`, and the mean and variance of the log depth.
    """
    times_smaller = (np.exp(mean) + _setback(component)) * slope / camera_height
    if times_smaller <= 1:
        return 0.0, 0.0, 0.0
    shrink = np.log(times_smaller)
    density = shrink * np.exp(-shrink / _UNDERSIZE_SCALE) / _UNDERSIZE_SCALE**2 / slope
    variance = _CAMERA_HEIGHT_VARIANCE + slope_variance / slope**2
    return component["on_ground"] * component["undersized"] * density, mean - shrink, variance


@inlined
def _on_ground(
    component: Records,
    camera_height: float,
    slope: float,
    foot_variance: float,
    mean: float,
    variance: float,
) -> tuple[float, float, float]:
    """A Kalman update by the `slope` of the foot's ray, as far as the object seems to stand there.

    Returns:
        The likelihood of `slope`, and the new mean and variance.
    """
    prior = component["on_ground"]
    expected = camera_height / (np.exp(mean) + _setback(component))
    # Between the two slopes, d log z = -d slope / middle holds well even near the horizon.
    middle = (max(slope, 0.0) + expected) / 2
    gap = (expected - slope) / middle
    gap_variance = variance + _CAMERA_HEIGHT_VARIANCE + foot_variance / middle**2
    standing = prior * np.exp(-(gap**2) / gap_variance / 2)
    standing /= np.sqrt(2 * np.pi * gap_variance) * middle
    graded = np.exp(-abs(slope - expected) / _GRADE_RAD) / (4 * _GRADE_RAD)
    raised = _RAISED_DENSITY / (1 + np.exp((slope - expected) / _GRADE_RAD))
    likelihood = standing + (1 - prior) * (graded + raised) + 1e-300
    share, gain = standing / likelihood, variance / gap_variance
    variance += share * ((1 - share) * (gain * gap) ** 2 - gain * variance)
    return likelihood, mean + share * gain * gap, variance


@inlined
def _summarise(hypotheses: Floats, count: int) -> tuple[float, float]:
    """The median of the log depth, and a relative variance whose two deviations hold 95 %."""
    weights, means, variances = hypotheses[_WEIGHT], hypotheses[_MEAN], hypotheses[_VARIANCE]
    # Weiszfeld's iteration for the minimum of Σ w √((m - mean)² + variance / 4). Unlike the median
    # of the means, this moves smoothly when the weights do.
    median = 0.0
    for step in range(_ITERATIONS):
        pulled = pull = 0.0
        for k in range(count):
            distance = np.sqrt((means[k] - median) ** 2 + variances[k] / 4) if step else 1.0
            pull += weights[k] / distance
            pulled += weights[k] / distance * means[k]
        median = pulled / pull
    within = between = 0.0
    for k in range(count):
        within += weights[k] * variances[k]
        between += weights[k] * (means[k] - median) ** 2
    # Two deviations must also reach a pose that is unlikely but far off, such as a rolled one.
    reach, change = 0.5, 0.25
    for _ in range(_ITERATIONS):
        low, high, held = median + np.log(1 - reach), median + np.log(1 + reach), 0.0
        for k in range(count):
            held += weights[k] if low <= means[k] <= high else 0.0
        reach, change = reach + (change if held < _WITHIN_TWO_SD else -change), change / 2
    return median, within + max(between, (reach / 2) ** 2)
