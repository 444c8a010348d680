"""Any detector's boxes in, positions and speeds out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import isnan
from typing import TYPE_CHECKING

from .detection import Detection
from .geometry.camera import Camera
from .geometry.network_input import NetworkInput
from .pose.box_survey import BoxSurvey
from .pose.class_names import NUMBERINGS, ClassNames
from .pose.familiar_size import FamiliarSizes
from .pose.sizes import SIZES, Size
from .pose.stereo import in_camera_frame, in_reference_frame
from .settings import RangerSettings
from .support.arrays import Image
from .support.pixels import checked_size_px

if TYPE_CHECKING:
    from .model import Model


class Ranger:
    """Gives boxes a position from the familiar size of their class and, with `track`, a speed.

    A class's size comes from `sizes`, or else from the `model`, or else from the built-in table.
    Call one ranger from one thread at a time.
    """

    def __init__(
        self,
        settings: RangerSettings | None = None,
        model: "Model | None" = None,
        sizes: Mapping[str, Size] | None = None,
    ) -> None:
        self.settings = settings or RangerSettings()
        self._sizes = FamiliarSizes(model.objects if model else (), self.settings, sizes, SIZES)
        self.set_labels({})

    @property
    def warning(self) -> str | None:
        """What seems wrong with the classes or the boxes so far, as one line."""
        warnings = self._survey.class_warning(), self._survey.size_warning()
        return "; ".join(filter(None, warnings)) or None

    def set_labels(self, labels: Mapping[int, str]) -> None:
        """Say which name each class number has. If empty, the setting `class_ids` says it."""
        self._names = ClassNames(self._sizes.names, labels or NUMBERINGS[self.settings.class_ids])
        self._survey = BoxSurvey()

    def reset(self) -> None:
        """Forget what was tracked, because the next frame does not follow the last."""

    def warm_up(self) -> None:
        """Compile or load the compiled code now, so that the first frame does not wait for it."""
        self._sizes.warm_up()

    def range(
        self,
        detections: Sequence[Detection],
        camera: Camera,
        image: "Image | None" = None,
        stamp_s: float | None = None,
    ) -> list[Detection]:
        """Every detection, in order, with its box in the image's pixels and a name for a number.

        The position stays NaN if the class has no known size, and a depth that is there stays.

        Args:
            image: Lets tracks measure their change of scale from pixels, which is far steadier.
            stamp_s: The frame's time. Without it there are no speeds.

        Raises:
            MediaError: The array is no image.
            CameraError: The camera's calibration is for another image size.
        """
        settings = self.settings
        if image is not None:
            camera = camera.for_image(checked_size_px(image))
        network_px = settings.network_width_px, settings.network_height_px
        network_px = network_px if all(network_px) else camera.size_px
        network = NetworkInput.of(camera.size_px, network_px, settings.network_fit)
        self._survey.add_boxes((found.box for found in detections), network_px)
        # depthai-ros repeats the class as the id, which would make one track of all cars.
        if all(found.id == found.name for found in detections):
            detections = [replace(found, id="") for found in detections]
        read = [self._read(found, network) for found in in_camera_frame(detections, camera)]
        ranged = self._sizes.locate_with_rivals(read, network.view, camera)
        return in_reference_frame(ranged, camera)

    def _read(self, found: Detection, network: NetworkInput) -> Detection:
        """With a name and in the image's pixels."""
        name, box = self._names.label(found.name), network.to_image(found.box)
        self._survey.add_class(name, bool(self._names.known(name)) or not isnan(found.depth_m))
        if name == found.name and box == found.box and not found.rivals:
            return found
        rivals = tuple(self._read(rival, network) for rival in found.rivals)
        return replace(found, name=name, box=box, rivals=rivals)
