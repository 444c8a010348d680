"""Training and teaching, with the running detector to show the result."""

import resource
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from lifecycle_msgs.srv import GetState
from rendered_solids import CAMERA, carton, front_corners_px, shoot
from rig import CameraDriver, assert_depths, header_at
from sensor_msgs.msg import Image
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection2D

from familiar_depth_ros import Model
from familiar_depth_ros.demo.scene import placed, render
from familiar_depth_ros.media.images import write_image
from familiar_depth_ros.messages.detections import to_detection_2d
from familiar_depth_ros.nodes.support.messages import LATCHED, decode, message_class
from familiar_depth_ros.support.atomic import locked


class School:
    """A trainer, with its files in the rig's folder."""

    def __init__(self, rig, templates=None, **parameters):
        self.rig = rig
        self.model, self.templates = rig.folder / "model.npz", rig.folder / "templates"
        if templates:
            shutil.copytree(templates, self.templates)
        self.parameters = {"model": self.model, "templates": self.templates, **parameters}
        self.trainer = rig.start("trainer", **self.parameters)
        self.statuses = rig.listen(String, "trainer/status")
        self.lessons = rig.publisher(Detection2D, "trainer/teach")
        rig.meet(self.lessons)

    def train(self):
        return self.rig.call(Trigger, "trainer/train")

    def begin_training(self, trainer="trainer"):
        service = self.rig.client.create_client(Trigger, self.rig.topic(f"{trainer}/train"))
        self.rig.until(service.service_is_ready)
        self.rig.spin(0.1)
        return service.call_async(Trigger.Request())

    def told(self, *beginnings):
        return self.rig.until(
            lambda: next((s.data for s in self.statuses if s.data.startswith(beginnings)), None)
        )

    def teach(self, shown, header=None):
        self.statuses.clear()
        self.lessons.publish(to_detection_2d(shown, header or Header(), message_class))
        return self.told("taught", "failed to teach")


def holding(name, depth_m, x_m=0.0):
    return render([placed(name, (x_m, 0, depth_m))])


