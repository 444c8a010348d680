"""What can be done to a recording's frames: detecting, ranging or rescoring."""

import hashlib
import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..detection import Detection
from ..errors import CameraError
from ..media.frames import InputFrame
from ..media.tables import unknown_names
from ..model import Model
from ..ranging.sizes import Size
from ..settings import BoxSettings, DetectorSettings, RangerSettings, RescorerSettings
from ..support.parallel import in_pairs


class Moment(NamedTuple):
    """A frame, its time if it has one, and what is known to be in it."""

    frame: InputFrame
    time_s: float | None
    detections: Sequence[Detection]


Warn = Callable[[str], None]


class Method(ABC):
    """All that a worker needs besides the recordings. It can be pickled.

    Whether objects are tracked is told by `InputOptions` and each recording, not by the settings.
    """

    @abstractmethod
    def run(self, moments: Iterable[Moment], track: bool, warn: Warn) -> Iterator[Moment]:
        """Each moment of one recording, with the results in place of its proposals."""

    @property
    def scales_boxes(self) -> bool:
        """Whether it has been told the size of the picture that the proposals are in."""
        return False

    @property
    def needs_camera(self) -> bool:
        """Whether it is of no use without a calibration."""
        return False

    def fingerprint(self) -> str:
        """Changes with the model and with each setting."""
        return hashlib.sha256(pickle.dumps(self)).hexdigest()


@dataclass(frozen=True)
class Detecting(Method):
    """Find a model's objects, and with `rescoring` check their names by their silhouettes."""

    model: Model
    settings: DetectorSettings = field(default_factory=DetectorSettings)
    rescoring: RescorerSettings | None = None

    def run(self, moments: Iterable[Moment], track: bool, warn: Warn) -> Iterator[Moment]:
        from ..detector import Detector

        detector, rescorer = Detector(self.model, replace(self.settings, track=track)), None
        if self.rescoring:
            from ..rescorer import Rescorer

            rescorer = Rescorer(self.model, self.rescoring)

        def detect(moment: Moment) -> Moment:
            frame = moment.frame
            found = detector.detect(frame.image, frame.camera, moment.time_s, frame.camera_pose)
            return moment._replace(detections=found)

        moments = _warning_once_of_depth(self.model, moments, warn)
        for frame, time_s, found in map(detect, moments) if track else in_pairs(detect, moments):
            if rescorer:
                found = rescorer.refine(frame.image, found, frame.camera).detections
            yield Moment(frame, time_s, found)


@dataclass(frozen=True)
class Rescoring(Method):
    """Give every proposal a new score and a depth."""

    model: Model
    settings: RescorerSettings = field(default_factory=RescorerSettings)
    boxes: BoxSettings | None = None

    @property
    def scales_boxes(self) -> bool:
        return bool(self.boxes and self.boxes.network_width_px)

    def run(self, moments: Iterable[Moment], track: bool, warn: Warn) -> Iterator[Moment]:
        from ..rescorer import Rescorer

        rescorer, known = Rescorer(self.model, self.settings, self.boxes), self.model.names
        names = set[tuple[str, str]]()  # As given, and as read.
        for frame, time_s, proposals in _warning_once_of_depth(self.model, moments, warn):
            rescored = rescorer.rescore(frame.image, proposals, frame.camera)
            names.update((old.name, new.name) for old, new in zip(proposals, rescored, strict=True))
            yield Moment(frame, time_s, rescored)
        respelt = (old for old, new in names if old != new and old.casefold() == new.casefold())
        if words := unknown_names(respelt, known):
            warn(f"the model has no {words}; the model's spelling is used")
        if rescorer.warning:
            warn(rescorer.warning)
        elif words := unknown_names((new for _, new in names), known):
            warn(f"the model has no {words}; such boxes keep their scores")


@dataclass(frozen=True)
class Ranging(Method):
    """Give every proposal a position, and in a track a speed."""

    settings: RangerSettings = field(default_factory=RangerSettings)
    model: Model | None = None
    sizes: Mapping[str, Size] | None = None

    @property
    def scales_boxes(self) -> bool:
        return bool(self.settings.network_width_px)

    @property
    def needs_camera(self) -> bool:
        return True

    def run(self, moments: Iterable[Moment], track: bool, warn: Warn) -> Iterator[Moment]:
        from ..ranger import Ranger

        ranger = Ranger(replace(self.settings, track=track), self.model, self.sizes)
        has_depths = False
        for frame, time_s, proposals in moments:
            has_depths = has_depths or any(found.depth_m > 0 for found in proposals)
            if frame.camera is None:
                raise CameraError("ranging needs a calibration: give --camera or --focal-px")
            image = frame.image if track else None
            ranged = ranger.range(proposals, frame.camera, image, time_s, frame.camera_pose)
            yield Moment(frame, time_s, ranged)
        if has_depths:
            warn("boxes that came with a depth keep it: remove depth_m to range them afresh")
        if ranger.warning:
            warn(ranger.warning)


def _warning_once_of_depth(model: Model, moments: Iterable[Moment], warn: Warn) -> Iterator[Moment]:
    warning = None
    for moment in moments:
        frame, _, given = moment
        is_needed = not (warning or (given and all(each.depth_m > 0 for each in given)))
        if is_needed and (warning := model.depth_warning(frame.camera, frame.size_px)):
            warn(warning)
        yield moment
