"""When a closing speed is sure enough to state a time to collision."""

from math import nan

_CLOSING_SDS = 3.0
"""So that an object which keeps its distance raises no alarm."""
_LONGEST_TTC_S = 1000.0


def time_to_collision_s(depth_m: float, vz_mps: float, vz_sd_mps: float) -> float:
    """Depth over closing speed, or NaN unless the object clearly closes."""
    closing = -vz_mps > max(_CLOSING_SDS * vz_sd_mps, depth_m / _LONGEST_TTC_S)
    return depth_m / -vz_mps if closing and depth_m > 0 and vz_sd_mps >= 0 else nan
