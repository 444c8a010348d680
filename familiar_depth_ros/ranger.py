"""Any detector's boxes in, positions and speeds out."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from .detection import Detection
from .geometry.camera import Camera
from .objects import FamiliarObject
from .pose.familiar_size import FamiliarSize
from .pose.sizes import SIZES, Size
from .settings import RangerSettings
from .support.arrays import Image

if TYPE_CHECKING:
    from .model import Model


class Ranger:
    """Gives boxes a position from the familiar size of their class.

    Attributes:
        warning: What seems wrong with the boxes so far, as one line, or None.
    """

    def __init__(
        self,
        settings: RangerSettings | None = None,
        model: "Model | None" = None,
        sizes: Mapping[str, Size] | None = None,
    ) -> None:
        self.settings = settings or RangerSettings()
        self.warning: str | None = None
        known = {**SIZES, **(sizes or {})}
        objects = [FamiliarObject(name, (), True, size.height_m) for name, size in known.items()]
        objects += model.objects if model else ()
        self._sizes = {each.name.casefold(): FamiliarSize(each) for each in objects}
        self._labels: dict[str, str] = {}

    def set_labels(self, labels: Mapping[int, str]) -> None:
        """Say which name each class number stands for."""
        self._labels = {str(number): name for number, name in labels.items()}

    def reset(self) -> None:
        """Forget the frames so far."""
        self.warning = None

    def warm_up(self) -> None:
        """Compile or load the compiled code now, so that the first frame does not wait for it."""

    def range(
        self,
        detections: Sequence[Detection],
        camera: Camera,
        image: "Image | None" = None,
        stamp_s: float | None = None,
    ) -> list[Detection]:
        """Every detection, in order, with a position if its size is known."""
        ranged = []
        for found in detections:
            size = self._sizes.get(self._labels.get(found.name, found.name).casefold())
            ranged.append(size.locate(found, camera.size_px, camera) if size else found)
        return ranged
