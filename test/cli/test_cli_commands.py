import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from familiar_depth_ros import Model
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
    assert command("tune", "model.npz", *inputs, "-o", "model.npz").status == 0
    assert "weights: from tune" in command("inspect", "model.npz").out


def test_teach_from_a_photo_then_find_it_further_away(command, demo_set):
    truth, camera = read_truth(demo_set / "truth.csv"), ["--camera", demo_set / "camera.yaml"]
    shown, later = truth["0000.jpg"][0], truth["0011.jpg"][0]
    view = ["--photo", demo_set / "frames/0000.jpg", "--distance", shown.depth_m, *camera]
    places = ["--box", *shown.box, "--templates", "templates", "--model", "model.npz"]
    assert command("teach", "book", *view, *places).status == 0
    command("detect", "model.npz", demo_set / "frames/0011.jpg", *camera, "-o", "out.csv")
    (found,) = read_detections(Path("out.csv"))["0011.jpg"]
    assert (found.name, found.depth_m) == ("book", pytest.approx(later.depth_m, rel=0.03))


def test_a_lesson_does_not_replace_a_model_from_another_folder(refusal, demo_model_path, demo_set):
    shutil.copy(demo_model_path, "model.npz")
    view = ["--photo", demo_set / "frames/0000.jpg", "--distance", 1, "--box", 10, 10, 90, 90]
    line = refusal("teach", "book", *view, "--templates", "new", "--model", "model.npz")
    assert "knows cat_food" in line
    assert Path("model.npz").read_bytes() == demo_model_path.read_bytes()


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
