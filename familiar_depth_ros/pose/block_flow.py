"""The small homography that is left between a rendering and an image, from their pixels.

Each block of pixels gets a shift by Lucas and Kanade's equations, with a brightness, contrast and
blur of its own, so that shade and defocus do not move it. The homography is a robust fit to those
shifts, in which a hidden block counts for nothing.
"""

import numpy as np

from ..support.arrays import Bytes, Floats
from ..support.compiled import inlined, kernel
from ..support.least_squares import add_equations, add_prior, cauchy, solve_step
from ..support.linear import product

_FEWEST_PIXELS = 12
_MID_GREY = 128.0
"""Taken off before summing, so that single precision is enough."""
_NOISE_VARIANCE = 0.5
"""Rounding and compression, in squared grey levels: no block fits better, except by chance."""
_GAIN_SD, _BLUR_SD_PX2 = 0.3, 0.5
"""How far a block's contrast and blur are expected to differ from those of the whole."""
_SHIFT_SD_PX = 30.0
"""Only keeps the equations of a blank block solvable."""
_ALONG_EDGE_SHARE = 0.05
"""Of what a block says across its main edge. A straight edge says nothing of a shift along it, but
its steps from pixel to pixel seem to say this much."""
_OUTLIER_SDS = 3.0
_REWEIGHTINGS = 4
_START_SD = 0.05
"""Of each parameter, in face sizes: holds what no block speaks of where the coarse fit put it."""
_NEIGHBOUR_SIZES = 0.22
"""In half diagonals of the face: reaches the next block."""
_SAFETY = 2.0
"""A factor on the variance: blocks share errors of the camera's, such as those of its JPEG."""
_X, _Y, _SHIFT_X, _SHIFT_Y, _XX, _XY, _YY, _BLUR = range(8)


@kernel
def block_shifts(rendered: Floats, inside: Bytes, seen: Floats, side_px: int) -> Floats:
    """(blocks, 8): each usable block's middle, its shift, the shift's information matrix, and the
    variance of the blur that `seen` has more than `rendered`, all in pixels."""
    height, width = seen.shape
    columns, rows = (width - 3) // side_px + 1, (height - 3) // side_px + 1
    sums, middles = np.zeros((rows * columns, 6, 6)), np.zeros((rows * columns, 2))
    terms, ones = np.empty((6, side_px**2), np.float32), np.ones(side_px**2, np.float32)
    for block in range(len(sums)):
        top, left, count = 1 + block // columns * side_px, 1 + block % columns * side_px, 0
        sum_x = sum_y = 0
        for y in range(top, min(top + side_px, height - 1)):
            for x in range(left, min(left + side_px, width - 1)):
                if inside[y, x] and not np.isnan(seen[y, x]):
                    west, east, own = rendered[y, x - 1], rendered[y, x + 1], rendered[y, x]
                    north, south = rendered[y - 1, x], rendered[y + 1, x]
                    terms[0, count], terms[1, count] = (west - east) / 2, (north - south) / 2
                    terms[2, count] = (west + east + north + south) / 2 - 2 * own
                    terms[3, count], terms[4, count] = own - _MID_GREY, 1
                    terms[5, count] = seen[y, x] - _MID_GREY
                    count, sum_x, sum_y = count + 1, sum_x + x, sum_y + y
        add_equations(sums[block], terms, ones[:count])
        middles[block, 0], middles[block, 1] = sum_x / count + 0.5, sum_y / count + 0.5
    known = found = 1e-9
    for block in range(len(sums)):
        pixels = max(sums[block, 4, 4], 1.0)
        known += np.sqrt(max(sums[block, 3, 3] - sums[block, 3, 4] ** 2 / pixels, 0))
        found += np.sqrt(max(sums[block, 5, 5] - sums[block, 5, 4] ** 2 / pixels, 0))
    shifts, used = np.empty((len(sums), 8)), 0
    for block in range(len(sums)):
        if sums[block, 4, 4] >= _FEWEST_PIXELS:
            shifts[used, _X], shifts[used, _Y] = middles[block, 0], middles[block, 1]
            used += _solve_block(sums[block], found / known, shifts[used])
    return shifts[:used]


@kernel
def _solve_block(sums: Floats, usual_gain: float, out: Floats) -> bool:
    """Regress the image on the two gradients, the Laplacian, the rendering and 1."""
    count, travelled = sums[4, 4], np.array([0.0, 0.0, 0.0, -usual_gain])
    sds = np.array([_SHIFT_SD_PX, _SHIFT_SD_PX, _BLUR_SD_PX2 * usual_gain, _GAIN_SD * usual_gain])
    add_prior(sums, sds, travelled)
    solution, inverse, left = solve_step(sums)
    variance, gain = max(left, 0) / (count - 5) + _NOISE_VARIANCE, solution[3]
    # Whatever hides the face has no reason to follow the rendering's contrast.
    scale = min(gain, usual_gain) ** 2 / variance
    scale /= inverse[0, 0] * inverse[1, 1] - inverse[0, 1] ** 2
    out[_SHIFT_X], out[_SHIFT_Y] = solution[0] / gain, solution[1] / gain
    xx, xy, yy = scale * inverse[1, 1], -scale * inverse[0, 1], scale * inverse[0, 0]
    middle, spread = (xx + yy) / 2, np.sqrt((xx - yy) ** 2 / 4 + xy * xy)
    spurious = min(middle - spread, _ALONG_EDGE_SHARE * (middle + spread))
    out[_XX], out[_XY], out[_YY] = xx - spurious, xy, yy - spurious
    out[_BLUR] = solution[2] / gain
    return bool(gain > usual_gain / 4)


