"""Objects that are given as a mesh file."""

import shutil

import cv2
import numpy as np
import pytest
import trimesh
from rendered_solids import CAMERA, CARTON_M, carton, errors, shoot

from familiar_depth_ros import Detector, DetectorSettings, train
from familiar_depth_ros.errors import TemplateError
from familiar_depth_ros.templates.folder import read_folder


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """The carton in millimetres, with one material for each side, as a modeller saves it."""
    folder = tmp_path_factory.mktemp("meshes") / "carton"
    folder.mkdir()
    lines, materials = ["mtllib carton.mtl", "vt 0 1", "vt 1 1", "vt 1 0", "vt 0 0"], []
    for number, panel in enumerate(carton().panels):
        cv2.imwrite(str(folder / f"side{number}.png"), panel.texture.pixels[..., :3])
        materials += [f"newmtl side{number}", "Kd 1 1 1", f"map_Kd side{number}.png"]
        corners_mm = 1000 * (panel.corners + np.array([0, 0, CARTON_M[2] / 2]))
        lines += ["v {} {} {}".format(*corner) for corner in corners_mm]
        face = " ".join(f"{4 * number + corner}/{corner}" for corner in (4, 3, 2, 1))
        lines += [f"usemtl side{number}", f"f {face}"]
    (folder / "carton.obj").write_text("\n".join(lines))
    (folder / "carton.mtl").write_text("\n".join(materials))
    (folder / "object.yaml").write_text("mesh: carton.obj\nmesh_unit_m: 0.001\n")
    return folder


@pytest.fixture(scope="module")
def model(exported):
    return train(exported.parent)


@pytest.fixture
def folder(exported, tmp_path):
    return shutil.copytree(exported, tmp_path / "carton")


def test_a_mesh_is_posed_from_any_side_and_its_textures_are_no_photos(model):
    (known,) = model.objects
    assert all(view.source.startswith("carton/carton.obj#") for view in known.templates)
    np.testing.assert_allclose(np.ptp(known.bounds_m, axis=0), CARTON_M, atol=1e-6)
    detector = Detector(model, DetectorSettings(track=False))
    for around_deg in 5, 65, 138, 208, 281:
        shot = shoot(carton(), around_deg, 30, 0.6)
        (found,) = detector.detect(shot.image, CAMERA)
        angle_deg, depth_share = errors(found.pose.matrix, shot.pose)
        assert angle_deg < min(1, 2 * np.degrees(found.angle_sd_rad))
        assert depth_share < 0.008


def test_a_half_hidden_solid_keeps_its_pose_and_its_id(model):
    detector = Detector(model, DetectorSettings(track=True))
    blobs = np.random.default_rng(0).integers(0, 256, (40, 20, 3), np.uint8)
    stranger = cv2.resize(blobs, (240, 480), interpolation=cv2.INTER_CUBIC)
    for number in range(20):
        shot = shoot(carton(), 20 + 2 * number, 25, 0.5, turned=True, seed=number)
        x, _, width, _ = cv2.boundingRect(shot.mask.astype(np.uint8))
        edge = x + width - round(width * min(number / 20, 0.5))
        shot.image[:, edge : edge + 240] = stranger
        (found,) = detector.detect(shot.image, CAMERA, number / 15)
        assert found.id == "1"
        assert np.less(errors(found.pose.matrix, shot.pose), (2, 0.01)).all()


@pytest.mark.parametrize("name", ["carton.glb", "carton.ply"])
def test_other_formats_give_the_same_views(exported, tmp_path, name):
    mesh = trimesh.load(exported / "carton.obj", force="mesh")
    if name.endswith(".ply"):
        for _ in range(6):
            mesh = mesh.subdivide()
        mesh.visual = mesh.visual.to_color()
    (tmp_path / "carton").mkdir()
    mesh.export(tmp_path / "carton" / name)
    (tmp_path / "carton/object.yaml").write_text(f"mesh: {name}\nmesh_unit_m: 0.001\n")
    ours, theirs = (
        read_folder(each).objects[0].templates[20] for each in (tmp_path, exported.parent)
    )
    assert ours.box == theirs.box
    assert np.median(cv2.absdiff(ours.image, theirs.image)[ours.mask]) < 6


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        ("mesh: carton.obj", "160 m long: give the length of its unit"),
        ("mesh: carton.stl", "must name a file that ends in"),
        ("mesh: absent.obj", "absent.obj: No such file"),
        ("{mesh: carton.obj, mesh_unit_m: 0.001, category: true}", "a category has no one shape"),
        ("width_m: 0.1", "is a mesh's texture, not a photo"),
    ],
)
def test_a_wrong_description_names_its_cause(folder, description, cause):
    (folder / "object.yaml").write_text(description)
    with pytest.raises(TemplateError, match=cause):
        read_folder(folder.parent)


def test_a_mesh_that_has_lost_its_textures_is_refused(folder):
    for texture in folder.glob("*.png"):
        texture.unlink()
    with pytest.raises(TemplateError, match="no texture and no vertex colours"):
        read_folder(folder.parent)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (trimesh.creation.box((0.1, 0.1, 0.1)).export(file_type="ply"), "no vertex colours"),
        (trimesh.PointCloud(np.eye(3)).export(file_type="ply"), "no triangles"),
        (b"ply\nformat nonsense", "cannot be read"),
    ],
    ids=["plain", "points", "damaged"],
)
def test_a_file_without_a_coloured_surface_is_refused(tmp_path, content, cause):
    (tmp_path / "part").mkdir()
    (tmp_path / "part/part.ply").write_bytes(content)
    (tmp_path / "part/object.yaml").write_text("mesh: part.ply")
    with pytest.raises(TemplateError, match=cause):
        read_folder(tmp_path)
