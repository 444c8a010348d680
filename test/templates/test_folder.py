"""The template folder's format, and folders as people make them."""

import unicodedata
from math import isnan, nan

import cv2
import numpy as np
import PIL.Image
import pytest

from familiar_depth_ros.errors import TemplateError
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.media.images import write_image
from familiar_depth_ros.templates import folder as folder_module
from familiar_depth_ros.templates.folder import read_folder

CROP = np.random.default_rng(0).integers(0, 256, (50, 100, 3), np.uint8)
MEASURED = "distance_m: 0.8\nfocal_px: 400\n"


def painted(size_px, box):
    """A black image with a white box."""
    image = np.zeros(size_px[::-1], np.uint8)
    image[box[1] : box[3], box[0] : box[2]] = 255
    return image


@pytest.fixture
def folder(tmp_path):
    write_image(tmp_path / "box" / "front.png", CROP)
    return tmp_path / "box"


def read(folder, description=None):
    if description is not None:
        (folder / "object.yaml").write_text(description)
    (found,) = read_folder(folder.parent).objects
    return found.templates[0]


@pytest.mark.parametrize(
    ("shared", "own", "metres_per_px", "distance_m", "camera_size_px"),
    [
        ("", "", nan, nan, None),
        (MEASURED, "", 0.002, 0.8, None),
        (MEASURED, "distance_m: 1.2", 0.003, 1.2, None),
        ("", "width_m: 0.3", 0.003, nan, None),
        ("height_m: 2e-1", "", 0.004, nan, None),
        ("distance_m: 2\ncamera_size_px: [640, 480]", "", nan, 2, (640, 480)),
        ("width_m: 0.3", "distance_m: 2", 0.003, 2, None),
        # A photo's own key also stands in place of the shared alternative to it.
        (MEASURED, "width_m: 0.5", 0.005, 2, None),
        (MEASURED, "camera_size_px: [640, 480]", nan, 0.8, (640, 480)),
        ("width_m: 0.3", "distance_m: 4, focal_px: 400", 0.01, 4, None),
        ("distance_m: 40\nfocal_px: 200\ncategory: yes", "", 0.2, 40, None),
        ("distance_m: 40\nfocal_px: 200\nwidth_m: 21", "", 0.2, 40, None),
    ],
)
def test_what_is_known_of_a_template(
    folder, shared, own, metres_per_px, distance_m, camera_size_px
):
    template = read(folder, f"{shared}\nimages:\n  front.png: {{{own}}}")
    assert template.metres_per_px == pytest.approx(metres_per_px, nan_ok=True)
    assert template.distance_m == pytest.approx(distance_m, nan_ok=True)
    assert template.camera_size_px == camera_size_px


def test_a_tight_crop_is_kept_as_it_is(folder):
    template = read(folder, MEASURED)
    np.testing.assert_array_equal(template.image, CROP)
    assert (template.source, template.box) == ("box/front.png", (0, 0, 100, 50))
    assert (template.mask, template.photo_scale, template.bearing) == (None, 1, None)


