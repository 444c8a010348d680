"""Every setting, declared once: ROS parameters, command options and the docs follow from here."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from .errors import SettingError

Value = TypeVar("Value", bool, int, float, str)


@dataclass(frozen=True)
class Setting:
    """What is declared of one setting. Its unit, if any, ends its name."""

    default: bool | int | float | str
    description: str
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()

    def check(self, name: str, value: Any) -> None:
        """Raise `SettingError` unless `value` is allowed."""
        if self.limits and not self.limits[0] <= value <= self.limits[1]:
            raise SettingError(
                f"{name} must be from {self.limits[0]:g} to {self.limits[1]:g}, not {value}"
            )
        if self.choices and value not in self.choices:
            raise SettingError(f"{name} must be one of {', '.join(self.choices)}, not {value!r}")


def setting(
    default: Value,
    description: str,
    limits: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
) -> Value:
    """Declare a field of a `Settings` dataclass."""
    declared = Setting(default, description, limits, choices)
    return field(default=default, metadata={"setting": declared})


@dataclass(frozen=True)
class Settings:
    """A group of settings, checked when it is made."""

    @classmethod
    def declared(cls) -> Iterator[tuple[str, Setting]]:
        """Each setting's name and declaration."""
        return ((entry.name, entry.metadata["setting"]) for entry in fields(cls))

    def __post_init__(self) -> None:
        for name, declared in self.declared():
            declared.check(name, getattr(self, name))


@dataclass(frozen=True, kw_only=True)
class GroundSettings(Settings):
    """Where the ground is, which tells the depth of what stands on it."""

    camera_height_m: float = setting(
        0.0, "Height of the camera above level ground; 0 if it is not known.", (0.0, 1000.0)
    )
    camera_pitch_deg: float = setting(
        0.0, "How far the camera looks down from the horizontal.", (-90.0, 90.0)
    )


@dataclass(frozen=True)
class DetectorSettings(GroundSettings):
    """How a `Detector` searches."""

    threshold: float = setting(0.5, "Lowest score that is reported.", (0.0, 1.0))
    track: bool = setting(False, "Frames are consecutive: follow objects and keep their ids.")
    method: str = setting(
        "verified",
        "`verified` checks and refines each proposal against the templates; "
        "`votes` is Chen and Liu's method alone.",
        choices=("verified", "votes"),
    )
    search_distances: int = setting(
        200,
        "Distances that the cover tree may compute for one feature; 0 makes the search exact.",
        (0, 100_000),
    )
    min_size_px: int = setting(12, "Smallest possible longer side of an object.", (1, 10_000))
    max_depth_m: float = setting(
        1000.0, "An object that seems further away has an impossible size.", (0.01, 100_000.0)
    )
    area_left: float = setting(0.0, "Left limit of objects' centres, in image widths.", (0.0, 1.0))
    area_top: float = setting(0.0, "Top limit of objects' centres, in image heights.", (0.0, 1.0))
    area_right: float = setting(1.0, "Right limit, likewise.", (0.0, 1.0))
    area_bottom: float = setting(1.0, "Bottom limit, likewise.", (0.0, 1.0))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.area_left >= self.area_right or self.area_top >= self.area_bottom:
            raise SettingError("area_left must be below area_right, and area_top below area_bottom")


@dataclass(frozen=True, kw_only=True)
class BoxSettings(GroundSettings):
    """How another detector's boxes are read."""

    class_ids: str = setting(
        "none",
        "What a class that is a number means: `coco80` counts from 0 for a person, as YOLO does; "
        "`coco91` from 1, with gaps, as torchvision and DETR do; `voc` is MobileNet-SSD's list. "
        "With `none` it gets no depth, unless a `LabelInfo` names it.",
        choices=("none", "coco80", "coco91", "voc"),
    )
    network_width_px: int = setting(
        0, "Width of the picture that the boxes are in; 0 if that is the image.", (0, 100_000)
    )
    network_height_px: int = setting(0, "Its height, likewise.", (0, 100_000))
    network_fit: str = setting(
        "stretch",
        "How the image became that picture: `stretch`; `letterbox`, padded on both sides; "
        "`pad`, padded at the right or the bottom; `crop`, cut to its middle.",
        choices=("stretch", "letterbox", "pad", "crop"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.network_width_px) != bool(self.network_height_px):
            raise SettingError("give both network_width_px and network_height_px, or neither")


@dataclass(frozen=True)
class RescorerSettings(Settings):
    """What a `Rescorer` keeps."""

    rescored_threshold: float = setting(0.3, "Lowest new score that is reported.", (0.0, 1.0))
    same_object_overlap: float = setting(
        0.5, "Rescored boxes that overlap this much are one object, and get one name.", (0.05, 1.0)
    )
    max_silhouettes: int = setting(
        200, "Boxes of a frame that get a silhouette; weaker ones are not rescored.", (1, 2000)
    )


@dataclass(frozen=True)
class RangerSettings(BoxSettings):
    """How a `Ranger` treats its frames."""

    track: bool = setting(False, "Frames are consecutive: follow objects and give their speeds.")


@dataclass(frozen=True)
class MapSettings(Settings):
    """How far a `Mapper` or a `Localizer` trusts odometry and single frames."""

    odometry_drift_m: float = setting(
        0.01, "Deviation of the odometry's position after 1 m; twice that after 4 m.", (0.0001, 1.0)
    )
    odometry_drift_deg: float = setting(
        0.5, "Deviation of its orientation after 1 m or a turn of 1 rad, likewise.", (0.001, 45.0)
    )
    level_ground: bool = setting(
        False, "The robot drives on a level floor: height, roll and pitch hardly drift."
    )
    max_fix_sd_m: float = setting(
        0.2, "A position from objects alone that is less certain is withheld.", (0.001, 1000.0)
    )
