"""Teaching an object all round: frames in, posed views out."""

from dataclasses import dataclass
from math import isfinite
from typing import Literal

import cv2
import numpy as np

from ..alignment.frame import Frame
from ..detector import Detector
from ..errors import TemplateError
from ..geometry.boxes import Box
from ..geometry.camera import Camera
from ..geometry.virtual_camera import VirtualCamera
from ..model import Model
from ..settings import DetectorSettings
from ..shape.hull import posed_views
from ..shape.sides import angles_between, turns_rad
from ..support.arrays import Image
from ..support.pixels import checked_size_px
from ..support.wording import counted
from .odometry import Odometry
from .start import begin, has_frame
from .views import MAX_VIEWS, Scan, cut_views, new_sides

State = Literal["searching", "following", "lost", "done"]

_MAX_SIDE_PX = 960
"""Keyframes are kept in memory, and training shrinks an object to half of this."""
_STRAIGHT_PX = 0.2
"""A camera that is so near to a pinhole is taken for one. Tracking is no more exact."""
_MAX_KEYFRAMES = 200
"""Three whole turns, and about 300 MB."""
_MAX_GAP_DEG = 45
"""Between neighbouring keyframes. A wider one is a side that passed while the object was lost."""
_MIN_TURN_DEG = 20
"""With less, no point's depth is known."""
_LOOSE = "its corners did not move as one rigid thing"


@dataclass(frozen=True)
class ScanStatus:
    """How far a `Scanner` has come.

    Attributes:
        turned_deg: How much of a whole turn has been seen.
        view_count: How many views `finish` would give, roughly.
        box: Where the object is in the frame, if it is seen.
        message: One line that tells the user what to do.
    """

    state: State
    turned_deg: float
    view_count: int
    box: Box | None
    message: str

    @property
    def done(self) -> bool:
        return self.state == "done"


