"""The small homography that is left between a rendering and an image, from their pixels.

Each block of pixels gets a shift by Lucas and Kanade's equations, with a brightness, contrast and
blur of its own, so that shade and defocus do not move it. The homography is a robust fit to those
shifts, in which a hidden block counts for nothing.
"""

import numpy as np

from ..support.arrays import Bytes, Floats
from ..support.compiled import inlined, kernel
from ..support.linear import invert, product

_FEWEST_PIXELS = 12
_MID_GREY = 128.0
"""Taken off before summing, so that single precision is enough."""
_NOISE_VARIANCE = 0.5
"""Rounding and compression, in squared grey levels: no block fits better, except by chance."""
_GAIN_SD, _BLUR_SD_PX2 = 0.3, 0.5
"""How far a block's contrast and blur are expected to differ from those of the whole."""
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
    sums = np.zeros((rows * columns, 6, 8))
    terms = np.empty((8, side_px * side_px), np.float32)
    for block in range(len(sums)):
        top, left, count = 1 + block // columns * side_px, 1 + block % columns * side_px, 0
        for y in range(top, min(top + side_px, height - 1)):
            for x in range(left, min(left + side_px, width - 1)):
                if inside[y, x] and not np.isnan(seen[y, x]):
                    west, east, own = rendered[y, x - 1], rendered[y, x + 1], rendered[y, x]
                    north, south = rendered[y - 1, x], rendered[y + 1, x]
                    terms[0, count], terms[1, count] = (west - east) / 2, (north - south) / 2
                    terms[2, count] = (west + east + north + south) / 2 - 2 * own
                    terms[3, count], terms[4, count] = own - _MID_GREY, 1
                    terms[5, count] = seen[y, x] - _MID_GREY
                    terms[6, count], terms[7, count] = x + 0.5, y + 0.5
                    count += 1
        for i in range(6):
            for j in range(i, 8 if i == 4 else 6):
                total = np.float32(0)
                for k in range(count):
                    total += terms[i, k] * terms[j, k]
                sums[block, i, j] = total
            for j in range(i):
                sums[block, i, j] = sums[block, j, i]
    known = found = 1e-9
    for block in range(len(sums)):
        pixels = max(sums[block, 4, 4], 1.0)
        known += np.sqrt(max(sums[block, 3, 3] - sums[block, 3, 4] ** 2 / pixels, 0))
        found += np.sqrt(max(sums[block, 5, 5] - sums[block, 5, 4] ** 2 / pixels, 0))
    shifts, used = np.empty((len(sums), 8)), 0
    for block in range(len(sums)):
        if sums[block, 4, 4] >= _FEWEST_PIXELS:
            used += _solve_block(sums[block], found / known, shifts[used])
    return shifts[:used]


@inlined
def _solve_block(sums: Floats, usual_gain: float, out: Floats) -> bool:
    """Regress the image on the two gradients, the Laplacian, the rendering and 1."""
    count, normal, moments = sums[4, 4], sums[:5, :5].copy(), sums[:5, 5:6].copy()
    gain_prior = 1 / (_GAIN_SD * usual_gain) ** 2
    normal[0, 0] += 1e-3
    normal[1, 1] += 1e-3
    normal[2, 2] += 1 / (_BLUR_SD_PX2 * usual_gain) ** 2
    normal[3, 3] += gain_prior
    moments[3, 0] += gain_prior * usual_gain
    inverse = invert(normal)
    solution, left = product(inverse, moments), sums[5, 5] + gain_prior * usual_gain**2
    for i in range(5):
        left -= solution[i, 0] * moments[i, 0]
    variance, gain = max(left, 0) / (count - 5) + _NOISE_VARIANCE, solution[3, 0]
    # Whatever hides the face has no reason to follow the rendering's contrast.
    scale = min(gain, usual_gain) ** 2 / variance
    scale /= inverse[0, 0] * inverse[1, 1] - inverse[0, 1] ** 2
    out[_X], out[_Y] = sums[4, 6] / count, sums[4, 7] / count
    out[_SHIFT_X], out[_SHIFT_Y] = solution[0, 0] / gain, solution[1, 0] / gain
    xx, xy, yy = scale * inverse[1, 1], -scale * inverse[0, 1], scale * inverse[0, 0]
    middle, spread = (xx + yy) / 2, np.sqrt((xx - yy) ** 2 / 4 + xy * xy)
    spurious = min(middle - spread, _ALONG_EDGE_SHARE * (middle + spread))
    out[_XX], out[_XY], out[_YY] = xx - spurious, xy, yy - spurious
    out[_BLUR] = solution[2, 0] / gain
    return bool(gain > usual_gain / 4)


@kernel
def fit_flow(shifts: Floats, corners_px: Floats) -> tuple[Floats, Floats, float, float]:
    """How far the (4, 2) corners move, the (8, 8) covariance of that, the mean extra blur, and
    the mean square of the bending that no homography explains, all in pixels."""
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
        normal, moments = np.zeros((8, 8)), np.zeros((8, 1))
        squares, count, sharpness, blur = 0.0, 0.0, 1e-9, 0.0
        for k in range(len(shifts)):
            dx, dy, xx, xy, yy = shifts[k, _SHIFT_X:_BLUR]
            u, v = 2 * k + 8, 2 * k + 9
            miss_x, miss_y = dx - flow[u, 0], dy - flow[v, 0]
            squared_sds = xx * miss_x**2 + 2 * xy * miss_x * miss_y + yy * miss_y**2
            weight = 1 / (1 + squared_sds / (_OUTLIER_SDS**2 * scatter))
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
                moments[i, 0] += by_x * dx + by_y * dy
                for j in range(8):
                    normal[i, j] += by_x * bases[u, j] + by_y * bases[v, j]
        for i in range(8):
            normal[i, i] += scatter / (_START_SD * size_px) ** 2
        covariance, blur = invert(normal), blur / sharpness
        flow = product(bases, product(covariance, moments))
        scatter = max(squares / max(count - 8, 1), 1.0)
    at_corners = bases[:8].copy()
    covariance = product(product(at_corners, covariance), at_corners.T.copy())
    for i in range(64):
        covariance[i // 8, i % 8] *= _SAFETY * scatter
    return flow[:8].copy(), covariance, blur, _bending(shifts, misses, _NEIGHBOUR_SIZES * size_px)


@inlined
def _bending(shifts: Floats, misses: Floats, reach_px: float) -> float:
    """The covariance of neighbouring blocks' misses, to which noise adds nothing.

    `misses` is (blocks, 3): each one's x and y times its information, and that information's trace.
    """
    products, total = 0.0, 1e-9
    for k in range(len(shifts)):
        for j in range(k):
            if np.hypot(shifts[k, _X] - shifts[j, _X], shifts[k, _Y] - shifts[j, _Y]) < reach_px:
                root = np.sqrt(misses[k, 2] * misses[j, 2]) + 1e-9
                products += (misses[k, 0] * misses[j, 0] + misses[k, 1] * misses[j, 1]) / root
                total += root
    return max(products / total, 0.0)
