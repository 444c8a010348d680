"""Model files of every release. Those in `stored/` never change: a new format adds its own."""

from dataclasses import is_dataclass
from pathlib import Path
from typing import get_args

import numpy as np
import pytest

from familiar_depth_ros import Detection, Detector, Model, Rescorer, train
from familiar_depth_ros.demo.scene import placed, render
from familiar_depth_ros.model import FORMAT_VERSION
from familiar_depth_ros.rescorer import with_silhouettes
from familiar_depth_ros.support.storage import members_of

STORED = Path(__file__).with_name("stored")


def stored_fields(hint, path=""):
    if is_dataclass(hint) or hasattr(hint, "_fields"):
        for name, member in members_of(hint).items():
            yield f"{path}{name}"
            yield from stored_fields(member, f"{path}{name}.")
    else:
        for argument in get_args(hint):
            yield from stored_fields(argument, path)


def test_a_change_of_fields_raises_the_format_version():
    """Else an older release would call the new files damaged, and not ask for an update."""
    listed = (STORED / f"format_{FORMAT_VERSION}.txt").read_text(encoding="utf-8").split()
    assert sorted(set(stored_fields(Model))) == listed


def assert_tuned_as_by_the_first_release(model):
    (book,) = (entry for entry in model.silhouettes.objects if entry.name == "space_book")
    assert book.weights.tuned
    assert (book.weights.bias, book.weights.features[5]) == pytest.approx((-4.017415, 6.740332))
    assert book.appearance.sum() == pytest.approx(18.234, abs=1e-3)


def test_format_1_keeps_its_tuning_when_read_saved_and_retrained(tmp_path):
    model = Model.load(STORED / "format_1_tuned.npz")
    model.save(tmp_path / "model.npz")
    assert np.load(tmp_path / "model.npz")["format_version"] == FORMAT_VERSION
    for each in model, Model.load(tmp_path / "model.npz"), train(STORED / "format_1", model):
        assert_tuned_as_by_the_first_release(each)


@pytest.mark.parametrize("path", sorted(STORED.glob("*.npz")), ids=lambda path: path.name)
def test_every_format_gives_poses(path):
    shot = render([placed("space_book", (0.1, -0.1, 0.9), yaw_deg=30)])
    (found,) = Detector(Model.load(path)).detect(shot.image, shot.camera)
    assert found.position_m == pytest.approx((0.1, -0.1, 0.9), abs=0.005)
    assert found.orientation == pytest.approx(shot.truth[0].orientation, abs=0.01)


@pytest.mark.parametrize("path", sorted(STORED.glob("*.npz")), ids=lambda path: path.name)
def test_every_format_rescores_with_the_weights_that_it_holds(path):
    model, shot = Model.load(path), render([placed("space_book", (0.1, -0.1, 0.9))])
    assert (with_silhouettes(model) is model) == (np.load(path)["format_version"] < 4)
    boxes = [Detection(name, 0.5, shot.truth[0].box) for name in ("space_book", "sign")]
    right, wrong = Rescorer(model).rescore(shot.image, boxes)
    assert right.score > wrong.score
