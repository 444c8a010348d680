"""Map files as they are written, typed and edited."""

from dataclasses import replace
from math import isnan
from pathlib import Path

import pytest
import yaml
from simulated_drives import Robot, Thing, looking

from familiar_depth_ros import Localizer, MappedObject, ObjectMap, read_map, write_map
from familiar_depth_ros.errors import MapError

STORED = Path(__file__).with_name("stored") / "map_format_1.yaml"
TYPED = """\
# The kitchen, by tape measure.
objects:
  - name: mug
    position_m: [1, 0.5, 8e-1]
    orientation: [0, 0, 0.71, 0.71]
  - {name: "007", id: 4, position_m: [−2, 0, 0]}
"""


@pytest.fixture
def file(tmp_path):
    return tmp_path / "map.yaml"


def test_a_stored_map_of_format_1_opens_whole_and_finds_the_camera(file):
    stored = read_map(STORED)
    assert [each.label for each in stored.objects] == ["box #1", "book #2 (gone)", "mug #3"]
    assert stored.find("box").scale == pytest.approx(0.7, abs=0.03)
    write_map(file, stored)
    assert yaml.safe_load(file.read_bytes()) == yaml.safe_load(STORED.read_bytes())
    things = [Thing("mug", looking(1.3, -0.4, 0)), Thing("box", looking(1.3, 0, 10), 0.7)]
    fix = Localizer(stored).update(Robot(things, noise=0).detect(looking(0.2, 0, -5)))
    assert fix.pose.position_m == pytest.approx((0.2, 0, 0.8), abs=0.05)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_names_and_poses_are_enough(file, encoding, newline):
    file.write_bytes(TYPED.replace("\n", newline).encode(encoding))
    mug, other = read_map(file).objects
    assert (mug.id, mug.position_m, mug.scale) == (5, (1, 0.5, 0.8), 1) and isnan(mug.scale_sd)
    assert (other.name, other.position_m, other.is_oriented) == ("007", (-2, 0, 0), False)


@pytest.mark.parametrize("name", ["no", "007", "1e3", "a: b", "#1", "Müsli 🥣", 'it\'s "a"', " x"])
def test_any_name_stays_text_for_any_reader(file, name):
    write_map(file, ObjectMap((MappedObject(name, 1, (1e-9, 2e7, 0)),), name))
    document = yaml.safe_load(file.read_bytes())
    assert document["objects"][0]["name"] == read_map(file).objects[0].name == name
    assert document["objects"][0]["position_m"] == [0, 2e7, 0]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("objects:", "format: 2\nnews: 1\nobjects:", "needs a newer"),
        ("objects:", "object:", "did you mean objects"),
        ("position_m: [1,", "position: [1,", r"object 1 \(mug\): position is no known key: did"),
        ("0.5,", "0,5,", "position_m must be 3 numbers"),
        ("0.5,", "50 cm,", "no unit"),
        ("0.5,", ".nan,", "position_m must be"),
        ("0.5,", "inf,", "position_m must be"),
        ("0.71, 0.71]", "90]", "orientation must be 4 numbers"),
        ("0.71, 0.71]", "1, 90]", "is no quaternion"),
        ("name: mug", "name: mug\n    id: 4", "two objects have the id 4"),
        ("name: mug", "name: mug\n    scale: 0", "scale must be from"),
        ("name: mug", "name: mug\n    gone: maybe", "true or false"),
        ("name: mug", "name: mug\n    scale_sd: -1", "must not be negative"),
        ("name: mug", "name: mug\n    name: cup", "line 4: name is given twice"),
        ("name: mug", "id: 9", "object 1: needs a name"),
        ("name: mug", "name: Mugg", "the model has no such object: did you mean mug"),
        ("    orientation", "\torientation", "no tabs"),
        (TYPED, "", "needs `objects:`"),
    ],
)
def test_a_mistake_is_named(file, old, new, cause):
    file.write_text(TYPED.replace(old, new), encoding="utf-8")
    with pytest.raises(MapError, match=f"map.yaml.*{cause}"):
        read_map(file, ["mug", "007"])


def test_a_write_replaces_its_own_map_keeps_an_edited_one_and_spares_other_files(file):
    stored = read_map(STORED)
    for _ in range(2):
        write_map(file, stored)
    assert list(file.parent.iterdir()) == [file]
    file.write_text(edited := file.read_text() + "# Mine.\n")
    write_map(file, replace(stored, objects=()))
    assert read_map(file).objects == () and file.with_name("map.1.yaml").read_text() == edited
    file.write_text(nav2 := "image: map.pgm\nresolution: 0.05\n")
    with pytest.raises(MapError, match="not replaced"):
        write_map(file, stored)
    assert file.read_text() == nav2


def test_a_full_disk_leaves_the_old_map(file, full_disk):
    write_map(file, ObjectMap())
    with full_disk(), pytest.raises(MapError, match="cannot write"):
        write_map(file, read_map(STORED))
    assert read_map(file) == ObjectMap()
