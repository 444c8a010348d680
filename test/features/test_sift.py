import cv2
import numpy as np
import pytest
from skimage import data

from familiar_depth_ros.features.scale_space import GREY_LEVEL, blur_stack
from familiar_depth_ros.features.sift import SiftSettings, extract_features

ALL_POINTS = (100, 100)


def ours(grey):
    features = extract_features(grey, SiftSettings(), ALL_POINTS)
    return features.frames[:, :2] - 0.5, features.descriptors.astype(np.float32)


def opencvs(grey):
    points, descriptors = cv2.SIFT_create().detectAndCompute(grey, None)
    return cv2.KeyPoint_convert(points), descriptors


def correct_matches(extract, first, second, warp):
    """Their number, and their share of all that pass Lowe's ratio test."""
    (here, known), (there, seen) = extract(first), extract(second)
    pairs = cv2.BFMatcher().knnMatch(known, seen, k=2)
    kept = np.array([(a.queryIdx, a.trainIdx) for a, b in pairs if a.distance < 0.8 * b.distance])
    misses_px = here[kept[:, 0]] @ warp[:, :2].T + warp[:, 2] - there[kept[:, 1]]
    correct = np.hypot(*misses_px.T) < 3
    return correct.sum(), correct.mean()


@pytest.mark.parametrize("photo", ["camera", "coffee", "astronaut"])
@pytest.mark.parametrize("angle_deg, zoom, squeeze", [(30, 1, 1), (100, 0.6, 1), (10, 1, 0.75)])
def test_matches_are_as_many_and_as_sure_as_opencvs(photo, angle_deg, zoom, squeeze):
    first = getattr(data, photo)()
    first = first if first.ndim == 2 else cv2.cvtColor(first, cv2.COLOR_RGB2GRAY)
    warp = np.diag([1, squeeze]) @ cv2.getRotationMatrix2D((256, 220), angle_deg, zoom)
    second = cv2.warpAffine(cv2.GaussianBlur(first, (0, 0), 0.7), warp, (600, 512))
    second = np.clip(0.8 * second + np.random.default_rng(0).normal(10, 2, second.shape), 0, 255)
    count, share = correct_matches(ours, first, second.astype(np.uint8), warp)
    their_count, their_share = correct_matches(opencvs, first, second.astype(np.uint8), warp)
    assert count >= 0.9 * their_count
    assert share >= their_share - 0.05


@pytest.mark.parametrize("sigma_px", [2.0, 5.0, 11.0])
def test_a_blob_is_found_at_its_centre_and_size(sigma_px):
    y, x = np.mgrid[:160, :200] + 0.5
    blob = 200 * np.exp(-((x - 90.3) ** 2 + (y - 70.8) ** 2) / (2 * sigma_px**2))
    frames = extract_features(blob.astype(np.uint8), SiftSettings(), ALL_POINTS).frames
    nearest = frames[np.hypot(frames[:, 0] - 90.3, frames[:, 1] - 70.8).argmin()]
    assert nearest[:2] == pytest.approx((90.3, 70.8), abs=0.05 * sigma_px)
    assert nearest[2] == pytest.approx(0.89 * sigma_px, rel=0.1)


def test_a_busy_half_takes_no_points_from_a_faint_one():
    noise = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 1, (160, 320)), (0, 0), 1.5)
    image = np.clip(128 + noise * np.repeat([250, 80], 160), 0, 255).astype(np.uint8)
    x = extract_features(image, SiftSettings(), (2, 2)).frames[:, 0]
    assert len(x) < 150
    assert 0.35 < (x > 160).mean() < 0.65


def test_only_features_on_the_mask_are_kept():
    mask = np.zeros((512, 512), bool)
    mask[100:300, 200:400] = True
    frames = extract_features(data.camera(), SiftSettings(), ALL_POINTS, mask).frames
    assert len(frames) > 100
    assert (abs(frames[:, :2] - (300, 200)) <= 101).all()


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (11, 11), (100, 100)])
def test_a_flat_or_tiny_image_has_no_features(shape):
    features = extract_features(np.full(shape, 90, np.uint8), SiftSettings(), ALL_POINTS)
    assert features.descriptors.shape == (0, 128)


@pytest.mark.parametrize("sigma_px", [0.6, 1.35, 2.14])
def test_the_blur_is_opencvs(sigma_px):
    image = np.random.default_rng(0).integers(0, 256, (13, 41), np.uint8)
    side = 2 * int(2.6 * sigma_px + 0.5) + 1
    exact = image.astype(np.float32)
    expected = cv2.GaussianBlur(exact, (side, side), sigma_px, borderType=cv2.BORDER_REPLICATE)
    errors = blur_stack(image, 1.1, sigma_px)[0] / GREY_LEVEL - expected
    assert abs(errors).max() < 0.03
    assert abs(errors.mean()) < 0.01


def test_strips_give_the_features_of_the_whole(monkeypatch):
    noise = np.random.default_rng(0).integers(0, 255, (230, 40), np.uint8)
    grey, found = cv2.resize(noise, (200, 1151)), []
    for strip_px in 10**9, 1:
        monkeypatch.setattr("familiar_depth_ros.features.sift._MAX_STRIP_PX", strip_px)
        frames = extract_features(grey, SiftSettings(), (3, 8)).frames
        found.append(frames[np.lexsort((frames[:, 3].round(1), frames[:, 2], frames[:, 0]))])
    assert len(found[0]) > 300
    # Rounding may move a gradient to the next bin, which turns a feature by a degree or two.
    assert (abs(found[0] - found[1]) < (0.001, 0.001, 0.001, 0.05)).all()
