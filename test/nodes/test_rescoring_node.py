"""The rescorer's process, fed by a 2-D detector that knows nothing of this package."""

from dataclasses import replace
from math import inf, isnan, nan

import numpy as np
import pytest
from rig import CameraDriver, assert_depths, boxes_message, header_at, with_stamp
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2D, Detection2DArray, LabelInfo, VisionClass

from familiar_depth_ros import Rescorer, train
from familiar_depth_ros.detection import Detection
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.messages.detections import from_message, stamp_ns
from familiar_depth_ros.nodes.support.messages import LATCHED, decode


class Yolo(CameraDriver):
    """A camera, and boxes with the zero pose that 2-D detectors send."""

    def __init__(self, rig):
        super().__init__(rig, answers="detections_rescored")
        self.boxes = rig.publisher(Detection2DArray, "detections")

    def ready(self, camera=None):
        self.rig.meet(self.boxes)
        return super().ready(camera)

    def message(self, detections):
        flat = [replace(each, position_m=(0, 0, 0), position_sd_m=(0, 0, 0)) for each in detections]
        return boxes_message(flat, self.rig.header())

    def answer(self, message):
        return self.rig.until(lambda: with_stamp(self.answers, message.header))

    def rescore(self, image, message):
        self.send(image, message.header)
        self.rig.spin(0.1)
        self.boxes.publish(message)
        return self.answer(message)


def assert_passed_on(answer, message):
    """Unchanged, but for a depth of NaN in place of the detector's 0."""
    assert answer.header == message.header
    assert from_message(answer) == from_message(message)
    for after, before in zip(answer.detections, message.detections, strict=True):
        assert (after.header, after.bbox) == (before.header, before.bbox)
        assert all(isnan(result.pose.pose.position.z) for result in after.results)


@pytest.fixture(scope="module")
def rescorer(shared_rig, demo_model_path):
    return shared_rig.start("rescorer", model=demo_model_path, pairing_timeout_s=2)


@pytest.fixture(scope="module")
def shared_yolo(shared_rig, rescorer, shot):
    return Yolo(shared_rig).ready(shot.camera)


@pytest.fixture
def yolo(shared_yolo, rescorer):
    yield shared_yolo
    assert "internal error" not in rescorer.log


@pytest.fixture
def proposals(shot):
    return [Detection(each.name, 0.7, each.box, id=f"yolo{each.id}") for each in shot.truth]


@pytest.mark.parametrize("image_first", [True, False])
def test_boxes_gain_a_depth_and_keep_headers_and_ids(
    yolo, shot, proposals, demo_model, image_first
):
    message = yolo.message(proposals)
    if image_first:
        answer = yolo.rescore(shot.image, message)
    else:
        yolo.boxes.publish(message)
        yolo.rig.spin(0.3)
        yolo.send(shot.image, message.header)
        answer = yolo.answer(message)
    expected = Rescorer(demo_model).refine(shot.image, proposals, shot.camera).detections
    assert_depths(answer, expected, tolerance=1e-6)
    assert_depths(answer, shot.truth, tolerance=0.15)  # A turned object's box is larger.
    assert answer.header == message.header
    for before, after in zip(message.detections, answer.detections, strict=True):
        assert (after.header, after.id, after.bbox) == (before.header, before.id, before.bbox)
        assert 0 <= after.results[0].hypothesis.score <= 1
        assert after.results[0].hypothesis.score != 0.7


def test_class_numbers_other_spellings_and_a_networks_own_pixels_are_read(
    yolo, rescorer, shot, proposals
):
    labels = yolo.rig.publisher(LabelInfo, "label_info", LATCHED)
    labels.publish(LabelInfo(class_map=[VisionClass(class_id=0, class_name=proposals[0].name)]))
    names = "0", proposals[1].name.upper()
    halved = [
        replace(each, name=name, box=Box(*(edge / 2 for edge in each.box)))
        for each, name in zip(proposals, names, strict=False)
    ]

    def ranged():
        found = from_message(yolo.rescore(shot.image, yolo.message(halved)))
        return all(each.depth_m > 0 for each in found) and found

    rescorer.set(network_width_px=320, network_height_px=240)
    found = yolo.rig.until(ranged)
    rescorer.set(network_width_px=0, network_height_px=0)
    for each, true in zip(found, shot.truth[:2], strict=True):
        assert (each.name, each.box) == (true.name, pytest.approx(true.box))
        assert each.depth_m == pytest.approx(true.depth_m, rel=0.15)


def test_a_place_gets_one_name_the_right_one(yolo, shot):
    true = next(each for each in shot.truth if each.name == "cat_food")
    rival = Detection("cat_food", 0.6, true.box)
    claims = [Detection("rocket_kit", 0.6, true.box, id="7", rivals=(rival,))]
    (found,) = from_message(yolo.rescore(shot.image, yolo.message(claims)))
    assert (found.name, found.id) == ("cat_food", "7")