@pytest.mark.parametrize("marked_by", ["box", "mask", "mask of ones", "painted layer", "alpha"])
def test_a_wider_photo_keeps_its_surroundings_and_bearing(folder, marked_by):
    shape = painted((640, 480), (400, 20, 500, 100))
    layer = np.dstack([0 * shape] * 3 + [shape])
    masks = {"mask": shape, "mask of ones": shape.astype(np.uint16) // 255, "painted layer": layer}
    write_image(folder / "front.png", np.dstack([shape] * 4) if marked_by == "alpha" else shape)
    if marked_by in masks:
        write_image(folder / "front.mask.png", masks[marked_by])
    template = read(folder, MEASURED + "box: [400, 20, 500, 100]" * (marked_by == "box"))
    assert template.box == (50, 20, 150, 100)
    np.testing.assert_array_equal(template.image, np.dstack([shape[:140, 350:550]] * 3))
    assert template.bearing == pytest.approx((130 / 400, -180 / 400))
    if marked_by != "box":
        np.testing.assert_array_equal(template.mask, template.image[..., 0] > 0)


def test_a_padded_crop_with_a_mask_has_no_bearing(folder):
    write_image(folder / "front.mask.png", painted((100, 50), (5, 12, 70, 38)))
    assert read(folder, MEASURED).bearing is None


def test_an_opaque_alpha_channel_is_no_silhouette(folder):
    write_image(folder / "front.png", cv2.cvtColor(CROP, cv2.COLOR_BGR2BGRA))
    assert read(folder).mask is None


@pytest.mark.parametrize("size_px", [(3024, 4032), (3021, 4031)])
@pytest.mark.parametrize("masked", [False, True])
def test_a_turned_phone_photo_is_shrunk_and_keeps_its_scale(folder, size_px, masked):
    box, exif = (901, 1003, 2101, 3003), PIL.Image.Exif()
    exif[0x0112] = 6
    (folder / "front.png").unlink()
    upright = painted(size_px, box)
    PIL.Image.fromarray(np.rot90(upright)).save(folder / "IMG 1.JPG", exif=exif.tobytes())
    if masked:
        write_image(folder / "IMG 1.mask.png", upright)
    template = read(
        folder, "distance_m: 0.6\nfocal_px: 3000\n" + f"box: {list(box)}" * (not masked)
    )
    x, y, width, height = cv2.boundingRect((template.image[..., 0] > 127).astype(np.uint8))
    assert template.box == pytest.approx(Box(x, y, x + width, y + height), abs=1)
    assert (template.box.width, template.box.height, template.photo_scale) == (288, 480, 0.24)
    assert template.box.height * template.metres_per_px == pytest.approx(0.4)


def test_backgrounds_heights_and_litter(folder):
    root = folder.parent
    write_image(root / "Background" / "room.jpg", np.zeros((1200, 1600), np.uint8))
    for name in ("person", ".git", "__MACOSX"):
        (root / name).mkdir()
    for name in (".DS_Store", "README.md", "box/._front.png", "box/Thumbs.db"):
        (root / name).write_text("litter")
    (root / "person" / "object.yaml").write_text("object_height_m: 1.7\ncategory: true")
    shares = []
    result = read_folder(root, lambda stage, done: shares.append(done))
    box, person = result.objects
    assert (len(box.templates), box.category, isnan(box.height_m)) == (1, False, True)
    assert (person.templates, person.category, person.height_m) == ((), True, 1.7)
    assert [image.shape for image in result.backgrounds] == [(600, 800, 3)]
    assert shares == [0.5, 1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_accents_from_a_mac_and_yaml_from_windows(tmp_path, encoding):
    folder = tmp_path / unicodedata.normalize("NFD", "café crème")
    write_image(folder / unicodedata.normalize("NFD", "côté.png"), CROP)
    text = "# mesuré\r\nimages:\r\n  côté.png: {width_m: '0.3'}\r\n"
    (folder / "object.yaml").write_bytes(text.encode(encoding))
    template = read(folder)
    assert (template.source, template.metres_per_px) == ("café crème/côté.png", 0.003)


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        ("distance_m: 1", "front.png: .*focal_px.*camera_size_px.*width_m or height_m"),
        ("distanse_m: 1", "object.yaml: unknown key 'distanse_m': did you mean distance_m?"),
        ("distance_cm: 80", "did you mean distance_m. Lengths are in metres"),
        ("image:\n  front.png: {}", "did you mean images"),
        ("colour: red", "the keys are distance_m, "),
        ("distance_m: 800\nfocal_px: 400", "distance_m is 800, but .*not centimetres or milli"),
        ("distance_m: 80\nfocal_px: 400", "would be 20 m long: give the distance in metres"),
        ("distance_m: 80\ncamera_size_px: [320, 240]", "25 m long"),
        ("distance_m: 1\nfocal_px: 26", "focal_px is 26, but .* pixels"),
        (MEASURED + "width_m: 20", "0.2 m and 20 m wide"),
        ("distance_m: -1", "distance_m is -1"),
        ("distance_m: .nan", "plain number"),
        ("distance_m: 0,8", "distance_m is 0,8, but .* decimal point"),
        ("distance_m: 80 cm", "no unit"),
        ("distance_m:", "distance_m is empty"),
        ("distance_m:0.8", "a space after the colon"),
        ("images:\n  front.png: {distance_m: 1,5}", "front.png: a stray '5'.* point"),
        ("images:\n  front.png: {category: true}", "move it to the top"),
        ("images:\n  front.png: 0.8", "front.png: expected keys and values"),
        ("images:\n  front.jpg: {}", "no image 'front.jpg': did you mean front.png"),
        ("images: [front.png]", "images must hold"),
        ("width_m: 1\nwidth_m: 2", "line 2: width_m is given twice"),
        ("box: [50, 20, 30, 10]", "not a corner and a size"),
        ("box: [0, 0, 50, 100]", "leaves the image, which is 100×50"),
        ("box: [0.1, 0.1, 0.9, 0.9]", "only 1×1 pixels"),
        ("camera_size_px: 640x480", r"must be \[width, height\]"),
        ("camera_size_px: [64, 48]", "cannot be from a camera"),
        ("distance_m:\N{NO-BREAK SPACE}1\nfocal_px: 400", "no-break spaces"),
        ("category: maybe", "true or false"),
        ("box: [1, 2", "object.yaml, line 1"),
    ],
)
def test_a_mistake_in_the_description_gets_one_line(folder, description, cause):
    with pytest.raises(TemplateError, match=cause) as caught:
        read(folder, description)
    assert str(caught.value).startswith(str(folder)) and "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("box/side.jpg", b"", "side.jpg: not a JPEG"),
        ("box/side.HEIC", b"....ftypheic", "side.HEIC: not a JPEG"),
        ("box/object.yml", b"", "object.yml: must be named object.yaml"),
        ("box/object.yaml", "# mesuré".encode("cp1252"), "save it as UTF-8"),
        ("box/front.mask.png", CROP[:10], "mask is 100×10 pixels, but its photo.* 100×50"),
        ("box/front.mask.png", 0 * CROP, "silhouette is empty"),
        ("box/frnt.mask.png", CROP, "no photo 'frnt': did you mean front"),
        ("box/front_mask.png", CROP, "name it front.mask.png"),
        ("empty/notes.txt", b"", "empty: no images"),
        ("object.yaml", b"", "belongs in an object's folder"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named(folder, name, content, cause):
    path = folder.parent / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else cv2.imencode(".png", content)[1])
    with pytest.raises(TemplateError, match=cause):
        read(folder)


def test_a_wrong_path_is_named(folder):
    with pytest.raises(TemplateError, match="box: no objects"):
        read_folder(folder)
    with pytest.raises(TemplateError, match="missing: No such file"):
        read_folder(folder / "missing")


def test_too_many_photos_are_refused_before_any_is_read(folder):
    for number in range(folder_module.MAX_PHOTOS):
        (folder / f"{number}.jpg").touch()
    with pytest.raises(TemplateError, match="2001 photos are over the limit of 2000"):
        read(folder)


def test_too_many_pixels_are_refused(folder, monkeypatch):
    monkeypatch.setattr(folder_module, "MAX_KEPT_BYTES", CROP.nbytes - 1)
    with pytest.raises(TemplateError, match="even when shrunk"):
        read(folder)
