"""The one check that every calibration passes."""

import numpy as np
import pytest

from familiar_depth_ros.calibration.camera_info import CameraInfo
from familiar_depth_ros.detection import Detection
from familiar_depth_ros.errors import CameraError
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.geometry.camera import Camera
from familiar_depth_ros.messages.cameras import describe
from familiar_depth_ros.ranging.stereo import in_camera_frame, in_reference_frame


def info(size=(640, 480), focal=525, centre=(319.5, 239.5), **more):
    return CameraInfo(*size, (focal, 0, centre[0], 0, focal, centre[1], 0, 0, 1))._replace(**more)


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (info(k=(525, 0, 0, 0, 525, 0, 319.5, 239.5, 1)), "transposed"),
        (info(k=(525, 525, 319.5, 239.5, 0, 0, 0, 0, 1)), "focal length"),
        (info(k=(1050, 0, 639, 0, 1050, 479, 0, 0, 2)), "not of the form"),
        (info(focal=1, centre=(0, 0)), "identity"),
        (info(focal=3.6), "millimetres"),
        (info((1920, 1080), 50, (960, 540)), "millimetres"),
        (info(centre=(0.5, 0.5)), "corner"),
        (info(focal=277, centre=(160, 120)), "about 320×240"),
        (info(focal=1050, centre=(648, 470)), "about 1280×960"),
        (info(focal=920, centre=(633, 366)), "about 1280×720"),
        (info((1280, 720), 1400, (955, 548)), "about 1920×1080"),
        (info((416, 416), 1400, (955, 548)), "about 1920×1080"),
        (info((480, 640)), "about 640×480"),
        (info(roi=(0, 0, 1280, 960)), "ROI"),
        (info(distortion_model="double_sphere"), "'double_sphere' is not supported"),
        (info(distortion_model="division", d=(0.1,)), "'division' is not supported"),
        (info(d=(0.1, 0.01, 0, 0)), "state distortion_model"),
        (info(p=(525, 0, 319.5, -525 * 120, 0, 525, 239.5, 0, 0, 0, 1, 0)), "baseline of 120 m"),
    ],
)
def test_what_cannot_be_this_cameras_is_refused_with_the_cause(wrong, cause):
    with pytest.raises(CameraError, match=cause):
        Camera.from_info(wrong, apply_baseline=True)


@pytest.mark.parametrize(
    "right",
    [
        info(centre=(345, 218)),  # A badly mounted lens.
        info((640, 300)),  # Without the bottom.
        info((640, 240), centre=(319.5, -0.5)),
        info((500, 400)),
        info((440, 360), centre=(119.5, 179.5)),
        info((640, 480), 1400, (559.5, 139.5)),  # Out of 1920×1080.
        info((200, 200), centre=(-80.5, 239.5)),
        info((1280, 960), 1050, (639.5, 479.5), roi=(0, 0, 640, 480)),
        info((1920, 1080), 290, (960, 540), distortion_model="equidistant"),
        info(focal=20000),
        info(distortion_model="unknown", d=(0,) * 5),
    ],
)
def test_crops_and_unusual_lenses_are_taken(right):
    camera = Camera.from_info(right, rectified=False)
    assert (camera.fx_px, camera.cx_px, camera.cy_px) == (right.k[0], right.k[2], right.k[5])


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("radial-tangential", "plumb_bob"),
        ("Inverse Brown Conrady", "plumb_bob"),
        ("FULL_OPENCV", "rational_polynomial"),
        ("fisheye", "equidistant"),
        ("Kannala Brandt4", "equidistant"),
    ],
)
def test_other_names_of_lens_models(name, model):
    named = info(distortion_model=name, d=(0.1, 0.01, 0.001, 0.001, 0))
    assert Camera.from_info(named, rectified=False).distortion_model == model


@pytest.mark.parametrize("rectified", [False, True])
def test_a_stereo_cameras_position_projects_through_p_to_where_it_was_seen(rectified):
    p = (525, 0, 319.5, -63, 0, 525, 239.5, 0.2, 0, 0, 1, 0.003)
    camera = Camera.from_info(info(p=p), rectified, apply_baseline=True)
    rival = Detection("b", 0.1, Box(0, 0, 1, 1), (0.2, -0.1, 2.0))
    found = Detection("a", 0.9, rival.box, rival.position_m, rivals=(rival,))
    (moved,) = in_reference_frame([found], camera)
    u, v, w = np.reshape(p, (3, 4)) @ (*moved.position_m, 1)
    np.testing.assert_allclose(np.array([u, v]) / w + 0.5, camera.pixels((0.1, -0.05)))
    assert moved.rivals[0].position_m == moved.position_m
    assert in_camera_frame([moved], camera)[0].position_m == pytest.approx(found.position_m)


@pytest.mark.parametrize("rectified", [False, True])
@pytest.mark.parametrize("tx", [-63, -63000])
def test_a_baseline_shifts_nothing_unless_it_is_asked_for(rectified, tx):
    right = info(p=(525, 0, 319.5, tx, 0, 525, 239.5, 0, 0, 0, 1, 0))
    assert Camera.from_info(right, rectified) == Camera.from_info(info(), rectified)


def test_the_description_gives_focal_length_field_of_view_and_distortion():
    assert describe(Camera.from_info(info(focal=320), rectified=False)) == (
        "640×480 px, focal length 320.0 px, field of view 90° × 74°, no distortion"
    )
    lens = Camera.from_info(info(d=(-0.3, 0.1, 0, 0, 0)), rectified=False)
    assert describe(lens).endswith("plumb_bob distortion [-0.3, 0.1, 0, 0, 0]")
