"""Replacing a model file."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from shutil import copytree, rmtree

import numpy as np
import pytest

from familiar_depth_ros import Detector, Model
from familiar_depth_ros.demo.scene import demo_shot
from familiar_depth_ros.errors import ModelError, TemplateError
from familiar_depth_ros.silhouettes.learning import learn_silhouettes
from familiar_depth_ros.silhouettes.model import Weights
from familiar_depth_ros.training.retrain import check_nothing_is_lost, retrain


@pytest.fixture
def templates(tmp_path, demo_templates):
    return copytree(demo_templates / "cat_food", tmp_path / "templates" / "cat_food").parent


@pytest.fixture
def model_path(tmp_path, demo_model):
    demo_model.save(tmp_path / "models" / "model.npz")
    return tmp_path / "models" / "model.npz"


@pytest.fixture(scope="module")
def tuned_model(demo_model):
    entries = learn_silhouettes(demo_model.objects).objects
    tuned = tuple(replace(each, weights=Weights(bias=1.5, tuned=True)) for each in entries)
    return replace(demo_model, silhouettes=replace(demo_model.silhouettes, objects=tuned))


def biases(model):
    return {e.name: e.weights.bias for e in model.silhouettes.objects if e.weights.tuned}


def test_a_model_that_cannot_be_read_is_kept_beside_the_new_one(templates, model_path):
    model_path.write_bytes(damaged := model_path.read_bytes()[:1000])
    assert "cannot be read" in retrain(templates, model_path).notes[-1]
    assert Model.load(model_path).names == ("cat_food",)
    assert model_path.with_name("model.replaced-1.npz").read_bytes() == damaged


@pytest.mark.parametrize("name", ["templates/cat_food/object.yaml", "lens.npz", "text.npz"])
def test_a_mistyped_path_does_not_destroy_another_file(tmp_path, templates, name):
    np.savez(tmp_path / "lens.npz", k=np.eye(3))
    (tmp_path / "text.npz").write_text("notes")
    before = (tmp_path / name).read_bytes()
    with pytest.raises(ModelError, match="is not a model"):
        retrain(templates, tmp_path / name)
    assert (tmp_path / name).read_bytes() == before


def test_tuning_outlives_a_wrong_folder(templates, model_path, tuned_model, demo_templates):
    tuned_model.save(model_path)
    wrong = retrain(templates, model_path)
    assert biases(wrong) == {"cat_food": 1.5}
    assert "model.tuned-1.npz" in wrong.notes[-1]
    assert biases(retrain(demo_templates, model_path)) == biases(tuned_model)


def test_dropped_tuning_stays_dropped_but_is_kept(model_path, tuned_model, demo_templates):
    tuned_model.save(model_path)
    assert not biases(retrain(demo_templates, model_path, drop_tuning=True))
    assert not biases(retrain(demo_templates, model_path))
    assert biases(Model.load(model_path.with_name("model.replaced-1.npz"))) == biases(tuned_model)


def test_another_folder_with_the_same_names_is_told_by_its_photos(
    tmp_path, model_path, demo_templates
):
    copy, before = copytree(demo_templates, tmp_path / "copy"), model_path.read_bytes()
    assert check_nothing_is_lost(copy, model_path).names[0] == "cat_food"
    (copy / "rocket_kit/front.jpg").replace(copy / "space_book/front.jpg")
    copytree(demo_templates / "rocket_kit", copy / "rocket_kit", dirs_exist_ok=True)
    for attempt in check_nothing_is_lost, partial(retrain, own_folder_only=True):
        with pytest.raises(TemplateError, match=r"knows space_book/front\.jpg, which"):
            attempt(copy, model_path)
    assert model_path.read_bytes() == before


def test_a_model_without_a_key_belongs_to_a_folder_that_shares_a_photo(
    templates, model_path, demo_model
):
    replace(demo_model, folder_key="").save(model_path)
    assert check_nothing_is_lost(templates, model_path)
    with pytest.raises(TemplateError, match="knows cat_food"):
        check_nothing_is_lost(templates / "missing", model_path)


def test_deleting_the_only_object_empties_the_model(tmp_path, templates):
    path, frame = tmp_path / "model.npz", demo_shot(0).image
    assert Detector(retrain(templates, path)).detect(frame)
    (tmp_path / "empty").mkdir()
    with pytest.raises(TemplateError, match="no objects"):
        retrain(tmp_path / "empty", path)
    rmtree(templates / "cat_food")
    retrain(templates, path, own_folder_only=True)
    assert Detector(Model.load(path)).detect(frame) == []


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
    assert not list(model_path.parent.glob(".*"))
