"""Right angles in templates, and what they do for the depth."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from familiar_depth_ros import Camera, Detector, Model, train
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.media.images import write_image
from familiar_depth_ros.objects import Template
from familiar_depth_ros.reconstruction.right_angles import find_right_angle

CAMERA = Camera(640, 480, 500, 500, 319.5, 239.5)
INTRINSICS = np.array([[500, 0, 320], [0, 500, 240], [0, 0, 1.0]])
SIDE_M, SIDE_PX = 0.2, 200


def cover():
    """Upright blocks of colour."""
    random, picture = np.random.default_rng(0), np.full((SIDE_PX, SIDE_PX, 3), 230, np.uint8)
    for x, y, width, height in random.integers((0, 0, 10, 10), (170, 170, 70, 70), (30, 4)):
        picture[y : y + height, x : x + width] = random.integers(0, 256, 3)
    return picture


def photograph(turn_deg, position_m):
    """The image, the cover's box, and the homography to it from metres on the cover."""
    rotation = cv2.Rodrigues(np.radians(turn_deg))[0]
    warp = INTRINSICS @ np.column_stack([rotation[:, :2], position_m])
    corners = np.array([[[-1, -1], [1, -1], [1, 1], [-1, 1]]]) * SIDE_M / 2
    seen = cv2.perspectiveTransform(corners, warp)[0]
    finely = cv2.getPerspectiveTransform(
        np.float32((corners[0] / SIDE_M + 0.5) * SIDE_PX - 0.5), np.float32(3 * seen - 0.5)
    )
    image = cv2.warpPerspective(cover(), finely, (1920, 1440), borderValue=(60, 60, 60))
    box = Box(*np.round([*seen.min(0), *seen.max(0)]).astype(int).tolist())
    return cv2.resize(image, CAMERA.size_px, interpolation=cv2.INTER_AREA), box, warp


@pytest.mark.parametrize("turn_deg", [(0, 0, 0), (0, 0, 30), (40, 0, 0), (35, -30, 15)])
def test_the_vanishing_points_are_those_of_the_print(turn_deg):
    image, box, warp = photograph(turn_deg, (0.2, -0.1, 0.8))
    found = find_right_angle(Template("", image, box))
    rays = np.linalg.solve(INTRINSICS, found.vanishing_points.T)
    true_rays = np.linalg.solve(INTRINSICS, warp[:, :2])
    cosines = abs(true_rays.T @ rays) / np.linalg.norm(rays, axis=0)
    assert np.degrees(np.arccos(np.minimum(cosines.max(1), 1))).max() < 2
    assert found.odds > 10


@pytest.mark.parametrize("size_px", [(4, 4), (4, 480), (100, 100)])
def test_a_plain_template_has_none(size_px):
    image = np.full((*size_px[::-1], 3), 128, np.uint8)
    assert find_right_angle(Template("", image, Box(0, 0, *size_px))) is None


@pytest.mark.parametrize("seed", range(5))
def test_blobs_are_no_evidence(seed):
    blobs = cv2.GaussianBlur(np.random.default_rng(seed).normal(128, 400, (128, 128, 3)), (0, 0), 3)
    found = find_right_angle(Template("", blobs.clip(0, 255).astype(np.uint8), Box(0, 0, 128, 128)))
    assert found is None or found.odds < 1


def test_edges_outside_the_mask_do_not_count():
    image, box, _ = photograph((0, 0, 0), (0, 0, 0.8))
    mask = cv2.circle(np.zeros(image.shape[:2], np.uint8), (320, 240), 50, 1, -1) > 0
    image[mask] = 90
    found = find_right_angle(Template("", image, Box(270, 190, 371, 291), mask))
    assert found is None or found.odds < 1
    assert find_right_angle(Template("", image, box)).odds > 1


def test_one_slanted_crop_gives_the_depth_from_any_side(tmp_path):
    image, box, _ = photograph((35, 25, 0), (0.3, -0.2, 1.0))
    (folder := tmp_path / "templates" / "book").mkdir(parents=True)
    write_image(folder / "crop.png", image[box.y0 : box.y1, box.x0 : box.x1])
    (folder / "object.yaml").write_text("distance_m: 1.0\nfocal_px: 500\n")
    train(tmp_path / "templates").save(tmp_path / "model.npz")
    model = Model.load(tmp_path / "model.npz")
    (book,) = model.objects
    bare = replace(book, templates=(replace(book.templates[0], right_angle=None),))

    def mean_error(model):
        turns_deg = (0, 0, 0), (0, -25, 0), (20, 0, 40), (0, 40, 0), (40, -15, 0)
        frames = [photograph(turn_deg, (0, 0, 1.5))[0] for turn_deg in turns_deg]
        return np.mean(
            [abs(Detector(model).detect(f, CAMERA)[0].depth_m / 1.5 - 1) for f in frames]
        )

    assert mean_error(model) < 0.025
    assert mean_error(model) < mean_error(replace(model, objects=(bare,))) / 1.5


def test_a_slanted_crop_gives_tight_boxes(tmp_path):
    image, box, _ = photograph((30, 20, 15), (0, 0, 0.8))
    (tmp_path / "book").mkdir()
    write_image(tmp_path / "book" / "crop.png", image[box.y0 : box.y1, box.x0 : box.x1])
    detector = Detector(train(tmp_path))
    for turn_deg in (0, 0, 0), (30, 20, 15), (0, 0, 45):
        frame, true_box, _ = photograph(turn_deg, (0.1, 0, 1.1))
        assert detector.detect(frame)[0].box.iou(true_box) > 0.85
