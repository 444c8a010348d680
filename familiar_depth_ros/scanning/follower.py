"""Teaching an object all round: frames in, posed views out."""

from dataclasses import dataclass
from math import isfinite
from typing import Literal

import numpy as np

from ..detector import Detector
from ..errors import TemplateError
from ..geometry.boxes import Box
from ..geometry.camera import Camera
from ..model import Model
from ..settings import DetectorSettings
from ..shape.hull import posed_views
from ..shape.sides import angles_between, turns_rad
from ..support.arrays import Image
from ..support.wording import counted
from ..templates.views import TrainingView
from .odometry import Odometry
from .pinhole import Pinhole
from .start import begin, has_frame
from .views import MAX_VIEWS, cut_views, new_sides

State = Literal["searching", "following", "lost", "done"]

_MAX_KEYFRAMES = 200
"""Three whole turns, and about 300 MB."""
_MAX_GAP_DEG = 45
"""Between neighbouring keyframes. A wider one is a side that passed while the object was lost."""
_MIN_TURN_DEG = 20
"""With less, no point's depth is known."""
_LOOSE = "its corners did not move as one rigid thing"


@dataclass(frozen=True)
class FollowStatus:
    """How far a `Follower` has come.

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


class Follower:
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
        self._known, self._pinhole = known, Pinhole(camera)
        self._taught = np.reshape([view.pose for view in posed_views(known)], (-1, 4, 4))
        self._detector = Detector(model, DetectorSettings(track=False))
        self._odometry: Odometry | None = None
        self._has_frame = False
        self._status = FollowStatus("searching", 0.0, 0, None, f"show the taught side of {name}")

    def feed(self, image: Image) -> FollowStatus:
        """Take the next BGR or grey frame. Raises `MediaError` or `CameraError` for a wrong one."""
        if not self._status.done:
            straight = self._pinhole.straighten(image)
            if self._odometry is None:
                self._search(straight)
            else:
                self._status = self._progress(self._odometry, self._odometry.update(straight))
        return self._status

    def finish(self) -> list[TrainingView]:
        """The views so far, or `TemplateError` with the reason why there are none."""
        name = self._known.name
        if self._odometry is None:
            raise TemplateError(f"{name}: nothing to follow: {self._status.message}")
        if self._status.turned_deg < _MIN_TURN_DEG:
            raise TemplateError(
                f"{name}: it was followed through {self._status.turned_deg:.0f}° only: "
                f"turn it slowly, by at least {_MIN_TURN_DEG}°"
            )
        self._odometry.scene.refine_all(steps=6)
        if not self._has_frame:
            self._odometry.scene.stand_upright()
        if not (views := cut_views(self._odometry.scene, self._pinhole.camera, self._taught)):
            raise TemplateError(f"{name}: {'no new side showed' if len(self._taught) else _LOOSE}")
        return views

    def _search(self, image: Image) -> None:
        name, camera = self._known.name, self._pinhole.camera
        seen = self._detector.detect(image, camera)
        found = next((d for d in seen if d.name == name and isfinite(d.depth_m)), None)
        # Only a side that is joined to the object's frame is found with its bounds.
        if found is None or (self._known.bounds_m and not found.bounds_m):
            return
        if scene := begin(found, self._known, image, camera):
            self._odometry, self._has_frame = Odometry(scene, camera), has_frame(found, self._known)
            self._status = self._progress(self._odometry, seen=True)
        else:
            advice = f"{name} is too small or too plain to follow: bring it closer"
            self._status = FollowStatus("searching", 0.0, 0, None, advice)

    def _progress(self, odometry: Odometry, seen: bool) -> FollowStatus:
        poses = odometry.scene.poses
        gaps_deg = np.diff(np.sort(np.degrees(turns_rad(poses)) % 360), append=360)
        missing_deg = gaps_deg[gaps_deg > _MAX_GAP_DEG].sum()
        whole = odometry.closed and not missing_deg
        turned_deg = 360.0 if whole else min(360 - float(missing_deg or gaps_deg.max()), 359.0)
        widest_deg = float(np.degrees(angles_between(poses, poses[0]).max()))
        if widest_deg < _MIN_TURN_DEG:  # Too little to tell the axis: a roll would count as a turn.
            turned_deg = widest_deg
        count = len(new_sides(poses, self._taught))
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
        return FollowStatus(
            state, turned_deg, count, self._box(odometry) if seen else None, message
        )

    def _box(self, odometry: Odometry) -> Box | None:
        places = self._pinhole.source.pixels(self._pinhole.camera.rays(odometry.body_places))
        places = places[np.isfinite(places).all(1)]
        return Box(*places.min(0).tolist(), *places.max(0).tolist()) if len(places) else None
