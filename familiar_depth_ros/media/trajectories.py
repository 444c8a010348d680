"""A camera's path in the format of the TUM RGB-D benchmark, which evo reads too.

Each line is `timestamp tx ty tz qx qy qz qw`, in seconds and metres, and `#` begins a comment.
"""

import re
from collections.abc import Iterable
from math import hypot, isfinite
from pathlib import Path

from ..errors import MediaError
from ..geometry.pose import Pose
from ..support.atomic import writing
from ..support.ownership import signed_write

_FIELDS = "timestamp tx ty tz qx qy qz qw"
_QUATERNION_TOLERANCE = 0.02
"""Of its length. It allows for two decimals, and catches columns that hold something else."""
_LATEST_STAMP_S = 1e11
"""A later stamp is in a smaller unit, as EuRoC's nanoseconds are."""


def read_trajectory(path: Path) -> list[tuple[float, Pose]]:
    """Each stamp in seconds with its pose, in order of time. Raises `MediaError`.

    Commas, semicolons or tabs may stand for the spaces, as when a spreadsheet has saved the file.
    """
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise MediaError(f"{path}: {error.strerror}") from error
    if "\0" in text:
        raise MediaError(f"{path}: not a text file in UTF-8")
    poses: dict[float, Pose] = {}
    for number, line in enumerate(text.splitlines(), 1):
        cells = _cells(line)
        if not cells or (not poses and _is_header(cells)):
            continue
        try:
            stamp_s, pose = _parse(cells)
        except ValueError as error:
            raise MediaError(f"{path}, line {number}: {error}") from error
        if poses.setdefault(stamp_s, pose) != pose:
            raise MediaError(
                f"{path}, line {number}: a second pose for the stamp {cells[0]}; were the stamps "
                "rounded?"
            )
    if not poses:
        raise MediaError(f"{path}: holds no pose; each line must be '{_FIELDS}'")
    return sorted(poses.items())


def write_trajectory(path: Path, poses: Iterable[tuple[float, Pose]]) -> None:
    """Write stamps in seconds with their poses. Only an earlier output is replaced."""
    with writing(path), signed_write(path) as temporary, temporary.open("w") as file:
        file.write(f"# {_FIELDS}\n")
        for stamp_s, pose in poses:
            cells = [f"{value:.6f}" for value in (stamp_s, *pose.position_m)]
            file.write(" ".join(cells + [f"{value:.9f}" for value in pose.orientation]) + "\n")


def _cells(line: str) -> list[str]:
    """A line's numbers. A comma is a decimal mark only where something else separates them."""
    line = line.partition("#")[0].replace('"', " ").replace("−", "-")
    cells = [cell.strip(",") for cell in re.split(r"[\s;]+", line) if cell.strip(",")]
    if len(cells) == len(_FIELDS.split()):
        return [cell.replace(",", ".") for cell in cells]
    return re.findall(r"[^\s;,]+", line)


def _is_header(cells: list[str]) -> bool:
    """Only of the format's own order: one that names qw first must not be passed over."""
    return len(cells) == len(_FIELDS.split()) and cells[-1].lower().endswith("w")


def _parse(cells: list[str]) -> tuple[float, Pose]:
    if len(cells) != len(_FIELDS.split()):
        raise ValueError(f"has {len(cells)} values, and not the 8 of '{_FIELDS}'")
    try:
        stamp_s, x, y, z, qx, qy, qz, qw = values = list(map(float, cells))
    except ValueError:
        raise ValueError(f"must be the numbers '{_FIELDS}', in that order") from None
    if not isfinite(sum(values)):
        raise ValueError("holds a number that is NaN or infinite; leave such a line out")
    if abs(stamp_s) > _LATEST_STAMP_S:
        raise ValueError(f"the stamp {cells[0]} is not in seconds")
    if abs((length := hypot(qx, qy, qz, qw)) - 1) > _QUATERNION_TOLERANCE:
        raise ValueError(f"qx qy qz qw has the length {length:.3g}, and is no rotation")
    return stamp_s, Pose((x, y, z), (qx, qy, qz, qw))
