"""Robust Gauss–Newton over a graph of poses, on SciPy's sparse LU.

Each node has seven unknowns, a small motion and a log scale. After them come sets of odometry's
biases. Of the rival edges of a group, each step uses the one that fits best (a max-mixture).
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from ..support.arrays import Floats, Ints
from .odometry import BIAS_SD
from .residuals import between, inverse, linearise, robust_weights, stepped, transposed

_SLIP = 4.0
"""In deviations. Beyond it odometry pulls no harder (Huber), but it still spreads a loop's gap."""
_MOST_STEPS, _MOST_LOG_STEP = 12, 0.5
_BIAS_CORRELATION = 0.995
"""Of one set of biases with the next: they change by a tenth of their deviation."""
_SETTLED_GAIN = 1e-3
"""In squared deviations for each node."""
_SAMPLES, _SAMPLES_AT_ONCE = 64, 8
"""Draws from the posterior, which give each deviation to 9 % in time that is linear in the map."""


class Steps(NamedTuple):
    """Odometry: node `second` is at `measured` from node `first`, and then moves with the biases.

    Attributes:
        whiten: (n, 6, 6).
        biases: Which set of them each step has.
        by_bias: (n, 6, 8): the motion of `second` for a unit of each.
        corrected: (n, 6): that which `measured` already holds.
    """

    first: Ints
    second: Ints
    measured: Floats
    whiten: Floats
    biases: Ints
    by_bias: Floats
    corrected: Floats


class Views(NamedTuple):
    """Observations of node `second` from node `first`. Those of one `group` are rivals.

    Attributes:
        costs: Of choosing each rival, in squared deviations.
        shares: Of a full vote.
    """

    first: Ints
    second: Ints
    measured: Floats
    whiten: Floats
    group: Ints
    costs: Floats
    shares: Floats


class Priors(NamedTuple):
    """Each node's expected pose and log scale, and the (7, 7) that whitens its error."""

    poses: Floats
    logs: Floats
    whiten: Floats


class State(NamedTuple):
    """The unknowns: poses (n, 4, 4), log scales (n,) and sets of biases (m, 8)."""

    poses: Floats
    logs: Floats
    biases: Floats


class Solution(NamedTuple):
    """The unknowns, and how well they are known.

    Attributes:
        local: (n, 7, 7): the covariance of each node if all others are known.
        marginal: (n, 7, 7): its covariance in the graph as a whole.
        bias_covariance: (8, 8): that of the last set of biases.
    """

    state: State
    local: Floats
    marginal: Floats
    bias_covariance: Floats


