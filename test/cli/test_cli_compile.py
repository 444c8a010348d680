"""`familiar-depth compile`, and the kernels' cache where it cannot be written."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import familiar_depth_ros
from familiar_depth_ros.errors import FamiliarDepthError
from familiar_depth_ros.support.kernel_cache import FOLDER_VARIABLE, check_numba
from familiar_depth_ros.support.kernel_list import read_list

PACKAGE = Path(familiar_depth_ros.__file__).parent
RUN_COMMANDS = """
import json, sys
from familiar_depth_ros.cli.main import main
sys.exit(any(main(line.split()) for line in json.loads(sys.argv[1])))
"""


def python(folder, *arguments, **variables):
    """Run it in `folder`, which also holds all its compiled code."""
    environment = {name: value for name, value in os.environ.items() if "NUMBA_" not in name}
    environment |= {FOLDER_VARIABLE: f"{folder}/precompiled", "NUMBA_CACHE_DIR": f"{folder}/numba"}
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, cwd=folder, env=environment | variables, capture_output=True, text=True
    )


def commands(folder, *lines):
    return python(folder, "-c", RUN_COMMANDS, json.dumps(lines))


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """A folder in which everything has been compiled for another processor than this one."""
    folder = tmp_path_factory.mktemp("image")
    done = commands(folder, "compile --cpu generic")
    assert done.returncode == 0, done.stderr
    return folder


def test_every_kernel_is_compiled(image):
    compiled = {tuple(path.name.split(".")[-4:-2]) for path in image.rglob("[!.]*.kernel")}
    kernels = {
        (source.stem, name)
        for source in PACKAGE.rglob("*.py")
        for name in re.findall(r"^@kernel\ndef (\w+)", source.read_text("utf-8"), re.MULTILINE)
    }
    assert kernels
    assert kernels - compiled == set(), "cli/precompiling.py must reach these"


def test_a_later_run_of_every_feature_compiles_nothing(image, demo_set):
    (image / "set").symlink_to(demo_set)
    frames = "set/frames --camera set/camera.yaml"
    (image / "boxes.csv").write_text(
        (demo_set / "truth.csv")
        .read_text()
        .replace("ignore", "score")
        .replace("cat_food", "coffee_box")
    )
    done = commands(
        image,
        "train set/templates -o model.npz",
        "inspect model.npz",
        f"detect model.npz {frames} --track --fps 10 -o found.csv -o found.gif",
        f"detect model.npz {frames} --no-track --method votes -o votes.csv",
        "detect model.npz set/frames/0000.jpg -o uncalibrated.csv",
        f"rescore model.npz {frames} --proposals votes.csv -o rescored.csv",
        f"range {frames} --model model.npz --proposals votes.csv --track --fps 10 -o ranged.csv",
        "tune model.npz set/frames --truth set/truth.csv --proposals boxes.csv -o tuned.npz",
    )
    assert done.returncode == 0, done.stderr
    assert "space_book" in (image / "found.csv").read_text()
    assert [path.name for path in (image / "numba").rglob("*.kernel")] == []


def test_the_list_of_kernels_is_not_far_behind(image):
    """A stale entry costs only time at a first run, so a few are borne."""
    compiled = {path.name.rsplit(".", 2)[0] for path in image.rglob("[!.]*.kernel")}
    listed = {each.name for each in read_list()}
    advice = "run python -m familiar_depth_ros.cli.precompiling --write-list"
    assert len(listed & compiled) > 0.8 * len(listed), advice


def test_an_unknown_processor_is_refused_in_one_line(tmp_path):
    done = commands(tmp_path, "compile --cpu abacus")
    (line,) = done.stderr.splitlines()
    assert done.returncode
    assert "no processor 'abacus'" in line
    assert list(tmp_path.iterdir()) == []


def test_a_kernel_runs_where_no_cache_folder_is_writable(tmp_path):
    # A file in each folder's place stops root too.
    for name in "numba", "__pycache__", "home":
        (tmp_path / name).touch()
    (tmp_path / "doubling.py").write_text(
        "from familiar_depth_ros.support.compiled import kernel\n"
        "double = kernel(lambda x: 2 * x)\n"
        "print(double(1), double(1.5))\n"
    )
    done = python(tmp_path, "doubling.py", XDG_CACHE_HOME=str(tmp_path / "home"))
    (line,) = done.stderr.splitlines()
    assert done.stdout == "2 3.0\n"
    assert "NUMBA_CACHE_DIR" in line


def test_a_numba_that_crashes_on_aarch64_is_refused_only_there():
    check_numba("x86_64", "0.55.1")
    check_numba("aarch64", "0.59.0")
    with pytest.raises(FamiliarDepthError, match=r"0\.58\.1 crashes on aarch64: install 0\.59"):
        check_numba("aarch64", "0.58.1")
