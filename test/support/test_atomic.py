"""Writing files under failures, kills and rival writers."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from familiar_depth_ros.support.atomic import atomic_write, locked

KILLED_WRITER = """
import os, signal, sys
from familiar_depth_ros.support.atomic import atomic_write, locked
with locked(sys.argv[1]), atomic_write(sys.argv[1]) as temporary:
    temporary.write_text("half of something long")
    os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "count.txt").write_text("0")
    return tmp_path / "count.txt"


def add_one(path):
    with locked(path), atomic_write(path) as temporary, temporary.open("a") as file:
        file.write(str(int(path.read_text()) + 1))


def test_a_failure_leaves_the_old_file_and_nothing_else(path):
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "0"
    assert list(path.parent.iterdir()) == [path]


def test_what_killed_writers_leave_neither_blocks_nor_outlives_the_next(path):
    for _ in range(2):
        assert subprocess.run([sys.executable, "-c", KILLED_WRITER, path]).returncode == -9
    assert path.read_text() == "0"
    add_one(path)
    assert path.read_text() == "1"
    assert list(path.parent.iterdir()) == [path]


def test_rivals_lose_no_update(path):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add_one, [path] * 60))
    assert path.read_text() == "60"
    assert list(path.parent.iterdir()) == [path]


def test_links_and_permissions_are_kept(path):
    path.chmod(0o440)
    link = path.with_name("link.txt")
    link.symlink_to(path)
    add_one(link)
    assert link.is_symlink() and path.read_text() == "1"
    assert path.stat().st_mode & 0o777 == 0o440


def test_a_folder_is_not_replaced(tmp_path):
    with pytest.raises(OSError, match="not a file"), atomic_write(tmp_path):
        pass
