"""The command on real processes, and on a real Dask cluster on this host."""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest

OUTPUTS = ["-o", "rows.csv", "--sightings", "sightings.csv", "--report", "report.html"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
needs_dask = pytest.mark.skipif(
    not (find_spec("distributed") or os.environ.get("REQUIRE_EXTRAS")),
    reason="needs the extra [cluster]",
)


@contextmanager
def running(module, *arguments, **options):
    with subprocess.Popen([sys.executable, "-m", module, *arguments], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


def take_outputs(process):
    """The status, the last line and the files' bytes."""
    *_, line = process.communicate(timeout=600)[1].splitlines()
    paths = [*map(Path, OUTPUTS[1::2])]
    contents = [path.read_bytes() for path in paths]
    for path in paths:
        path.unlink()
    return process.returncode, line, contents


@pytest.fixture
def detect(week, clip, demo_model_path):
    """Starts a search of eight videos, of which three are cut, unreadable or miscalibrated."""
    (week / "bad.mp4").write_text("damaged")
    (week / "cut.avi").write_bytes(clip[: len(clip) * 6 // 10])
    for name in "y.avi", "z.avi":
        (week / name).write_bytes(clip)
    (week / "wed").mkdir()
    (week / "wed/a.avi").write_bytes(clip)
    (week / "wed/camera.yaml").write_text((week / "camera.yaml").read_text().replace("640", "656"))
    command = "familiar_depth_ros.cli", "detect", demo_model_path, "week", *OUTPUTS
    return lambda *more: running(*command, *more, stderr=subprocess.PIPE, text=True)


@pytest.fixture
def expected(detect):
    with detect() as process:
        status, line, contents = take_outputs(process)
    assert (status, "3 of 8 recordings" in line) == (1, True)
    assert contents[1].count(b"\n") == 1 + 6 * 4
    for path in saved():
        path.unlink()
    return status, line, contents


def saved():
    return list(Path(".rows.csv.resume").glob("[!.]*"))


def test_processes_write_the_same_also_when_killed_and_resumed(detect, expected, monkeypatch):
    (scratch := Path("scratch")).mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch.absolute()))
    with detect("--jobs", "2") as process:
        assert take_outputs(process) == expected
    for path in saved():
        path.unlink()
    with detect("--jobs", "2") as process:
        wait_until(lambda: len(saved()) >= 3)
        process.kill()
        process.communicate(timeout=60)  # The pipe closes only once the workers have gone too.
    assert not any(scratch.iterdir())
    kept = {path: path.stat().st_ino for path in saved() if path.stat().st_size > 1000}
    with detect("--resume") as process:
        assert take_outputs(process) == expected
    assert kept
    assert all(path.stat().st_ino == inode for path, inode in kept.items())


def test_the_manuals_program_runs(week, demo_model_path):
    page = (Path(__file__).parents[2] / "docs/recordings.md").read_text(encoding="utf-8")
    Path("model.npz").symlink_to(demo_model_path)
    Path("program.py").write_text(page.partition("```python")[2].partition("```")[0])
    printed = subprocess.check_output([sys.executable, "program.py"], text=True)
    assert printed == "12 sightings; bad recordings: {}\n"


@needs_dask
def test_a_cluster_writes_the_same_also_when_a_worker_is_killed(detect, expected, tmp_path):
    from distributed import Client

    (elsewhere := tmp_path / "elsewhere").mkdir()
    file = elsewhere / "scheduler.json"
    with ExitStack() as stack:

        def dask(*arguments):
            options = *LOOPBACK, "--scheduler-file", file
            quiet = {"cwd": elsewhere, "stderr": subprocess.DEVNULL}
            return stack.enter_context(running("dask", *arguments, *options, **quiet))

        dask("scheduler", "--port", "0")
        for _ in range(2):
            dask("worker", "--nthreads", "1", "--no-nanny", "--local-directory", elsewhere)
        client = stack.enter_context(Client(scheduler_file=str(file), timeout=120))
        client.wait_for_workers(2, timeout=120)
        address, pids = client.scheduler.address, client.run(os.getpid)
        with detect("--scheduler", address) as process:
            wait_until(lambda: len(saved()) >= 2)
            victim = wait_until(lambda: [w for w, tasks in client.processing().items() if tasks])[0]
            os.kill(pids[victim], signal.SIGKILL)
            assert len(saved()) < 8
            assert take_outputs(process) == expected
        (plugins,) = client.run(lambda dask_worker: list(dask_worker.plugins)).values()
        assert not any("familiar" in name for name in plugins)