def solve(state: State, steps: Steps, views: Views, priors: Priors) -> Solution:
    """The nearest minimum from that start."""
    count = len(state.poses)
    nodes = np.arange(count + 1)
    by_node = sparse.bsr_matrix((priors.whiten, nodes[:-1], nodes))
    linear = sparse.block_diag([by_node, _bias_prior(len(state.biases))])
    for _ in range(_MOST_STEPS):
        errors = np.column_stack([between(priors.poses, state.poses), state.logs - priors.logs])
        blocks, residuals = zip(
            _step_rows(steps, state),
            _view_rows(views, state),
            (linear.tocsr(), linear @ np.append(errors, state.biases)),
            strict=True,
        )
        jacobian = sparse.vstack(blocks, "csr")
        jacobian.eliminate_zeros()
        hessian, gradient = (jacobian.T @ jacobian).tocsc(), jacobian.T @ np.hstack(residuals)
        factors = splu(hessian, "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
        change = -factors.solve(gradient)
        motions = change[: 7 * count].reshape(-1, 7)
        state = State(
            stepped(state.poses, motions[:, :6]),
            state.logs + motions[:, 6].clip(-_MOST_LOG_STEP, _MOST_LOG_STEP),
            state.biases + change[7 * count :].reshape(state.biases.shape),
        )
        if -gradient @ change < _SETTLED_GAIN * count:
            break
    random, marginal = np.random.default_rng(0), np.zeros((count, 7, 7))
    for _ in range(_SAMPLES // _SAMPLES_AT_ONCE):
        noise = jacobian.T @ random.standard_normal((jacobian.shape[0], _SAMPLES_AT_ONCE))
        draws = factors.solve(noise)[: 7 * count].reshape(count, 7, -1)
        marginal += draws @ transposed(draws) / _SAMPLES
    last = np.eye(len(gradient), len(BIAS_SD), len(BIAS_SD) - len(gradient))
    local = np.linalg.inv(_diagonal_blocks(hessian, count))
    return Solution(state, local, marginal, factors.solve(last)[-len(BIAS_SD) :])


def _bias_prior(count: int) -> sparse.csr_matrix:
    """Whitens so many sets of biases, which follow each other as a Gauss–Markov process."""
    stiffness = np.append(1.0, np.full(count - 1, (1 - _BIAS_CORRELATION**2) ** -0.5))
    chain = sparse.eye(count) - _BIAS_CORRELATION * sparse.eye(count, k=-1)
    return sparse.kron(sparse.diags(stiffness) @ chain, sparse.diags(1 / BIAS_SD), "csr")


def _step_rows(steps: Steps, state: State) -> tuple[sparse.csr_matrix, Floats]:
    """The whitened and weighted Jacobian and residuals of odometry."""
    shifts = (steps.by_bias @ state.biases[steps.biases, :, None])[..., 0] - steps.corrected
    seen = inverse(state.poses[steps.first]) @ state.poses[steps.second]
    residuals, by_first, by_second = linearise(
        seen, np.ones(len(seen)), stepped(steps.measured, shifts)
    )
    by_second = by_second[..., :6]
    parts = [by_first, by_second, -by_second @ steps.by_bias, residuals[..., None]]
    rows = steps.whiten @ np.concatenate(parts, 2)
    lengths = np.linalg.norm(rows[..., -1], axis=1)
    rows *= np.sqrt(_SLIP / np.maximum(lengths, _SLIP))[:, None, None]
    bias_columns = 7 * len(state.poses) + len(BIAS_SD) * steps.biases
    starts = [(7 * steps.first, 6), (7 * steps.second, 6), (bias_columns, len(BIAS_SD))]
    return _scattered(rows, starts, state)


def _view_rows(views: Views, state: State) -> tuple[sparse.csr_matrix, Floats]:
    """Likewise, of the best rival of each observation."""
    seen = inverse(state.poses)[views.first] @ state.poses[views.second]
    residuals, *parts = linearise(seen, np.exp(state.logs[views.second]), views.measured)
    rows = views.whiten @ np.concatenate([*parts, residuals[..., None]], 2)
    squared = (rows[..., -1] ** 2).sum(1)
    order = np.lexsort((squared + views.costs, views.group))
    best = order[np.flatnonzero(np.diff(views.group, prepend=-1))]
    rows = rows[best] * np.sqrt(robust_weights(squared[best]) * views.shares[best])[:, None, None]
    return _scattered(rows, [(7 * views.first[best], 6), (7 * views.second[best], 7)], state)


def _scattered(
    rows: Floats, starts: list[tuple[Ints, int]], state: State
) -> tuple[sparse.csr_matrix, Floats]:
    """J and r from blocks (n, 6, k + 1) of [J r], and each part's first columns and width."""
    columns = np.hstack([first[:, None] + np.arange(width) for first, width in starts])
    ends = columns.shape[1] * np.arange(6 * len(rows) + 1)
    shape = 6 * len(rows), 7 * len(state.poses) + state.biases.size
    jacobian = sparse.csr_matrix(
        (rows[..., :-1].ravel(), columns.repeat(6, 0).ravel(), ends), shape
    )
    return jacobian, rows[..., -1].ravel()


def _diagonal_blocks(matrix: sparse.csc_matrix, count: int) -> Floats:
    """(count, 7, 7): the first of them."""
    blocks = np.zeros((count, 7, 7))
    for offset in range(7):
        diagonal, rows = matrix.diagonal(offset)[: 7 * count].reshape(-1, 7), np.arange(7 - offset)
        blocks[:, rows, rows + offset] = blocks[:, rows + offset, rows] = diagonal[:, rows]
    return blocks