def run_command(rig, *arguments):
    command = [sys.executable, "-m", "familiar_depth_ros.cli", *map(str, arguments)]
    command += ["--trainer", rig.topic("trainer")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        rig.until(lambda: process.poll() is not None)
        return process.returncode, process.stdout.read().decode()


@pytest.mark.parametrize("calibrated", [True, False])
def test_a_taught_object_is_found_at_the_right_depth(rig, calibrated):
    school = School(rig)
    rig.start("detector", model=school.model).diagnosis()
    near, far = holding("space_book", 0.6), holding("space_book", 1.0, x_m=0.1)
    camera = CameraDriver(rig).ready(near.camera if calibrated else None)
    header = camera.send(near.image)
    camera.send(far.image)
    assert school.teach(near.truth[0], header).startswith("taught space_book: saved")
    assert_depths(camera.ask_until(far.image, bool), far.truth)

    second = holding("cat_food", 0.5)
    camera.ask(second.image)
    rig.spin(0.2)
    assert school.teach(second.truth[0]).startswith("taught cat_food")
    both = render([placed("cat_food", (0.2, 0, 0.8)), placed("space_book", (-0.2, 0, 0.9))])
    assert_depths(camera.ask_until(both.image, lambda found: len(found) == 2), both.truth)


def test_teaching_in_one_line(rig):
    school, scene = School(rig), holding("space_book", 0.6)
    camera = CameraDriver(rig, answers=None).ready(scene.camera)
    rig.client.create_timer(0.2, lambda: camera.send(scene.image))
    code, output = run_command(
        rig, "teach", "book", "--distance", 0.6, "--box", *scene.truth[0].box
    )
    assert (code, output[:18]) == (0, "taught book: saved")
    assert Model.load(school.model).names == ("book",)

    code, output = run_command(rig, "teach", "book", "--distance", 0.6, "--box", 900, 0, 990, 90)
    assert code == 1
    assert "failed to teach book" in output
    assert len(output.splitlines()) == 1


def test_teaching_a_face_asking_and_forgetting_in_one_line_each(rig):
    school, scene = School(rig), render([placed("space_book", (0, 0, 0.6), yaw_deg=30)])
    camera = CameraDriver(rig, answers=None).ready(scene.camera)
    rig.client.create_timer(0.2, lambda: camera.send(scene.image))
    corners = np.ravel(scene.truth[0].corners_px)
    code, output = run_command(rig, "teach", "book", "--width", 0.18, "--corners", *corners)
    assert code == 0 and "a face of 0.18 × 0.24 m, 0.6 m away" in output
    assert "book is found" in run_command(rig, "why", "book", "--model", school.model)[1]
    code, output = run_command(rig, "forget", "cook")
    assert code == 1 and "no object 'cook'" in output
    code, output = run_command(rig, "forget", "book", "--last")
    assert code == 0 and output.startswith("forgot book: moved its last lesson")
    assert Model.load(school.model).names == ()


def test_a_turning_object_is_followed_until_the_camera_stops_or_it_is_cancelled(rig):
    school = School(rig, silence_s=5.0)
    shots = (shoot(carton(), angle, 20, 0.45, turned=True) for angle in range(0, 48, 3))
    first, camera = next(shots), CameraDriver(rig, answers=None).ready(CAMERA)
    faces, follows = (rig.publisher(String, f"trainer/{each}") for each in ("teach_face", "follow"))
    rig.meet(faces, follows)
    steady = rig.client.create_timer(0.2, lambda: camera.send(first.image))
    rig.until(lambda: rig.call(Trigger, "trainer/hold_image").success)
    faces.publish(String(data="{name: carton, width_m: 0.12}"))
    assert "give name, corners_px" in school.told("failed to teach")
    corners = front_corners_px(first.pose).tolist()
    faces.publish(String(data=f"{{name: carton, width_m: 0.12, corners_px: {corners}}}"))
    school.told("taught carton")

    for name, answer in ("carton", "following: 0°"), ("", "failed to teach carton: it was cancel"):
        follows.publish(String(data=name))
        school.told(answer)
    school.statuses.clear()
    follows.publish(String(data="carton"))
    school.told("following: 0°")
    steady.cancel()
    for each in shots:
        camera.send(each.image)
        rig.spin(0.3)
    assert "more views, over " in school.told("taught carton", "failed")
    assert len(Model.load(school.model).objects[0].templates) > 2


def test_training_from_another_folder_does_not_discard_the_models_objects(
    rig, demo_templates, demo_model_path
):
    school = School(rig)
    shutil.copytree(demo_templates / "cat_food", school.templates / "cat_food")
    shutil.copy(demo_model_path, school.model)
    assert "knows coffee_box, rocket_kit, space_book" in school.train().message
    assert school.model.read_bytes() == demo_model_path.read_bytes()


def test_a_lesson_without_a_stamp_does_not_use_a_dead_cameras_last_frame(rig):
    school, scene = School(rig, silence_s=0.5), holding("space_book", 0.6)
    CameraDriver(rig, answers=None).ready(scene.camera).send(scene.image)
    rig.spin(2.0)
    assert "no frame has arrived" in school.teach(scene.truth[0])


def test_a_held_frame_outlasts_the_buffer(rig):
    school, scene = School(rig, buffer_mb=1), holding("space_book", 0.6)
    camera = CameraDriver(rig, answers=None).ready(scene.camera)
    assert "nothing arrives on" in rig.call(Trigger, "trainer/hold_image").message
    header = camera.send(scene.image)
    rig.until(lambda: rig.call(Trigger, "trainer/hold_image").success)
    held = rig.listen(Image, "trainer/held_image", LATCHED)
    assert np.array_equal(decode(rig.until(lambda: held)[0]), scene.image)
    forgotten, _ = (camera.send(0 * scene.image) for _ in range(2))
    rig.spin(0.5)
    assert "no frame with the stamp" in school.teach(scene.truth[0], forgotten)
    assert school.teach(scene.truth[0], header).startswith("taught")


def test_bad_lessons_are_refused_and_write_nothing(rig, demo_model_path):
    school, scene = School(rig, pairing_timeout_s=0.2), holding("space_book", 0.6)
    (shown,) = scene.truth
    assert "no frame has arrived" in school.teach(shown)
    camera = CameraDriver(rig, answers=None).ready(scene.camera)
    header = camera.send(scene.image)
    rig.spin(0.5)
    assert "slash" in school.teach(replace(shown, name="../outside"), header)
    assert "needs a name" in school.teach(replace(shown, name=""), header)
    assert "position.z" in school.teach(replace(shown, position_m=(0, 0, 0)), header)
    assert "no frame with the stamp 5.000" in school.teach(shown, header_at(5))
    camera.calibrate(scene.camera.resized((320, 240)))
    assert "is for 320×240 pixels" in school.teach(shown, header)
    camera.calibrate(scene.camera)

    shutil.copy(demo_model_path, school.model)
    assert "knows cat_food, coffee_box" in school.teach(shown, header)
    school.templates.mkdir()
    assert "no objects" in school.train().message
    assert school.model.read_bytes() == demo_model_path.read_bytes()
    assert not list(rig.folder.rglob("*.png"))


def test_teaching_keeps_what_the_user_wrote(rig, demo_templates):
    school, scene = School(rig, demo_templates), holding("space_book", 0.6)
    folder = school.templates / "space_book"
    before = {path: path.read_bytes() for path in folder.iterdir()}
    header = CameraDriver(rig, answers=None).ready(scene.camera).send(scene.image)
    for _ in range(2):
        assert school.teach(scene.truth[0], header).startswith("taught")
    assert len(list(folder.glob("taught_???.png"))) == 2
    assert all(path.read_bytes().startswith(content) for path, content in before.items())


def test_training_reports_progress_weak_templates_and_failure(rig, demo_templates):
    school = School(rig, demo_templates)
    (school.templates / "wall").mkdir()
    write_image(school.templates / "wall" / "plain.png", np.full((90, 90), 200, np.uint8))
    with locked(school.model):
        answer = school.begin_training()
        assert rig.call(GetState, "trainer/get_state").current_state.label == "active"
        assert not answer.done()
    rig.until(answer.done)
    assert answer.result().success
    assert "5 objects" in answer.result().message
    assert "wall/plain.png is weak" in answer.result().message
    assert school.told("trained: ") == f"trained: {answer.result().message}"
    assert sum(status.data.startswith("training: ") for status in school.statuses) > 2

    model = school.model.read_bytes()
    (school.templates / "wall" / "object.yaml").write_text("distanse_m: 1\n")
    failure = school.train()
    assert not failure.success
    assert "distance_m" in failure.message
    assert school.model.read_bytes() == model


def test_a_full_disk_leaves_the_old_model(rig, demo_templates):
    school = School(rig, demo_templates, train_on_start=True)
    school.trainer.says("trained: ")
    model, pid = school.model.read_bytes(), school.trainer.process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE, (100_000, resource.RLIM_INFINITY))
    failure = school.train()
    assert not failure.success
    assert str(school.model) in failure.message
    assert school.model.read_bytes() == model
    resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
    assert school.train().success


