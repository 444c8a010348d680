"""A user's file of sizes, which overrides and extends the built-in table."""

from os import PathLike
from pathlib import Path

from ..errors import SettingError
from ..pose.sizes import Size
from .yaml_files import read_yaml


def read_sizes(path: str | PathLike[str]) -> dict[str, Size]:
    """The sizes in a YAML file of lines such as `pallet: {height_m: 0.144}`."""
    return {
        name: Size(**{key: float(value) for key, value in entry.items()})
        for name, entry in read_yaml(Path(path), SettingError).items()
    }
