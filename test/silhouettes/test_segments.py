import cv2
import numpy as np
import pytest
import skimage.data
import skimage.measure

from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.silhouettes.segments import segment
from familiar_depth_ros.silhouettes.windows import SIDE_PX, WindowCutter


def obvious_segments(pixels, scale, min_size):
    index = np.arange(pixels.size // 3).reshape(pixels.shape[:2])
    colours = pixels.reshape(-1, 3).astype(float)
    pairs = [*zip(index[:, :-1].flat, index[:, 1:].flat, strict=True)]
    pairs += zip(index[:-1].flat, index[1:].flat, strict=True)
    edges = [(round(np.linalg.norm(colours[a] - colours[b]) * 4) / 4, a, b) for a, b in pairs]
    edges.sort(key=lambda edge: edge[0])
    labels, internal = index.ravel().copy(), np.zeros(index.size)
    for first_pass in True, False:
        for weight, a, b in edges:
            ends = labels[[a, b]]
            sizes = np.bincount(labels)[ends]
            similar = weight <= min(internal[ends] + scale / sizes)
            if ends[0] != ends[1] and (similar if first_pass else min(sizes) < min_size):
                labels[labels == ends[1]], internal[ends[0]] = ends[0], weight
    return labels


@pytest.mark.parametrize("photo", ["astronaut", "coffee", "chelsea"])
def test_segments_equal_the_published_algorithm(photo):
    pixels = cv2.resize(getattr(skimage.data, photo)(), (28, 20), interpolation=cv2.INTER_AREA)
    ours = segment(pixels, scale=61.3, min_size_px=5, most=1000).labels.ravel()
    expected = obvious_segments(pixels, 61.3, 5)
    assert len(set(zip(ours, expected, strict=True))) == len(set(ours)) == len(set(expected)) > 10


@pytest.mark.parametrize("side_px", [30, 100, 300, 1300])
def test_a_box_of_any_size_has_30_to_50_connected_segments(side_px):
    image = cv2.resize(skimage.data.astronaut(), (2 * side_px,) * 2, interpolation=cv2.INTER_AREA)
    window = WindowCutter(image).cut(Box(*np.multiply(side_px, (0.5, 0.5, 1.5, 1.5))))
    labels = segment(window.pixels).labels
    assert 30 <= labels.max() + 1 <= 50
    assert skimage.measure.label(labels + 1, connectivity=1).max() == labels.max() + 1


def test_borders_count_the_neighbouring_pixels():
    segments = segment(cv2.resize(skimage.data.coffee(), (SIDE_PX, SIDE_PX)))
    labels, expected = segments.labels, np.zeros_like(segments.borders)
    np.add.at(expected, (labels[:, 1:], labels[:, :-1]), 1)
    np.add.at(expected, (labels[1:], labels[:-1]), 1)
    np.fill_diagonal(expected, 0)
    np.testing.assert_array_equal(segments.borders, expected + expected.T)


def test_a_window_is_half_as_large_again_and_has_a_rim_only_where_the_image_goes_on():
    cutter = WindowCutter(np.zeros((200, 300), np.uint8))
    window = cutter.cut(Box(100, 80, 140, 120))
    assert window.area == (90, 70, 150, 130)
    assert window.bounds(window.inside) == pytest.approx(window.box, abs=1)
    assert window.rim.sum() == 4 * SIDE_PX - 4
    rim = cutter.cut(Box(-20, 80, 40, 120)).rim
    assert rim[:, -1].all() and not rim[1:-1, 0].any()
