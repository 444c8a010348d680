"""What the detector's process answers to frames and calibrations of every kind."""

import array
from dataclasses import replace
from math import isnan

import cv2
import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from rig import CameraDriver, assert_depths, header_at, with_stamp
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image, RegionOfInterest
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray, LabelInfo, VisionInfo

from familiar_depth_ros.demo.props import demo_props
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
    detector.set(track=False, image_kind="auto", calibration="", target="")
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


def rotation_of(turn):
    return Rotation.from_quat([turn.x, turn.y, turn.z, turn.w])


def test_a_turned_object_has_its_orientation_its_size_and_its_velocity_along_its_own_axes(
    camera, detector
):
    detector.set(track=True)
    rig, turn = camera.rig, Rotation.from_euler("y", 30, degrees=True)
    tracks, shapes = rig.listen(Odometry, "tracks"), rig.listen(Detection3DArray, "shapes", LATCHED)
    rig.until(lambda: camera.ask(demo_shot(0).image) and tracks and shapes)
    for step in range(11):
        scene = render([placed("space_book", (0, 0, 1 - 0.03 * step), yaw_deg=30)], seed=step)
        (entry,) = camera.ask(scene.image, header_at(1 + step / 10)).detections
    pose = entry.results[0].pose
    assert (rotation_of(pose.pose.orientation) * turn.inv()).magnitude() < np.radians(1)
    assert np.linalg.eigvalsh(np.reshape(pose.covariance, (6, 6))).min() > 0

    track = rig.until(lambda: with_stamp(tracks, entry.header))
    assert (track.child_frame_id, track.pose) == (f"space_book_{entry.id}", pose)
    linear = track.twist.twist.linear
    assert turn.apply([linear.x, linear.y, linear.z]) == pytest.approx((0, 0, -0.3), abs=0.02)

    sizes = {e.results[0].hypothesis.class_id: e.bbox.size for e in shapes[-1].detections}
    size_m = sizes["space_book"].x, sizes["space_book"].y
    assert size_m == pytest.approx(demo_props()["space_book"].size_m[:2], rel=0.02)


def test_the_target_stays_one_instance_when_another_comes_nearer(camera, detector):
    rig = camera.rig
    detector.set(track=True, target="space_book")
    poses, frames = rig.listen(PoseStamped, "target_pose"), rig.listen(TFMessage, "/tf")

    def see(right_m, header=None):
        places = (-0.2, 0, 0.9), (0.2, 0, right_m)
        return camera.ask(render([placed("space_book", at) for at in places]).image, header)

    rig.until(lambda: see(1.0) and poses and frames)
    for step in range(6):
        header = see(1.0 - 0.04 * step, header_at(1 + step / 10)).header
        pose = rig.until(lambda header=header: with_stamp(poses, header)).pose
        assert (pose.position.x, pose.position.z) == pytest.approx((-0.2, 0.9), abs=0.01)
    frame = rig.until(lambda: with_stamp([each.transforms[0] for each in frames], header))
    assert frame.child_frame_id == f"{rig.namespace[1:]}/target"
    assert frame.transform.rotation == pose.orientation
    assert frame.transform.translation.z == pose.position.z


def test_a_target_that_is_misspelt_or_uncertain_is_withheld_with_the_reason(camera, detector, shot):
    poses = camera.rig.listen(PoseStamped, "target_pose")
    detector.set(target="Space book")
    detector.says("'Space book' is not among the model's objects")
    detector.set(target="space_book", target_max_sd_deg=0.0)
    camera.ask(shot.image)
    detector.set(target_max_sd_deg=30.0)
    detector.says("the target is withheld")
    assert poses == []
