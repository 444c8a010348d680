"""The demo's files say what was rendered."""

import csv
from pathlib import Path

import numpy as np
import pytest

from familiar_depth_ros.demo.props import demo_props
from familiar_depth_ros.demo.scene import demo_camera, demo_shot
from familiar_depth_ros.geometry.camera import Camera
from familiar_depth_ros.media.images import read_image
from familiar_depth_ros.templates.folder import read_folder

EXAMPLE = Path(__file__).parents[2] / "models" / "demo"


def files_in(folder):
    return sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())


def test_the_committed_example_is_what_the_demo_renders(demo_templates):
    assert files_in(EXAMPLE) == files_in(demo_templates)
    for name in files_in(EXAMPLE):
        kept, rendered = EXAMPLE / name, demo_templates / name
        if name.suffix in (".jpg", ".png"):
            assert np.abs(read_image(kept).astype(int) - read_image(rendered)).mean() < 2, name
        else:
            assert kept.read_bytes() == rendered.read_bytes(), name


def test_every_form_of_description_gives_the_real_size():
    objects = read_folder(EXAMPLE).objects
    assert {known.name for known in objects} == set(demo_props())
    for known in objects:
        for template in known.templates:
            size_m = np.array([template.box.width, template.box.height]) * template.metres_per_px
            assert size_m == pytest.approx(demo_props()[known.name].size_m[:2], rel=0.01)


def test_the_set_holds_the_frames_with_their_camera_and_truth(demo_set):
    shot = demo_shot(5)
    assert Camera.load(demo_set / "camera.yaml").fx_px == demo_camera().fx_px
    assert np.abs(read_image(demo_set / "frames/0005.jpg").astype(int) - shot.image).mean() < 3
    with (demo_set / "truth.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["image"] == "0005.jpg"]
    assert {row["object"]: float(row["depth_m"]) for row in rows} == pytest.approx(
        {true.name: true.depth_m for true in shot.truth}, abs=1e-4
    )
