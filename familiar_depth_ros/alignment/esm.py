"""Fitting a warp to the frame: robust second-order steps (Benhimane and Malis, 2004) on a pattern.

A step is a small homography of unit coordinates. Its eight parameters move a point (x, y) by
(p0 x + p1 y + p2 - x w, p3 x + p4 y + p5 - y w), where w = p6 x + p7 y.
"""

import numpy as np

from ..support.arrays import Floats, Ints
from ..support.compiled import inlined, kernel
from ..support.least_squares import add_prior, reweigh, solve_step
from .occlusion import hide
from .patterns import CORE, FINE, MEDIUM, OPACITY, SUPPORT, Grids
from .photometry import expect, moments, pattern_of
from .pyramid import Pyramid, sample_buffers, sample_into

# Each parameter's motion along x and along y, as a sign and the powers of x and y.
_MOTIONS = np.array(
    [
        [[1, 1, 0], [0, 0, 0]],
        [[1, 0, 1], [0, 0, 0]],
        [[1, 0, 0], [0, 0, 0]],
        [[0, 0, 0], [1, 1, 0]],
        [[0, 0, 0], [1, 0, 1]],
        [[0, 0, 0], [1, 0, 0]],
        [[-1, 2, 0], [-1, 1, 1]],
        [[-1, 1, 1], [-1, 0, 2]],
    ]
)
_PRIOR_SDS = np.array([0.15, 0.15, 0.5, 0.15, 0.15, 0.5, 0.04, 0.04])
_CORE_PRIOR_SDS = np.array([0.05, 0.05, 0.1, 0.05, 0.05, 0.1, 0.002, 0.002])
"""The middle of an object refines a fit, but says less of perspective than the whole did."""
_INDEPENDENT_SHARE = 0.25
"""Neighbouring residuals are alike, so that only this share of them counts as evidence."""
_SETTLED_POINTS = 0.05


@kernel
def align(
    pyramid: Pyramid,
    grids: Grids,
    templates: Ints,
    warps: Floats,
    planes: Ints,
    hidden_sides: Floats,
    level: int,
    max_steps: int,
) -> Floats:
    """The (n, 3, 3) warps after fitting at one level of detail. The core is fitted in luma."""
    fitted, statistics = warps.copy(), np.empty((3, 5), np.float32)
    sums, system = np.empty((5, 5, 5)), np.empty((9, 9))
    prior_sds = _CORE_PRIOR_SDS if level == CORE else _PRIOR_SDS
    for index, template in enumerate(templates):
        pattern, columns, xs, ys = pattern_of(grids, template, level)
        spacing, warp, colours = grids.spacings[template, level], fitted[index], planes[template]
        if level == CORE:
            colours = 1
        (seen, taps), expected = sample_buffers(len(xs)), np.empty((3, len(xs)), np.float32)
        terms = np.empty((6, len(xs)), np.float32)
        scratch = np.empty((4, len(xs) + 4 * columns + 4), np.float32)
        monomials, travelled = _monomials(xs, ys), np.zeros(8)
        if level != CORE:  # Perspective is drawn towards none, whatever it was.
            travelled[6], travelled[7] = warp[2, 0], warp[2, 1]
        # Glare on a print misleads even the medium level, but a solid's outline is coarse.
        is_print = grids.flat[template] or pattern[OPACITY, 0] > 0.5
        by_detail = level >= (MEDIUM if is_print else FINE)
        for _ in range(max_steps):
            sample_into(pyramid, warp, spacing, xs, ys, taps, seen)
            hide(hidden_sides[index, 0], hidden_sides[index, 1], xs, ys, seen)
            moments(pattern, seen, statistics)
            expect(pattern, seen, statistics, colours, expected)
            _point_terms(columns, spacing, seen, expected, colours, by_detail, scratch, terms)
            _weigh(pattern[SUPPORT], seen[3], scratch[0, : len(xs)], terms)
            _normal_equations(terms, monomials, sums, system)
            add_prior(system, prior_sds, travelled)
            step = solve_step(system)[0]
            if _take_step(warp, step, travelled) < _SETTLED_POINTS * spacing:
                break
    return fitted


@inlined
def _keep_detail(plane: Floats, columns: int, padded: Floats, sums: Floats) -> None:
    """Subtract the mean of 5 × 5 points, and with it shading and glare, which are not fixed."""
    middle = padded[2 * columns + 2 :]
    for i in range(2 * columns + 2):
        padded[i] = middle[len(plane) + i] = 0
    for i in range(len(plane)):
        middle[i] = plane[i]
    _add_five(padded, columns, sums[: len(plane) + 4])
    _add_five(sums, 1, padded[: len(plane)])
    for i in range(len(plane)):
        plane[i] -= padded[i] * np.float32(1 / 25)


@inlined
def _add_five(values: Floats, step: int, out: Floats) -> None:
    b, c, d, e = values[step:], values[2 * step :], values[3 * step :], values[4 * step :]
    for i in range(len(out)):
        out[i] = values[i] + b[i] + c[i] + d[i] + e[i]


