import logging
import pickle
import threading
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from familiar_depth_ros.errors import CameraError, MediaError
from familiar_depth_ros.geometry.camera import Camera
from familiar_depth_ros.media.animations import video
from familiar_depth_ros.media.frames import InputFrame, read_ahead
from familiar_depth_ros.media.images import write_image
from familiar_depth_ros.media.sources import Pictures, open_source


def plain(level):
    return np.full((48, 64, 3), level, np.uint8)


@pytest.fixture
def folder(tmp_path):
    for level in (10, 2, 1):
        write_image(tmp_path / f"frame{level}.png", plain(level))
    (tmp_path / "._frame1.png").write_text("litter")
    return tmp_path


def test_a_folder_and_an_image(folder):
    source = open_source(folder)
    assert (source.length, source.consecutive) == (3, False)
    assert [(frame.name, frame.image[0, 0, 0], frame.stamp_ns) for frame in source] == [
        ("frame1.png", 1, 0),
        ("frame2.png", 2, 100_000_000),
        ("frame10.png", 10, 200_000_000),
    ]
    assert [frame.name for frame in open_source(folder / "frame2.png")] == ["frame2.png"]


def test_parts_of_a_folder_keep_their_times_in_another_process(folder):
    source = open_source(folder)
    source.rate_hz, source.start_s = 2, 0.5
    parts = [pickle.loads(pickle.dumps(part)) for part in source.split(2)]
    assert [[frame.time_s for frame in part] for part in parts] == [[0.5], [1.0]]
    assert source.expected_frames == 2


def test_a_photo_has_its_exif_camera_unless_one_is_given(tmp_path, caplog):
    exif = PIL.Image.Exif()
    exif[0x0112], exif[0x8769] = 6, {0xA405: 50}
    PIL.Image.new("RGB", (360, 240)).save(tmp_path / "photo.jpg", exif=exif.tobytes())
    source = open_source(tmp_path)
    caplog.set_level(logging.INFO, "familiar_depth_ros")
    assert next(iter(source)).camera.fx_px == pytest.approx(500)
    assert "by EXIF" in caplog.text and "focal length 500.0 px" in caplog.text
    source.focal_px = 400
    assert next(iter(source)).camera == Camera(240, 360, 400, 400, 119.5, 179.5)
    source.camera = Camera(360, 240, 300, 301, 170, 110)
    assert next(iter(source)).camera == Camera(240, 360, 301, 300, 129, 170)


def test_only_wanted_frames_are_decoded(folder):
    (folder / "frame1.png").write_text("damaged")
    assert [frame.name for frame in open_source(folder).frames({"frame2.png"})] == ["frame2.png"]


def test_pictures_of_one_name_are_told_apart_by_their_paths():
    assert Pictures(Path(), [Path("a/1.png"), Path("b/1.png")]).names == ["a/1.png", "b/1.png"]


def test_a_calibration_must_fit_every_frame(folder):
    camera = Camera(64, 48, 50, 50, 32, 24)
    assert {frame.camera for frame in open_source(folder, camera)} == {camera}
    write_image(folder / "frame3.png", plain(3)[:20])
    with pytest.raises(CameraError, match=r"frame3\.png"):
        list(open_source(folder, camera))


@pytest.mark.parametrize("suffix", [".mp4", ".avi", ".mkv", ".mov"])
def test_a_video(tmp_path, suffix):
    with video(tmp_path / f"clip{suffix}", 25) as add:
        for level in (40, 120, 200):
            add(plain(level))
    source = open_source(tmp_path / f"clip{suffix}")
    assert (source.length, source.consecutive, source.rate_hz) == (3, True, 25)
    assert [(frame.name, frame.stamp_ns) for frame in source][-1] == ("2", 80_000_000)
    assert [frame.image.mean() for frame in source] == pytest.approx([40, 120, 200], abs=6)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("missing.mp4", "No such file"),
        ("empty", "neither images nor a bag"),
        ("notes.txt", "not a readable image, video or bag"),
        ("notes.mp4", "not a readable image, video or bag"),
    ],
)
def test_what_is_no_input_is_named(tmp_path, name, message):
    (tmp_path / "empty").mkdir()
    for notes in ("notes.txt", "notes.mp4"):
        (tmp_path / notes).write_text("Some lines of text.\n" * 500)
    with pytest.raises(MediaError, match=f"{name}: .*{message}"):
        open_source(tmp_path / name)


def test_reading_ahead_keeps_the_order_and_passes_on_an_error():
    def frames():
        yield from (InputFrame(str(index), plain(0)) for index in range(5))
        raise MediaError("damaged")

    names = []
    with pytest.raises(MediaError, match="damaged"):
        for frame in read_ahead(frames()):
            names.append(frame.name)
    assert names == list("01234")


def test_reading_ahead_stays_close_and_ends_with_its_reader():
    remaining, threads = iter([InputFrame("", plain(0))] * 100), threading.active_count()
    ahead = read_ahead(remaining)
    next(ahead)
    ahead.close()
    assert len(list(remaining)) >= 97
    assert threading.active_count() <= threads