def test_a_pose_that_the_detector_gave_is_kept_whole(yolo, shot, proposals):
    message = yolo.message(proposals[:1])
    given = message.detections[0].results[0].pose
    given.pose.position.z, given.pose.orientation.z, given.covariance = 3.0, 0.5, np.ones(36)
    assert yolo.rescore(shot.image, message).detections[0].results[0].pose == given


def test_unknown_classes_pass_without_a_depth_and_are_named(yolo, rescorer, shot):
    message = yolo.message([Detection("zebra", 0.01, Box(5, 5, 90, 90), id="z")])
    message.detections[0].bbox.center.theta = 0.3
    message.detections.append(Detection2D(header=message.header, id="no results"))
    assert_passed_on(yolo.rescore(shot.image, message), message)
    rescorer.says("zebra")


def test_unpaired_messages_pass_unchanged_and_in_order(yolo, rescorer, shot, proposals):
    yolo.answers.clear()
    messages = [yolo.message(proposals) for _ in range(3)]
    for message in messages:
        yolo.boxes.publish(message)
    yolo.answer(messages[-1])
    for answer, message in zip(yolo.answers, messages, strict=True):
        assert_passed_on(answer, message)
    assert rescorer.log.count("so they pass unchanged") == 1


def test_boxes_with_a_late_stamp_and_no_frame_id_get_their_image_and_its_frame(
    yolo, rescorer, shot, proposals
):
    for _ in range(12):
        message = yolo.message(proposals)
        yolo.send(shot.image, message.header)
        late = header_at(stamp_ns(message.header) / 1e9 + 0.021, frame_id="")
        yolo.boxes.publish(boxes_message(from_message(message), late))
        yolo.rig.spin(0.02)
    yolo.rig.spin(0.1)
    yolo.send(shot.image)
    answer = yolo.rig.until(lambda: with_stamp(yolo.answers, late))
    assert_depths(answer, shot.truth, tolerance=0.15)
    assert {each.header.frame_id for each in (answer, *answer.detections)} == {"optical"}
    rescorer.says("are stamped 21 ms after the last image")
    yolo.rescore(shot.image, yolo.message(proposals))


def test_boxes_pass_unchanged_if_their_frame_is_bad(yolo, proposals):
    message = yolo.message(proposals)
    assert_passed_on(yolo.rescore(Image(width=640, height=480, encoding="bgr8"), message), message)


def test_senseless_boxes_spoil_no_others(yolo, shot, proposals):
    boxes = [(nan,) * 4, (0, 0, inf, inf), (50, 50, 50, 50), (90, 90, 10, 10), (-900, 0, -800, 99)]
    senseless = [Detection("cat_food", 0.9, Box(*box)) for box in boxes]
    senseless.append(Detection("rocket_kit", nan, Box(300, 20, 360, 90)))
    found = from_message(yolo.rescore(shot.image, yolo.message(senseless + proposals)))
    ranged = {each.id for each in found if each.depth_m > 0}
    assert ranged >= {each.id for each in proposals}


def test_boxes_in_their_thousands(yolo, shot, proposals):
    corners = np.random.default_rng(0).uniform(0, 440, (3000, 2))
    crowd = [Detection("cat_food", 0.05, Box(x, y, x + 40, y + 40)) for x, y in corners]
    answer = yolo.rescore(shot.image, yolo.message(crowd + proposals))
    assert {each.id for each in answer.detections} >= {each.id for each in proposals}


def test_the_silhouettes_as_a_mask(yolo, shot, proposals):
    masks = yolo.rig.listen(Image, "silhouettes")

    def mask():
        message = yolo.rescore(shot.image, yolo.message(proposals))
        yolo.rig.spin(0.2)
        return with_stamp(masks, message.header)

    pixels = decode(yolo.rig.until(mask))
    assert pixels.shape == shot.image.shape[:2]
    for each in shot.truth:
        x0, y0, x1, y1 = map(round, each.box)
        assert pixels[y0:y1, x0:x1].mean() > 100
    assert not pixels[:40].any()


def test_a_height_alone_ranges_another_detectors_boxes_once_it_is_trained(rig, tmp_path, shot):
    rig.start("rescorer", model=tmp_path / "model.npz")
    yolo = Yolo(rig).ready(shot.camera)
    person = [Detection("person", 0.9, Box(290, 140, 350, 340))]
    message = yolo.message(person)
    assert_passed_on(yolo.rescore(shot.image, message), message)

    folder = tmp_path / "templates" / "person"
    folder.mkdir(parents=True)
    (folder / "object.yaml").write_text("object_height_m: 1.7\n")
    train(folder.parent).save(tmp_path / "model.npz")

    def depth_m():
        (found,) = from_message(yolo.rescore(shot.image, yolo.message(person)))
        return found.depth_m > 0 and found.depth_m

    assert rig.until(depth_m) == pytest.approx(1.7 * shot.camera.fy_px / 200, rel=0.02)