@kernel
def _monomials(xs: Floats, ys: Floats) -> Floats:
    """x^i y^j at [i, j], up to the fourth degree."""
    table = np.empty((5, 5, len(xs)), np.float32)
    for point in range(len(xs)):
        table[0, 0, point] = 1
    for i in range(5):
        for j in range(1 if i == 0 else 0, 5 - i):
            lower, factor = (table[i, j - 1], ys) if j else (table[i - 1, 0], xs)
            for point in range(len(xs)):
                table[i, j, point] = lower[point] * factor[point]
    return table


@inlined
def _point_terms(
    columns: int,
    spacing: float,
    seen: Floats,
    expected: Floats,
    planes: int,
    by_detail: bool,
    scratch: Floats,
    terms: Floats,
) -> None:
    """Write the (6, points) gx², gx gy, gy², gx r, gy r and r², summed over the colours.

    g is the mean of both images' gradients, and r the residual.
    """
    points, per_unit = seen.shape[1], np.float32(0.25 / spacing)
    for term in range(6):
        for i in range(points):
            terms[term, i] = 0
    xx, xy, yy = terms[0, columns:], terms[1, columns:], terms[2, columns:]
    xr, yr, rr = terms[3, columns:], terms[4, columns:], terms[5, columns:]
    both, count = scratch[0], points - 2 * columns
    gx, gy, residual = scratch[1, :count], scratch[2, :count], scratch[3, :count]
    left, right, below = both[columns - 1 :], both[columns + 1 :], both[2 * columns :]
    for plane in range(planes):
        for values in (seen[plane], expected[plane]):
            if by_detail:
                _keep_detail(values, columns, scratch[0], scratch[1])
        for i in range(points):
            both[i] = (seen[plane, i] + expected[plane, i]) * per_unit
        known, found = expected[plane, columns:], seen[plane, columns:]
        for i in range(count):
            gx[i], gy[i], residual[i] = right[i] - left[i], below[i] - both[i], known[i] - found[i]
        _add_products(xx, xy, gx, gy)
        _add_products(yy, yr, gy, residual)
        _add_products(rr, xr, residual, gx)


@inlined
def _add_products(squares: Floats, products: Floats, a: Floats, b: Floats) -> None:
    for i in range(len(a)):
        squares[i], products[i] = squares[i] + a[i] * a[i], products[i] + a[i] * b[i]


@inlined
def _weigh(support: Floats, visible: Floats, weights: Floats, terms: Floats) -> None:
    """Multiply the first five terms by each point's robust weight."""
    for i in range(len(support)):
        weights[i] = np.float32(_INDEPENDENT_SHARE) * support[i] * visible[i]
    reweigh(weights, terms[5], 1.0, 2.0)
    for term in range(5):
        for i in range(len(support)):
            terms[term, i] *= weights[i]


@inlined
def _normal_equations(terms: Floats, monomials: Floats, sums: Floats, system: Floats) -> None:
    """Write the (9, 9) system, but for its cost. All of it follows from the terms' moments."""
    for i in range(5):
        for j in range(5 - i):
            xx = xy = yy = xr = yr = np.float32(0)
            for point in range(terms.shape[1]):
                power = monomials[i, j, point]
                xx, xy = xx + power * terms[0, point], xy + power * terms[1, point]
                yy, xr = yy + power * terms[2, point], xr + power * terms[3, point]
                yr += power * terms[4, point]
            sums[i, j, 0], sums[i, j, 1], sums[i, j, 2] = xx, xy, yy
            sums[i, j, 3], sums[i, j, 4] = xr, yr
    for p in range(81):
        system[p // 9, p % 9] = 0
    for p in range(8):
        for axis in range(2):
            sign, i, j = _MOTIONS[p, axis, 0], _MOTIONS[p, axis, 1], _MOTIONS[p, axis, 2]
            system[p, 8] = system[8, p] = system[p, 8] + sign * sums[i, j, 3 + axis]
            for q in range(8):
                for other in range(2):
                    moment = sums[
                        i + _MOTIONS[q, other, 1], j + _MOTIONS[q, other, 2], axis + other
                    ]
                    system[p, q] += sign * _MOTIONS[q, other, 0] * moment


@inlined
def _take_step(warp: Floats, step: Floats, travelled: Floats) -> float:
    """Compose `warp` with the step, keeping warp[2, 2] at 1; the step's largest parameter."""
    for row in range(3):
        a, b, c = warp[row, 0], warp[row, 1], warp[row, 2]
        warp[row, 0] += a * step[0] + b * step[3] + c * step[6]
        warp[row, 1] += a * step[1] + b * step[4] + c * step[7]
        warp[row, 2] += a * step[2] + b * step[5]
    scale, largest = warp[2, 2], 0.0
    for p in range(9):
        warp[p // 3, p % 3] /= scale
    for p in range(8):
        travelled[p] += step[p]
        largest = max(largest, abs(step[p]))
    return largest