@kernel
def fit_flow(shifts: Floats, corners_px: Floats) -> tuple[Floats, Floats, float, float, float]:
    """How far the (4, 2) corners move, the (8, 8) covariance of that, the mean extra blur, the
    mean square of the bending that no homography explains, and that one's noise, all in pixels."""
    middle_x = (corners_px[0, 0] + corners_px[2, 0]) / 2
    middle_y = (corners_px[0, 1] + corners_px[2, 1]) / 2
    size_px = np.hypot(corners_px[0, 0] - middle_x, corners_px[0, 1] - middle_y)
    bases = np.zeros((2 * len(shifts) + 8, 8))
    for k in range(len(shifts) + 4):
        points, row = (corners_px, k) if k < 4 else (shifts, k - 4)
        x, y = (points[row, 0] - middle_x) / size_px, (points[row, 1] - middle_y) / size_px
        for axis, along in enumerate((x, y)):
            motion = bases[2 * k + axis]
            motion[3 * axis], motion[3 * axis + 1], motion[3 * axis + 2] = x, y, 1
            motion[6], motion[7] = along * x, along * y
    flow, covariance, scatter, blur = np.zeros((len(bases), 1)), np.zeros((8, 8)), 1.0, 0.0
    misses = np.empty((len(shifts), 3))
    for _ in range(_REWEIGHTINGS):
        system = np.zeros((9, 9))
        squares, count, sharpness, blur = 0.0, 0.0, 1e-9, 0.0
        for k in range(len(shifts)):
            dx, dy, xx, xy, yy = shifts[k, _SHIFT_X:_BLUR]
            u, v = 2 * k + 8, 2 * k + 9
            miss_x, miss_y = dx - flow[u, 0], dy - flow[v, 0]
            squared_sds = xx * miss_x**2 + 2 * xy * miss_x * miss_y + yy * miss_y**2
            weight = cauchy(squared_sds, _OUTLIER_SDS**2 * scatter)
            squares, count = squares + weight * squared_sds, count + 2 * weight
            misses[k, 0], misses[k, 1] = (
                weight * (xx * miss_x + xy * miss_y),
                weight * (xy * miss_x + yy * miss_y),
            )
            misses[k, 2] = weight * (xx + yy)
            sharpness, blur = sharpness + xx + yy, blur + (xx + yy) * shifts[k, _BLUR]
            for i in range(8):
                by_x = weight * (xx * bases[u, i] + xy * bases[v, i])
                by_y = weight * (xy * bases[u, i] + yy * bases[v, i])
                system[i, 8] += by_x * dx + by_y * dy
                for j in range(8):
                    system[i, j] += by_x * bases[u, j] + by_y * bases[v, j]
        for i in range(8):
            system[i, i] += scatter / (_START_SD * size_px) ** 2
        step, covariance, _ = solve_step(system)
        flow, blur = product(bases, step.reshape(8, 1)), blur / sharpness
        scatter = max(squares / max(count - 8, 1), 1.0)
    at_corners = bases[:8].copy()
    covariance = product(product(at_corners, covariance), at_corners.T.copy())
    for i in range(64):
        covariance[i // 8, i % 8] *= _SAFETY * scatter
    bending, noise = _bending(shifts, misses, _NEIGHBOUR_SIZES * size_px)
    return flow[:8].copy(), covariance, blur, bending, noise * scatter


@inlined
def _bending(shifts: Floats, misses: Floats, reach_px: float) -> tuple[float, float]:
    """The covariance of neighbouring blocks' misses, which noise does not bias, and its deviation.

    `misses` is (blocks, 3): each one's x and y times its information, and that information's trace.
    """
    products, total, pairs = 0.0, 1e-9, 1
    for k in range(len(shifts)):
        for j in range(k):
            if np.hypot(shifts[k, _X] - shifts[j, _X], shifts[k, _Y] - shifts[j, _Y]) < reach_px:
                root = np.sqrt(misses[k, 2] * misses[j, 2]) + 1e-9
                products += (misses[k, 0] * misses[j, 0] + misses[k, 1] * misses[j, 1]) / root
                total, pairs = total + root, pairs + 1
    return max(products / total, 0.0), np.sqrt(pairs) / total
