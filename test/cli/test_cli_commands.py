import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from rendered_solids import carton, front_corners_px, shoot

from familiar_depth_ros import Detector, Model
from familiar_depth_ros.demo.scene import demo_shot
from familiar_depth_ros.media.images import read_image, write_image
from familiar_depth_ros.media.tables import read_detections, read_truth


@pytest.fixture
def proposals(demo_set, tmp_path):
    """Each true box of three frames under its own name and, scoring higher, under a wrong one."""
    lines = ["image,object,score,x0,y0,x1,y1"]
    for frame, boxes in list(read_truth(demo_set / "truth.csv").items())[:3]:
        for true, other in zip(boxes, boxes[1:] + boxes[:1], strict=True):
            edges = ",".join(str(edge + 1 / 3) for edge in true.box)
            lines += [f"{frame},{other.name},0.55,{edges}", f"{frame},{true.name},0.5,{edges}"]
    (tmp_path / "boxes.csv").write_text("\n".join(lines))
    return tmp_path / "boxes.csv"


def test_help_imports_no_heavy_library():
    code = "import sys, familiar_depth_ros.cli.main as m; m.build_parser(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "argparse" in modules
    assert not {"numpy", "cv2", "numba", "tqdm"} & {*modules}


def test_train_then_inspect(command, demo_templates):
    status, out, _ = command("train", demo_templates, "-o", "new/model.npz")
    assert (status, out) == (0, f"new/model.npz: {Model.load('new/model.npz').summary()}\n")
    assert "0.18 × 0.24 m" in command("inspect", "new/model.npz").out


def test_rescore_returns_every_box_with_a_depth(command, demo_model_path, demo_set, proposals):
    with proposals.open("a") as file:
        file.write("\nelsewhere.jpg,cat_food,0.25,1,2,3,4")
    inputs = demo_set / "frames", "--proposals", proposals, "--camera", demo_set / "camera.yaml"
    status, _, err = command("rescore", demo_model_path, *inputs, "-o", "out.csv")
    assert status == 0
    assert "elsewhere.jpg" in err
    before, after = read_detections(proposals), read_detections(Path("out.csv"))
    assert list(before) == list(after)
    for frame in before:
        assert [(d.name, d.box) for d in before[frame]] == [(d.name, d.box) for d in after[frame]]
    wrong, right = after["0000.jpg"][:2]
    assert right.score > wrong.score
    assert right.depth_m > 0
    assert after["elsewhere.jpg"][0].score == 0.25


@pytest.mark.parametrize("own_boxes", [False, True])
def test_tune_in_place(command, demo_model_path, demo_set, proposals, own_boxes):
    shutil.copy(demo_model_path, "model.npz")
    lines = (demo_set / "truth.csv").read_text().splitlines()
    Path("truth.csv").write_text("\n".join(lines[::3] + lines[1::3]))  # So that some are false.
    inputs = [demo_set / "frames", "--truth", "truth.csv"]
    inputs += [] if own_boxes else ["--proposals", proposals]
    status, out, _ = command("tune", "model.npz", *inputs, "-o", "model.npz")
    old, new = map(float, re.findall(r"([01]\.[0-9]{3}) (?:with the old weights|tuned)", out))
    source = "tune" if new > old else "train"
    assert status == 0 and f"weights: from {source}" in command("inspect", "model.npz").out


def test_tune_says_which_frames_and_names_it_passes_by(
    command, demo_model_path, demo_set, proposals
):
    header, *rows = (demo_set / "truth.csv").read_text().replace("cat_", "Cat_").splitlines()
    Path("truth.csv").write_text("\n".join([header, *(row for row in rows if row < "0003")]))
    inputs = demo_set / "frames", "--truth", "truth.csv", "--proposals", proposals
    status, _, err = command("tune", demo_model_path, *inputs, "-o", "new.npz")
    assert status == 0 and "9 of the 12 frames" in err and "only the case differs" in err


