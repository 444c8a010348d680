import pickle
import sqlite3
import sys
import tracemalloc
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from made_bags import PERIOD_NS, START_NS, recording

from familiar_depth_ros.cli.main import main
from familiar_depth_ros.errors import MediaError
from familiar_depth_ros.geometry.camera import Camera
from familiar_depth_ros.media.formats import is_bag
from familiar_depth_ros.media.sources import open_source
from familiar_depth_ros.media.tables import read_detections
from familiar_depth_ros.messages.cameras import is_rectified

CAMERA = Camera(32, 24, 50, 50, 16, 12, distortion=(0,) * 5)
IMAGES = np.random.default_rng(0).integers(0, 256, (4, 24, 32, 3), np.uint8)


def record(path, indices=range(4), **options):
    with recording(path, **options) as bag:
        for index in indices:
            bag.image("/cam/image_raw", index, IMAGES[index])
            bag.info("/cam/camera_info", index, CAMERA)
    return path


def check(path):
    source = open_source(path)
    assert (source.length, source.consecutive, source.rate_hz) == (4, True, 25)
    for _ in range(2):
        frames = list(source)
        assert np.array_equal([frame.image for frame in frames], IMAGES)
        assert [frame.camera for frame in frames] == [CAMERA] * 4
        assert (frames[1].name, frames[1].frame_id) == ("1700000000.040000000", "optical")
        assert frames[1].stamp_ns == START_NS + PERIOD_NS


def read(path):
    """How many of the first images come back, and each fault's cause."""
    faults = []
    images = [frame.image for frame in open_source(path).frames(on_bad_frame=faults.append)]
    assert np.array_equal(images, IMAGES[: len(images)])
    return len(images), [str(fault).partition(";")[0] for fault in faults]


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        *(("MCAP", mode) for mode in ("NONE", "STORAGE", "FILE", "MESSAGE")),
        *(("SQLITE3", mode) for mode in ("NONE", "FILE", "MESSAGE")),
    ],
)
def test_ros2_bags(tmp_path, storage, compression):
    path = record(tmp_path / "run", storage=storage, compression=compression)
    check(path)
    check(path / "metadata.yaml")
    for file in path.glob("run.*"):
        check(file)


@pytest.mark.parametrize("compression", ["NONE", "BZ2", "LZ4"])
def test_ros1_bags(tmp_path, compression):
    check(record(tmp_path / "run.bag", compression=compression))


def test_a_split_ros1_bag(tmp_path):
    record(tmp_path / "run_9.bag", range(3))
    record(tmp_path / "run_10.bag", [3])
    check(tmp_path)


def test_a_bag_without_definitions_as_humble_records_it(tmp_path):
    path = record(tmp_path / "run", storage="SQLITE3")
    with closing(sqlite3.connect(path / "run.db3")) as database:
        database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version=3")
    check(path)


