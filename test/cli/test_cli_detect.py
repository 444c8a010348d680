import csv
import io
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import pytest

from familiar_depth_ros.media.images import read_image
from familiar_depth_ros.media.sources import open_source

PROGRAM = [sys.executable, "-m", "familiar_depth_ros.cli"]


@pytest.fixture
def frames(demo_set, tmp_path):
    """The demo's first three frames, in a folder that may be changed."""
    (tmp_path / "frames").mkdir()
    for path in sorted((demo_set / "frames").iterdir())[:3]:
        shutil.copy(path, tmp_path / "frames")
    return tmp_path / "frames"


@pytest.fixture
def detect(command, demo_model_path, demo_set):
    camera = demo_set / "camera.yaml"
    return lambda *arguments: command("detect", demo_model_path, *arguments, "--camera", camera)


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def error_line(done):
    *others, line = done.stderr.splitlines()
    assert done.returncode == 1
    if cv2.__version__.startswith("4.5."):  # Which has no way to silence FFmpeg.
        others = [other for other in others if not other.startswith("[")]
    assert others == []
    return line


def test_detect_then_evaluate(command, detect, demo_set):
    assert detect(demo_set / "frames", "-o", "new/found.csv")[:2] == (0, "")
    truth = demo_set / "truth.csv"
    figures = json.loads(command("evaluate", truth, "new/found.csv", "--json").out)
    assert min(figures["right"], figures["precision"]) >= 0.95
    assert "space_book" in command("evaluate", truth, "new/found.csv", "--plot", "plot.png").out
    assert read_image("plot.png").std() > 10


def test_without_an_output_the_table_is_printed(detect, frames):
    status, out, err = detect(frames / "0000.jpg")
    assert status == 0
    assert [float(row["depth_m"]) > 0 for row in rows(out)] == [True] * 4
    calibration, summary = err.splitlines()
    assert "focal length 525.0 px" in calibration
    assert summary == "4 detections in 1 frame"


def test_a_terminal_gets_lines_to_read(detect, frames, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert [" ± " in line for line in detect(frames / "0000.jpg").out.splitlines()] == [True] * 4


def test_without_a_calibration_there_is_one_warning_and_no_depth(command, demo_model_path, frames):
    _, out, err = command("detect", demo_model_path, frames)
    assert {row["depth_m"] for row in rows(out)} == {""}
    assert all(float(row["relative_depth"]) > 0 for row in rows(out))
    assert err.count("warning") == 1


def test_videos_are_tracked_and_images_are_not(detect, frames):
    pictures = rows(
        detect(frames, "-o", "-", "-o", "clip.avi", "--fps", 5, "--area-right", 0.01).out
    )
    assert (pictures, open_source("clip.avi").rate_hz) == ([], 5)
    assert {row["id"] for row in rows(detect(frames).out)} == {""}
    assert {row["id"] for row in rows(detect("clip.avi", "--no-track").out)} == {""}
    tracked = rows(detect("clip.avi").out)
    assert {row["image"] for row in tracked} == {"0", "1", "2"}
    assert len({row["id"] for row in tracked}) == 4


def test_rescoring_keeps_the_right_names(detect, frames):
    names = [row["object"] for row in rows(detect(frames / "0000.jpg", "--rescore").out)]
    assert sorted(names) == ["cat_food", "coffee_box", "rocket_kit", "space_book"]


def test_jobs_change_nothing_but_the_time(detect, demo_set):
    assert detect(demo_set / "frames", "--jobs", 2) == detect(demo_set / "frames")


def test_several_inputs(detect, frames):
    shutil.copytree(frames, "more")
    status, out, _ = detect(frames, "more", "--jobs", 2, "-o", "-", "-o", "out/{input}.gif")
    assert status == 0
    assert [row["input"] for row in rows(out)] == [str(frames)] * 12 + ["more"] * 12
    assert sorted(path.name for path in Path("out").iterdir()) == ["frames.gif", "more.gif"]
    assert detect(*sorted(frames.iterdir())).out == detect(frames).out


def test_a_bad_recording_is_named_and_one_calibration_is_shown_once(detect, frames):
    shutil.copytree(frames, "more")
    Path("bad.mp4").write_text("damaged")
    status, out, err = detect("bad.mp4", "frames", "more")
    assert (status, len(rows(out)), err.count("focal length")) == (1, 24, 1)
    assert "error: bad.mp4: not a readable" in err
    assert "1 of 3 recordings" in err.splitlines()[-1]


def test_a_bad_frame_fails_the_command_but_loses_no_other(refusal, demo_model_path, frames):
    (frames / "0001.jpg").write_text("damaged")
    assert "0001.jpg" in refusal("detect", demo_model_path, frames, "-o", "out.csv")
    assert {row["image"] for row in rows(Path("out.csv").read_text())} == {"0000.jpg", "0002.jpg"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "missing: no such file"),
        (["bad.jpg", "-o", "out.csv"], "bad.jpg: not a JPEG"),
        (["bad.jpg", "-o", "out.mp4"], "bad.jpg: not a JPEG"),
        (["frames", "--camera", "bad.jpg", "-o", "out.csv"], "bad.jpg"),
        (["frames", "--threshold", "2", "-o", "out.csv"], "threshold must be from 0 to 1"),
        (["frames", "--jobs", "0"], "must be above 0"),
        (["frames", "-o", "out.xlsx"], "cannot write .xlsx"),
        (["frames", "-o", "out.csv", "-o", "./out.csv"], "two outputs"),
        (["frames", "bad.mp4", "-o", "out.gif"], "put {input} in the name"),
        (["frames", "-o", "frames"], "overwrite an input"),
        (["frames", "-o", "frames/0000.jpg"], "into an input's folder"),
        (["frames/0000.jpg", "-o", "frames/../frames/0000.jpg"], "overwrite an input"),
        (["a_000000.jpg", "a_000001.jpg", "-o", "a.jpg"], "overwrite an input"),
        (["frames/0000.jpg", "-o", "frames"], "overwrite an input"),
    ],
)
def test_a_refusal_changes_no_file(refusal, demo_model_path, frames, tmp_path, arguments, message):
    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    for name in "bad.jpg", "bad.mp4", "a_000000.jpg", "a_000001.jpg":
        Path(name).write_text("damaged")
    before = files()
    assert message in refusal("detect", demo_model_path, *arguments)
    assert files() == before