class Scanner:
    """Follows a taught object while it or the camera goes round, and keeps a view of each side.

    Raises:
        TemplateError: The model has no such single object with a size, or there is no camera.
    """

    def __init__(self, model: Model, name: str, camera: Camera | None) -> None:
        known = next((each for each in model.objects if each.name == name), None)
        if known is None or not known.templates:
            raise TemplateError(f"{name}: teach one side first, and then follow it")
        if known.category:
            raise TemplateError(f"{name}: a category has no one shape to follow")
        if not any(isfinite(template.metres_per_px) for template in known.templates):
            raise TemplateError(f"{name}: its size is unknown: teach a side with a width first")
        if camera is None:
            raise TemplateError(f"{name}: following needs the camera's calibration")
        self._known, self._camera, self._pinhole = known, camera, _pinhole_for(camera)
        places = np.mgrid[0:1:5j, 0:1:5j].reshape(2, -1).T * camera.size_px
        self._is_straight = (
            abs(self._pinhole.pixels(camera.rays(places)) - places).max() < _STRAIGHT_PX
        )
        self._side_count, self._keyframe_count = 0, 0
        self._taught = np.reshape([view.pose for view in posed_views(known)], (-1, 4, 4))
        self._detector = Detector(model, DetectorSettings(track=False))
        self._odometry: Odometry | None = None
        self._has_frame = False
        self._status = ScanStatus("searching", 0.0, 0, None, f"show the taught side of {name}")

    def feed(self, image: Image) -> ScanStatus:
        """Take the next BGR or grey frame. Raises `MediaError` or `CameraError` for a wrong one."""
        if not self._status.done:
            straight = self._straightened(image)
            if self._odometry is None:
                self._search(straight)
            else:
                self._status = self._progress(self._odometry, self._odometry.update(straight))
        return self._status

    def finish(self) -> Scan:
        """The views so far, or `TemplateError` with the reason why there are none."""
        name = self._known.name
        if self._odometry is None:
            raise TemplateError(f"{name}: nothing to follow: {self._status.message}")
        if self._status.turned_deg < _MIN_TURN_DEG:
            raise TemplateError(
                f"{name}: it was followed through {self._status.turned_deg:.0f}° only: "
                f"turn it slowly, by at least {_MIN_TURN_DEG}°"
            )
        self._odometry.scene.refine_finally()
        if not self._has_frame:
            self._odometry.scene.stand_upright()
        scan = cut_views(self._odometry.scene, self._taught)
        if not scan.views:
            is_known = len(self._taught) and not scan.dropped
            raise TemplateError(f"{name}: {'no new side showed' if is_known else _LOOSE}")
        return scan

    def _straightened(self, image: Image) -> Image:
        """As the pinhole camera would have taken it, in BGR."""
        pinhole, frame = self._pinhole, Frame(image, self._camera.for_image(checked_size_px(image)))
        if self._is_straight:
            return image.copy() if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
        centre_px = pinhole.cx_px + 0.5, pinhole.cy_px + 0.5
        view = VirtualCamera(np.eye(3), pinhole.fx_px, centre_px, pinhole.size_px)
        level = int(np.log2(self._camera.width_px / pinhole.width_px) + 0.5)
        return cv2.cvtColor(frame.look_at(view, level), cv2.COLOR_BGRA2BGR)

    def _search(self, image: Image) -> None:
        name, camera = self._known.name, self._pinhole
        seen = self._detector.detect(image, camera)
        found = next((d for d in seen if d.name == name and isfinite(d.depth_m)), None)
        # Only a side that is joined to the object's frame is found with its bounds.
        if found is None or (self._known.bounds_m and not found.bounds_m):
            return
        if scene := begin(found, self._known, image, camera):
            self._odometry, self._has_frame = Odometry(scene), has_frame(found, self._known)
            self._status = self._progress(self._odometry, seen=True)
        else:
            advice = f"{name} is too small or too plain to follow: bring it closer"
            self._status = ScanStatus("searching", 0.0, 0, None, advice)

    def _progress(self, odometry: Odometry, seen: bool) -> ScanStatus:
        poses = odometry.scene.poses
        gaps_deg = np.diff(np.sort(np.degrees(turns_rad(poses)) % 360), append=360)
        missing_deg = gaps_deg[gaps_deg > _MAX_GAP_DEG].sum()
        whole = odometry.closed and not missing_deg
        turned_deg = 360.0 if whole else min(360 - float(missing_deg or gaps_deg.max()), 359.0)
        widest_deg = float(np.degrees(angles_between(poses, poses[0]).max()))
        if widest_deg < _MIN_TURN_DEG:  # Too little to tell the axis: a roll would count as a turn.
            turned_deg = widest_deg
        if len(poses) > self._keyframe_count:
            self._side_count, self._keyframe_count = len(new_sides(poses, self._taught)), len(poses)
        count = self._side_count
        state: State
        if whole:
            state, advice = "done", "the first side has come back"
        elif count >= MAX_VIEWS or len(poses) >= _MAX_KEYFRAMES:
            state, advice = "done", "that is all that one lesson holds"
        elif seen:
            state, advice = "following", "keep turning it slowly"
        else:
            state, advice = "lost", "lost it: turn it back a little"
        message = f"{turned_deg:.0f}°, {counted(count, 'view')}: {advice}"
        return ScanStatus(state, turned_deg, count, self._box(odometry) if seen else None, message)

    def _box(self, odometry: Odometry) -> Box | None:
        places = self._camera.pixels(self._pinhole.rays(odometry.body_places))
        places = places[np.isfinite(places).all(1)]
        return Box(*places.min(0).tolist(), *places.max(0).tolist()) if len(places) else None


def _pinhole_for(camera: Camera) -> Camera:
    """One of modest size, with square pixels, that sees about the same."""
    scale = min(1.0, _MAX_SIDE_PX / max(camera.size_px))
    width, height = (max(round(side * scale), 1) for side in camera.size_px)
    small = camera.resized((width, height))
    return Camera(width, height, small.fx_px, small.fx_px, small.cx_px, small.cy_px)
