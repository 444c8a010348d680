"""The words and the colour that stand for a detection wherever it is shown."""

import colorsys
import hashlib
from functools import lru_cache
from math import floor, hypot, inf, isfinite, log10

from ..detection import Detection

# About equally far apart to the eye, which tells few greens apart and many oranges.
_HUES_DEG = (0, 22, 40, 58, 95, 160, 190, 212, 260, 300, 335, 360)
# A longer time to collision comes from a speed that is hardly known, and would flicker.
_LONGEST_TTC_S = 60


@lru_cache(maxsize=1024)
def colour_of(name: str) -> tuple[int, int, int]:
    """Blue, green and red from 0 to 255: light enough for black text, and the same in every run."""
    digest = hashlib.sha256(name.encode(errors="replace")).digest()
    step, share = divmod(digest[0] / 256 * (len(_HUES_DEG) - 1), 1)
    hue_deg = (1 - share) * _HUES_DEG[int(step)] + share * _HUES_DEG[int(step) + 1]
    red, green, blue = colorsys.hsv_to_rgb(hue_deg / 360, 0.45 + 0.3 * digest[1] / 256, 1.0)
    return round(255 * blue), round(255 * green), round(255 * red)


def label_of(detection: Detection) -> str:
    """Name, id, depth and motion, such as `mug #3  1.20 ± 0.03 m  0.30 m/s  TTC 4.0 s`."""
    return "  ".join(filter(None, (title_of(detection), depth_of(detection), motion_of(detection))))


def title_of(detection: Detection) -> str:
    """The name, and the id if there is one."""
    return f"{detection.name} #{detection.id}" if detection.id else detection.name


def depth_of(detection: Detection) -> str:
    """The depth to three digits with its uncertainty, else the relative depth β, else nothing."""
    depth_m, sd_m = detection.depth_m, detection.depth_sd_m
    if not 0 < depth_m < inf:
        return f"β {detection.relative_depth:.2f}" if isfinite(detection.relative_depth) else ""
    decimals = min(max(2 - floor(log10(depth_m)), 0), 3)
    if depth_m >= 0.3:
        decimals = min(decimals, 2)
    if not 0 < sd_m < inf:
        return f"{depth_m:.{decimals}f} m"
    # Rounded up to the last digit, so that no depth looks exact.
    return f"{depth_m:.{decimals}f} ± {max(sd_m, 10.0**-decimals):.{decimals}f} m"


def motion_of(detection: Detection) -> str:
    """The speed relative to the camera and the time to collision, as far as they are known.

    A speed that its own error could explain is left out.
    """
    speed_mps, words = hypot(*detection.velocity_mps), []
    if isfinite(speed_mps) and not speed_mps < 2 * hypot(*detection.velocity_sd_mps):
        words.append(f"{speed_mps:.{2 if speed_mps < 1 else 1}f} m/s")
    if 0 < detection.ttc_s < _LONGEST_TTC_S:
        words.append(f"TTC {detection.ttc_s:.1f} s")
    return "  ".join(words)