@pytest.mark.parametrize("name", ["out.csv", "out.avi"])
def test_a_failed_write_gets_one_line_and_leaves_no_file(detect, demo_model_path, frames, name):
    detect(frames)  # So that the kernels' cache is written already.
    done = subprocess.run(
        [*PROGRAM, "detect", demo_model_path, frames, "-o", f"new/{name}"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
    )
    assert name in error_line(done)
    assert not any(Path("new").iterdir())


def test_the_video_library_adds_nothing_to_an_error(demo_model_path, tmp_path):
    (tmp_path / "bad.mp4").write_text("damaged")
    arguments = ["detect", demo_model_path, "bad.mp4"]
    done = subprocess.run([*PROGRAM, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert error_line(done) == "familiar-depth: error: bad.mp4: not a readable image, video or bag"


@pytest.mark.parametrize(
    ("number", "jobs"), [(signal.SIGINT, 1), (signal.SIGTERM, 1), (signal.SIGINT, 2)]
)
def test_an_interruption_is_quiet_and_leaves_no_file(
    demo_model_path, frames, tmp_path, number, jobs
):
    for index in range(3000):
        (frames / f"link{index}.jpg").symlink_to("0000.jpg")
    shutil.copytree(frames, tmp_path / "again", symlinks=True)
    out = tmp_path / "out"
    arguments = [frames, tmp_path / "again", "--jobs", str(jobs), "-o", out / "{input}.avi"]
    with subprocess.Popen(
        [*PROGRAM, "detect", demo_model_path, *arguments],
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        while process.poll() is None and len([*filter(os.path.getsize, out.glob(".*"))]) < jobs:
            time.sleep(0.05)
        os.killpg(process.pid, number)
        assert process.communicate(timeout=60) == (None, b"")
    assert process.returncode == 128 + number
    assert not any(out.iterdir())


def test_an_interruption_does_not_wait_for_a_thread_that_compiles():
    program = (
        "import signal, threading\n"
        "from familiar_depth_ros.cli import main\n"
        "threading.Thread(target=threading.Event().wait).start()\n"
        "main.build_parser = lambda: signal.raise_signal(signal.SIGINT)\n"
        "main.main()"
    )
    assert subprocess.run([sys.executable, "-c", program], timeout=120).returncode == 130
