"""Dataclasses to a file and back."""

import zipfile
from dataclasses import dataclass, fields, is_dataclass
from math import inf, nan

import numpy as np
import pytest

from familiar_depth_ros.errors import ModelError
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.model import Model
from familiar_depth_ros.support import storage
from familiar_depth_ros.support.arrays import Flags, Floats, Image


@dataclass(frozen=True)
class Leaf:
    name: str
    values: Floats
    box: Box
    mask: "Flags | None"
    size: tuple[int, float] | None


@dataclass(frozen=True)
class Tree:
    leaves: tuple[Leaf, ...]
    images: tuple[Image, ...]
    weights: dict[str, float]
    flag: bool


@dataclass(frozen=True)
class LaterTree(Tree):
    added: int = 7


def random_array(rng):
    dtype = rng.choice(["u1", "<i4", ">i2", "<f4", "<f8", "?"])
    values = np.asarray(rng.uniform(0, 100, rng.integers(0, 5, rng.integers(4)))).astype(dtype)
    return values.T if rng.random() < 0.5 else values


def random_tree(rng):
    leaves = tuple(
        Leaf(
            name=str(rng.choice(["", "no", "1.10", "café ☕", '=A1,"\n'])),
            values=random_array(rng),
            box=Box(1, 2, *rng.normal(size=2).tolist()),
            mask=random_array(rng) if rng.random() < 0.5 else None,
            size=(2**62, [nan, -inf, 1e-300][index % 3]) if rng.random() < 0.5 else None,
        )
        for index in range(rng.integers(6))
    )
    return Tree(leaves, (random_array(rng),) * 2, {"shape": rng.random()}, bool(rng.integers(2)))


def assert_same(loaded, saved):
    saved = saved.item() if isinstance(saved, np.generic) else saved
    assert type(loaded) is type(saved)
    if is_dataclass(saved):
        for field in fields(saved):
            assert_same(getattr(loaded, field.name), getattr(saved, field.name))
    elif isinstance(saved, tuple):
        for pair in zip(loaded, saved, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_equal(loaded, saved)
    if isinstance(saved, np.ndarray):
        assert (loaded.dtype, loaded.shape) == (saved.dtype, saved.shape)
        assert loaded.flags.c_contiguous and loaded.flags.aligned and loaded.flags.writeable


@pytest.fixture
def path(tmp_path):
    storage.save(tmp_path / "model.npz", random_tree(np.random.default_rng(0)), 3)
    return tmp_path / "model.npz"


@pytest.mark.parametrize("seed", range(30))
def test_any_tree_comes_back_exactly(tmp_path, seed):
    tree = random_tree(np.random.default_rng(seed))
    storage.save(tmp_path / "model", tree, 1)
    assert_same(storage.load(tmp_path / "model", Tree, 1), tree)


def test_a_trained_model_comes_back_exactly(demo_model, demo_model_path):
    assert_same(Model.load(demo_model_path), demo_model)


def test_numpy_opens_it_without_pickle(path):
    with np.load(path, allow_pickle=False) as archive:
        assert archive["format_version"] == 3
        assert archive["manifest"].dtype == archive["data"].dtype == np.uint8


def test_a_field_that_was_added_later_takes_its_default(path):
    assert storage.load(path, LaterTree, 3).added == 7


@pytest.mark.parametrize(("version", "cause"), [(2, "newer.*update"), (4, "older.*train it again")])
def test_another_format_version_is_named(path, version, cause):
    with pytest.raises(ModelError, match=rf"model\.npz: .*version 3, is {cause}"):
        storage.load(path, Tree, version)


def test_a_file_cut_anywhere_is_refused(path):
    content = path.read_bytes()
    for length in range(0, len(content), 13):
        path.write_bytes(content[:length])
        with pytest.raises(ModelError, match=r"model\.npz: the model is truncated"):
            storage.load(path, Tree, 3)


def test_a_flipped_bit_is_refused_or_changes_nothing(path):
    content, tree = path.read_bytes(), storage.load(path, Tree, 3)
    rng, refused = np.random.default_rng(0), 0
    for position in rng.integers(len(content), size=400):
        damaged = bytearray(content)
        damaged[position] ^= 1 << int(rng.integers(8))
        path.write_bytes(damaged)
        try:
            assert_same(storage.load(path, Tree, 3), tree)
        except ModelError:
            refused += 1
    assert refused > 300


def test_foreign_files_are_named(tmp_path):
    np.savez(tmp_path / "other.npz", weights=np.zeros(3))
    (tmp_path / "text.npz").write_text("image,object\n")
    for name, cause in [("other", "not a model"), ("text", "not a model"), ("none", "No such")]:
        with pytest.raises(ModelError, match=rf"{name}\.npz: .*{cause}"):
            storage.load(tmp_path / f"{name}.npz", Tree, 1)


def test_the_size_limit_holds_before_anything_is_unpacked_or_written(path, monkeypatch):
    monkeypatch.setattr(storage, "MAX_MODEL_BYTES", 1 << 20)
    content = path.read_bytes()
    with pytest.raises(ModelError, match="2 MiB, over the limit of 1 MiB"):
        storage.save(path, Tree((), (np.zeros(2 << 20, np.uint8),), {}, True), 3)
    assert path.read_bytes() == content
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("format_version.npy", b"not even an array")
        archive.writestr("data.npy", bytes(2 << 20))
    with pytest.raises(ModelError, match="2 MiB, over the limit of 1 MiB"):
        storage.load(path, Tree, 3)