@pytest.mark.parametrize(("storage", "suffix"), [("MCAP", ".mcap"), ("SQLITE3", ".db3")])
def test_a_split_bag_with_and_without_its_metadata(tmp_path, storage, suffix):
    whole = record(tmp_path / "whole", storage=storage)
    (whole / f"whole{suffix}").unlink()
    for name, indices in ("run_9", range(3)), ("run_10", [3]):
        file = record(tmp_path / name, indices, storage=storage) / f"{name}{suffix}"
        file.rename(whole / file.name)
    metadata = yaml.safe_load((whole / "metadata.yaml").read_text())
    parts = [f"run_9{suffix}", f"run_10{suffix}"]
    metadata["rosbag2_bagfile_information"]["relative_file_paths"] = parts
    (whole / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    check(whole)
    (whole / parts[1]).rename(tmp_path / "aside")
    assert read(whole) == (3, [f"{whole / parts[1]}: this part of the bag is missing"])
    (tmp_path / "aside").rename(whole / parts[1])
    (whole / "metadata.yaml").unlink()
    check(whole)


def test_qos_in_the_metadata_does_not_matter(tmp_path):
    metadata = record(tmp_path / "run") / "metadata.yaml"
    metadata.write_text(metadata.read_text().replace("profiles: []", "profiles: [{history: 3}]"))
    assert "history" in metadata.read_text()
    check(metadata.parent)


def test_the_colour_camera_of_an_rgbd_sensor_is_found(tmp_path):
    with recording(tmp_path / "run") as bag:
        bag.image("/depth/image_rect_raw", 0, np.ones((24, 32), np.uint16), "16UC1")
        bag.info("/depth/camera_info", 0, replace(CAMERA, fx_px=99))
        bag.compressed("/color/image_raw/compressed", 0, IMAGES[0])
        bag.info("/color/camera_info", 0, CAMERA)
    (frame,) = open_source(tmp_path / "run")
    assert np.array_equal(frame.image, IMAGES[0])
    assert frame.camera == CAMERA


def test_several_cameras_are_listed_and_none_borrows_anothers_calibration(tmp_path):
    path = tmp_path / "run"
    with recording(path) as bag:
        bag.image("/left/image", 0, IMAGES[0], frame_id="left")
        bag.image("/right/image", 0, IMAGES[1], frame_id="right")
        bag.info("/calibration", 0, CAMERA, frame_id="left")
    with pytest.raises(MediaError, match=r"--topic: /left/image .*, /right/image "):
        open_source(path)
    with pytest.raises(MediaError, match=r"no topic /middle .* /left/image, /right/image"):
        open_source(path, topic="/middle")
    (left,), (right,) = (
        open_source(path, topic="left/image"),
        open_source(path, topic="/right/image"),
    )
    assert (left.camera, right.camera) == (CAMERA, None)
    (right,) = open_source(path, topic="/right/image", info_topic="/calibration")
    assert right.camera == CAMERA


def test_rectified_images_use_the_projection_matrix(tmp_path):
    with recording(tmp_path / "run") as bag:
        bag.image("/cam/image_rect_color", 0, IMAGES[0])
        bag.info("/cam/camera_info", 0, CAMERA, rectified_focal_px=40)
    (frame,) = open_source(tmp_path / "run")
    assert frame.camera.fx_px == 40
    assert not is_rectified("/direct/color_corrected")


def test_a_calibration_for_another_size_is_not_used_and_said_once(tmp_path, caplog):
    with recording(tmp_path / "run") as bag:
        for index, camera in enumerate([CAMERA, *[replace(CAMERA, width_px=64)] * 2, CAMERA]):
            bag.info("/camera_info", 2 * index, camera)
            bag.image("/image", 2 * index + 1, IMAGES[index])
    assert [frame.camera for frame in open_source(tmp_path / "run")] == [CAMERA, None, None, CAMERA]
    assert len(caplog.records) == 1


def test_bad_frames_can_be_skipped_and_unstamped_ones_take_the_recorders_time(tmp_path):
    with recording(tmp_path / "run") as bag:
        bag.image("/image", 0, IMAGES[0], "unheard_of")
        bag.damaged("/image", 1)
        bag.image("/image", 2, IMAGES[2], stamp_ns=0)
    source, errors = open_source(tmp_path / "run"), []
    (frame,) = source.frames(on_bad_frame=errors.append)
    assert frame.stamp_ns == START_NS + 2 * PERIOD_NS
    assert len(errors) == 2
    with pytest.raises(MediaError, match=r"/image at 1700000000\.000000000: .*unheard_of"):
        list(source)


@pytest.mark.parametrize("name", ["run/run.mcap", "run/run.db3", "run.bag"])
@pytest.mark.parametrize("kept_bytes", [16, 100])
def test_a_truncated_bag_gets_one_line(tmp_path, name, kept_bytes):
    record(tmp_path / name.partition("/")[0], storage="SQLITE3" if "db3" in name else "MCAP")
    path = tmp_path / name
    path.write_bytes(path.read_bytes()[:kept_bytes])
    with pytest.raises(MediaError, match=rf"{name}: cannot read the bag: [^\n]*cut short$"):
        list(open_source(path))


def test_a_bag_of_the_realsense_sdk(tmp_path):
    colour, depth = "/device_0/sensor_1/Color_0", "/device_0/sensor_0/Depth_0"
    with recording(tmp_path / "run.bag") as bag:
        bag.info(f"{depth}/info/camera_info", 0, replace(CAMERA, fx_px=30), frame_id="")
        bag.info(f"{colour}/info/camera_info", 0, CAMERA, 0, "Inverse Brown Conrady", frame_id="")
        bag.image(f"{depth}/image/data", 0, np.ones((24, 32), np.uint16), "mono16", tail=bytes(4))
        for index, tail in enumerate([b"", bytes(4)]):  # Later versions append the depth's unit.
            bag.image(f"{colour}/image/data", index, IMAGES[index], frame_id="1", tail=tail)
    frames = list(open_source(tmp_path / "run.bag"))
    assert np.array_equal([frame.image for frame in frames], IMAGES[:2])
    assert [frame.camera for frame in frames] == [CAMERA] * 2


@pytest.mark.parametrize(("name", "storage"), [("a", "MCAP"), ("b", "SQLITE3"), ("c.bag", None)])
@pytest.mark.parametrize("pace", [0.5, 1, 4])
def test_a_stretch_goes_by_the_stamps_at_any_pace_of_their_clock(tmp_path, name, storage, pace):
    with recording(tmp_path / name, storage) as bag:
        bag.info("/camera_info", 0, CAMERA)
        for second in range(20):
            stamp_ns = round((100 + second * pace) * 10**9)
            bag.image("/image", 25 * second, IMAGES[0], stamp_ns=stamp_ns)
    source = open_source(tmp_path / name)
    assert source.has_calibration and source.duration_s == pytest.approx(19)
    source = pickle.loads(pickle.dumps(source))
    source.start_s, source.end_s = 10 * pace, 12 * pace
    assert [(f.time_s, f.camera) for f in source] == [(10 * pace, CAMERA), (11 * pace, CAMERA)]
    assert (source._seek()[1] > 0) == (pace <= 1)


def test_a_bag_of_an_uncalibrated_camera_has_no_calibration(tmp_path):
    with recording(tmp_path / "run") as bag:
        bag.info("/camera_info", 0, SimpleNamespace(**vars(CAMERA) | {"fx_px": 0.0}))
        bag.image("/image", 0, IMAGES[0])
    assert not open_source(tmp_path / "run").has_calibration


def test_several_loose_bags_are_not_taken_for_one(tmp_path):
    for name in "hall.bag", "yard.bag":
        record(tmp_path / name)
    assert not is_bag(tmp_path)
    with pytest.raises(MediaError, match="not the parts of one bag"):
        open_source(tmp_path)


def test_a_bag_without_images_lists_what_it_has(tmp_path):
    with recording(tmp_path / "run") as bag:
        bag.info("/camera_info", 0, CAMERA)
    with pytest.raises(MediaError, match="no images; it has /camera_info"):
        open_source(tmp_path / "run")


def test_without_rosbags_the_error_says_what_to_install(tmp_path, monkeypatch):
    path = record(tmp_path / "run")
    monkeypatch.setitem(sys.modules, "rosbags.rosbag2", None)
    with pytest.raises(MediaError, match="pip install -U rosbags"):
        open_source(path)


@pytest.mark.parametrize(("name", "storage"), [("a", "MCAP"), ("b", "SQLITE3"), ("c.bag", None)])
def test_memory_does_not_grow_with_the_bag(tmp_path, name, storage):
    image = np.zeros((240, 320, 3), np.uint8)
    with recording(tmp_path / name, storage) as bag:
        for index in range(150):
            bag.image("/image", index, image)
    source = open_source(tmp_path / name)
    tracemalloc.start()
    count = sum(1 for _ in source)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 150
    assert peak_bytes < 40 * image.nbytes


@pytest.mark.parametrize("tracking", ["--track", "--no-track"])
def test_a_bag_gives_the_detections_of_its_frames(tmp_path, demo_set, demo_model_path, tracking):
    calibration = demo_set / "camera.yaml"
    with recording(tmp_path / "run") as bag:
        for index, frame in enumerate(open_source(demo_set / "frames")):
            bag.image("/image", index, frame.image)
            bag.info("/camera_info", index, Camera.load(calibration))
    tables = []
    for source in [tmp_path / "run"], [demo_set / "frames", "--camera", calibration, "--fps", 25]:
        output = tmp_path / "out.csv"
        assert main([*map(str, ["detect", demo_model_path, *source, tracking, "-o", output])]) == 0
        tables.append(list(read_detections(output).values()))
    assert tables[0][0][0].depth_m > 0
    assert repr(tables[0]) == repr(tables[1])