def test_teach_from_a_photo_then_find_it_further_away(command, demo_set):
    truth, camera = read_truth(demo_set / "truth.csv"), ["--camera", demo_set / "camera.yaml"]
    shown, later = truth["0000.jpg"][0], truth["0011.jpg"][0]
    view = ["--photo", demo_set / "frames/0000.jpg", "--distance", shown.depth_m, *camera]
    places = ["--box", *shown.box, "--templates", "templates", "--model", "model.npz"]
    assert command("teach", "book", *view, *places).status == 0
    command("detect", "model.npz", demo_set / "frames/0011.jpg", *camera, "-o", "out.csv")
    (found,) = read_detections(Path("out.csv"))["0011.jpg"]
    assert (found.name, found.depth_m) == ("book", pytest.approx(later.depth_m, rel=0.03))


def test_teach_a_slanted_face_by_its_corners_and_take_it_back(command, demo_set):
    shown, camera = demo_shot(0).truth[0], ["--camera", demo_set / "camera.yaml"]
    places = ["--templates", "templates", "--model", "model.npz"]
    face = ["--corners", *np.ravel(shown.corners_px), "--width", 0.18]
    status, out, _ = command(
        "teach", "book", "--photo", demo_set / "frames/0000.jpg", *face, *camera, *places
    )
    assert status == 0 and f"a face of 0.18 × 0.24 m, {shown.depth_m:.3g} m away" in out
    later = demo_shot(11)
    (found,) = Detector(Model.load("model.npz")).detect(later.image, later.camera)
    assert found.depth_m == pytest.approx(later.truth[0].depth_m, rel=0.01)

    asking = "why", "book", "--model", "model.npz", "--photo", demo_set / "frames/0011.jpg"
    assert command(*asking, "-o", "why.jpg").out.startswith("book is found")
    assert read_image("why.jpg").shape == later.image.shape
    assert command("forget", "book", *places).status == 0
    assert Model.load("model.npz").names == ()


def test_follow_a_recording(command):
    shots = [shoot(carton(), angle, 20, 0.45, turned=True) for angle in range(0, 42, 3)]
    for number, shot in enumerate(shots):
        write_image(f"turn/{number}.png", shot.image)
    options = "--focal-px", 525, "--templates", "templates"
    face = "--width", 0.12, "--corners", *front_corners_px(shots[0].pose).ravel()
    assert command("teach", "carton", "--photo", "turn/0.png", *face, *options).status == 0
    status, out, err = command("teach", "carton", "--follow", "turn", *options)
    assert status == 0 and "taught_002_01.png and" in out and "keep turning" in err


def test_teach_a_box_from_a_stretch_of_a_turn(command, refusal):
    shots = [shoot(carton(), a, 20, 0.45, turned=True) for a in (180, *range(0, 66, 6))]
    Path("turn").mkdir()
    for number, shot in enumerate(shots):
        write_image(f"turn/{number:02}.png", shot.image)
    options = "--focal-px", 525, "--templates", "templates"
    box = (
        "--width",
        0.12,
        "--thickness",
        0.08,
        "--corners",
        *front_corners_px(shots[1].pose).ravel(),
    )
    assert (
        "a box of 0.12 × 0.16 × 0.08 m"
        in command("teach", "it", "--photo", "turn/01.png", *box, *options).out
    )
    out = command("teach", "it", "--follow", "turn", "--start", 0.1, "--end", 0.75, *options).out
    assert 30 < int(re.search("over ([0-9]+)°", out)[1]) < 45  # Of 60° in all.
    assert "later than" in refusal("teach", "it", "--follow", "turn", "--start", 2, "--end", 1)
    assert "no frame" in command("teach", "it", "--follow", "turn", "--start", 99, *options).err
    assert "--height" in refusal(
        "teach", "it", "--diameter", 0.1, "--photo", "turn/01.png", *options
    )
    assert "--thickness goes with" in refusal("teach", "it", "--thickness", 0.1, "--distance", 1)


