"""Which observation is which landmark, and the camera pose that explains them all."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..pose.solver import solve_pose
from ..support.arrays import Floats
from .landmarks import Landmark, Landmarks
from .observations import Observation
from .residuals import (
    GATE,
    adjoint,
    between,
    inverse,
    linearise,
    propagated,
    robust_weights,
    whitening,
)

AMBIGUITY = 8.0
"""In squared deviations: an explanation that is less far behind has more than 1 chance in 50."""
_REACH = 0.6
"""A landmark is sought within this share of the range, which allows for an unknown scale."""
_LINEAR_WITHIN_RAD = 0.03
"""One step corrects a pose that is so nearly right."""
_LEAST_INFORMATION = 1e-4 * np.eye(6)
"""Keeps a pose finite along what no object tells, such as the way round a can."""

Match = tuple[Observation, Landmark]


class Belief(NamedTuple):
    """A camera's (4, 4) pose, and its (6, 6) covariance in the camera's own frame."""

    pose: Floats
    covariance: Floats

    def deviations(self) -> list[float]:
        """The roots of the traces: of the position in metres, and of the orientation in radians."""
        return np.sqrt(self.covariance.diagonal().reshape(2, 3).sum(1)).tolist()

    def distance(self, other: "Belief") -> float:
        """In squared deviations."""
        error = between(self.pose, other.pose)
        return float(error @ np.linalg.solve(self.covariance + other.covariance, error))


class Fit(NamedTuple):
    """A camera pose that explains some observations.

    Attributes:
        merit: `GATE` for each match, less what the residuals and the choice of rival poses cost.
        rows: (n, 6, 7): each match's [J r] at the pose, whitened and robustly weighted.
    """

    belief: Belief
    matches: list[Match]
    merit: float
    rows: Floats


class Pairs:
    """Matches that may be right, with one row for each rival pose of each."""

    def __init__(self, matches: Sequence[Match], camera: Floats) -> None:
        """The noise of each row is worked out once, for a camera at about this pose."""
        self.matches = matches
        counts = [len(observation.poses) for observation, _ in matches]
        self._ends = np.cumsum([0, *counts]).tolist()
        self._measured = np.concatenate([each.poses for each, _ in matches])
        self._costs = np.concatenate([each.costs for each, _ in matches])
        self._backs = inverse(np.array([each.offset for each, _ in matches])).repeat(counts, 0)
        self._objects = np.array([each.pose for _, each in matches]).repeat(counts, 0)
        self._scales = np.array([each.scale for _, each in matches]).repeat(counts)
        self._carry = adjoint(self._backs)
        self._residuals, self._by_camera, by_object = self._linearise(camera)
        uncertain = np.array([each.covariance for _, each in matches]).repeat(counts, 0)
        noises = np.concatenate([each.covariances for each, _ in matches])
        self._noises = noises + propagated(by_object, uncertain)

    def assign(self, covariance: Floats, even_twins: bool = False) -> list[int]:
        """The matches that pass the gate for so uncertain a camera, nearest first and one to one.

        An observation that two landmarks explain about equally well gets neither, unless
        `even_twins` is set.
        """
        spreads = self._noises + propagated(self._by_camera, covariance)
        solved = np.linalg.solve(spreads, self._residuals[..., None])[..., 0]
        costs = (self._residuals * solved).sum(1) + self._costs
        best = np.minimum.reduceat(costs, self._ends[:-1])
        ranked = [(best[k], k, *self.matches[k]) for k in best.argsort().tolist() if best[k] < GATE]
        chosen, taken = [], set[Observation | Landmark]()
        for cost, k, observation, landmark in ranked:
            if observation in taken or landmark in taken:
                continue
            taken.add(observation)
            if even_twins or not any(
                same is observation and other not in taken and rival < cost + AMBIGUITY
                for rival, j, same, other in ranked
                if j != k
            ):
                taken.add(landmark)
                chosen.append(k)
        return chosen

    def fit(self, chosen: list[int], start: Floats, prior: Belief | None, steps: int) -> Fit | None:
        """The pose that best explains the chosen matches, less those that then fail the gate."""
        whiten = whitening(self._noises)
        prior_rows = np.zeros((6, 7))
        if prior:
            prior_rows[:, :6] = whitening(prior.covariance)

        def weigh(camera: Floats) -> tuple[Floats, Floats]:
            residuals, by_camera, _ = self._linearise(camera)
            rows = whiten @ np.concatenate([by_camera, -residuals[..., None]], 2)
            costs = (rows[..., 6] ** 2).sum(1) + self._costs
            best = [
                self._ends[k] + costs[self._ends[k] : self._ends[k + 1]].argmin() for k in chosen
            ]
            weights = robust_weights(costs[best] - self._costs[best])
            return rows[best] * np.sqrt(weights)[:, None, None], costs[best]

        def evidence(camera: Floats) -> Floats:
            if prior:
                prior_rows[:, 6] = prior_rows[:, :6] @ between(camera, prior.pose)
            rows = np.vstack([*weigh(camera)[0], prior_rows])
            rows[:, :3], rows[:, 3:6] = (
                rows[:, :3] @ camera[:3, :3].T,
                rows[:, 3:6] @ camera[:3, :3].T,
            )
            system = rows.T @ rows
            system[:6, :6] += _LEAST_INFORMATION
            return system

        while chosen:
            pose = solve_pose(start, [evidence], steps, overshoot=1.0).pose
            rows, costs = weigh(pose)
            if costs.max() < GATE:
                jacobian = np.vstack([*rows, prior_rows])[:, :6]
                belief = Belief(pose, np.linalg.inv(jacobian.T @ jacobian + _LEAST_INFORMATION))
                matches = [self.matches[k] for k in chosen]
                return Fit(belief, matches, float((GATE - costs).sum()), rows)
            chosen = [k for k in chosen if k != chosen[costs.argmax()]]
        return None

    def _linearise(self, camera: Floats) -> tuple[Floats, Floats, Floats]:
        seen = self._backs @ (inverse(camera) @ self._objects)
        residuals, by_camera, by_object = linearise(seen, self._scales, self._measured)
        return residuals, by_camera @ self._carry, by_object


def pair_up(observations: Iterable[Observation], landmarks: Landmarks, at: Belief) -> Pairs | None:
    """Each observation with the landmarks of its name that are anywhere near it; None for none."""
    position_sd_m, angle_sd_rad = at.deviations()
    matches = []
    for each in observations:
        point_m = each.offset[:3] @ each.poses[0, :, 3]
        lever_m = float(np.sqrt(point_m @ point_m))
        radius_m = _REACH * each.range_m + 4 * (position_sd_m + min(angle_sd_rad, 0.5) * lever_m)
        near = landmarks.near(at.pose[:3, :3] @ point_m + at.pose[:3, 3], radius_m)
        matches += [(each, landmark) for landmark in near if landmark.may_be(each)]
    return Pairs(matches, at.pose) if matches else None


def locate(
    observations: Sequence[Observation], landmarks: Landmarks, start: Belief, is_prior: bool = True
) -> Fit | None:
    """Match the observations as seen from about `start`, and fit the camera's pose to them.

    Args:
        is_prior: `start` is knowledge of its own, and not merely a guess from these observations.
    """
    pairs = pair_up(observations, landmarks, start)
    if not (pairs and (chosen := pairs.assign(start.covariance))):
        return None
    steps = 1 if start.deviations()[1] < _LINEAR_WITHIN_RAD else 4
    return pairs.fit(chosen, start.pose, start if is_prior else None, steps)
