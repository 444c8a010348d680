"""The map as one least-squares problem over keyframes, odometry and objects.

A keyframe is two nodes: the pose that odometry follows, and the camera, which jitters about it.

A taught size is mostly right, and otherwise may be anything. So a first fit leaves the scales
almost free. A second holds those near 1 that parallax does not contradict, which makes the map as
exact as the user's ruler. The covariances allow for either.
"""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from ..support.arrays import Floats
from .landmarks import SCALE_SD, VIEW_CHANGE, Keyframe, Landmark, view_changes
from .least_squares import Priors, Solution, State, Steps, Views, solve
from .odometry import BIAS_SD
from .residuals import between, in_parent_axes, inverse, whitening

_RULER_SD, _ODDS_OF_A_RIGHT_SIZE = 0.015, 4.0
"""Of the scale of an object whose taught size is right, and the odds of that before any motion."""
_WRONG_SIZE_SD = 1.0
"""Of any other. Were it less, many objects together would pull the whole map towards 1."""
_FIXED, _FREE = 1e5, 1e-3
"""Inverse deviations of a prior that holds a node, and of one that only keeps a leg finite."""
_LEAST_DRIFT = 1e-8 * np.eye(6)
"""Between the keyframes of a parked robot."""
_KEYFRAMES_FOR_A_BIAS = 200
"""So many share one set of odometry's biases, which may thus change on a long drive."""


class Problem:
    """A copy of all that the fit needs, so that it can be solved while the map goes on changing.

    Attributes:
        poses: (n, 4, 4): of the first nodes, which are the keyframes' cameras and the landmarks.
    """

    def __init__(self, landmarks: Iterable[Landmark], origin: Keyframe | None) -> None:
        """The `origin`, if there is one, holds the map's frame; loaded landmarks do too."""
        self.landmarks = [each for each in landmarks if each.observations]
        used = {keyframe for each in self.landmarks for keyframe, _ in each.observations}
        used.update(filter(None, [origin]))
        self.keyframes = sorted(used, key=lambda keyframe: keyframe.reading.number)
        self.poses = np.array([k.pose for k in self.keyframes] + [k.pose for k in self.landmarks])
        self._legs = [each.leg for each in self.keyframes]
        self._scales = [each.scale for each in self.landmarks]
        self._observations = [tuple(each.observations) for each in self.landmarks]
        self._origin = origin

    def solve(self) -> Solution:
        """The last element of each marginal covariance is the variance by parallax alone."""
        count, steps = len(self.keyframes), self._steps()
        start = State(
            np.concatenate([self.poses, self.poses[:count]]),
            np.log([1.0] * count + self._scales + [1.0] * count),
            np.zeros((steps.biases.max() + 1, len(BIAS_SD))),
        )
        priors = self._priors(start.poses)
        free = solve(start, steps, self._views(merged=True), priors)

        # Savage and Dickey: the evidence for a scale of 1 is its posterior over its prior there.
        variances = free.marginal[:, 6, 6] + _RULER_SD**2
        odds = _ODDS_OF_A_RIGHT_SIZE * SCALE_SD / np.sqrt(variances)
        odds *= np.exp(-(free.state.logs**2) / (2 * variances))
        is_new = np.pad([not each.stated for each in self.landmarks], count)
        is_held = is_new & (odds > 1)
        priors.whiten[is_new, 6, 6] = 1 / np.where(is_held, _RULER_SD, _WRONG_SIZE_SD)[is_new]
        held = solve(free.state, steps, self._views(merged=False), priors)

        motions = between(held.state.poses, free.state.poses)
        shifts = np.column_stack([motions, free.state.logs - held.state.logs])
        wider = free.marginal + shifts[:, :, None] * shifts[:, None]
        doubts = np.where(is_held, 1 / (1 + odds), 0.0)[:, None, None]
        marginal = held.marginal + doubts * (wider - held.marginal)
        marginal[:, 6, 6] = free.marginal[:, 6, 6]
        return held._replace(
            local=held.local + doubts * (free.local - held.local), marginal=marginal
        )

    def _steps(self) -> Steps:
        """From each keyframe to its camera, and to the next keyframe of its leg."""
        readings, body = [each.reading for each in self.keyframes], len(self.poses)
        sets = -(-len(readings) // _KEYFRAMES_FOR_A_BIAS)
        unbiased = 0, np.zeros((6, len(BIAS_SD))), np.zeros(6)
        rows = [(body + k, k, np.eye(4), each.jitter, *unbiased) for k, each in enumerate(readings)]
        for k, (last, reading) in enumerate(pairwise(readings), 1):
            if self._legs[k - 1] == self._legs[k]:
                measured, (walk, by_bias) = (
                    inverse(last.pose) @ reading.pose,
                    reading.error_since(last),
                )
                corrected = reading.from_start @ (reading.sums.corrected - last.sums.corrected)
                covariance = in_parent_axes(measured, walk) + _LEAST_DRIFT
                biased = k * sets // len(readings), by_bias, corrected
                rows.append((body + k - 1, body + k, measured, covariance, *biased))
        steps = Steps(*map(np.array, zip(*rows, strict=True)))
        return steps._replace(whiten=whitening(steps.whiten))

    def _views(self, merged: bool) -> Views:
        """Observations of an object from about one place share one vote, as they do an error."""
        index = {keyframe: k for k, keyframe in enumerate(self.keyframes)}
        rows: list[tuple[int, int, float]] = []
        for node, kept in enumerate(self._observations, len(index)):
            cameras = [index[keyframe] for keyframe, _ in kept]
            changes = view_changes(self.poses[cameras, :3, 3] - self.poses[node, :3, 3])
            shares = 1 / np.exp(-changes / VIEW_CHANGE).sum(1)
            rows += [(k, node, share) for k, share in zip(cameras, shares, strict=True)]
        observations = [each for kept in self._observations for _, each in kept]
        if merged:
            observations = [each.merged() for each in observations]
        group = np.arange(len(rows)).repeat([len(each.poses) for each in observations])
        first, second, shares = (np.array(column)[group] for column in zip(*rows, strict=True))
        return Views(
            *(first, second, np.concatenate([each.poses for each in observations])),
            whitening(np.concatenate([each.covariances for each in observations])),
            *(group, np.concatenate([each.costs for each in observations]), shares),
        )

    def _priors(self, poses: Floats) -> Priors:
        whiten = np.tile(np.diag([0] * 6 + [1 / SCALE_SD]), (len(poses), 1, 1))
        # On every node of a large map, such priors would together hold it where it is.
        whiten[np.flatnonzero(np.diff(self._legs, prepend=-1)), :6, :6] = _FREE * np.eye(6)
        priors = Priors(poses.copy(), np.zeros(len(poses)), whiten)
        if self._origin:
            node = len(self.poses) + self.keyframes.index(self._origin)
            priors.poses[node], whiten[node] = self._origin.reading.pose, _FIXED * np.eye(7)
        for node, landmark in enumerate(self.landmarks, len(self.keyframes)):
            if landmark.stated:
                stated = Landmark.loaded(landmark.stated)
                priors.poses[node], priors.logs[node] = stated.pose, np.log(stated.scale)
                whiten[node] = whitening(stated.covariance)
        return priors
