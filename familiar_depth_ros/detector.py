"""Frames in, detections out."""

from copy import copy
from dataclasses import replace

from .alignment.frame import Frame
from .detection import Detection
from .geometry.camera import Camera
from .geometry.pose import Pose
from .model import Model
from .ranging.stereo import in_reference_frame
from .recognition.catalogue import Catalogue
from .recognition.pipeline import detect_still
from .recognition.search import Search
from .recognition.video import VideoPipeline
from .settings import DetectorSettings
from .support.arrays import Image
from .support.pixels import checked_size_px
from .tracking.tracker import Tracker

_MIN_SIDE_PX = 12


class Detector:
    """Finds a model's objects in frames, and says how far away they are.

    The same frames always give the same detections. Unless it tracks, threads may share it.
    """

    def __init__(
        self,
        model: Model,
        settings: DetectorSettings | None = None,
        previous: "Detector | None" = None,
    ) -> None:
        """With the `previous` detector of the same camera, objects in view keep their ids."""
        self.model, self.settings = model, settings or DetectorSettings()
        if previous and previous.model is model:
            self._catalogue: Catalogue = previous._catalogue
        else:
            self._catalogue = Catalogue(model.objects, model.database, model.categories)
        self._tracker: Tracker = previous._tracker if previous else Tracker()
        self._tracker.forget_results()
        self._video = VideoPipeline(self._tracker)

    def reset(self) -> None:
        """Forget what was tracked, because the next frame is from another camera or recording."""
        self._tracker.reset()

    def warm_up(self) -> None:
        """Compile or load all compiled code now, so that the first frame does not wait for it."""
        twin = copy(self)
        twin.settings = replace(self.settings, threshold=0.0)
        twin._tracker = Tracker()
        twin._video = VideoPipeline(twin._tracker)
        shown = [known for known in self.model.objects if known.templates]
        kinds = {(known.category, known.surface is None): known for known in shown}
        for known in kinds.values():
            image = known.templates[0].image
            height, width = image.shape[:2]
            camera = Camera.centred((width, height), width)
            for _ in range(2 if self.settings.track else 1):
                twin.detect(image, camera)

    def detect(
        self,
        image: Image,
        camera: Camera | None = None,
        stamp_s: float | None = None,
        camera_pose: Pose | None = None,
    ) -> list[Detection]:
        """The objects in a BGR or grey 8-bit image, best first.

        Args:
            stamp_s: The frame's time, without which there are no speeds. Tracks start afresh when
                it runs backwards or jumps by more than 5 s, or when the image's size changes.
            camera_pose: The optical frame in a fixed frame, such as `odom`, at that time.

        Raises:
            MediaError: The array is no such image.
            CameraError: The camera's calibration is for another image size.
        """
        settings, size_px = self.settings, checked_size_px(image)
        camera = camera and camera.for_image(size_px)
        if min(size_px) < _MIN_SIDE_PX:
            return []
        search = Search(self._catalogue, settings, Frame(image, camera, stamp_s, camera_pose))
        if settings.track and settings.method == "verified":
            found = self._video.detect(search)
        elif settings.track:
            found = self._tracker.update(detect_still(search), camera, image, stamp_s, camera_pose)
        else:
            found = detect_still(search)
        return [each.seen_from(camera_pose) for each in in_reference_frame(found, camera)]
