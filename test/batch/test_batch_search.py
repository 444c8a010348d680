import csv
import gc
import os
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pytest

from familiar_depth_ros import Box, Detection, DetectorSettings, Model
from familiar_depth_ros.batch import (
    Detecting,
    InputOptions,
    Method,
    Outputs,
    find_recordings,
    search,
)
from familiar_depth_ros.errors import MediaError, SettingError

NAMES = ["mon/run_1.avi", "mon/run_2.avi", "tue/run_1.avi"]
OUTPUTS = Outputs(["rows.csv"], "sightings.csv", "report.html")
runs = []


@dataclass(frozen=True)
class Scripted(Method):
    """Reports the same boxes in each frame, at a depth that tells the focal length."""

    count: int = 1

    def run(self, moments, track, warn):
        runs.append(self)
        for moment in moments:
            position = 0, 0, moment.frame.camera.fx_px if moment.frame.camera else np.nan
            boxes = (Box(index, 0, index + 9, 9) for index in range(self.count))
            found = [Detection("mug", 1, box, position, id=str(box.x0)) for box in boxes]
            yield moment._replace(detections=found)


def rows(path="rows.csv"):
    with Path(path).open() as file:
        return list(csv.DictReader(file))


def written():
    return [Path(name).read_bytes() for name in ("rows.csv", "sightings.csv", "report.html")]


def run(method=Scripted(), outputs=OUTPUTS, inputs=("week",), **more):
    runs.clear()
    return search(find_recordings(*inputs), outputs, method, **more)


def stop_after(count):
    def on_result(_):
        if len(runs) == count:
            raise KeyboardInterrupt

    return on_result


def test_a_tree_is_searched_and_summed_up(week, demo_model):
    summary = run(Detecting(demo_model))
    assert (summary.recordings, summary.frames, summary.sightings) == (3, 12, 12)
    assert [row["input"] for row in rows()[::16]] == NAMES
    for sighting in rows("sightings.csv"):
        track = [row for row in rows() if all(row[key] == sighting[key] for key in ("input", "id"))]
        assert (sighting["first_time_s"], sighting["last_time_s"]) == ("0", "0.3")
        assert sighting["min_depth_m"] == min((row["depth_m"] for row in track), key=float)
        (best,) = (row for row in track if row["image"] == sighting["best_image"])
        assert best["score"] == sighting["score"] == max((r["score"] for r in track), key=float)
    assert sorted(os.listdir()) == ["report.html", "rows.csv", "sightings.csv", "week"]  # noqa: PTH208


def test_each_recording_has_the_nearest_calibration_unless_one_is_given(week):
    (week / "tue/camera.yaml").write_text((week / "camera.yaml").read_text().replace("525", "600"))
    run()
    assert [row["depth_m"] for row in rows()[::4]] == ["525", "525", "600"]
    run(options=InputOptions(camera=week / "tue/camera.yaml"))
    assert {row["depth_m"] for row in rows()} == {"600"}
    run(options=InputOptions(focal_px=700))
    assert {row["depth_m"] for row in rows()} == {"700"}


def write_video(path, count=1, size_px=(32, 24)):
    video = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 10, size_px)
    for _ in range(count):
        video.write(np.zeros((*size_px[::-1], 3), np.uint8))
    video.release()


