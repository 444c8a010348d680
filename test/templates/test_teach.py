"""Adding templates: their geometry, and that nothing of the user's is lost."""

import itertools
import re
from concurrent.futures import ThreadPoolExecutor
from math import nan
from pathlib import Path

import cv2
import numpy as np
import pytest

from familiar_depth_ros.demo.scene import placed, render
from familiar_depth_ros.errors import CameraError, TemplateError
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.geometry.camera import Camera
from familiar_depth_ros.media.images import write_image
from familiar_depth_ros.templates.annotation import with_entries
from familiar_depth_ros.templates.folder import read_folder
from familiar_depth_ros.templates.forget import set_aside
from familiar_depth_ros.templates.teach import add_lesson
from familiar_depth_ros.templates.views import (
    TrainingView,
    snapped,
    straightened,
    view_of_box,
    view_of_face,
)

FRAME = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
BOX = Box(400, 100, 500, 180)
CAMERA = Camera(640, 480, 500, 500, 309.5, 249.5)


def teach(root, name="cup", image=FRAME, box=BOX, distance_m=1.5, camera=CAMERA):
    return add_lesson(root, name, [view_of_box(image, box, distance_m, camera)])[0]


def templates(root):
    return {each.source: each for found in read_folder(root).objects for each in found.templates}


def contents(root):
    return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}


def test_a_view_keeps_its_surroundings_scale_and_bearing(tmp_path):
    assert teach(tmp_path / "new") == tmp_path / "new" / "cup" / "taught_001.png"
    (template,) = templates(tmp_path / "new").values()
    np.testing.assert_array_equal(template.image, FRAME[60:220, 350:550])
    assert (template.box, template.distance_m) == ((50, 40, 150, 120), 1.5)
    assert template.metres_per_px == 1.5 / 500
    assert template.bearing == pytest.approx(CAMERA.rays([BOX.centre])[0])


def test_an_uncalibrated_view_keeps_its_resolution(tmp_path):
    teach(tmp_path, image=FRAME[..., 0], box=Box(-1.2, 400.4, 80, 481), camera=None)
    (template,) = templates(tmp_path).values()
    assert (template.camera_size_px, template.box) == ((640, 480), (0, 40, 80, 120))
    assert np.isnan(template.metres_per_px)


@pytest.mark.parametrize(
    "camera",
    [
        Camera(640, 480, 400, 400, 315, 245, "plumb_bob", (-0.3, 0.1, 0.002, -0.001, 0)),
        Camera(640, 480, 280, 280, 315, 245, "equidistant", (0.02, -0.01, 0, 0)),
        Camera(640, 480, 400, 330, 315, 245),
    ],
)
@pytest.mark.parametrize("centre_m", [(0, 0), (1.1, -0.7), (-1.2, 0.8)])
def test_a_lens_changes_neither_the_size_nor_the_bearing_taught(tmp_path, camera, centre_m):
    pixels = np.stack(np.meshgrid(np.arange(640), np.arange(480)), axis=-1) + 0.5
    # A plate of 0.6 m by 0.4 m at 2 m, whose edges fade over 2 cm so that they are not rounded.
    inside_m = (0.3, 0.2) - np.abs(2 * camera.rays(pixels) - centre_m)
    image = np.rint(255 * np.clip(inside_m / 0.02 + 0.5, 0, 1).prod(axis=-1)).astype(np.uint8)
    x, y, width, height = cv2.boundingRect(image // 128)
    teach(tmp_path, image=image, box=Box(x, y, x + width, y + height), distance_m=2, camera=camera)
    (template,) = templates(tmp_path).values()
    plate = cv2.moments(template.image[..., 0] / 255)
    assert plate["m00"] * template.metres_per_px**2 == pytest.approx(0.6 * 0.4, rel=0.005)
    middle_px = np.array([plate["m10"], plate["m01"]]) / plate["m00"] + 0.5
    seen_m = 2 * np.array(template.bearing)
    seen_m += (middle_px - template.box.centre) * template.metres_per_px
    assert seen_m == pytest.approx(centre_m, abs=0.001)
    x, y, width, height = cv2.boundingRect(template.image[..., 0] // 128)
    assert template.box.iou(Box(x, y, x + width, y + height)) > 0.7


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# only a comment",
        "---\n# an empty document\n",
        "distance_m: 0.8  # measured with a tape\ncamera_size_px: [640, 480]\nbox: [1, 1, 9, 9]",
        "width_m: 0.2\n...\n",
        "  width_m: 0.2\n",
        "{width_m: 0.2}  # in braces\n",
        "images:  # none yet\nwidth_m: 0.2\n",
        "images: {}\n",
        "<<: {width_m: 0.2}\nimages:\n",
        "images:\n  mine.png: {width_m: &side 0.2}\nheight_m: *side\n",
        "# before\n%YAML 1.1\n---  # start\nwidth_m: 0.2\n...\n# after\n",
        "width_m: 0.123456789012345678\nfocal_px: 0500\ncategory: False\n",
        "width_m: 0.2\ncorners_px: [[1, 1],  # top left\n  [9, 1], [9, 9], [1, 9]]\n",
        "images: {mine.png: {width_m: 0.2}}\n",
        "images:\n    # mesuré\n    mine.png: {width_m: 0.2}  # the front\n\n# more\ncategory: no",
        "images:\n  mine.png:\n    box:\n    - 1\n    - 1\n    - 9\n    - 9",
        "images:\n  mine.png:\nwidth_m: 0.2\n",
        "images:\n  taught_001.png: &same {width_m: 0.2}\n  mine.png: *same\n",
    ],
)
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_all_that_the_user_wrote_stays_and_means_the_same(tmp_path, text, encoding, newline):
    write_image(tmp_path / "cup" / "mine.png", FRAME[:20, :20])
    path, text = tmp_path / "cup" / "object.yaml", text.replace("\n", newline)
    path.write_bytes(text.encode(encoding))
    before = templates(tmp_path)["cup/mine.png"]
    photos = [teach(tmp_path), teach(tmp_path, distance_m=2.5)]
    after = templates(tmp_path)
    # Spacing may change, and braces that held nothing may go. All else is there in its order.
    edited = path.read_bytes().decode(encoding)
    rest = iter(edited)
    assert all(character in rest for character in "".join(text.replace("{}", "").split()))
    assert set(re.findall("\r?\n", edited)) == {newline if "\n" in text else "\n"}
    np.testing.assert_equal(vars(after["cup/mine.png"]), vars(before))
    assert [after[f"cup/{photo.name}"].metres_per_px for photo in photos] == [0.003, 0.005]
    assert all(after[f"cup/{photo.name}"].camera_size_px is None for photo in photos)