def test_inspect_reads_the_nodes_model_and_draws_it(command, demo_model_path, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    Path(".ros/familiar_depth").mkdir(parents=True)
    shutil.copy(demo_model_path, ".ros/familiar_depth/model.npz")
    for _ in range(2):
        status, out, _ = command("inspect", "-o", "views.png")
        assert status == 0 and "not taught: right, back, left, top, bottom" in out
    assert (abs(read_image("views.png") - np.array([128, 255, 0])).max(axis=2) < 60).sum() > 1000
    write_image("photo.png", np.zeros((9, 9), np.uint8))
    assert command("inspect", "-o", "photo.png").status == 1


def test_a_lesson_does_not_replace_a_model_from_another_folder(refusal, demo_model_path, demo_set):
    shutil.copy(demo_model_path, "model.npz")
    view = ["--photo", demo_set / "frames/0000.jpg", "--distance", 1, "--box", 10, 10, 90, 90]
    line = refusal("teach", "book", *view, "--templates", "new", "--model", "model.npz")
    assert "knows cat_food" in line
    assert Path("model.npz").read_bytes() == demo_model_path.read_bytes()


def test_rescore_asks_for_a_calibration_only_if_a_box_lacks_a_depth(
    command, demo_model_path, demo_set
):
    line = "rescore", demo_model_path, demo_set / "frames", "--proposals", "boxes.csv"
    table = "image,object,score,x0,y0,x1,y1,depth_m\n0000.jpg,cat_food,0.9,10,20,30,60,"
    Path("boxes.csv").write_text(table)
    assert "calibration" in command(*line).err
    Path("boxes.csv").write_text(table + "1.5")
    assert "calibration" not in command(*line).err


def test_rescore_points_out_shares_and_unknown_names(command, refusal, demo_model_path, demo_set):
    line = "rescore", demo_model_path, demo_set / "frames", "--proposals", "boxes.csv"
    header = "image,object,score,x0,y0,x1,y1\n"
    Path("boxes.csv").write_text(header + "0000.jpg,cat_food,0.9,0.1,0.2,0.3,0.6")
    assert "must be in pixels" in refusal(*line)
    Path("boxes.csv").write_text(header + "0000.jpg,Cat_food,0.9,10,20,30,60")
    assert "the model has no 'Cat_food'" in command(*line).err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "required: COMMAND"),
        ("train missing -o model.npz", "missing"),
        ("train {set}/templates -o boxes.csv", "boxes.csv"),
        ("inspect boxes.csv", "boxes.csv: not a model"),
        ("evaluate missing.csv boxes.csv", "missing.csv: No such file"),
        ("evaluate {set}/truth.csv {model}", "not a CSV file"),
        ("evaluate {set}/truth.csv boxes.csv --plot boxes.csv", "a plot is written as"),
        ("rescore {model} {set}/frames --proposals boxes.csv -o boxes.csv", "overwrite an input"),
        ("rescore {model} {set}/frames/0011.jpg --proposals boxes.csv -o out.csv", "no frame"),
        ("tune {model} {set}/frames --truth {set}/truth.csv -o boxes.csv", "not a model"),
        ("tune {model} {set}/templates/cat_food --truth boxes.csv -o new.npz", "none of its"),
        ("teach mug --distance 0", "must be above 0"),
        ("teach mug", "give one of --width"),
        ("teach mug --distance 1 --width 0.2", "give one of --width"),
        ("teach mug --corners 0 0 9 0 9 9 0 9", "needs the face's --width"),
        ("teach mug --width 0.2 --box 0 0 9 9", "--box goes with --distance"),
        (
            "teach mug --width 0.2 --corners 9 9 99 20 99 80 9 99 --photo {set}/frames/0000.jpg "
            "--templates t",
            "focal length",
        ),
        ("teach mug --follow {set}/frames --templates t", "teach one side"),
        ("forget mug --model {model}", "needs --templates"),
        ("forget mug --templates missing", "missing"),
        ("why mug --model {model} --photo {set}/frames/0000.jpg", "no view of 'mug'"),
        ("inspect {model} -o boxes.csv", "boxes.csv"),
        ("teach ../mug --distance 1", "slash"),
        ("teach mug --distance 1 --templates here", "go with --photo"),
        ("teach mug --distance 1 --photo {set}/frames/0000.jpg", "needs --templates"),
        ("teach mug --distance 1 --photo {set}/frames/0000.jpg --templates t", "give --box"),
    ],
)
def test_refusals(refusal, demo_model_path, demo_set, proposals, monkeypatch, line, message):
    monkeypatch.delenv("DISPLAY", raising=False)
    before = proposals.read_bytes()
    words = [word.format(set=demo_set, model=demo_model_path) for word in line.split()]
    assert message in refusal(*words)
    assert list(proposals.parent.iterdir()) == [proposals]
    assert proposals.read_bytes() == before
