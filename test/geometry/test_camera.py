"""The lens model, against OpenCV's projection of random cameras."""

import cv2
import numpy as np
import pytest

from familiar_depth_ros.errors import CameraError
from familiar_depth_ros.geometry.camera import Camera

MODELS = ("plumb_bob", "rational_polynomial", "equidistant")
LENSES = (*MODELS, "thin_prism", "tilted")


def random_camera(rng, model):
    k1, tangential = rng.uniform(-0.35, 0.15), rng.normal(0, 0.002, 2)
    plumb_bob = (k1, k1 * k1 * rng.uniform(0.7, 1.2), *tangential, rng.uniform(0, 0.01))
    rational = (*plumb_bob, *rng.uniform(0, (0.1, 0.01, 0.001)))
    distortion = {
        "thin_prism": (*rational, *rng.normal(0, 0.002, 4)),
        "tilted": (*rational, *rng.normal(0, 0.002, 6)),
        "plumb_bob": plumb_bob,
        "rational_polynomial": rational,
        "equidistant": rng.normal(0, (0.02, 0.005, 0.001, 0.0002)),
    }[model]
    model = model if model in MODELS else "rational_polynomial"
    focal = rng.uniform(400, 900) * rng.uniform(0.98, 1.02, 2)
    return Camera(640, 480, *focal, *rng.normal((320, 240), 10), model, tuple(distortion))


def project_with_opencv(camera, rays):
    matrix = np.array([[camera.fx_px, 0, camera.cx_px], [0, camera.fy_px, camera.cy_px], [0, 0, 1]])
    module = cv2.fisheye if camera.distortion_model == "equidistant" else cv2
    points = np.column_stack([rays, np.ones(len(rays))])[:, None]
    pixels, _ = module.projectPoints(
        points, np.zeros(3), np.zeros(3), matrix, np.array(camera.distortion)
    )
    return pixels.reshape(-1, 2) + 0.5


@pytest.mark.parametrize("model", LENSES)
@pytest.mark.parametrize("seed", range(20))
def test_rays_and_pixels_agree_with_opencv_all_over_the_image(model, seed):
    rng = np.random.default_rng(seed)
    camera = random_camera(rng, model)
    points = np.vstack([rng.uniform(0, (640, 480), (50, 2)), [(0, 0), (640, 480)]])
    rays = camera.rays(points)
    np.testing.assert_allclose(project_with_opencv(camera, rays), points, atol=0.005)
    np.testing.assert_allclose(camera.pixels(rays), points, atol=0.005)


@pytest.mark.parametrize("model", MODELS)
def test_the_principal_point_is_half_a_pixel_further_in_box_coordinates(model):
    camera = Camera(640, 480, 500, 500, 319.5, 239.5, model, (0.1, 0.01))
    assert camera.rays([(320, 240)]).tolist() == [[0, 0]]
    assert camera.pixels([(0, 0)]).tolist() == [[320, 240]]
    assert camera.rays(np.empty((0, 2))).shape == (0, 2)


@pytest.mark.parametrize("model", LENSES)
def test_points_may_have_any_shape_and_layout(model):
    rng = np.random.default_rng(0)
    camera, points = random_camera(rng, model), rng.uniform(0, 480, (2, 3, 4)).T
    rays = camera.rays(points)
    np.testing.assert_allclose(camera.rays(points[1, 2].tolist()), rays[1, 2], atol=1e-6)
    np.testing.assert_allclose(camera.pixels(np.asfortranarray(rays)), points, atol=0.005)


def test_a_fisheye_distorts_even_without_coefficients():
    camera = Camera(640, 480, 200, 200, 319.5, 239.5, "equidistant")
    np.testing.assert_allclose(camera.rays([(520, 240)]), [(np.tan(1), 0)], atol=1e-6)


def test_where_the_polynomial_folds_back_the_answer_is_nan_and_not_wrong():
    camera = Camera(640, 480, 400, 400, 319.5, 239.5, distortion=(-0.4, 0, 0.001, 0, 0))
    corner, middle = camera.rays([(0, 0), (400, 300)])
    assert np.isnan(corner).all() and np.isfinite(middle).all()
    assert np.isnan(camera.pixels([(1.5, 0)])).all()


@pytest.mark.parametrize("model", MODELS)
def test_a_resized_camera_sees_the_same_rays(model):
    rng = np.random.default_rng(0)
    camera, points = random_camera(rng, model), rng.uniform(0, 480, (20, 2))
    resized = camera.resized((320, 120))
    np.testing.assert_allclose(resized.rays(points / (2, 4)), camera.rays(points), atol=1e-6)


@pytest.mark.parametrize("model", LENSES)
def test_a_turned_camera_sees_the_turned_rays(model):
    rng = np.random.default_rng(0)
    camera, (u, v) = random_camera(rng, model), rng.uniform(0, 480, (2, 20))
    x, y = camera.rays(np.column_stack([u, v])).T
    rays = camera.turned(1).rays(np.column_stack([480 - v, u]))
    np.testing.assert_allclose(rays, np.column_stack([-y, x]), atol=1e-5)
    np.testing.assert_allclose(camera.turned(3).turned(1).matrix, camera.matrix)


def test_the_matrix_counts_edges_and_the_field_of_view_goes_through_the_lens():
    camera = Camera.centred((640, 480), 320)
    assert camera.matrix.tolist() == [[320, 0, 320], [0, 320, 240], [0, 0, 1]]
    assert camera.field_of_view_rad == pytest.approx((np.pi / 2, 2 * np.arctan(0.75)))
    fisheye = Camera(640, 480, 320, 320, 319.5, 239.5, "equidistant")
    assert fisheye.field_of_view_rad == pytest.approx((2, 1.5))


def test_intrinsics_are_never_used_for_another_image_size():
    camera = Camera(640, 480, 500, 500, 320, 240)
    assert camera.for_image((640, 480)) is camera
    with pytest.raises(CameraError, match=r"640×480 .* 320×240"):
        camera.for_image((320, 240))


def test_equal_cameras_hash_alike_whatever_holds_their_coefficients():
    numbers = 640, 480, 500, 500, 320, 240, "plumb_bob"
    assert len({Camera(*numbers, (0.1, 0)), Camera(*numbers, np.array([0.1, 0]))}) == 1


@pytest.mark.parametrize(
    ("numbers", "cause"),
    [
        ((640, 480, np.nan, 500, 320, 240), "NaN"),
        ((640, 480, 500, -500, 320, 240), "focal length"),
        ((0, 0, 500, 500, 320, 240), "0×0"),
        ((640, 480, 500, 500, 320, 240, "double_sphere", (0.1, 0.5)), "double_sphere"),
        ((640, 480, 500, 500, 320, 240, "equidistant", (0.1,) * 5), "at most 4 coefficients"),
    ],
)
def test_a_senseless_calibration_is_refused(numbers, cause):
    with pytest.raises(CameraError, match=cause):
        Camera(*numbers)
