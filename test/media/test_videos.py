"""Videos as phones and failing recorders leave them. Each frame shows its own number."""

import os
import pickle
import re
import struct
import subprocess
import sys
from fractions import Fraction

import av
import cv2
import numpy as np
import PIL.Image
import pytest

from familiar_depth_ros.errors import CameraError, MediaError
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


def write_h264(path, pixel_aspect=1):
    """With two B-frames between the others, and a key frame every twelve."""
    options = {"x264-params": "bframes=2:b-adapt=0:keyint=12:scenecut=0"}
    with av.open(str(path), "w") as file:
        track = file.add_stream("libx264", RATE_HZ, options=options)
        track.codec_context.width, track.codec_context.height = 96, 64
        track.codec_context.sample_aspect_ratio = Fraction(pixel_aspect)
        for number in range(COUNT):
            frame = av.VideoFrame.from_ndarray(numbered(number), "bgr24")
            frame.pts = number
            file.mux(track.encode(frame))
        file.mux(track.encode(None))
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


def test_frames_between_two_holes_of_an_avi_keep_their_numbers(tmp_path):
    path = edit(write(tmp_path / "clip.avi"), lambda data: zeroed(data, (0.3, 0.4), (0.6, 0.7)))
    frames, faults = read(path)
    assert len(faults) == 2 and len(frames) > 40 and frames[-1].name == "59"
    assert sum(shown(frame) != int(frame.name) for frame in frames) <= 2  # Those at the edges.


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts", ".m2ts", ".avi", ".h264"])
def test_frames_that_are_stored_out_of_order_have_their_own_times(tmp_path, suffix):
    frames, faults = read(path := write_h264(tmp_path / f"clip{suffix}"))
    assert not faults
    assert [(frame.name, shown(frame)) for frame in frames] == [(str(n), n) for n in range(COUNT)]
    times_s = pytest.approx(np.arange(COUNT) / RATE_HZ, abs=5e-4)  # Matroska has milliseconds.
    assert [frame.time_s for frame in frames] == times_s
    stretch, faults = read(path, start_s=1.25, end_s=1.35)
    assert [(frame.name, shown(frame)) for frame in stretch] == [(str(n), n) for n in (38, 39, 40)]
    assert not faults


def test_a_hole_and_a_cut_in_a_transport_stream(tmp_path):
    path = write_h264(tmp_path / "clip.ts")
    frames, faults = read(edit(path, lambda data: zeroed(data, (0.3, 0.4))[:-1001]))
    assert "are lost" in str(faults[0]) and "cut short" in str(faults[-1])
    assert all(shown(frame) == int(frame.name) for frame in frames[-15:-5])


@pytest.mark.parametrize("suffix", [".ts", ".m2ts"])
def test_no_hole_in_a_transport_stream_goes_unnoticed(tmp_path, suffix):
    whole = (path := write_h264(tmp_path / f"clip{suffix}")).read_bytes()
    for start in np.linspace(0.1, 0.5, 80):  # Some take a multiple of 16 packets.
        path.write_bytes(zeroed(whole, (start, start + 0.1)))
        frames, faults = read(path)
        assert "are lost" in str(faults[0])
        assert [(frame.name, shown(frame)) for frame in frames[-5:]] == [
            (str(number), number) for number in range(COUNT - 5, COUNT)
        ]


def test_the_clock_of_joined_files_goes_on(tmp_path):
    frames, _ = read(edit(write_h264(tmp_path / "clip.ts"), lambda data: 2 * data))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(2 * COUNT) / RATE_HZ)


def test_pixels_that_are_not_square_keep_a_distance_right(tmp_path):
    path = write_h264(tmp_path / "clip.mp4", "4/3")
    camera = read(path, focal_px=100)[0][0].camera
    assert (camera.fx_px, camera.fy_px) == pytest.approx((75, 100))
    assert read(path, camera=Camera.centred((128, 64), 100))[0][0].camera == camera
    assert read(path, camera=camera)[0][0].camera == camera
    with pytest.raises(CameraError, match="128×64"):
        read(write_h264(tmp_path / "square.mp4"), camera=Camera.centred((128, 64), 100))


def test_a_name_and_a_title_that_are_not_utf8(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9 100%d: a.mkv")
    with animations.video(path, RATE_HZ) as add:
        add(numbered(5))
    frames, faults = read(edit(path, lambda data: data.replace(b"Lavc", b"L\xe9vc")))
    assert ([*map(shown, frames)], faults) == ([5], [])


def test_without_pyav_only_videos_are_refused(tmp_path):
    program = (
        "import sys; sys.modules['av'] = None\n"
        "from familiar_depth_ros.media import animations, sources\n"
        "sources.open_source(sys.argv[1])"
    )
    command = sys.executable, "-c", program, write(tmp_path / "clip.mp4")
    last_line = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()[-1]
    assert "MediaError: video needs the PyAV library: sudo apt install python3-av" in last_line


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


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".avi"])
def test_a_written_video_reads_back_and_is_the_same_each_time(tmp_path, suffix):
    paths = [tmp_path / f"{name}{suffix}" for name in "ab"]
    for path in paths:
        with animations.video(path, 30000 / 1001) as add:
            for number in range(5):
                add(numbered(number))
    frames, faults = read(path)
    assert ([*map(shown, frames)], faults) == ([*range(5)], [])
    assert frames[4].time_s == pytest.approx(4 * 1001 / 30000, abs=1e-3)
    assert paths[0].read_bytes() == paths[1].read_bytes()
    assert (b"avc1" in path.read_bytes()) == (suffix in (".mp4", ".mov"))  # As browsers need it.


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
