"""How a node finds its camera, and keeps up with it."""

import array

import cv2
import pytest
from rclpy.qos import qos_profile_sensor_data
from rig import CameraDriver, assert_depths, header_at, with_stamp
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header, String
from vision_msgs.msg import Detection2DArray

from familiar_depth_ros.messages.detections import from_message
from familiar_depth_ros.nodes.support.messages import LATCHED, camera_info_message, image_message


def has_depths(found):
    return found and all(each.depth_m > 0 for each in found)


def compressed(image, claim, suffix=".jpg"):
    data = array.array("B", cv2.imencode(suffix, image)[1].tobytes())
    return CompressedImage(format=claim, data=data)


def test_cameras_that_come_and_go_with_either_reliability(rig, demo_model_path, shot):
    detector = rig.start("detector", model=demo_model_path, silence_s=0.5)
    rig.listen(Detection2DArray, "detections")
    detector.says(f"nothing arrives on {rig.topic('image')}: it has no publisher")
    for qos in qos_profile_sensor_data, 10:
        camera = CameraDriver(rig, qos=qos).ready(shot.camera)
        assert_depths(camera.ask_until(shot.image, has_depths), shot.truth)
        (subscriber,) = rig.client.get_subscriptions_info_by_topic(rig.topic("image"))
        assert subscriber.qos_profile.reliability == camera.images.qos_profile.reliability
        detector.says(f"its publisher /{rig.client.get_name()} sends nothing")
        camera.unplug()
    assert f"messages arrive on {rig.topic('image')}" in detector.log


def test_silence_is_explained(rig, demo_model_path):
    detector = rig.start("detector", model=demo_model_path, silence_s=0.5, reliability="reliable")
    rig.publisher(Image, "camera/image_raw")
    rig.listen(Detection2DArray, "detections")
    detector.says(rig.topic("camera/image_raw"))

    camera = CameraDriver(rig, qos=qos_profile_sensor_data)
    detector.says("is best effort: set the parameter reliability to auto")
    assert camera.images.get_subscription_count() == 0
    camera.unplug()

    rig.publisher(String, "image")
    detector.says("publishes std_msgs/msg/String, not sensor_msgs/msg/Image")
    rig.spin(1.0)
    assert detector.log.count("publishes std_msgs/msg/String") == 1


def test_it_detects_without_camera_info_and_takes_a_latched_one(rig, demo_model_path, shot):
    detector = rig.start("detector", model=demo_model_path)
    camera = CameraDriver(rig).ready()
    rig.client.destroy_publisher(camera.infos)
    assert len(camera.ask(shot.image).detections) == len(shot.truth)
    detector.says(f"nothing arrives on {rig.topic('camera_info')}")

    latched = rig.publisher(CameraInfo, "camera_info", LATCHED)
    latched.publish(camera_info_message(shot.camera, (640, 480), Header()))
    assert_depths(camera.ask_until(shot.image, has_depths), shot.truth)


@pytest.mark.parametrize(
    "options",
    [{"remaps": {"image": "image/compressed"}}, {"image_transport": "compressed"}],
    ids=["remapped", "by parameter"],
)
def test_compressed_images(rig, demo_model_path, shot, options):
    detector = rig.start("detector", model=demo_model_path, **options)
    camera = CameraDriver(rig, kind=CompressedImage, image="image/compressed").ready(shot.camera)
    for claim in "jpeg", "jpg", "png", "", "rgb8; jpeg compressed bgr8":
        assert_depths(camera.ask(compressed(shot.image, claim)), shot.truth)
    camera.send(compressed(shot.image, "16UC1; compressedDepth png", ".png"))
    detector.says("compressedDepth")


def test_a_topic_named_rect_uses_the_projection_matrix(rig, demo_model_path, shot):
    rig.start("detector", {"image": "image_rect_color"}, model=demo_model_path)
    info = camera_info_message(shot.camera, (640, 480), Header())
    info.k = 1.5 * info.k
    camera = CameraDriver(rig, image="image_rect_color").ready(info)
    assert_depths(camera.ask(shot.image), shot.truth)


def test_a_wrong_calibration_gives_no_depth_and_a_right_one_is_logged(rig, demo_model_path, shot):
    detector = rig.start("detector", model=demo_model_path)
    info = camera_info_message(shot.camera, (640, 480), Header())
    info.k = info.k.reshape(3, 3).T.ravel()
    camera = CameraDriver(rig).ready(info)
    found = from_message(camera.ask(shot.image))
    assert found and not any(each.depth_m > 0 for each in found)
    detector.says("the camera matrix is transposed")
    camera.calibrate(shot.camera)
    assert_depths(camera.ask_until(shot.image, has_depths), shot.truth)
    camera.ask(shot.image)
    assert detector.log.count(f"focal length {shot.camera.fx_px:.1f} px, field of view") == 1


def test_a_flood_is_skipped_and_counted_unless_every_frame_is_wanted(rig, demo_model_path, shot):
    detector = rig.start("detector", model=demo_model_path, track=False, search_distances=4000)
    camera = CameraDriver(rig).ready(shot.camera)
    headers = [camera.send(shot.image) for _ in range(8)]
    rig.until(lambda: with_stamp(camera.answers, headers[-1]))
    assert len(camera.answers) < len(headers)
    assert int(detector.diagnosis()["dropped_frames"]) == len(headers) - len(camera.answers)

    detector.set(every_frame=True)
    rig.spin(1.0)
    camera.ready().answers.clear()
    headers = [camera.send(shot.image) for _ in range(8)]
    rig.until(lambda: with_stamp(camera.answers, headers[-1]))
    assert [answer.header for answer in camera.answers] == headers


def test_it_subscribes_only_for_a_subscriber(rig, demo_model_path, shot):
    detector = rig.start("detector", model=demo_model_path)
    camera = CameraDriver(rig, answers=None)
    detector.says("loaded")
    assert detector.diagnosis()["message"] == "idle"
    assert camera.images.get_subscription_count() == 0
    camera.calibrate(shot.camera)  # Once only, and before anyone needs it.
    camera.answers = rig.listen(Detection2DArray, "detections")
    assert_depths(camera.ready().ask(shot.image), shot.truth)
    rig.client.destroy_subscription(camera.answers.subscription)
    rig.until(lambda: camera.images.get_subscription_count() == 0)
    rig.until(lambda: camera.infos.get_subscription_count() == 0)


def test_simulated_time_that_stands_still(rig, demo_model_path, shot):
    detector = rig.start("detector", model=demo_model_path, use_sim_time=True)
    camera, clock = CameraDriver(rig).ready(shot.camera), rig.publisher(Clock, "/clock")
    rig.meet(clock)

    def feed():
        clock.publish(Clock(clock=header_at(7.25).stamp))
        camera.send(shot.image, header_at(7.0))

    rig.client.create_timer(0.2, feed)
    status = detector.diagnosis(lambda status: status["latency_ms"] == "250.0")
    assert float(status["rate_hz"]) > 0
    assert status["calibration"].startswith(f"calibrated by {rig.topic('camera_info')}")
    assert_depths(rig.until(lambda: camera.answers)[-1], shot.truth)


def test_an_image_is_published_from_an_array_of_bytes(shot):
    message = image_message(shot.image[:, ::2], Header())
    assert message.data.typecode == "B"
    assert message.data.tobytes() == shot.image[:, ::2].tobytes()
    assert (message.width, message.step) == (320, 960)
