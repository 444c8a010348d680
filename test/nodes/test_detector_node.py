"""What the detector's process answers to frames and calibrations of every kind."""

import array
from dataclasses import replace
from math import isnan

import cv2
import numpy as np
import pytest
from rig import CameraDriver, assert_depths, header_at
from sensor_msgs.msg import CameraInfo, Image, RegionOfInterest
from std_msgs.msg import Header
from vision_msgs.msg import LabelInfo, VisionInfo

from familiar_depth_ros.demo.scene import demo_camera, demo_items, demo_shot, placed, render
from familiar_depth_ros.messages.detections import from_message
from familiar_depth_ros.nodes.support.messages import LATCHED, camera_info_message, image_message


@pytest.fixture(scope="module")
def detector(shared_rig, demo_model_path):
    return shared_rig.start("detector", model=demo_model_path)


@pytest.fixture(scope="module")
def driver(shared_rig, detector):
    return CameraDriver(shared_rig).ready()


@pytest.fixture
def camera(driver, detector, shot):
    """Calibrated for the demo, and with each frame on its own."""
    detector.set(track=False, image_kind="auto", calibration="")
    driver.calibrate(shot.camera)
    yield driver
    assert "internal error" not in detector.log


def info_of(camera):
    return camera_info_message(camera, camera.size_px, Header())


def assert_no_depths(message):
    assert message.detections
    for entry in message.detections:
        position = entry.results[0].pose.pose.position
        assert all(map(isnan, (position.x, position.y, position.z)))


def test_the_message_holds_the_true_positions(camera, shot):
    message = camera.ask(shot.image)
    assert_depths(message, shot.truth)
    assert message.header.frame_id == "optical"
    truth = {each.name: each for each in shot.truth}
    for entry, found in zip(message.detections, from_message(message), strict=True):
        assert entry.header == message.header
        assert 0.5 <= found.score <= 1
        assert found.box.iou(truth[found.name].box) > 0.8
        assert found.position_m == pytest.approx(truth[found.name].position_m, abs=0.04)
        assert 0 < found.depth_sd_m < 0.1


def test_an_empty_scene_gets_an_empty_message(camera):
    assert camera.ask(render([]).image).detections == []


def test_the_labels_and_the_model_are_announced_to_late_subscribers(
    camera, demo_model, demo_model_path
):
    labels = camera.rig.listen(LabelInfo, "label_info", LATCHED)
    infos = camera.rig.listen(VisionInfo, "vision_info", LATCHED)
    camera.rig.until(lambda: labels and infos)
    assert tuple(entry.class_name for entry in labels[-1].class_map) == demo_model.names
    assert infos[-1].database_location == str(demo_model_path)


def test_an_empty_calibration_gives_no_depth_and_one_warning(camera, detector, shot):
    camera.calibrate(CameraInfo(width=640, height=480))
    for _ in range(3):
        assert_no_depths(camera.ask(shot.image))
    detector.says("says that the camera is uncalibrated")
    assert detector.log.count("says that the camera is uncalibrated") == 1


def test_the_calibration_of_another_size_is_not_used(camera, detector, shot):
    camera.calibrate(demo_camera((1280, 960)))
    assert_no_depths(camera.ask(shot.image))
    detector.says("is for 1280×960 pixels but the image has 640×480")


def test_binning_and_a_region_of_interest_are_applied(camera, shot):
    info = info_of(demo_camera((1280, 960)))
    info.binning_x = info.binning_y = 2
    info.roi = RegionOfInterest(x_offset=40, y_offset=200, width=1240, height=700)
    camera.calibrate(info)
    found = from_message(camera.ask(shot.image[100:450, 20:]))
    assert {each.name: each.position_m for each in found} == {
        each.name: pytest.approx(each.position_m, abs=0.04) for each in shot.truth
    }


@pytest.mark.parametrize(
    ("model", "distortion"),
    [
        ("plumb_bob", (-0.3, 0.1, 0.001, -0.001, 0)),
        ("rational_polynomial", (0.1, 0, 0, 0, 0, 0.4, 0, 0)),
        ("equidistant", (0.02, 0, 0, 0)),
    ],
)
def test_raw_images_use_the_lens_distortion(camera, model, distortion):
    lens = replace(demo_camera(), distortion_model=model, distortion=distortion)
    scene = render([placed("space_book", (0.36, 0.05, 0.8))], lens)
    camera.calibrate(lens)
    assert_depths(camera.ask(scene.image), scene.truth)


def test_rectified_images_use_the_projection_matrix(camera, detector, shot):
    info = info_of(replace(shot.camera, fx_px=700.0, fy_px=700.0, distortion=(-0.3,)))
    info.p = info_of(shot.camera).p
    camera.calibrate(info)
    detector.set(image_kind="rectified")
    assert_depths(camera.ask(shot.image), shot.truth)


