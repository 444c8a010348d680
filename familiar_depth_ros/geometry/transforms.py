"""A tree of frames over time, as tf2 keeps it, for nodes, bags and trajectory files alike."""

from array import array
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf, isfinite
from threading import RLock

import numpy as np

from ..errors import LateTransformError, TransformError
from .pose import Pose
from .rotations import from_rotation_vector, make_pose, turn_between

OPTICAL_IN_BODY = Pose(orientation=(-0.5, 0.5, -0.5, 0.5))
"""An optical frame (x right, y down, z ahead) in its body frame (x ahead, y left, z up)."""

_SAME_STAMP_S = 1e-3
"""Files round their stamps, so the first and the last pose hold for this much longer."""
_LONGEST_GAP_S = 1.5
"""Bridges a publisher of 1 Hz. Over a longer gap, a straight line is no longer a fair guess."""
_REORDERED_S = 1.0
"""A transform may arrive this much out of order. An older one shows that time has started anew."""
_MAX_MOVING_FRAMES = 1000
"""Trackers publish a frame for each new id. Beyond this, the longest silent one is dropped."""
_UPWARD_COSINE = 0.5
"""The z axis of a body frame that is tilted by up to 60° still points up."""


@dataclass
class _Edge:
    """A frame's poses in its parent, seven numbers for each stamp. A static one has no stamps."""

    parent: str
    stamps_s: "array[float]" = field(default_factory=lambda: array("d"))
    numbers: "array[float]" = field(default_factory=lambda: array("d"))

    def pose(self, index: int) -> Pose:
        x, y, z, qx, qy, qz, qw = self.numbers[7 * index : 7 * index + 7]
        return Pose((x, y, z), (qx, qy, qz, qw))