@pytest.mark.parametrize("rest", ["", "\n# the end\n", "\n# many of them\ncategory:   true\n"])
def test_a_file_in_the_usual_layout_only_gains_a_line(tmp_path, rest):
    text = "# A cup\nwidth_m: 0.20  # ruler\n\nimages:\n    # front\n    'a b.png': {width_m: .2}\n"
    edited = with_entries((text + rest).encode(), tmp_path, {"new.png": {"box": [1, 2, 3, 4]}})
    assert edited.decode() == text + "    new.png: {box: [1, 2, 3, 4]}\n" + rest


@pytest.mark.parametrize(
    "text", ["{width_m: 0.2,  # ruler\n height_m: 0.3}", "box: [1, 2", "distanse_m: 1"]
)
def test_a_description_that_cannot_be_added_to_is_left_alone(tmp_path, text):
    (tmp_path / "cup").mkdir()
    (tmp_path / "cup" / "object.yaml").write_text(text)
    before = contents(tmp_path)
    with pytest.raises(TemplateError, match=r"object\.yaml"):
        teach(tmp_path)
    assert contents(tmp_path) == before


def test_no_photo_or_mask_is_overwritten_or_adopted(tmp_path):
    for name in ("taught_001.png", "taught_002.JPG", "taught_002.mask.png"):
        write_image(tmp_path / "cup" / name, FRAME[:20, :20])
    before = contents(tmp_path)
    assert teach(tmp_path).name == "taught_003.png"
    assert before.items() <= contents(tmp_path).items()


def test_teachings_at_once_are_all_kept(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda metres: teach(tmp_path, distance_m=metres), range(1, 9)))
    assert sorted(each.distance_m for each in templates(tmp_path).values()) == list(range(1, 9))


def test_a_taught_photo_may_simply_be_deleted(tmp_path):
    for photo in [teach(tmp_path), teach(tmp_path, "mug")]:
        photo.unlink()
    teach(tmp_path)
    assert list(templates(tmp_path)) == ["cup/taught_002.png"]


@pytest.mark.parametrize("name", ["no", "1.10", "=A1", "café crème", "a: b #c"])
def test_an_odd_name_stays_as_it_is(tmp_path, name):
    teach(tmp_path, name)
    assert [found.name for found in read_folder(tmp_path).objects] == [name]


@pytest.mark.parametrize(
    "arguments",
    [
        *({"name": name} for name in ("", "..", "../cup", "a/b", "a\\b", "a\0", " a", ".cup")),
        *({"name": name} for name in ("Background", "__MACOSX", "x" * 300, "link")),
        *({"distance_m": distance_m} for distance_m in (0, -1, nan, 80, 800)),
        *({"box": Box(*box)} for box in ((nan, 0, 9, 9), (9, 9, 9, 9), (600, 0, 700, 90))),
        {"box": Box(0, 0, 60, 60), "camera": Camera(640, 480, 200, 200, 320, 240, "equidistant")},
        {"camera": CAMERA.resized((320, 240))},
    ],
    ids=lambda arguments: ascii(arguments)[:40],
)
def test_a_bad_request_changes_nothing(tmp_path, arguments):
    teach(tmp_path / "templates")
    (tmp_path / "templates" / "link").symlink_to(tmp_path / "outside")
    (tmp_path / "outside").mkdir()
    before = contents(tmp_path)
    with pytest.raises((TemplateError, CameraError)):
        teach(tmp_path / "templates", **arguments)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["cup", "mug"])
