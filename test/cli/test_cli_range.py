"""`range` and `rescore`, which take another detector's boxes."""

import csv
import io
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from familiar_depth_ros import Box, Detection
from familiar_depth_ros.media.frames import InputFrame
from familiar_depth_ros.media.images import read_image
from familiar_depth_ros.media.outputs import open_output
from familiar_depth_ros.media.sources import open_source

HEADER = "image,object,score,x0,y0,x1,y1"
FOCAL = "--focal-px", 300
TTC_S, COUNT = 4.0, 20


def box_at(index):
    """Of a car that closes steadily, at 10 Hz."""
    scale = TTC_S / (TTC_S - index / 10)
    return Box(160 - 24 * scale, 120 - 20 * scale, 160 + 24 * scale, 120 + 20 * scale)


def table(name=lambda index: index, more=lambda index: "", count=COUNT):
    boxes = (",".join(map(str, box_at(index))) for index in range(count))
    return "".join(f"\n{name(i)},car,0.9,{box}{more(i)}" for i, box in enumerate(boxes))


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture
def drive(command):
    """The car as `frames/`, and as `drive.avi` with `boxes.csv`."""
    texture = cv2.resize(
        np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8), (320, 240)
    )
    Path("frames").mkdir()
    video = cv2.VideoWriter("drive.avi", cv2.VideoWriter_fourcc(*"MJPG"), 10, (320, 240))
    for index in range(COUNT):
        zoom = cv2.getRotationMatrix2D((159.5, 119.5), 0, box_at(index).width / 48)
        video.write(image := cv2.warpAffine(texture, zoom, (320, 240)))
        cv2.imwrite(f"frames/{index}.png", image)
    video.release()
    Path("boxes.csv").write_text(HEADER + table())


def test_a_stereo_baseline_moves_positions_only_on_request(command, drive):
    Path("right.yaml").write_text(
        "width: 320\nheight: 240\nk: [300, 0, 159.5, 0, 300, 119.5, 0, 0, 1]\n"
        "p: [300, 0, 159.5, -36, 0, 300, 119.5, 0, 0, 0, 1, 0]\n"
    )
    arguments = "range", "drive.avi", "--proposals", "boxes.csv", "--camera", "right.yaml"
    for option, x_m in ([], 0), (["--apply-baseline"], 0.12):
        found = rows(command(*arguments, *option).out)[0]
        assert float(found["x_m"]) == pytest.approx(x_m, abs=1e-3)


def test_from_a_video_to_speeds_a_video_and_a_plot(command, drive):
    outputs = "-o", "-", "-o", "out.avi", "--plot", "plot.png", "--sightings", "tracks.csv"
    status, out, _ = command("range", "drive.avi", "--proposals", "boxes.csv", *FOCAL, *outputs)
    assert status == 0
    last = rows(out)[-1]
    assert (last["time_s"], float(last["x0"])) == ("1.9", box_at(COUNT - 1).x0)
    assert float(last["ttc_s"]) == pytest.approx(TTC_S - 1.9, rel=0.15)
    (track,) = rows(Path("tracks.csv").read_text())
    assert (track["frames"], track["min_ttc_s"]) == ("20", last["ttc_s"])
    assert (len(list(open_source("out.avi"))), read_image("plot.png").std() > 10) == (COUNT, True)


def test_a_videos_own_rate_holds_whatever_is_written(command, drive):
    line = "range", "drive.avi", "--proposals", "boxes.csv", *FOCAL
    assert command(*line, "--fps", 30).out == command(*line).out
    stretch = rows(command(*line, "--start", "0:00.5", "--end", 0.7).out)
    assert [row["image"] for row in stretch] == ["5", "6"]


def test_images_have_a_time_only_by_their_rate_or_their_boxes(command, refusal, drive):
    line = "range", "frames", "--proposals", "boxes.csv", "--track", *FOCAL
    Path("boxes.csv").write_text(HEADER + table("{}.png".format))
    assert {row["time_s"] + row["vz_mps"] + row["ttc_s"] for row in rows(command(*line).out)} == {
        ""
    }
    assert "without --fps" in refusal(*line, "--start", 1)
    timed = command(*line, "--fps", 10).out
    assert float(rows(timed)[-1]["vz_mps"]) < 0
    Path("boxes.csv").write_text(
        f"{HEADER},time_s" + table("{}.png".format, lambda i: f",{i / 10}")
    )
    assert command(*line).out == timed


