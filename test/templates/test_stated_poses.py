import cv2
import numpy as np
import pytest

from familiar_depth_ros.errors import TemplateError
from familiar_depth_ros.geometry.warps import warp_points
from familiar_depth_ros.pose.rectangles import rectangle
from familiar_depth_ros.templates.folder import read_folder

SQUARE = "corners_px: [[200, 120], [440, 120], [440, 360], [200, 360]]"


def read(folder, keys, shared="focal_px: 600", size_px=(640, 480)):
    (folder / "box").mkdir()
    noise = np.random.default_rng(0).integers(0, 255, (24, 32, 3), np.uint8)
    cv2.imwrite(str(folder / "box/view.png"), cv2.resize(noise, size_px))
    (folder / "box/object.yaml").write_text(f"{shared}\nimages:\n  view.png: {{{keys}}}\n")
    return read_folder(folder).objects[0].templates[0]


@pytest.mark.parametrize(
    "keys, cause",
    [
        ("corners_px: [[200, 120], [440, 360], [440, 120], [200, 360]], width_m: 0.2", "crossed"),
        ("corners_px: [[200, 120], [200, 360], [440, 360], [440, 120]], width_m: 0.2", "anticlock"),
        ("corners_px: [[100, 100], [200, 200], [300, 300], [100, 300]], width_m: 0.2", "in a line"),
        ("corners_px: [[200, 120], [700, 120], [440, 360], [200, 360]], width_m: 0.2", "outside"),
        ("corners_px: [200, 120, 440, 360], width_m: 0.2", "four points"),
        (f"{SQUARE}, width_m: 0.2, height_m: 0.4", "any face of 0.2 × 0.4 m"),
        (f"{SQUARE}, width_m: 0.2, distance_m: 1.5", "distance_m is 1.5, but .* 0.5 m"),
        (f"{SQUARE}, width_m: 20", "in metres"),
        (SQUARE, "needs width_m"),
        ("position_m: [0, 0, 1], orientation: [0, 0.7, 0, 0.5]", "length 1, not 0.86"),
        ("position_m: [0, 0, 1], orientation: [0, 0, 90]", r"\[x, y, z, w\]"),
        ("position_m: [0, 0, 1]", "orientation and focal_px together"),
        ("position_m: [0, 0, -1], orientation: [0, 0, 0, 1]", "for z"),
        ("position_m: [3, 0, 1], orientation: [0, 0, 0, 1]", "principal_point_px"),
        (f"{SQUARE}, position_m: [0, 0, 1], orientation: [0, 0, 0, 1]", "only one"),
    ],
)
def test_a_bad_pose_is_refused_with_its_file_and_cause(tmp_path, keys, cause):
    with pytest.raises(TemplateError, match=rf"view\.png.*{cause}"):
        read(tmp_path, keys)


def test_both_sides_need_no_focal_length(tmp_path):
    template = read(tmp_path, f"{SQUARE}, width_m: 0.2, height_m: 0.2", shared="")
    assert template.metres_per_px == pytest.approx(0.2 / 240)
    assert template.mask.sum() == 240 * 240


def test_a_shrunk_photo_keeps_its_corners_camera_and_pose_together(tmp_path):
    corners = "corners_px: [[901, 403], [2101, 403], [2101, 1303], [901, 1303]], width_m: 0.4"
    template = read(tmp_path, corners, "focal_px: 3000", (2560, 1920))
    assert template.photo_scale == 0.4
    assert template.face_size_m == pytest.approx((0.4, 0.3), rel=1e-3)
    face = np.array([[-0.2, -0.15], [0.2, -0.15], [0.2, 0.15], [-0.2, 0.15]])
    projected = warp_points(template.camera_matrix @ template.pose[:3, [0, 1, 3]], face)
    np.testing.assert_allclose(projected, template.corners_px, atol=0.1)


def test_a_view_keeps_its_pose_and_a_shared_size_does_not_apply_to_it(tmp_path):
    keys = "position_m: [0.02, -0.01, 0.61], orientation: [0, 0.707, 0, 0.707], box: [9, 9, 99, 99]"
    template = read(tmp_path, keys, "focal_px: 600\nwidth_m: 5")
    assert template.pose[:3, 3] == pytest.approx((0.02, -0.01, 0.61))
    assert template.pose[:3, 2] == pytest.approx((1, 0, 0), abs=1e-9)
    assert template.metres_per_px == pytest.approx(0.61 / 600)


UPRIGHT = [[230, 120], [410, 120], [410, 360], [230, 360]]


@pytest.mark.parametrize("start", [1, 3])
@pytest.mark.parametrize("shared", ["focal_px: 600", ""])
@pytest.mark.parametrize(
    "sides", ["width_m: 0.18", "height_m: 0.24", "width_m: .18, height_m: .24"]
)
def test_corners_that_begin_one_place_off_are_refused(tmp_path, start, shared, sides):
    with pytest.raises(TemplateError, match="begin at the top left"):
        read(tmp_path, f"corners_px: {UPRIGHT[start:] + UPRIGHT[:start]}, {sides}", shared)


def test_a_face_may_lie_on_its_side_if_both_sides_say_so(tmp_path):
    keys = f"corners_px: {UPRIGHT[1:] + UPRIGHT[:1]}, width_m: 0.24, height_m: 0.18"
    template = read(tmp_path, keys)
    assert template.distance_m == pytest.approx(0.6)
    assert template.pose[:3, 0] == pytest.approx((0, 1, 0), abs=1e-3)


@pytest.mark.parametrize(
    "corners",
    [
        [[241, 184], [399, 184], [399, 296], [241, 296]],
        [[174, 171], [466, 171], [478, 309], [162, 309]],
        [[248, 107], [392, 107], [392, 367], [248, 367]],
    ],
)
def test_corners_that_mirror_each_other_give_their_pose(tmp_path, corners):
    template = read(tmp_path, f"corners_px: {corners}, width_m: 0.2", "focal_px: 500")
    face = rectangle(template.face_size_m)
    projected = warp_points(template.camera_matrix @ template.pose[:3, [0, 1, 3]], face)
    np.testing.assert_allclose(projected, template.corners_px, atol=0.05)


def test_one_side_needs_no_focal_length_if_the_face_is_square_on(tmp_path):
    template = read(tmp_path, f"corners_px: {UPRIGHT}, width_m: 0.18", shared="")
    assert template.face_size_m == pytest.approx((0.18, 0.24))
    assert template.metres_per_px == pytest.approx(0.001)


def test_one_side_of_a_turned_face_needs_a_focal_length(tmp_path):
    corners = [[230, 120], [410, 124], [410, 356], [230, 360]]
    with pytest.raises(TemplateError, match="without a focal length"):
        read(tmp_path, f"corners_px: {corners}, width_m: 0.18", shared="")


@pytest.mark.parametrize(
    "keys",
    [
        "distance_m: 1.2, box: [9, 9, 99, 99]",
        "width_m: 0.18, box: [9, 9, 99, 99]",
        "position_m: [0, 0, 1.2], orientation: [0, 0, 0, 1], box: [9, 9, 99, 99]",
        "distance_m: 1.2",
    ],
)
def test_shared_corners_give_way_to_a_photos_own_marks(tmp_path, keys):
    template = read(tmp_path, keys, f"focal_px: 600\nwidth_m: 0.2\n{SQUARE}", (480, 400))
    assert template.corners_px is None
    assert template.metres_per_px == pytest.approx(0.002)
