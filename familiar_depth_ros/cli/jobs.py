"""Detection in one input."""

from collections.abc import Iterable, Iterator

from ..detection import Detection
from ..detector import Detector
from ..media.frames import Frame
from ..model import Model
from ..settings import DetectorSettings


def search(
    frames: Iterable[Frame], model: Model, settings: DetectorSettings
) -> Iterator[tuple[Frame, list[Detection]]]:
    """Each frame with its detections."""
    detector = Detector(model, settings)
    return ((frame, detector.detect(frame.image, frame.camera)) for frame in frames)