def test_a_trees_boxes_come_in_one_table_or_in_many(command, refusal, drive):
    for day, count in ("mon", 3), ("tue", 2):
        Path("week", day).mkdir(parents=True)
        shutil.copy("drive.avi", f"week/{day}/a.avi")
        Path(f"week/{day}/a.csv").write_text(HEADER + table(count=count))
    monday, tuesday = (
        table(more=lambda _: ",mon/a.avi", count=3),
        table(more=lambda _: ",tue/a.avi", count=2),
    )
    Path("all.csv").write_text(f"{HEADER},input{tuesday}{monday}")
    line = "range", "week", *FOCAL, "--proposals"
    out = command(*line, "all.csv").out
    assert [row["input"] for row in rows(out)] == ["mon/a.avi"] * 3 + ["tue/a.avi"] * 2
    assert command(*line, "week/{input}.csv").out == out
    assert "column input" in refusal(*line, "boxes.csv")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--proposals", "boxes.csv"], "needs a calibration"),
        (["--proposals", "boxes.csv", "--focal-px", 26], "not in millimetres"),
        ([*FOCAL], "give --proposals"),
        (["--proposals", "boxes.csv", "--start", "soon"], "must be seconds"),
        (["--proposals", "boxes.csv", *FOCAL, "--resume"], "writes a file"),
        (["--proposals", "boxes.csv", "--jobs", 2, "--scheduler", "a"], "not allowed with"),
    ],
)
def test_refusals(refusal, drive, arguments, message):
    assert message in refusal("range", "drive.avi", *arguments)


def test_a_bag_may_hold_the_boxes_beside_its_images(command, refusal, drive):
    rosbag2 = pytest.importorskip("rosbags.rosbag2")
    from familiar_depth_ros.media.bag_types import typestore

    store, kind = typestore(), "sensor_msgs/msg/CompressedImage"
    stamps = [10**18 + index * 10**8 for index in range(3)]
    with open_output("boxes.mcap") as write:
        for index, stamp in enumerate(stamps):
            write(InputFrame("", None, stamp), [Detection("2", 0.5, box_at(index))])
    with rosbag2.Writer("bag", version=8) as bag, rosbag2.Reader("boxes.mcap") as boxes:
        images = bag.add_connection("/image/compressed", kind, typestore=store)
        yolo = bag.add_connection("/yolo", boxes.connections[0].msgtype, typestore=store)
        for index, (_, stamp, data) in enumerate(boxes.messages()):
            header = store.deserialize_cdr(data, yolo.msgtype).header
            image = store.types[kind](header, "png", np.fromfile(f"frames/{index}.png", np.uint8))
            bag.write(images, stamp, store.serialize_cdr(image, kind))
            bag.write(yolo, stamp + 250_000_000, data)  # Later than the next frames.
    unnamed = command("range", "bag", *FOCAL)
    assert "class_ids" in unnamed.err and not any(row["depth_m"] for row in rows(unnamed.out))
    options = *FOCAL, "--class-ids", "coco80"
    out = command("range", "bag", *options).out
    assert [(row["object"], row["time_s"]) for row in rows(out)] == [
        ("car", time_s) for time_s in ("0", "0.1", "0.2")
    ]
    assert command("range", "bag", *options, "--proposals", "boxes.mcap").out == out
    assert "/yolo" in refusal("range", "bag", *FOCAL, "--proposals-topic", "/other")


def test_rescore_writes_every_output(command, demo_model_path, demo_set):
    Path("boxes.csv").write_text(
        f"{HEADER}\n0000.jpg,CAT_FOOD,0.9,480,290,620,400\n0000.jpg,x,1,1,2,3,4"
    )
    inputs = demo_model_path, demo_set / "frames/0000.jpg", "--proposals", "boxes.csv"
    status, _, err = command("rescore", *inputs, "-o", "a.csv", "-o", "b.csv", "-o", "c.png")
    assert status == 0
    assert "only the case differs from 'cat_food'" in err
    assert "'x'" in err
    assert [row["object"] for row in rows(Path("a.csv").read_text())] == ["cat_food", "x"]
    assert Path("a.csv").read_text() == Path("b.csv").read_text()
    assert read_image("c.png").shape == (480, 640, 3)


def test_boxes_from_0_to_1_need_their_size_stated(command, refusal, drive):
    line = "range", "drive.avi", *FOCAL, "--proposals"
    shares = ",".join(map(str, np.divide(box_at(0), (320, 240, 320, 240))))
    Path("shares.csv").write_text(f"{HEADER}\n0,car,0.9,{shares}")
    assert "--network-width-px 1" in refusal(*line, "shares.csv")
    found = command(*line, "shares.csv", "--network-width-px", 1, "--network-height-px", 1)
    assert rows(found.out)[0] == rows(command(*line, "boxes.csv").out)[0]
    shutil.copy("drive.avi", "again.avi")
    shutil.copy("shares.csv", "drive.csv")
    shutil.copy("shares.csv", "again.csv")
    scaled = "--network-width-px", 1, "--network-height-px", 1, "--jobs", 2
    both = command("range", "drive.avi", "again.avi", *FOCAL, "--proposals", "{input}.csv", *scaled)
    assert [row["depth_m"] for row in rows(both.out)] == [rows(found.out)[0]["depth_m"]] * 2


def test_depths_that_stay_are_mentioned(command, drive):
    line = "range", "drive.avi", *FOCAL, "--proposals"
    assert "keep it" not in command(*line, "boxes.csv", "-o", "ranged.csv").err
    assert "keep it" in command(*line, "ranged.csv").err