def test_a_write_that_finds_no_room_changes_nothing(tmp_path, name, full_disk):
    teach(tmp_path)
    before = contents(tmp_path)
    with (
        full_disk(),
        pytest.raises(TemplateError, match="cannot save the template: File too large"),
    ):
        teach(tmp_path, name)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["cup", "mug"])
def test_at_every_step_the_folder_trains_and_gives_no_wrong_distance(tmp_path, monkeypatch, name):
    """What is on the disk just before and after each rename is what a kill could leave."""
    write_image(tmp_path / "cup" / "mine.png", FRAME[:20, :20])
    (tmp_path / "cup" / "object.yaml").write_text("distance_m: 0.8\nfocal_px: 500\n")
    seen, rename = [], Path.replace

    def watched(source, target):
        seen.append(sorted(each.distance_m for each in templates(tmp_path).values()))
        rename(source, target)
        seen.append(sorted(each.distance_m for each in templates(tmp_path).values()))

    monkeypatch.setattr(Path, "replace", watched)
    teach(tmp_path, name)
    assert len(seen) == 4
    assert [state for state, _ in itertools.groupby(seen)] in ([[0.8]], [[0.8], [0.8, 1.5]])


@pytest.mark.parametrize(
    "camera", [CAMERA, Camera(640, 480, 400, 390, 315, 245, "plumb_bob", (-0.3, 0.1, 0, 0, 0))]
)
def test_rough_clicks_and_a_width_give_the_height_and_the_distance(camera):
    item = placed("space_book", (0.15, -0.05, 0.6), yaw_deg=-25, roll_deg=10)
    shot, corners_m = render([item], camera), item.prop.front_corners(item.pose)
    true_px = camera.pixels(corners_m[:, :2] / corners_m[:, 2:])
    corners_px = snapped(shot.image, np.add(true_px, [[-2, -2], [3, -1], [1, 2], [-2, 3]]), camera)
    assert abs(corners_px - true_px).max() < 1
    view = view_of_face(shot.image, corners_px, 0.18, None, camera)
    assert (view.face_size_m[1], view.distance_m) == pytest.approx((0.24, 0.6), rel=0.015)
    face = straightened(view)
    front = cv2.resize(item.prop.front.pixels[..., :3], face.shape[1::-1], interpolation=3)
    assert np.corrcoef(face.ravel(), front.ravel())[0, 1] > 0.9


@pytest.mark.parametrize(
    ("corners", "width_m", "cause"),
    [
        ([[100, 100], [100, 200], [200, 200], [200, 100]], 0.2, "anticlockwise"),
        ([[100, 100], [200, 100], [100, 200], [200, 200]], 0.2, "crossed"),
        ([[100, 100], [700, 100], [700, 200], [100, 200]], 0.2, "must lie in the image"),
        ([[nan, 100], [200, 100], [200, 200], [100, 200]], 0.2, "must lie in the image"),
        ([[100, 100], [200, 100], [200, 200], [100, 200]], 18, "metres"),
    ],
)
def test_bad_corners_are_refused(corners, width_m, cause):
    with pytest.raises(TemplateError, match=cause):
        view_of_face(FRAME, np.array(corners, float), width_m, None, CAMERA)


def test_several_views_are_one_lesson_that_can_be_taken_back_and_restored(tmp_path):
    teach(tmp_path)
    view = TrainingView(
        FRAME[:40, :40], {"distance_m": 2.0, "focal_px": 500.0}, np.tri(40, dtype=bool)
    )
    photos = add_lesson(tmp_path, "cup", [view] * 3)
    assert photos[2].name == "taught_002_03.png"
    np.testing.assert_array_equal(templates(tmp_path)["cup/taught_002_03.png"].mask, view.mask)
    before = contents(tmp_path / "cup")
    aside = set_aside(tmp_path, "cup", last=True)
    assert list(templates(tmp_path)) == ["cup/taught_001.png"]
    for file in aside.iterdir():
        file.rename(tmp_path / "cup" / file.name)
    assert contents(tmp_path / "cup") == before
    photos[0].unlink()  # Its mask stays behind.
    assert len(templates(tmp_path)) == 3


def test_forgetting_twice_keeps_both_and_leaves_the_users_own_photos(tmp_path):
    for _ in range(2):
        teach(tmp_path)
        set_aside(tmp_path, "cup")
    assert len(list(tmp_path.glob(".forgotten/cup-[12]/taught_001.png"))) == 2
    write_image(tmp_path / "cup" / "mine.png", FRAME[:20, :20])
    for name, cause in ("cup", "no last lesson"), ("cups", "no object 'cups'"), ("..", "hidden"):
        with pytest.raises(TemplateError, match=cause):
            set_aside(tmp_path, name, last=True)
    assert list(templates(tmp_path)) == ["cup/mine.png"]
