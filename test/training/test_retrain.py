"""Replacing a model file."""

import threading
from concurrent.futures import ThreadPoolExecutor
from shutil import copytree

import pytest

from familiar_depth_ros.errors import ModelError, TemplateError
from familiar_depth_ros.model import Model
from familiar_depth_ros.training.retrain import retrain


@pytest.fixture
def templates(tmp_path, demo_templates):
    return copytree(demo_templates / "cat_food", tmp_path / "templates" / "cat_food").parent


@pytest.fixture
def model_path(tmp_path, demo_model):
    demo_model.save(tmp_path / "models" / "model.npz")
    return tmp_path / "models" / "model.npz"


def test_a_truncated_model_is_replaced(templates, model_path):
    model_path.write_bytes(model_path.read_bytes()[:1000])
    retrain(templates, model_path)
    assert list(Model.load(model_path).names) == ["cat_food"]


def test_a_mistyped_path_does_not_destroy_another_file(templates):
    path = templates / "cat_food" / "object.yaml"
    before = path.read_bytes()
    with pytest.raises(ModelError, match=r"object\.yaml: is not a model"):
        retrain(templates, path)
    assert path.read_bytes() == before


def test_a_bad_folder_or_a_full_disk_leaves_the_old_model_alone(templates, model_path, full_disk):
    before = model_path.read_bytes()
    with pytest.raises(TemplateError):
        retrain(templates / "missing", model_path)
    with full_disk(), pytest.raises(ModelError, match="cannot write the model: File too large"):
        retrain(templates, model_path)
    assert model_path.read_bytes() == before
    assert list(model_path.parent.iterdir()) == [model_path]


def test_a_slow_training_cannot_overwrite_a_later_one(templates, model_path, demo_templates):
    has_read, may_go_on = threading.Event(), threading.Event()

    def pause(stage, done):
        has_read.set()
        may_go_on.wait()

    with ThreadPoolExecutor(2) as pool:
        try:
            first = pool.submit(retrain, templates, model_path, pause)
            assert has_read.wait(60)
            copytree(demo_templates / "space_book", templates / "space_book")
            second_began = threading.Event()
            second = pool.submit(retrain, templates, model_path, lambda *_: second_began.set())
            assert not second_began.wait(0.5)
        finally:
            may_go_on.set()
        first.result(), second.result()
    assert list(Model.load(model_path).names) == ["cat_food", "space_book"]
    assert list(model_path.parent.iterdir()) == [model_path]
