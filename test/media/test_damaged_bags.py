"""Bags as a power loss, a bad disk or a careless copy leaves them."""

import shutil
import sqlite3
import struct
from contextlib import closing

import numpy as np
import pytest
from made_bags import recording

from familiar_depth_ros.errors import MediaError
from familiar_depth_ros.geometry.camera import Camera
from familiar_depth_ros.media.frames import DamageError
from familiar_depth_ros.media.sources import open_source

CAMERA = Camera(160, 120, 150, 150, 80, 60, distortion=(0,) * 5)
# Three chunks' worth.
IMAGES = np.random.default_rng(0).integers(0, 256, (40, 120, 160, 3), np.uint8)


def record(path, indices=range(40), **options):
    """Returns the file with the messages."""
    with recording(path, **options) as bag:
        for index in indices:
            bag.info("/cam/camera_info", index, CAMERA)
            bag.image("/cam/image", index, IMAGES[index])
    return path if path.is_file() else next(path.glob(f"{path.name}.*"))


def read(path):
    """The numbers of the frames, each of which must be right, and the faults."""
    faults, numbers = [], []
    for frame in open_source(path).frames(on_bad_frame=faults.append):
        numbers.append(round(frame.time_s * 25))
        assert np.array_equal(frame.image, IMAGES[numbers[-1]]) and frame.camera == CAMERA
    assert all(isinstance(fault, DamageError) for fault in faults)
    return numbers, " ".join(map(str, faults))


@pytest.mark.parametrize(
    ("name", "storage", "compression"),
    [
        *(("run", "MCAP", mode) for mode in ("NONE", "STORAGE", "MESSAGE", "FILE")),
        ("run", "SQLITE3", "NONE"),
        *(("run.bag", None, mode) for mode in ("NONE", "LZ4")),
    ],
)
def test_a_cut_file_gives_the_frames_before_the_cut(tmp_path, name, storage, compression):
    file = record(tmp_path / name, storage=storage, compression=compression)
    file.write_bytes(cut := file.read_bytes()[: file.stat().st_size * 3 // 4])
    (file.parent / "metadata.yaml").unlink(missing_ok=True)
    numbers, faults = read(tmp_path / name)
    assert numbers == list(range(len(numbers))) and 26 <= len(numbers) <= 30
    assert f"{file.name}: its recording was cut short" in faults
    assert file.read_bytes() == cut


def test_a_ros1_bag_that_is_still_active(tmp_path):
    data = bytearray(record(tmp_path / "run.bag", range(4)).read_bytes())
    at = data.index(b"index_pos=") + 10
    del data[struct.unpack_from("<Q", data, at)[0] :]
    data[at : at + 8] = bytes(8)
    at = 13
    for _ in range(3):  # Past the bag's header, its padding and the chunk's header.
        at += 4 + struct.unpack_from("<I", data, at)[0]
    data[at : at + 4] = bytes(4)  # An open chunk's size.
    (tmp_path / "run.bag.active").write_bytes(data)
    numbers, faults = read(tmp_path / "run.bag.active")
    assert numbers == [0, 1, 2, 3] and "cut short" in faults


@pytest.mark.parametrize("rest", [b"", bytes(5000), b"\x89MCAP0\r\n"])
def test_an_empty_last_part_is_named_and_the_others_are_read(tmp_path, rest):
    (tmp_path / "run").mkdir()
    record(tmp_path / "a", range(4)).rename(tmp_path / "run/run_0.mcap")
    (tmp_path / "run/run_1.mcap").write_bytes(rest)
    numbers, faults = read(tmp_path / "run")
    assert numbers == [0, 1, 2, 3] and "run_1.mcap" in faults and "run_0" not in faults
    with pytest.raises(MediaError, match=r"run_1\.mcap: cannot read the bag"):
        open_source(tmp_path / "run/run_1.mcap")


def test_empty_metadata_is_named_and_the_parts_are_read(tmp_path):
    record(tmp_path / "run", range(4)).with_name("metadata.yaml").write_bytes(b"")
    numbers, faults = read(tmp_path / "run")
    assert numbers == [0, 1, 2, 3] and "metadata.yaml: cut short" in faults


def test_a_spoilt_chunk_costs_only_its_own_frames(tmp_path):
    file = record(tmp_path / "run", compression="STORAGE")
    data, magic = file.read_bytes(), b"\x28\xb5\x2f\xfd"
    second = data.index(magic, data.index(magic) + 1)
    file.write_bytes(data[:second] + bytes(4) + data[second + 4 :])
    numbers, faults = read(tmp_path / "run")
    assert numbers == sorted(set(numbers)) and numbers[-1] == 39 and 19 <= len(numbers) < 40
    assert "run.mcap" in faults


def test_fewer_messages_than_stated(tmp_path):
    with closing(sqlite3.connect(record(tmp_path / "run", range(4), storage="SQLITE3"))) as db:
        db.executescript("DELETE FROM messages WHERE id > 5")
    numbers, faults = read(tmp_path / "run")
    assert numbers == [0, 1] and "only 2 of the 4 messages that it states for /cam/image" in faults


def test_messages_in_a_write_ahead_log_are_read(tmp_path):
    file = record(tmp_path / "live", range(4), storage="SQLITE3")
    with closing(sqlite3.connect(file, isolation_level=None)) as db:
        rows = db.execute("SELECT * FROM messages WHERE id > 2").fetchall()
        db.executescript("DELETE FROM messages WHERE id > 2; PRAGMA journal_mode = WAL")
        db.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
        shutil.copytree(file.parent, tmp_path / "run", ignore=shutil.ignore_patterns("*.yaml"))
    numbers, faults = read(tmp_path / "run")
    assert numbers == [0, 1, 2, 3] and "cut short" in faults