def test_overlapping_trainings_all_succeed(rig, demo_templates):
    school = School(rig, demo_templates)
    rig.start("trainer", {"__node": "second"}, **school.parameters)
    with locked(school.model):
        answers = [school.begin_training(name) for name in ("trainer", "second", "trainer")]
    rig.until(lambda: all(answer.done() for answer in answers))
    assert all(answer.result().success for answer in answers)
    assert len(Model.load(school.model).names) == 4


def test_a_trainer_killed_at_any_stage_harms_no_one(rig, demo_templates, demo_model_path, shot):
    school = School(rig, demo_templates)
    shutil.copy(demo_model_path, school.model)
    detector = rig.start("detector", model=school.model)
    camera = CameraDriver(rig).ready(shot.camera, subscribers=2)
    school.trainer.stop()

    def saving():
        return list(rig.folder.glob(".model.partial*")) or "trained: " in trainer.log

    for moment in lambda: (rig.folder / ".model.npz.lock").exists(), saving:
        trainer = rig.start("trainer", **school.parameters, train_on_start=True)
        while not (moment() or trainer.has_crashed):
            pass
        trainer.stop(signal.SIGKILL)
        assert len(Model.load(school.model).names) == 4
        assert_depths(camera.ask(shot.image), shot.truth)

    rig.start("trainer", **school.parameters, train_on_start=True).says("trained: ")
    assert not list(rig.folder.glob(".model*"))
    assert "old model" not in detector.log
