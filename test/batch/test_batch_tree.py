from itertools import permutations
from pathlib import Path

import pytest

from familiar_depth_ros.batch import InputOptions, Outputs, find_recordings
from familiar_depth_ros.batch.inputs import nearest_calibration
from familiar_depth_ros.errors import MediaError


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(names):
        for path in map(Path, names.split()):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()

    return make


def found(*inputs):
    return {each.name: each.label for each in find_recordings(*inputs)}


def test_every_kind_of_recording_is_found_once_and_in_order(make):
    make("w/b10.MP4 w/b2.mkv w/loose.mcap w/notes.txt w/.hidden/a.mp4 w/._b2.mkv")
    make("w/bag/metadata.yaml w/bag/bag_0.db3 w/bag/bag_1.db3 w/bag/thumb.jpg")
    make("w/parts/run_0.bag w/parts/run_1.bag w/parts/phone.mov w/two/a.bag w/two/b.bag")
    make("w/stills/0.png w/stills/1.png w/stills/deeper/c.avi")
    Path("w/two/loop").symlink_to("..")
    assert list(found("w")) == [
        *("b2.mkv", "b10.MP4", "bag", "loose.mcap", "parts", "parts/phone.mov"),
        *("stills", "stills/deeper/c.avi", "two/a.bag", "two/b.bag"),
    ]


def test_what_links_lead_to_counts_once(make):
    make("elsewhere/x.mp4 " + " ".join(f"w/{index}/run.mp4" for index in range(6)))
    for one, other in permutations(range(6), 2):
        Path(f"w/{one}/to_{other}").symlink_to(f"../{other}")
    Path("w/0/best.mp4").symlink_to("../3/run.mp4")
    for name in "w/y", "w/z":
        Path(name).symlink_to("../elsewhere")
    names = [*(f"{index}/run.mp4" for index in range(6)), "y/x.mp4"]
    assert list(found("w")) == names
    assert list(found("w/y", "elsewhere", "w/z")) == ["elsewhere/x.mp4"]


def test_a_linked_video_has_the_calibration_of_where_it_lies(make, tmp_path):
    make("rear/x.mp4 rear/camera.yaml bare/x.mp4 w/camera.yaml .store/x.mp4 .store/camera.yaml")
    for target, folder in ("rear", "rear"), ("bare", "w"), (".store", "w"):
        (link := Path(f"w/from_{target}.mp4")).symlink_to(f"../{target}/x.mp4")
        assert nearest_calibration(link) == tmp_path / folder / "camera.yaml"


def test_names_and_labels_do_not_collide(make):
    make("w/mon/run_1.mp4 w/tue/run_1.mp4 w/tue/x.mp4 w/tue/x.avi")
    assert found("w") == {
        "mon/run_1.mp4": "mon/run_1",
        "tue/run_1.mp4": "tue/run_1",
        "tue/x.avi": "tue/x.avi",
        "tue/x.mp4": "tue/x.mp4",
    }
    assert found("w/mon", "w/tue")["w/tue/run_1.mp4"] == "tue/run_1"
    assert list(found("w/mon/run_1.mp4", "w/tue/run_1.mp4").values()) == ["mon/run_1", "tue/run_1"]
    assert list(found("w/mon/run_1.mp4", "w/tue/x.mp4").values()) == ["run_1", "x"]


@pytest.mark.parametrize(
    "names", ["a/0.jpg a/depth/0.png", "a/x.mcap", "a/x_0.db3 a/x_1.db3", "a/metadata.yaml a/x.db3"]
)
def test_a_folder_that_is_one_recording_is_no_tree(make, names, caplog):
    make(names)
    (recording,) = find_recordings("a")
    assert (recording.path, recording.tree, caplog.text) == (Path("a"), None, "")


def test_videos_that_a_folder_of_images_leaves_out_are_named(make, caplog):
    make("a/0.jpg a/mon/run.mp4")
    assert found("a") == {"a": "a"}
    assert "give a/* to search also a/mon/run.mp4" in caplog.text


def test_the_nearest_calibration(make, tmp_path, monkeypatch):
    make("w/camera.yaml w/mon/camera.yaml w/mon/a/x.mp4 w/tue/x.mp4 w/bag/camera.yaml")
    for path, folder in ("w/mon/a/x.mp4", "w/mon"), ("w/tue/x.mp4", "w"), ("w/bag", "w/bag"):
        assert nearest_calibration(Path(path)) == tmp_path / folder / "camera.yaml"
    monkeypatch.chdir("w/mon")
    assert nearest_calibration(Path("../tue/x.mp4")) == tmp_path / "w/camera.yaml"


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        (Outputs(["w/out/{input}.mp4"]), "input's folder"),
        (Outputs(["w/{input}.mp4"]), "overwrite an input"),
        (Outputs(["a.csv"], sightings="a.csv"), "two outputs"),
        (Outputs(["a.csv"], inputs=["./a.csv"]), "overwrite an input"),
        (Outputs(plot="a.png"), "put {input} in the name"),
        (Outputs(plot="{input}.txt"), "a plot is written as"),
        (Outputs(report="a.pdf"), "one .html file"),
    ],
)
def test_outputs_that_clash_are_refused(make, outputs, message):
    make("w/mon/a.mp4 w/b.mp4")
    with pytest.raises(MediaError, match=message):
        outputs.jobs(find_recordings("w"), InputOptions())
    assert Outputs(["w/a.csv"], report="w/a.html").jobs(find_recordings("w"), InputOptions())
