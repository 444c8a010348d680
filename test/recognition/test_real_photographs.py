"""Real photographs from two viewpoints: Middlebury's motorcycle (Scharstein and others, 2014)."""

import cv2
import numpy as np
import pytest
from skimage import data

from familiar_depth_ros import Camera, Detector, train
from familiar_depth_ros.media.images import write_image

# The calibration that scikit-image gives with the pair.
FOCAL_PX, CX_PX, CY_PX, OFFSET_PX, BASELINE_M = 994.978, 311.193, 254.877, 31.086, 0.193001
SIDE_PX = 80


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """A model of the left photo's tiles that have one depth, their positions, and the right one."""
    left, right, disparities = data.stereo_motorcycle()
    folder, truth = tmp_path_factory.mktemp("tiles"), {}
    for y in range(10, 500 - SIDE_PX, SIDE_PX):
        for x in range(80, 741 - SIDE_PX, SIDE_PX):
            tile = np.s_[y : y + SIDE_PX, x : x + SIDE_PX]
            known = disparities[tile][np.isfinite(disparities[tile])]
            near, z, far = FOCAL_PX * BASELINE_M / (np.percentile(known, [85, 50, 15]) + OFFSET_PX)
            if far < 1.15 * near and left[tile].std((0, 1)).min() > 20:
                (folder / f"tile_{x}_{y}").mkdir()
                write_image(folder / f"tile_{x}_{y}/left.png", left[tile][..., ::-1].copy())
                facts = f"focal_px: {FOCAL_PX}\ndistance_m: {z}\n"
                (folder / f"tile_{x}_{y}/object.yaml").write_text(facts)
                ray = (np.array([x, y]) + (SIDE_PX - 1) / 2 - (CX_PX, CY_PX)) / FOCAL_PX
                truth[f"tile_{x}_{y}"] = np.array([ray[0] * z - BASELINE_M, ray[1] * z, z])
    return Detector(train(folder)), truth, right[..., ::-1].copy()


@pytest.mark.parametrize("zoom", [1.0, 0.6])
def test_what_one_camera_was_shown_the_other_finds_and_ranges(pair, zoom):
    detector, truth, right = pair
    image = cv2.resize(right, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    cx_px, cy_px = (np.array([CX_PX + OFFSET_PX, CY_PX]) + 0.5) * zoom - 0.5
    camera = Camera(*image.shape[1::-1], zoom * FOCAL_PX, zoom * FOCAL_PX, cx_px, cy_px)
    found = detector.detect(image, camera)
    misses_m = np.array([each.position_m - truth[each.name] for each in found])
    depths_m, sds_m = np.array([(each.depth_m, each.depth_sd_m) for each in found]).T
    right_ones = np.linalg.norm(misses_m, axis=1) < 0.1 * depths_m
    assert len(truth) >= 15
    assert right_ones.sum() >= 0.8 * len(truth) and right_ones.mean() >= 0.9
    assert np.median(abs(misses_m[:, 2]) / depths_m) < 0.03
    assert (abs(misses_m[:, 2]) < 2 * sds_m)[right_ones].mean() >= 0.85


def test_none_of_it_is_sure_in_other_photographs(pair):
    for photo in data.astronaut(), data.coffee(), data.chelsea(), data.rocket():
        assert all(found.score < 0.9 for found in pair[0].detect(photo[..., ::-1].copy()))
