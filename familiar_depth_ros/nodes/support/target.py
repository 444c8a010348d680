"""One steady instance of one object, as `target_pose` and as a TF frame with a fixed name."""

from collections.abc import Sequence
from dataclasses import replace
from math import degrees, dist, hypot, inf, radians

import numpy as np
from geometry_msgs.msg import PoseStamped
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from ...detection import Detection
from ...geometry.pose import Pose
from ...geometry.rotations import turn_between
from ...messages.detections import is_oriented, stamp_ns, to_pose
from ...pose.hypotheses import modulo_symmetry
from ..settings import TargetSettings
from . import frames
from .displays import is_placed
from .managed import ManagedNode, is_heard
from .messages import RESULTS, message_class

# A lost target is recognised within this share of its distance, which is a turn of 14°.
_FURTHEST_JUMP = 0.25
# From one frame to the next, a pose may change by its noise, and by what a brisk robot can do.
_NOISE_RAD, _FASTEST_TURN_RADPS = radians(10), radians(90)
_NOISE_IN_DISTANCES, _FASTEST_MPS = 0.1, 2.0


class TargetChoice:
    """Takes the nearest instance, and stays with it: a robot must not swerve between two docks."""

    def __init__(self) -> None:
        self._last: Detection | None = None
        self._others: list[Detection] = []
        self._seen_s = -inf

    def choose(
        self, instances: Sequence[Detection], stamp_s: float, hold_s: float
    ) -> Detection | None:
        """The target among one frame's instances of its object, all with a position.

        None if it is not among them, until it has been missing for `hold_s`.
        """
        last = self._last
        chosen = last and next((each for each in instances if each.id and each.id == last.id), None)
        if not chosen and last and 0 <= stamp_s - self._seen_s <= hold_s:
            chosen = self._returned(last, instances)
        elif not chosen:
            chosen = min(instances, key=lambda each: hypot(*each.position_m), default=None)
        if chosen:
            self._last, self._seen_s = chosen, stamp_s
            self._others = [each for each in instances if each is not chosen]
        return chosen

    def _returned(self, last: Detection, instances: Sequence[Detection]) -> Detection | None:
        """The instance near the target's last place that is not one of its former neighbours."""
        neighbours = {other.id for other in self._others if other.id}
        reach_m = _FURTHEST_JUMP * hypot(*last.position_m)
        candidates = [
            each
            for each in instances
            if each.id not in neighbours
            and _apart_m(each, last) < min([reach_m, *(_apart_m(each, o) for o in self._others)])
        ]
        return min(candidates, key=lambda each: _apart_m(each, last), default=None)


class JumpGate:
    """Withholds a pose that no motion explains, such as a flip between two that look alike.

    The new pose passes only when the old one has not been seen for `hold_s`.
    """

    def __init__(self) -> None:
        self._passed: Detection | None = None
        self._passed_s = self._seen_s = -inf

    def admit(self, target: Detection, stamp_s: float, hold_s: float) -> Detection | None:
        """The target, a symmetric one turned to look as before; None if it has jumped."""
        step_s, self._seen_s = stamp_s - self._seen_s, stamp_s
        if self._passed and step_s >= 0:
            expected = _expected_pose(self._passed, target)
            if target.symmetry and target.pose and is_oriented(self._passed):
                pose = target.symmetry.nearest(target.pose, expected)
                target = replace(target, position_m=pose.position_m, orientation=pose.orientation)
            if stamp_s - self._passed_s <= hold_s and self._has_jumped(target, expected, step_s):
                return None
        self._passed, self._passed_s = target, stamp_s
        return target

    def _has_jumped(self, target: Detection, expected: Pose, step_s: float) -> bool:
        turn_rad = _FASTEST_TURN_RADPS * step_s
        reach_m = (_NOISE_IN_DISTANCES + turn_rad) * hypot(*expected.position_m)
        if dist(target.position_m, expected.position_m) > reach_m + _FASTEST_MPS * step_s:
            return True
        if not (target.pose and self._passed and self._passed.pose):
            return False
        turn = turn_between(expected.rotation, target.pose.rotation)
        return bool(np.linalg.norm(turn) > _NOISE_RAD + turn_rad)


class TargetOutput:
    """Publishes the pose of the node's `target`, in the frames in which it is seen."""

    def __init__(self, node: ManagedNode) -> None:
        self._node = node
        self._poses = node.create_lifecycle_publisher(PoseStamped, "target_pose", RESULTS)
        self._tf = node.create_lifecycle_publisher(TFMessage, "/tf", RESULTS)
        self._frame_prefix = frames.prefix_of(node.get_namespace())
        self._name, self._choice = "", TargetChoice()
        self._gate = JumpGate()

    @property
    def is_wanted(self) -> bool:
        """Whether there is a target, and anyone who listens for it."""
        settings = self._node.settings[TargetSettings]
        in_tf = bool(settings.target_frame) and is_heard(self._tf)
        return bool(settings.target) and (in_tf or is_heard(self._poses))

    def check_name(self, names: Sequence[str]) -> None:
        """Warn if `target` is not among the model's names, so that nothing will be published."""
        target = self._node.settings[TargetSettings].target
        if target and target not in names:
            self._node.problems.report(
                f"the target {target!r} is not among the model's objects: {', '.join(names)}"
            )
        elif not target and is_heard(self._poses):
            self._node.problems.report("target_pose is subscribed to: set the parameter target")

    def publish(self, detections: Sequence[Detection], header: Header, fixed_frame: str) -> None:
        """From all of one frame's detections."""
        settings = self._node.settings[TargetSettings]
        if settings.target != self._name:
            self._name, self._choice = settings.target, TargetChoice()
            self._gate = JumpGate()
        instances = [each for each in detections if each.name == self._name and is_placed(each)]
        stamp_s, hold_s = stamp_ns(header) / 1e9, settings.target_hold_s
        target = self._choice.choose(instances, stamp_s, hold_s)
        if not (target and self._is_certain(target, settings.target_max_sd_deg)):
            return
        if (target := self._gate.admit(target, stamp_s, hold_s)) is None:
            self._node.problems.report("the target is withheld, since its pose has jumped")
            return
        self._poses.publish(PoseStamped(header=header, pose=to_pose(target, message_class)))
        if settings.target_frame:
            name = self._frame_prefix + settings.target_frame
            transform = frames.transform(target, header, name, fixed_frame)
            self._tf.publish(TFMessage(transforms=[transform]))

    def _is_certain(self, target: Detection, max_sd_deg: float) -> bool:
        """Whether its orientation is certain enough for outputs that carry no covariance."""
        if target.symmetry:  # The gate holds one of the poses that look alike.
            target = modulo_symmetry(target, target.symmetry, None)
        sd_deg = degrees(target.angle_sd_rad) if is_oriented(target) else inf
        if sd_deg <= max_sd_deg or max_sd_deg == 180:
            return True
        state = f"uncertain by {sd_deg:.0f}°" if sd_deg < inf else "unknown"
        self._node.problems.report(
            f"the target is withheld, since its orientation is {state} (see target_max_sd_deg)"
        )
        return False


def _expected_pose(earlier: Detection, now: Detection) -> Pose:
    """The earlier pose in the present camera's frame, as far as the camera's motion is known."""
    pose = earlier.pose or Pose(earlier.position_m)
    if earlier.camera_pose and now.camera_pose:
        return now.camera_pose.inverse() @ earlier.camera_pose @ pose
    return pose


def _apart_m(now: Detection, earlier: Detection) -> float:
    return dist(now.position_m, _expected_pose(earlier, now).position_m)
