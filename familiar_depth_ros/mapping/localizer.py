"""The camera's pose in a map of objects."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import inf, sqrt

import numpy as np

from ..detection import Detection
from ..errors import FamiliarDepthError
from ..geometry.camera import Camera
from ..geometry.pose import Pose
from ..settings import MapSettings
from ..support.arrays import Floats
from .absence import is_in_place
from .candidates import Candidates, recall
from .landmarks import Landmark, Landmarks
from .matching import Belief, Match, locate
from .object_map import ObjectMap
from .observations import Observation, observe
from .odometry import Odometer, Reading
from .pose_filter import PoseFilter
from .residuals import adjoint, in_parent_axes, propagated
from .search import Found, search

_MOST_ANGLE_SD_RAD = 0.3
"""A pose that is less sure of its orientation has no Gaussian covariance, and is withheld."""
_SEARCH_EVERY_S = 0.5
"""While the pose is known, and something steady is in view that the map lacks."""


@dataclass(frozen=True, eq=False)
class Fix:
    """Where the camera is.

    Attributes:
        pose: Its optical frame in the map's.
        covariance: (6, 6), as in ROS: x, y, z, then small turns about the map's x, y and z.
        ids: The map's objects that this frame shows. With none, the pose is carried by odometry.
        map_from_odom: The odometry's frame in the map's; None without odometry.
    """

    pose: Pose
    covariance: Floats
    ids: tuple[int, ...]
    map_from_odom: Pose | None

    @property
    def position_sd_m(self) -> float:
        """The root of the trace of the position's covariance."""
        return sqrt(self.covariance[:3, :3].trace())

    def moved(self, frame: Pose) -> "Fix":
        """That of another frame on the robot, which has this pose in the camera's."""
        lever = np.eye(4)
        lever[:3, 3] = -self.pose.rotation @ frame.position_m
        covariance = propagated(adjoint(lever), self.covariance)
        return replace(self, pose=self.pose @ frame, covariance=covariance)


