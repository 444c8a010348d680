"""Videos as phones and failing recorders leave them. Each frame shows its own number."""

import pickle
import re
import struct

import cv2
import numpy as np
import PIL.Image
import pytest

from familiar_depth_ros.errors import MediaError
from familiar_depth_ros.geometry.camera import Camera
from familiar_depth_ros.media import animations
from familiar_depth_ros.media.frames import DamageError
from familiar_depth_ros.media.sources import open_source

COUNT, RATE_HZ = 60, 30


def numbered(number):
    image = np.random.default_rng(number).integers(90, 150, (64, 96, 3), np.uint8)
    image[:16] = np.repeat(255 * (number >> np.arange(6) & 1), 16)[:, None]
    return image


def shown(frame):
    return sum(int(frame.image[8, 16 * bit + 8, 1] > 128) << bit for bit in range(6))


def write(path):
    code = cv2.VideoWriter_fourcc(*("MJPG" if path.suffix == ".avi" else "mp4v"))
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, code, RATE_HZ, (96, 64))
    for number in range(COUNT):
        writer.write(numbered(number))
    writer.release()
    return path


def edit(path, change):
    path.write_bytes(change(path.read_bytes()))
    return path


def read(path, **attributes):
    source, faults = open_source(path), []
    vars(source).update(attributes)
    return list(source.frames(on_bad_frame=faults.append)), faults


def zeroed(data, *stretches):
    for start, end in np.multiply(stretches, len(data)).astype(int):
        data = data[:start] + bytes(end - start) + data[end:]
    return data


def slowed(data):
    """An MP4 whose second half runs at a third of the rate."""
    at = data.rindex(b"stts") + 8
    (step,) = struct.unpack_from(">I", data, at + 8)
    data = bytearray(data[:at] + struct.pack(">5I", 2, 30, step, 30, 3 * step) + data[at + 12 :])
    for box in b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stts":
        at = data.rindex(box) - 4
        struct.pack_into(">I", data, at, struct.unpack_from(">I", data, at)[0] + 8)
    return data.replace(b"edts", b"free")


def slowed_time_s(number):
    return (number + 2 * max(number - 30, 0)) / RATE_HZ


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_a_whole_video_has_no_fault_and_a_stretch_keeps_its_numbers(tmp_path, suffix):
    frames, faults = read(path := write(tmp_path / f"clip{suffix}"))
    assert not faults
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(COUNT) / RATE_HZ)
    stretch, faults = read(path, start_s=1.5, end_s=1.6, rate_hz=5)
    assert [(frame.name, shown(frame)) for frame in stretch] == [(str(n), n) for n in (45, 46, 47)]
    assert [frame.stamp_ns for frame in stretch] == [frame.stamp_ns for frame in frames[45:48]]
    source = pickle.loads(pickle.dumps(open_source(path)))
    source.start_s = 1.5
    assert (source.duration_s, source.expected_frames, len(list(source))) == (2, 15, 15)
    assert source._seek()[1].count == 45


def test_a_variable_rate_gives_true_stamps_and_is_no_damage(tmp_path):
    frames, faults = read(path := edit(write(tmp_path / "clip.mp4"), slowed))
    assert not faults
    assert [frame.name for frame in frames] == [str(number) for number in range(COUNT)]
    assert [frame.time_s for frame in frames] == pytest.approx([*map(slowed_time_s, range(COUNT))])
    assert [frame.name for frame in read(path, start_s=1.95, end_s=2.15)[0]] == ["40", "41"]


def test_a_sound_track_that_outlasts_the_picture_is_no_damage(tmp_path):
    duration, longer = (b"\x44\x89\x88" + struct.pack(">d", ms) for ms in (2000, 5000))
    path = edit(write(tmp_path / "clip.mkv"), lambda data: data.replace(duration, longer))
    frames, faults = read(path)
    assert (open_source(path).length, len(frames), faults) == (150, COUNT, [])


