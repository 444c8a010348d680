"""When the whole map is fitted again, and how the result gets back into it."""

from concurrent.futures import Executor, Future
from math import inf

import numpy as np

from ..support.arrays import Floats
from .graph import Problem
from .landmarks import Keyframe, Landmark, Landmarks
from .least_squares import Solution
from .odometry import Reading
from .pose_filter import PoseFilter
from .residuals import adjoint, in_parent_axes, inverse, propagated

_PAUSE_S, _PAUSE_FOR_A_KEYFRAME_S = 1.0, 0.1
"""Between two fits. It grows with the map, so that they take a constant share of the time."""
_RECURRING_SHARE = 0.25
"""Of the best observation's variance. It comes from the template, and is alike from all sides."""


class Adjuster:
    """Fits the landmarks and their keyframes.

    Attributes:
        origin: The frame at which a new map began.
        is_stale: Something was seen that the last fit did not have.
    """

    def __init__(
        self, landmarks: Landmarks, pose_filter: PoseFilter, executor: Executor | None
    ) -> None:
        self._landmarks, self._filter, self._executor = landmarks, pose_filter, executor
        self.origin: Keyframe | None = None
        self.is_stale = False
        self._running: tuple[Problem, Future[Solution]] | None = None
        self._due_s = -inf
        self._newest: tuple[Reading, Floats] | None = None

    def start(self, time_s: float = inf) -> None:
        """Begin a fit if one is due by then. Without a time, it is made at once in this thread."""
        if not self.is_stale or self._running or time_s < self._due_s:
            return
        problem, self.is_stale = Problem(self._landmarks, self.origin), False
        if not problem.landmarks:
            return
        pause_s = _PAUSE_S + _PAUSE_FOR_A_KEYFRAME_S * len(problem.keyframes)
        self._due_s = problem.keyframes[-1].reading.time_s + pause_s
        if self._executor and time_s < inf:
            self._running = problem, self._executor.submit(problem.solve)
        else:
            self._running = problem, Future()
            self._running[1].set_result(problem.solve())

    def start_over(self) -> None:
        """The map has changed so much that a running fit is void, and the next one cannot wait."""
        self._running, self.is_stale, self._due_s = None, True, -inf

    def finish(self, wait: bool) -> tuple[Floats, set[Keyframe | Landmark]] | None:
        """Write a finished fit back; how its last keyframe moved, (4, 4), and what it held."""
        if not (self._running and (wait or self._running[1].done())):
            return None
        (problem, future), self._running = self._running, None
        solution, count = future.result(), len(problem.keyframes)
        if not np.isfinite(solution.state.poses.sum() + solution.marginal.sum()):
            return None  # The map as it stands is users' data, and must outlast a fit that fails.
        for keyframe, pose in zip(problem.keyframes, solution.state.poses, strict=False):
            keyframe.pose = pose
        for node, landmark in enumerate(problem.landmarks, count):
            if not landmark.is_rigid:
                self._adjust(landmark, solution, node)
        self._newest = problem.keyframes[-1].reading, solution.marginal[count - 1, :6, :6]
        correction = solution.state.poses[count - 1] @ inverse(problem.poses[count - 1])
        self._filter.alignment = correction @ self._filter.alignment
        self._filter.replace_bias(solution.state.biases[-1], solution.bias_covariance)
        return correction, {*problem.keyframes, *problem.landmarks}

    def drift(self, reading: Reading) -> Floats:
        """(6, 6): how far the map around this camera may be off, in the camera's frame."""
        known = self._newest or (self.origin and (self.origin.reading, np.zeros((6, 6))))
        if not known or known[0].run != reading.run:
            return np.zeros((6, 6))
        carry = adjoint(inverse(reading.pose) @ known[0].pose)
        return propagated(carry, known[1]) + self._filter.drift(reading, known[0])

    def _adjust(self, landmark: Landmark, fitted: Solution, node: int) -> None:
        pose = landmark.pose = fitted.state.poses[node]
        landmark.scale = float(np.exp(fitted.state.logs[node]))
        keyframe, best = min(
            landmark.observations, key=lambda each: each.observation.spreads[0].trace()
        )
        variances = in_parent_axes(pose, fitted.marginal[node, :6, :6]).diagonal()
        variances = (
            variances + _RECURRING_SHARE * in_parent_axes(keyframe.pose, best.spreads[0]).diagonal()
        )
        landmark.variances = np.append(variances, fitted.marginal[node, 6, 6])
        landmark.covariance = (fitted.local[node] + fitted.local[node].T) / 2
        if landmark.stated:  # The drift of the path that first mapped it is no part of this fit.
            stated = Landmark.loaded(landmark.stated)
            shared = stated.variances - stated.local_variances()
            landmark.variances = np.fmax(landmark.variances, shared + landmark.local_variances())
