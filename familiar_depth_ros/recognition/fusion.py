"""Fusing votes by kernel smoothing and mode seeking (Chen and Liu, section 3.3)."""

from typing import NamedTuple

import numpy as np

from ..support.arrays import Floats, Ints
from ..support.compiled import inlined, kernel

_SHIFTS = 4
_MAX_PROBES = 256


class Modes(NamedTuple):
    """The peaks of the smoothed votes. A vote counts towards one of them only.

    Attributes:
        leaders: (m,): the vote at the densest place in each.
        densities: (m,): the sum of its votes' weights under the kernel.
        means: (m, p): their payloads' mean, weighted likewise.
    """

    leaders: Ints
    densities: Floats
    means: Floats


def seek_modes(
    groups: Ints,
    centres_px: Floats,
    reaches_px: Floats,
    traits: Floats,
    weights: Floats,
    payloads: Floats,
) -> Modes:
    """Mean shift with Epanechnikov's kernel, within each group of n votes.

    Args:
        groups: (n,), from 0: votes of different groups are never fused.
        centres_px: (n, 2): where each vote puts the object.
        reaches_px: (n,): the kernel's radius for centres, which grows with the object.
        traits: (n, d): the other components, each in units of the kernel's radius.
        weights: (n,).
        payloads: (n, p): what is to be averaged.
    """
    order = np.argsort(groups, kind="stable")
    votes = (
        np.bincount(groups + 1, minlength=1).cumsum(),
        np.ascontiguousarray(np.hstack([centres_px, traits])[order].T, np.float32),
        reaches_px[order].astype(np.float32),
        weights[order].astype(np.float32),
    )
    densest_first = np.lexsort((-_densities(*votes), groups[order]))
    leaders, densities, means = _seek(*votes, densest_first, np.asarray(payloads[order], float))
    return Modes(order[leaders], densities, means)


@kernel
def _densities(starts: Ints, places: Floats, reaches_px: Floats, weights: Floats) -> Floats:
    """At each vote. In a large group a sample finds the dense places; the rest wait their turn."""
    densities, scratch = weights.copy(), np.empty_like(weights)
    mode = np.empty(len(places), np.float32)
    for group in range(len(starts) - 1):
        first, end = starts[group], starts[group + 1]
        pulls = scratch[: end - first]
        for vote in range(first, end, len(pulls) // _MAX_PROBES + 1):
            _move_to(mode, places, vote)
            densities[vote] = _pull(
                places, first, weights[first:end], mode, reaches_px[vote], pulls
            )
    return densities


@kernel
def _seek(
    starts: Ints, places: Floats, reaches_px: Floats, weights: Floats, order: Ints, payloads: Floats
) -> tuple[Ints, Floats, Floats]:
    leaders, densities = np.empty(len(weights), np.int64), np.empty(len(weights))
    means, count = np.zeros(payloads.shape), 0
    mode, scratch = np.empty(len(places), np.float32), np.empty_like(weights)
    for group in range(len(starts) - 1):
        first, size = starts[group], starts[group + 1] - starts[group]
        free, pulls = weights[first : first + size], scratch[:size]
        for turn in range(first, first + size):
            vote = order[turn] - first
            if free[vote] <= 0:
                continue
            _move_to(mode, places, first + vote)
            density = _pull(places, first, free, mode, reaches_px[first + vote], pulls)
            for _ in range(_SHIFTS if density > free[vote] else 0):
                _shift(places, first, pulls, density, mode)
                density = _pull(places, first, free, mode, reaches_px[first + vote], pulls)
            for member in range(size):
                if pulls[member] > 0:
                    free[member] = 0
                    for k in range(payloads.shape[1]):
                        means[count, k] += pulls[member] / density * payloads[first + member, k]
            leaders[count], densities[count] = first + vote, density
            count += density > 0
    return leaders[:count], densities[:count], means[:count]


@inlined
def _move_to(mode: Floats, places: Floats, vote: int) -> None:
    for axis in range(len(mode)):
        mode[axis] = places[axis, vote]


@inlined
def _pull(
    places: Floats, first: int, weights: Floats, mode: Floats, reach_px: float, pulls: Floats
) -> float:
    """Write each vote's weight under the kernel at `mode`, and return their sum."""
    pulls[:] = 1
    for axis in range(len(mode)):
        scale, values = np.float32(1 / reach_px if axis < 2 else 1), places[axis, first:]
        for vote in range(len(pulls)):
            pulls[vote] -= ((values[vote] - mode[axis]) * scale) ** 2
    total = np.float32(0)
    for vote in range(len(pulls)):
        pulls[vote] = weights[vote] * max(pulls[vote], np.float32(0))
        total += pulls[vote]
    return total


@inlined
def _shift(places: Floats, first: int, pulls: Floats, density: float, mode: Floats) -> None:
    for axis in range(len(mode)):
        total, values = np.float32(0), places[axis, first:]
        for vote in range(len(pulls)):
            total += pulls[vote] * values[vote]
        mode[axis] = total / density
