"""Where in the whole map a constellation of observations can have been seen from.

Each rival pose of an observation, taken for one landmark of its name, gives a camera pose. These
seeds are ranked by how many other observations then land near a landmark, and the best are fitted.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ..support.arrays import Floats
from .landmarks import Landmark, Landmarks
from .matching import AMBIGUITY, Belief, Fit, locate
from .observations import UNKNOWN_ANGLE_SD_RAD, Observation
from .residuals import GATE, adjoint, inverse, linearise, propagated

_MOST_SEEDS = 8
"""That are fitted. If the right one is not among so many, the place is ambiguous anyway."""
_TOLERANCE = 0.15, 0.3
"""How far a seed may misplace another object: shares of that one's range, and of their distance."""


class Found(NamedTuple):
    """The best fit, and whether one at another pose is about as good."""

    fit: Fit
    is_ambiguous: bool


class _Seed(NamedTuple):
    rank: float
    support: int
    observation: Observation
    rival: int
    landmark: Landmark
    camera: Floats


def search(observations: Sequence[Observation], landmarks: Landmarks) -> Found | None:
    """The camera pose that explains the most observations, with no prior; None if none does."""
    fits: list[Fit] = []
    tried = 0
    for seed in sorted(_seeds(observations, landmarks), key=lambda seed: -seed.rank):
        if tried == _MOST_SEEDS:
            break
        if any(seed.support < len(fit.matches) for fit in fits):
            continue
        start = _belief(seed)
        if not any(start.distance(fit.belief) < GATE for fit in fits):
            tried += 1
            fits += filter(None, [locate(observations, landmarks, start, is_prior=False)])
    if not fits:
        return None
    best = max(fits, key=lambda fit: fit.merit)
    rivals = (fit for fit in fits if fit.merit > best.merit - AMBIGUITY)
    return Found(best, any(fit.belief.distance(best.belief) > GATE for fit in rivals))


def _seeds(observations: Sequence[Observation], landmarks: Landmarks) -> Iterator[_Seed]:
    """The best few of each observation."""
    named = {o.name: [k for k in landmarks.named(o.name) if not k.gone] for o in observations}
    observations = [each for each in observations if named[each.name]]
    poses = {name: np.array([each.pose for each in same]) for name, same in named.items() if same}
    scales = {name: np.array([each.scale for each in named[name]]) for name in poses}
    trees = {name: cKDTree(each[:, :3, 3]) for name, each in poses.items()}
    points_m = np.array(
        [each.offset @ (*each.position_m * scales[each.name].mean(), 1) for each in observations]
    )
    for index, each in enumerate(observations):
        if each.covariances[0, 3:, 3:].trace() > UNKNOWN_ANGLE_SD_RAD**2:
            continue
        seen = np.tile(each.poses, (len(poses[each.name]), 1, 1, 1))
        seen[..., :3, 3] *= scales[each.name][:, None, None]
        cameras = (poses[each.name][:, None] @ inverse(each.offset @ seen)).reshape(-1, 4, 4)
        misses = np.zeros((len(observations), len(cameras)))
        for other, (point_m, observation) in enumerate(zip(points_m, observations, strict=True)):
            if other != index:
                lengths_m = observation.range_m, np.linalg.norm(point_m - points_m[index])
                distances_m = trees[observation.name].query(cameras[:, :3] @ point_m)[0]
                misses[other] = np.minimum(distances_m / np.dot(_TOLERANCE, lengths_m), 1)
        ranks = (1 - misses**2).sum(0) - np.resize(each.costs, len(cameras)) / GATE
        counts = (misses < 1).sum(0)
        possible = np.repeat([k.may_be(each) for k in named[each.name]], len(each.poses))
        for k in np.flatnonzero(possible)[np.argsort(-ranks[possible])[:_MOST_SEEDS]].tolist():
            row, rival = divmod(k, len(each.poses))
            yield _Seed(ranks[k], counts[k], each, rival, named[each.name][row], cameras[k])


def _belief(seed: _Seed) -> Belief:
    """What the seed's one match says of the camera."""
    observation, landmark = seed.observation, seed.landmark
    seen = inverse(seed.camera @ observation.offset) @ landmark.pose
    _, by_camera, by_object = linearise(seen[None], np.array([landmark.scale]), seen[None])
    noise = observation.covariances[seed.rival] + propagated(by_object[0], landmark.covariance)
    to_camera = adjoint(observation.offset) @ np.linalg.inv(by_camera[0])
    return Belief(seed.camera, propagated(to_camera, noise))
