"""A user's file of sizes, which overrides and extends the built-in table."""

from os import PathLike
from pathlib import Path
from typing import Any

from ..errors import SettingError
from ..ranging.class_names import folded
from ..ranging.sizes import STATED_SPREAD, Size, Stance
from ..support.yaml_files import read_yaml, suggestion

# Nothing that a camera ranges by its box is larger: such a figure is in centimetres.
_METRES = 0.001, 50.0
_LIMITS = {"height_m": _METRES, "width_m": _METRES, "length_m": _METRES, "spread": (0.0, 0.99)}
_KEYS = (*_LIMITS, "stance")


def read_sizes(path: str | PathLike[str]) -> dict[str, Size]:
    """The sizes in a YAML file of lines such as `pallet: {height_m: 0.144}`, or `SettingError`."""
    sizes: dict[str, Size] = {}
    spellings: dict[str, str] = {}
    for key, entry in read_yaml(Path(path).expanduser(), SettingError).items():
        name = str(key)
        try:
            if (first := spellings.setdefault(folded(name), name)) != name:
                raise SettingError(f"is the same class as {first}: keep one")
            sizes[name] = _size(entry)
        except SettingError as error:
            raise SettingError(f"{path}: {name}: {error}") from error
    return sizes


def _size(entry: Any) -> Size:
    if not isinstance(entry, dict):
        raise SettingError("say which side is meant, as in {height_m: 1.2} or {width_m: 0.8}")
    for key in entry:
        if str(key).isdecimal():
            raise SettingError("write numbers with a decimal point, not a comma")
        if key not in _KEYS:
            hint = suggestion(str(key), _KEYS) or f": use {', '.join(_KEYS)}"
            raise SettingError(f"unknown key {key}{hint}")
    numbers = {key: _number(key, value) for key, value in entry.items() if key in _LIMITS}
    spread = numbers.pop("spread", STATED_SPREAD)
    stance = _stance(entry["stance"]) if "stance" in entry else None
    sides: dict[str, Any] = numbers
    return Size(**sides, height_spread=spread, width_spread=spread, stance=stance)


def _number(key: str, text: Any) -> float:
    low, high = _LIMITS[key]
    try:
        if low <= float(text) <= high:
            return float(text)
    except (TypeError, ValueError):
        pass
    raise SettingError(f"{key} must be a plain number from {low:g} to {high:g}, not {text!r}")


def _stance(text: Any) -> Stance:
    try:
        return Stance(str(text).casefold())
    except ValueError:
        choices = ", ".join(stance.value for stance in Stance)
        raise SettingError(f"stance must be one of {choices}, not {text!r}") from None