class Localizer:
    """Finds the camera in a map, which it does not change. It uses no later frames.

    One object that is not where odometry expects it may have been moved, and two that agree with
    each other mean that the robot was. Until other objects decide, the pose is withheld.
    """

    def __init__(self, object_map: ObjectMap, settings: MapSettings | None = None) -> None:
        self.settings = settings or MapSettings()
        self._landmarks = Landmarks(Landmark.loaded(o) for o in object_map.objects if not o.gone)
        self._odometer = Odometer(self.settings)
        self._filter = PoseFilter(self._odometer)
        self._candidates = Candidates()
        self._witnesses: dict[Landmark, None] = {}  # Of the present pose, the latest last.
        self._is_doubted, self._searched_s = False, -inf

    def update(
        self,
        detections: Iterable[Detection],
        camera: Camera | None = None,
        stamp_s: float | None = None,
        camera_pose: Pose | None = None,
        camera_name: str = "",
    ) -> Fix | None:
        """Take in a frame's detections; the camera's pose, or None if it is unknown or ambiguous.

        Args:
            camera: Only a `Mapper` needs it, to tell that an object's place is in view and empty.
            camera_pose: The optical frame in the odometry's. Without it each frame stands alone.
            camera_name: Tells the cameras of one robot apart.
        """
        observations = observe(detections)
        if camera_pose is None:
            found = search(observations, self._landmarks)
            if not (found and self._is_trusted(found)):
                return None
            return _fix(found.fit.belief, found.fit.matches, None)
        if stamp_s is None:
            raise FamiliarDepthError("a frame with a camera pose needs a stamp")
        reading = self._odometer.read(stamp_s, camera_pose, camera_name)
        belief, matches = self._follow(observations, reading, camera)
        if belief is None:
            return None
        map_from_odom = Pose.from_matrix(self._filter.alignment @ self._odometer.correction)
        return _fix(belief, matches, map_from_odom)

    def _follow(
        self, observations: Sequence[Observation], reading: Reading, camera: Camera | None
    ) -> tuple[Belief | None, list[Match]]:
        """The frame's pose unless it is withheld, and its matches with the map."""
        belief, matches, strangers = self._track(observations, reading)
        is_weak = belief is None or len(self._witnesses) < 2
        if strangers and (is_weak or reading.time_s >= self._searched_s + _SEARCH_EVERY_S):
            self._searched_s = reading.time_s
            if self._relocalise(belief, reading):
                belief, matches, strangers = self._track(observations, reading)
        if belief and not matches and (self._is_doubted or self._contradicts(strangers, belief)):
            return None, []
        return belief, matches

    def _track(
        self, observations: Sequence[Observation], reading: Reading
    ) -> tuple[Belief | None, list[Match], list[Match]]:
        """The frame's pose, its matches with the map, and those of the rest with candidates."""
        belief = self._filter.predict(reading)
        matches: list[Match] = []
        if belief and (fit := locate(observations, self._landmarks, belief)):
            self._filter.correct(belief, fit, reading)
            belief, matches, self._is_doubted = fit.belief, fit.matches, False
        for observation, landmark in matches:
            if landmark.last is not reading:
                landmark.note(observation, reading)
            self._witnesses.pop(landmark, None)
            self._witnesses[landmark] = None
        known = dict(matches)
        strangers = [each for each in observations if each not in known]
        return belief, matches, self._candidates.update(strangers, reading, known.values())

    def _relocalise(self, belief: Belief | None, reading: Reading) -> bool:
        """Whether the candidates gave a pose that explains more than the present one does."""
        steady = {each.landmark for each in self._candidates if each.is_steady}
        if belief and len(self._witnesses) > 1 and not steady:
            return False
        strangers = [each.landmark for each in self._candidates]
        strangers = [each for each in strangers if each in steady or each.last is reading]
        seen = recall(strangers + self._seen_since(reading.time_s), reading, self._filter)
        if not (found := search(list(seen), self._landmarks)):
            return False
        matches = found.fit.matches
        if belief:
            firsts_s = [seen[each].first_s for each, _ in matches if seen[each] in strangers]
            against = len(self._seen_since(min(firsts_s, default=reading.time_s)))
            firm = [match for match in matches if seen[match[0]] in steady]
            if not against and not all(is_in_place(*match, belief.pose) for match in firm):
                self._is_doubted = True
            least = 1 if firm and len(self._witnesses) < 2 else 2
            if len(matches) < max(least, against + 1):
                return False
        if not self._is_trusted(found):
            return False
        self._filter.restart(found.fit.belief, reading)
        self._witnesses = dict.fromkeys(landmark for _, landmark in matches)
        self._candidates, self._is_doubted = Candidates(), False
        return True

    def _contradicts(self, strangers: Iterable[Match], belief: Belief) -> bool:
        """Whether this frame and an earlier one show one of the map's objects in another place."""
        return any(
            new.count > 1
            and not self._seen_since(new.first_s)
            and (namesakes := self._landmarks.named(new.name))
            and not any(is_in_place(observation, each, belief.pose) for each in namesakes)
            for observation, new in strangers
        )

    def _seen_since(self, time_s: float) -> list[Landmark]:
        """The landmarks that have borne out the present pose since then."""
        recent = []
        for landmark in reversed(self._witnesses):
            if landmark.last_s < time_s:
                break
            recent.append(landmark)
        return recent

    def _is_trusted(self, found: Found) -> bool:
        """Whether it can stand without a prior."""
        position_sd_m, angle_sd_rad = found.fit.belief.deviations()
        is_sure = position_sd_m <= self.settings.max_fix_sd_m and angle_sd_rad <= _MOST_ANGLE_SD_RAD
        return is_sure and not found.is_ambiguous


def _fix(belief: Belief, matches: Iterable[Match], map_from_odom: Pose | None) -> Fix:
    ids = tuple(landmark.id for _, landmark in matches)
    return Fix(Pose.from_matrix(belief.pose), in_parent_axes(*belief), ids, map_from_odom)