@pytest.mark.parametrize("suffix", [".mkv", ".avi"])
@pytest.mark.parametrize("kept", [0.5, 0.96])
def test_a_cut_video_gives_its_frames_and_then_an_error(tmp_path, suffix, kept):
    path = edit(write(tmp_path / f"clip{suffix}"), lambda data: data[: int(kept * len(data))])
    names = []
    with pytest.raises(DamageError, match=rf"clip{suffix}: cut short after \d+ of its 60 frames"):
        for frame in open_source(path):
            names.append(int(frame.name))
    assert names == list(range(len(names)))
    assert len(names) == pytest.approx(kept * COUNT, abs=5)


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv", "clip.avi", "variable.mp4"])
def test_frames_after_a_hole_keep_their_numbers_and_times(tmp_path, name):
    path = edit(write(tmp_path / name), lambda data: zeroed(data, (0.3, 0.4)))
    frames, (fault,) = read(edit(path, slowed) if "variable" in name else path)
    first, last = map(int, re.search(r"frames (\d+) to (\d+) are lost", str(fault)).groups())
    assert [int(frame.name) for frame in frames] == [*range(first), *range(last + 1, COUNT)]
    assert [shown(frame) for frame in frames[-20:]] == list(range(40, COUNT))
    time_s = slowed_time_s(COUNT - 1) if "variable" in name else (COUNT - 1) / RATE_HZ
    assert frames[-1].time_s == pytest.approx(time_s)


def test_frames_between_two_holes_of_an_avi_are_not_given_guessed_numbers(tmp_path):
    path = edit(write(tmp_path / "clip.avi"), lambda data: zeroed(data, (0.3, 0.4), (0.6, 0.7)))
    frames, faults = read(path)
    assert faults and frames[-1].name == "59"
    assert sum(shown(frame) != int(frame.name) for frame in frames) <= 1  # The one at the edge.


def test_an_mp4_without_its_index_is_named_as_unfinished(tmp_path):
    with pytest.raises(MediaError, match="unfinished"):
        open_source(edit(write(tmp_path / "clip.mp4"), lambda data: data[: len(data) // 2]))


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_phones_video_is_upright_and_takes_the_calibration_of_its_sensor(tmp_path, turns):
    def flagged(data):
        cos, sin = ((0, 1 << 16), (-1 << 16, 0), (0, -1 << 16))[turns - 1]
        at = data.rindex(b"tkhd") + 44
        return data[:at] + struct.pack(">5i", cos, sin, 0, -sin, cos) + data[at + 20 :]

    stored = next(iter(open_source(path := write(tmp_path / "clip.mp4")))).image
    camera = Camera(96, 64, 100, 101, 45, 33)
    frame = next(iter(open_source(edit(path, flagged), camera)))
    assert np.array_equal(frame.image, np.rot90(stored, -turns))
    assert frame.camera == (camera if turns == 2 else camera.turned(turns))


def test_an_mp4_is_written_for_browsers_if_opencv_can(tmp_path):
    def can_write(codec):
        code = cv2.VideoWriter_fourcc(*codec)
        return cv2.VideoWriter(str(tmp_path / "probe.mp4"), code, 30, (96, 64)).isOpened()

    with animations.video(tmp_path / "clip.mp4", RATE_HZ) as add:
        add(numbered(0))
    data = (tmp_path / "clip.mp4").read_bytes()
    assert data[data.rindex(b"stsd") + 16 :][:4].decode() == next(
        filter(can_write, ("avc1", "vp09", "mp4v"))
    )


def test_a_gif_past_its_limit_is_refused_and_leaves_no_file(tmp_path, monkeypatch):
    def write_gif(name, count):
        with animations.gif(tmp_path / name, 10) as add:
            for number in range(count):
                add(numbered(number))

    monkeypatch.setattr(animations, "MAX_GIF_PIXELS", 3 * 96 * 64)
    write_gif("short.gif", 3)
    with pytest.raises(MediaError, match="at most 3 frames"):
        write_gif("long.gif", 4)
    assert [path.name for path in tmp_path.iterdir()] == ["short.gif"]
    with PIL.Image.open(tmp_path / "short.gif") as picture:
        assert (picture.n_frames, picture.info["duration"], picture.info["loop"]) == (3, 100, 0)
