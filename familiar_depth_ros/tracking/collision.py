"""When an approach is sure enough to say how soon, and how near, an object will come."""

from math import hypot, nan

from ..detection import Vector

_CLOSING_SDS = 3.0
"""So that an object which keeps its distance raises no alarm."""
_LONGEST_TTC_S = 1000.0


def time_to_collision_s(depth_m: float, vz_mps: float, vz_sd_mps: float) -> float:
    """Depth over closing speed, or NaN unless the object clearly closes."""
    closing = -vz_mps > max(_CLOSING_SDS * vz_sd_mps, depth_m / _LONGEST_TTC_S)
    return depth_m / -vz_mps if closing and depth_m > 0 and vz_sd_mps >= 0 else nan


def miss_distance_m(position_m: Vector, velocity_mps: Vector, velocity_sd_mps: Vector) -> float:
    """The least distance on a straight course; NaN unless distance or depth clearly fall."""
    (x, y, z), (vx, vy, vz), (sx, sy, sz) = position_m, velocity_mps, velocity_sd_mps
    closing = -(x * vx + y * vy + z * vz)
    if not (
        closing > _CLOSING_SDS * hypot(x * sx, y * sy, z * sz) or time_to_collision_s(z, vz, sz) > 0
    ):
        return nan
    time_s = max(closing, 0.0) / (speed_mps := hypot(vx, vy, vz)) / speed_mps
    return hypot(x + vx * time_s, y + vy * time_s, z + vz * time_s)