class TransformBuffer:
    """Stores transforms, and composes and interpolates them. Threads may share it.

    Attributes:
        restarts: How often a frame's stamps have jumped back, as when a bag loops or a simulation
            is reset. Poses from before a restart cannot be compared with those after it.
    """

    def __init__(self, history_s: float = 10.0) -> None:
        """Each moving frame keeps its newest `history_s`, which may be infinite."""
        self.restarts = 0
        self._history_s = history_s
        self._static: dict[str, _Edge] = {}
        self._moving: dict[str, _Edge] = {}
        self._optical: set[tuple[str, str]] = set()
        self._lock = RLock()

    def add(self, parent: str, child: str, pose: Pose, stamp_s: float | None = None) -> None:
        """Store the pose of `child` in `parent`. Without a stamp it holds at all times."""
        parent, child = parent.lstrip("/"), child.lstrip("/")
        numbers = array("d", (*pose.position_m, *pose.orientation))
        if stamp_s is not None and not isfinite(stamp_s):
            raise TransformError(f"the transform from {parent} to {child} has the stamp {stamp_s}")
        with self._lock:
            edge = self._moving.pop(child, None)
            if stamp_s is None:
                self._static[child] = _Edge(parent, numbers=numbers)
                return
            self._static.pop(child, None)
            if edge and stamp_s < edge.stamps_s[-1] - _REORDERED_S:
                edge, self.restarts = None, self.restarts + 1
            if edge is None or edge.parent != parent:
                edge = _Edge(parent)
            self._moving[child] = edge
            if len(self._moving) > _MAX_MOVING_FRAMES:
                del self._moving[next(iter(self._moving))]
            stamps_s = edge.stamps_s
            start = bisect_left(stamps_s, stamp_s)
            stop = start + (start < len(stamps_s) and stamps_s[start] == stamp_s)
            stamps_s[start:stop] = array("d", [stamp_s])
            edge.numbers[7 * start : 7 * stop] = numbers
            expired = bisect_left(stamps_s, stamps_s[-1] - self._history_s)
            del stamps_s[:expired], edge.numbers[: 7 * expired]

    def lookup(self, target: str, source: str, stamp_s: float) -> Pose:
        """The pose of `source` in `target` at that time. It is never extrapolated.

        Raises:
            LateTransformError: A transform on the way has not reached that time yet.
            TransformError: The frames are not connected at that time. The message says why.
        """
        target, source = target.lstrip("/"), source.lstrip("/")
        with self._lock:
            up, down = list(self._ancestors(source)), list(self._ancestors(target))
            if up[-1] != down[-1]:
                raise TransformError(self._why_apart(target, source, down[-1], up[-1]))
            while up and down and up[-1] == down[-1]:
                del up[-1], down[-1]
            return self._compose(down, stamp_s).inverse() @ self._compose(up, stamp_s)

    def camera_pose(self, fixed_frame: str, image_frame: str, stamp_s: float) -> Pose:
        """As `lookup`, but it also raises `TransformError` if the image's frame is not optical.

        With a body frame in its place, every position in the world would be wrong.
        """
        fixed_frame, image_frame = fixed_frame.lstrip("/"), image_frame.lstrip("/")
        if not image_frame:
            raise TransformError("the images have no frame_id, so TF cannot place their camera")
        with self._lock:
            pose = self.lookup(fixed_frame, image_frame, stamp_s)
            # Judged only once, because a hand-held camera may look up later.
            if (fixed_frame, image_frame) not in self._optical:
                self._check_optical(fixed_frame, image_frame, pose)
                self._optical.add((fixed_frame, image_frame))
            return pose

    def _check_optical(self, fixed_frame: str, frame: str, pose: Pose) -> None:
        if "optical" in frame.lower():
            return
        cause = f"the images' frame {frame} is not an optical frame (x right, y down, z ahead)"
        for child, edge in self._static.items():
            if edge.parent == frame and np.allclose(
                edge.pose(0).rotation, OPTICAL_IN_BODY.rotation, atol=0.01
            ):
                raise TransformError(f"{cause}: give them the frame_id {child}")
        is_level = fixed_frame != frame and "optical" not in fixed_frame.lower()
        if is_level and pose.rotation[2, 2] > _UPWARD_COSINE:
            raise TransformError(
                f"{cause}, as its z axis points up in {fixed_frame}: give them a frame that is, "
                "with 'optical' in its name"
            )

    def _edge(self, child: str) -> _Edge | None:
        return self._moving.get(child) or self._static.get(child)

    def _ancestors(self, frame: str) -> Iterator[str]:
        """The frame, its parent, and so on to the root."""
        passed = [frame]
        yield frame
        while edge := self._edge(passed[-1]):
            if edge.parent in passed:
                loop = " → ".join([*passed[passed.index(edge.parent) :], edge.parent])
                raise TransformError(f"TF has a loop: {loop}")
            passed.append(edge.parent)
            yield edge.parent

    def _why_apart(self, target: str, source: str, target_root: str, source_root: str) -> str:
        edges = self._static | self._moving
        frames = {*edges, *(edge.parent for edge in edges.values())}
        if not frames:
            return "TF has no transforms"
        if source not in frames:
            return f"TF has no frame {source}"
        if target not in frames:
            return f"TF has no frame {target}; above {source} it ends at {source_root}"
        return (
            f"TF does not connect {source} to {target}: "
            f"their trees end at {source_root} and at {target_root}"
        )

    def _compose(self, chain: list[str], stamp_s: float) -> Pose:
        """The pose of the chain's first frame in the parent of its last."""
        matrix = np.eye(4)
        for child in chain:
            edge = self._moving.get(child) or self._static[child]
            pose = _interpolate(edge, child, stamp_s) if edge.stamps_s else edge.pose(0)
            matrix = pose.matrix @ matrix
        return Pose.from_matrix(matrix)


def _interpolate(edge: _Edge, child: str, stamp_s: float) -> Pose:
    """Along a straight line and the shortest arc, as tf2 does."""
    stamps_s, name = edge.stamps_s, f"the transform {edge.parent} → {child}"
    index = bisect_left(stamps_s, stamp_s)
    since_s = stamp_s - stamps_s[index - 1] if index else inf
    until_s = stamps_s[index] - stamp_s if index < len(stamps_s) else inf
    gap_s = since_s + until_s
    if gap_s > _LONGEST_GAP_S and min(since_s, until_s) <= _SAME_STAMP_S:
        return edge.pose(index - (since_s < until_s))
    if index == len(stamps_s):
        raise LateTransformError(f"{name} ends {since_s:.3f} s before the image's stamp")
    if index == 0:
        raise TransformError(f"{name} begins {until_s:.3f} s after the image's stamp")
    before, after = edge.pose(index - 1), edge.pose(index)
    if gap_s > _LONGEST_GAP_S and before != after:
        raise TransformError(f"{name} has a gap of {gap_s:.3f} s around the image's stamp")
    share, start, end = since_s / gap_s, before.matrix[:3, 3], after.matrix[:3, 3]
    rotation = from_rotation_vector(share * turn_between(before.rotation, after.rotation))
    return Pose.from_matrix(make_pose(rotation @ before.rotation, start + share * (end - start)))