def test_a_calibration_file_replaces_the_topic(camera, detector, shot, demo_set):
    camera.calibrate(replace(shot.camera, fx_px=900.0, fy_px=900.0))
    detector.set(calibration=str(demo_set / "missing.yaml"))
    assert_no_depths(camera.ask(shot.image))
    detector.says("missing.yaml")
    detector.set(calibration=str(demo_set / "camera.yaml"))
    assert_depths(camera.ask(shot.image), shot.truth)


def test_a_change_of_resolution_and_calibration_while_tracking(camera, detector, shot):
    detector.set(track=True)
    for scene in shot, demo_shot(0, (960, 720)), shot:
        camera.calibrate(scene.camera)
        assert_depths(camera.ask(scene.image), scene.truth)


def encoded(bgr, encoding):
    """The rows of a message, written without the decoder's table."""
    grey, rgb = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), bgr[..., ::-1]
    i420 = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420)
    y, (u, v) = i420[:480], i420[480:].reshape(2, 240, 320)
    chroma = np.dstack([u, v]).reshape(240, 640)
    if encoding == "bayer_rggb8":
        channels = np.tile([[0, 1], [1, 2]], (240, 320))[..., None]
        return np.take_along_axis(rgb, channels, axis=2)
    return {
        "rgb8": rgb,
        "bgra8": cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA),
        "rgb16": (rgb.astype(int) * 257).astype(">u2"),
        "8UC1": grey,
        "mono16": (grey.astype(int) * 16).astype(">u2"),
        "yuv422": np.dstack([chroma.repeat(2, axis=0), y]),
        "yuv422_yuy2": np.dstack([y, chroma.repeat(2, axis=0)]),
        "nv12": np.vstack([y, chroma]),
    }[encoding]


@pytest.mark.parametrize(
    "encoding",
    ["rgb8", "bgra8", "rgb16", "8UC1", "mono16", "yuv422", "yuv422_yuy2", "nv12", "bayer_rggb8"],
)
def test_camera_formats_with_padded_rows_and_big_endian_values(camera, shot, encoding):
    values = np.ascontiguousarray(encoded(shot.image, encoding))
    rows = np.pad(values.view(np.uint8).reshape(len(values), -1), ((0, 0), (0, 10)))
    message = Image(width=640, height=480, encoding=encoding, is_bigendian=1, step=rows.shape[1])
    message.data = array.array("B", rows.tobytes())
    assert_depths(camera.ask(message), shot.truth)


def test_bad_frames_are_named_once_and_stop_nothing(camera, detector, shot):
    truncated, unknown = image_message(shot.image, Header()), image_message(shot.image, Header())
    truncated.data, unknown.encoding = truncated.data[:1000], "martian"
    for _ in range(3):
        for message in truncated, unknown, Image(encoding="bgr8"):
            camera.send(message)
            camera.rig.spin(0.1)
        assert_depths(camera.ask(shot.image), shot.truth)
    assert detector.log.count("truncated") == detector.log.count("martian") == 1
    assert detector.log.count(f"bad frame on {camera.rig.topic('image')}") == 3


@pytest.mark.parametrize("track", [False, True])
def test_thin_and_black_frames_hold_nothing(camera, detector, shot, track):
    detector.set(track=track)
    camera.ask(shot.image)
    for image in 0 * shot.image, shot.image[:, :1], shot.image[:1], shot.image[:1, :1]:
        assert camera.ask(image).detections == []


def test_four_copies_keep_four_ids(camera, detector):
    detector.set(track=True)
    places = [(-0.25, -0.15), (0.05, -0.15), (-0.25, 0.1), (0.05, 0.1)]
    seen = []
    for step in range(6):
        items = [placed("cat_food", (x + 0.01 * step, y, 0.85)) for x, y in places]
        scene = render(items, seed=step)
        found = from_message(camera.ask(scene.image, header_at(1 + step / 30)))
        assert len(found) == 4
        seen.append([max(found, key=lambda f: f.box.iou(t.box)).id for t in scene.truth])
    assert len(set(seen[0])) == 4
    assert all(ids == seen[0] for ids in seen)


def test_tracks_start_afresh_when_time_runs_backwards(camera, detector, shot):
    detector.set(track=True)
    first, second, looped = (
        {each.id for each in camera.ask(shot.image, header_at(seconds)).detections}
        for seconds in (50.0, 50.1, 49.0)
    )
    assert first == second
    assert len(looped) == len(demo_items())
    assert not looped & first