def test_bad_recordings_are_named_and_cost_the_others_nothing(week, clip):
    (week / "a.mcap").write_bytes(b"\x89MCAP0\r\n")
    (week / "cut.avi").write_bytes(clip[: len(clip) * 6 // 10])
    write_video(week / "small.avi")
    faults = run(outputs=Outputs(["rows.csv", "out/{input}.csv"])).faults
    assert list(faults) == ["a.mcap", "cut.avi", "small.avi"]
    assert all(name in fault for name, fault in faults.items())
    assert "camera.yaml" in faults["small.avi"]
    assert {row["input"] for row in rows()} == {"cut.avi", *NAMES}
    assert [row["time_s"] for row in rows("out/tue/run_1.csv")] == ["0", "0.1", "0.2", "0.3"]
    assert not Path("out/small.csv").exists()


def test_a_named_video_does_without_a_calibration_that_is_not_its_own(week, caplog):
    write_video(week / "small.avi")
    assert not run(inputs=["week/small.avi"]).faults
    assert [row["depth_m"] for row in rows()] == [""]
    assert "camera.yaml is not used" in caplog.text


def test_earlier_outputs_stay_if_no_recording_can_be_read(week):
    run()
    before = written()
    for name in NAMES:
        (week / name).write_text("damaged")
    with pytest.raises(MediaError, match="no recording"):
        run()
    assert written() == before


def test_a_stretch_of_time(week):
    run(options=InputOptions(start_s=0.1, end_s=0.25))
    assert [(row["image"], row["time_s"]) for row in rows()] == [("1", "0.1"), ("2", "0.2")] * 3
    assert "no frame between" in run(options=InputOptions(start_s=9)).warnings[0]
    with pytest.raises(SettingError):
        InputOptions(start_s=2, end_s=1)


@pytest.mark.parametrize("threads", [0, 2])
def test_a_resumed_run_repeats_nothing_and_writes_the_same(week, threads):
    run()
    expected = written()
    with pytest.raises(KeyboardInterrupt):
        run(on_result=stop_after(2))
    with ThreadPoolExecutor(2) as executor:
        summary = run(executor=executor if threads else None, resume=True)
    assert (len(runs), summary.resumed, summary.frames) == (1, 2, 12)
    assert written() == expected


def test_a_job_that_went_down_with_another_is_not_blamed(week):
    class SharedWorker(ThreadPoolExecutor):
        """The first recording always crashes it, and the first time takes the second along."""

        submitted = 0

        def submit(self, task):
            self.submitted += 1
            crashes = self.submitted == 2 or task.args[0].recording.name == NAMES[0]
            return super().submit((lambda: 1 / 0) if crashes else task)

    with SharedWorker(1) as executor:
        summary = run(executor=executor)
    assert (list(summary.faults), summary.frames) == (NAMES[:1], 8)


def test_resuming_after_a_full_disk(week, clip, full_disk):
    for name in "x.avi", "y.avi":
        (week / name).write_bytes(clip)
    outputs = Outputs(["rows.csv"])
    with pytest.raises(MediaError, match=r"rows\.csv: cannot write"), full_disk():
        run(outputs=outputs)
    assert not Path("rows.csv").exists()
    assert run(outputs=outputs, resume=True).resumed == 5
    assert (len(runs), len(rows())) == (0, 20)


def test_resuming_notices_each_change(week, clip, caplog):
    outputs = Outputs(["rows.csv", "out/{input}.csv"])

    def repeated(method=Scripted(), **options):
        run(method, outputs, resume=True, options=InputOptions(**options))
        return len(runs)

    assert [repeated(), repeated()] == [3, 0]
    (week / "mon/run_2.avi").write_bytes(clip + b"\0\0")
    (week / "new.avi").write_bytes(clip)
    assert repeated() == 2
    (week / "tue/camera.yaml").write_bytes((week / "camera.yaml").read_bytes() + b"\n")
    assert repeated() == 1
    Path("out/new.csv").unlink()
    assert repeated() == 1
    Path("out/new.csv").write_bytes(b"")
    assert repeated() == 1
    assert "has changed" not in caplog.text
    assert [repeated(end_s=5), repeated(Scripted(2), end_s=5)] == [4, 4]
    assert "has changed" in caplog.text


def test_the_fingerprint_is_that_of_the_model_and_the_settings(demo_model_path):
    first, second = (Model.load(demo_model_path) for _ in range(2))
    assert Detecting(first).fingerprint() == Detecting(second).fingerprint()
    assert Detecting(first).fingerprint() != Detecting(first, DetectorSettings(0.1)).fingerprint()
    second.objects[0].templates[0].image[0, 0] ^= 1
    assert Detecting(first).fingerprint() != Detecting(second).fingerprint()


def test_progress_counts_frames_and_not_recordings(week):
    write_video(week / "tue/z.avi", 12, (640, 480))
    shown = []
    run(progress=lambda stage, done: shown.append((stage, done)))
    shares = [done for _, done in shown]
    assert shares == pytest.approx(sorted(shares))
    assert next(done for stage, done in shown if stage == "3 of 4") == pytest.approx(0.5)
    assert shown[-1] == ("4 of 4", pytest.approx(1))


@pytest.mark.parametrize("threads", [0, 1])
def test_memory_does_not_grow_with_the_results(tmp_path, monkeypatch, threads):
    monkeypatch.chdir(tmp_path)
    Path("week").mkdir()
    held = []

    def note_memory(_):
        gc.collect(0)
        held.append(tracemalloc.get_traced_memory()[0])

    for index in range(30):
        write_video(f"week/{index}.avi")
    tracemalloc.start()
    try:
        with ThreadPoolExecutor(1) as executor:
            run(Scripted(50), executor=executor if threads else None, on_result=note_memory)
    finally:
        tracemalloc.stop()
    # One recording's sightings take about 80 kB.
    assert held[-1] - held[3] < 300_000


def test_a_folder_of_images_among_other_recordings_has_the_nearest_calibration(week):
    (week / "tue/stills").mkdir()
    cv2.imwrite(str(week / "tue/stills/0.png"), np.zeros((480, 640), np.uint8))
    run(inputs=["week/tue/run_1.avi", "week/tue/stills"])
    assert [row["depth_m"] for row in rows()] == ["525"] * 5
