"""Bags with encoded video, with the package's own outputs, and with a detector's boxes."""

import os
from fractions import Fraction

import av
import numpy as np
import pytest
from made_bags import PERIOD_NS, START_NS, recording

from familiar_depth_ros import Box, Detection
from familiar_depth_ros.errors import MediaError
from familiar_depth_ros.geometry.camera import Camera
from familiar_depth_ros.media.bag_proposals import read_bag_proposals
from familiar_depth_ros.media.bag_types import COMPRESSED_IMAGE, COMPRESSED_VIDEO, FFMPEG_PACKET
from familiar_depth_ros.media.formats import is_bag
from familiar_depth_ros.media.outputs import open_output
from familiar_depth_ros.media.sources import open_source

CAMERA = Camera(32, 24, 50, 50, 16, 12, distortion=(0,) * 5)
GREYS = [np.full((24, 32, 3), 20 * index, np.uint8) for index in range(12)]


def record_video(path, kind, kept):
    """H.264 with a key frame every four."""
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt = 32, 24, "yuv420p"
    encoder.time_base = Fraction(1, 25)
    encoder.options = {"tune": "zerolatency", "x264-params": "keyint=4:scenecut=0"}
    with recording(path) as bag:
        for index, image in enumerate(GREYS):
            (packet,) = encoder.encode(av.VideoFrame.from_ndarray(image, "bgr24"))
            if index in kept:
                bag.info("/cam/camera_info", index, CAMERA, frame_id="")
                bag.packet("/cam/image/ffmpeg", index, kind, bytes(packet))
    return open_source(path)


def numbers(frames):
    """Of frames that must each show what belongs to their stamp."""
    indices = [(frame.stamp_ns - START_NS) // PERIOD_NS for frame in frames]
    assert [round(frame.image.mean() / 20) for frame in frames] == indices
    return indices


@pytest.mark.parametrize("kind", [COMPRESSED_IMAGE, FFMPEG_PACKET, COMPRESSED_VIDEO])
def test_h264_is_read_from_its_first_key_frame(tmp_path, kind):
    source = record_video(tmp_path / "run", kind, range(2, 12))
    frames = list(source)
    assert numbers(frames) == [*range(4, 12)]
    assert {(frame.camera, frame.frame_id) for frame in frames} == {(CAMERA, "optical")}
    source.start_s, source.end_s = 0.15, 0.22
    assert numbers(list(source)) == [6, 7]


def test_video_without_a_key_frame_is_named(tmp_path):
    with pytest.raises(MediaError, match="no key frame"):
        list(record_video(tmp_path / "run", FFMPEG_PACKET, range(1, 4)))


def test_a_bag_of_all_topics_has_one_camera(tmp_path):
    with recording(tmp_path / "all") as bag:
        for topic in "/cam/image", "/overlay", "/trainer/held_image":
            bag.image(topic, 0, GREYS[0])
            bag.compressed(f"{topic}/compressed", 0, GREYS[0])
        bag.packet("/cam/image/ffmpeg", 0, FFMPEG_PACKET, b"")
    assert open_source(tmp_path / "all").topic == "/cam/image"


def test_the_overlay_is_read_only_when_it_is_named(tmp_path):
    with recording(tmp_path / "run") as bag:
        bag.image("/overlay", 0, GREYS[0])
    with pytest.raises(MediaError, match="/overlay, which this package publishes"):
        open_source(tmp_path / "run")
    assert len(list(open_source(tmp_path / "run", topic="overlay"))) == 1


def boxes_of(path, delay_ns=0, images=range(4), zero_stamps=False, frame_id="optical"):
    """For each frame's number, the number of the message whose box it gets."""
    with recording(path) as bag:
        for index in range(4):
            stamp_ns = START_NS + index * PERIOD_NS
            if index in images:
                bag.image("/image", index, GREYS[0], stamp_ns=0 if zero_stamps else stamp_ns)
            found = [Detection("mug", 0.5, Box(index, 0, 9, 9))]
            stamp_ns = 0 if zero_stamps else stamp_ns + delay_ns
            bag.boxes("/boxes", index, found, stamp_ns=stamp_ns, frame_id=frame_id)
    source = open_source(path)
    boxes = read_bag_proposals(path, None, source).boxes
    return {
        index: [found.box.x0 for found in boxes.get(frame.name, [])]
        for index, frame in zip(images, source, strict=True)
    }


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ({"frame_id": ""}, ""),
        ({"zero_stamps": True}, ""),
        ({"images": (0, 3)}, ""),
        ({"delay_ns": 21_000_000}, "last image before it"),
        ({"delay_ns": -200}, "last image before it"),
        ({"frame_id": "other"}, "another camera's"),
    ],
)
def test_boxes_find_their_frames(tmp_path, caplog, options, warning):
    found = boxes_of(tmp_path / "run", **options)
    assert found == {index: [index] for index in options.get("images", range(4))}
    assert warning in caplog.text and bool(warning) == bool(caplog.text)


def test_boxes_of_another_clock_are_refused(tmp_path):
    with pytest.raises(MediaError, match="stamps on /boxes are not those of /image"):
        boxes_of(tmp_path / "run", delay_ns=10**10)


@pytest.mark.parametrize(
    ("names", "are_one"),
    [
        ("0_run_2026_05_01-10_00_00.mcap 1_run_2026_05_01-10_01_00.mcap", True),
        ("9_a_1_2026_05_01-10_00_00.db3 10_a_1_2026_05_01-10_01_00.db3.zstd", True),
        ("0_run_2026_05_01-10_00_00.mcap 0_run_2026_05_01-11_00_00.mcap", False),
        ("0_run_2026_05_01-10_00_00.mcap 1_other_2026_05_01-10_01_00.mcap", False),
        ("2020-01-02-03-04-05_0.bag 2020-01-02-03-05-05_1.bag.active", True),
        ("run_2020-01-02-03-04-05_3.bag run_2020-01-02-03-05-05_4.bag", True),
        ("run_2020-01-02-03-04-05_3.bag run_2020-01-02-09-00-00_0.bag", False),
        ("2020-01-02-03-04-05.bag 2020-01-02-03-05-05.bag", False),
    ],
)
def test_the_parts_of_a_split_bag_are_known_by_their_names(tmp_path, names, are_one):
    for name in names.split():
        (tmp_path / name).touch()
    assert is_bag(tmp_path) == are_one


@pytest.mark.parametrize("folder", ["take #2", "why?", "100%25", os.fsdecode(b"caf\xe9")])
def test_sqlite_under_a_path_that_is_no_uri(tmp_path, folder):
    with recording(tmp_path / "run", storage="SQLITE3") as bag:
        bag.image("/image", 0, GREYS[0])
    path = (tmp_path / "run").rename(tmp_path / folder)
    (frame,) = open_source(path)
    with open_output(path / "out.db3") as write:
        write(frame, [Detection("mug", 0.5, Box(0, 0, 9, 9))])
    assert [*read_bag_proposals(path / "out.db3", None, open_source(path)).boxes] == [frame.name]
