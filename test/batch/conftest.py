import cv2
import pytest


@pytest.fixture(scope="session")
def clip(demo_set, tmp_path_factory):
    """The bytes of a video of the demo's first four frames, at 10 Hz."""
    path = tmp_path_factory.mktemp("clip") / "clip.avi"
    video = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 10, (640, 480))
    for frame in sorted((demo_set / "frames").iterdir())[:4]:
        video.write(cv2.imread(str(frame)))
    video.release()
    return path.read_bytes()


@pytest.fixture
def week(clip, demo_set, tmp_path, monkeypatch):
    """A tree of three videos under one calibration, in the working folder."""
    monkeypatch.chdir(tmp_path)
    for name in "mon/run_1.avi", "mon/run_2.avi", "tue/run_1.avi":
        (tmp_path / "week" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "week" / name).write_bytes(clip)
    (tmp_path / "week/camera.yaml").write_bytes((demo_set / "camera.yaml").read_bytes())
    return tmp_path / "week"
