"""Image files as people make them."""

import struct
import subprocess
import sys
import tracemalloc
import zlib

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest

from familiar_depth_ros.errors import MediaError
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.media.images import list_images, read_image, write_image
from familiar_depth_ros.messages.pictures import Picture

RGB = cv2.resize(np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint8), (64, 48))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".JPG", ".png", ".webp"])
def test_a_photo_is_turned_as_its_exif_says(tmp_path, orientation, suffix):
    path, exif = tmp_path / f"café photo{suffix}", PIL.Image.Exif()
    exif[0x0112] = orientation
    PIL.Image.fromarray(RGB).save(path, exif=exif.tobytes())
    with PIL.Image.open(path) as stored:
        upright = PIL.ImageOps.exif_transpose(stored)
        assert Picture.open(path).size_px == upright.size
        np.testing.assert_array_equal(read_image(path), np.asarray(upright)[..., ::-1])
    part = Picture.open(path).pixels(Box(3, 5, 20, 40))
    np.testing.assert_array_equal(part, read_image(path)[5:40, 3:20])


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [
        ("RGBA", ".png"),
        ("P", ".png"),
        ("CMYK", ".jpg"),
        ("RGB", ".bmp"),
        ("RGB", ".tif"),
        ("RGB", ".ppm"),
        ("L", ".png"),
        ("LA", ".png"),
        ("L", ".pgm"),
    ],
)
def test_every_colour_mode_gives_bgr_or_grey(tmp_path, mode, suffix):
    picture = PIL.Image.fromarray(RGB)
    picture = picture.quantize() if mode == "P" else picture.convert(mode)
    picture.save(tmp_path / f"a{suffix}")
    colours = np.asarray(picture.convert("RGB"))
    expected = colours[..., 0] if "L" in mode else colours[..., ::-1]
    image = read_image(tmp_path / f"a{suffix}")
    assert image.shape == expected.shape and image.flags.writeable
    assert np.abs(image.astype(int) - expected).mean() <= (4 if suffix == ".jpg" else 0)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize(
    ("channels", "largest"), [(0, 65535), (0, 4095), (slice(None), 65535), (slice(None), 4095)]
)
def test_sixteen_bits_give_the_same_as_eight(tmp_path, suffix, channels, largest):
    image = RGB[..., channels]
    cv2.imwrite(str(tmp_path / f"a{suffix}"), np.rint(image / 255 * largest).astype(np.uint16))
    np.testing.assert_array_equal(read_image(tmp_path / f"a{suffix}"), image)


@pytest.mark.skipif(PIL.__version__.startswith("9.0."), reason="Pillow 9.0 opens no such file")
@pytest.mark.parametrize("largest", [1023, 4095, 65535])
def test_a_ppm_of_two_bytes_a_value(tmp_path, largest):
    values = np.rint(RGB / 255 * min(largest, 4095)).astype(">u2")
    (tmp_path / "a.ppm").write_bytes(f"P6 64 48 {largest}\n".encode() + values.tobytes())
    np.testing.assert_allclose(read_image(tmp_path / "a.ppm"), RGB[..., ::-1], atol=1)


@pytest.mark.parametrize("suffix", [".jpg", ".bmp"])
def test_a_large_image_is_not_copied_once_it_is_decoded(tmp_path, suffix):
    large = cv2.resize(RGB, (4000, 3000))
    cv2.imwrite(str(tmp_path / f"a{suffix}"), large)
    picture = Picture.open(tmp_path / f"a{suffix}")
    tracemalloc.start()
    image = picture.pixels()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 1.3 * large.nbytes
    assert cv2.absdiff(image, large).max() < 10


def test_importing_sets_no_warning_filter():
    code = """import warnings, cv2, numpy, PIL.Image, yaml
before = warnings.filters[:]
import familiar_depth_ros.media.sources, familiar_depth_ros.media.bags
assert warnings.filters == before"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".webp"])
def test_a_file_cut_anywhere_is_refused_quietly(tmp_path, suffix, capfd):
    path = tmp_path / f"a{suffix}"
    write_image(path, RGB)
    content = path.read_bytes()
    for length in range(0, len(content) - 40, 37):
        path.write_bytes(content[:length])
        with pytest.raises(MediaError, match=f"a{suffix}: (not a JPEG|the image is truncated)"):
            read_image(path)
    assert capfd.readouterr().err == ""


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("side", [9_000, 10_000, 60_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    content = bytearray(cv2.imencode(".png", RGB)[1].tobytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(MediaError, match="limit of 80 megapixels"):
        read_image(tmp_path / "a.png")


def test_a_folder_is_listed_in_natural_order_without_litter(tmp_path):
    wanted = [
        "1305031102.175.png",
        "1305031102.5.png",
        "frame.png",
        "frame2.JPG",
        "Frame10.jpeg",
        "phone.heic",
    ]
    for name in (*wanted, ".DS_Store", "._frame2.JPG", "Thumbs.db", "notes.txt", "frame2.heic"):
        (tmp_path / name).touch()
    (tmp_path / "folder.png").mkdir()
    assert [path.name for path in list_images(tmp_path)] == wanted


def test_missing_files_and_unknown_formats_are_named(tmp_path):
    with pytest.raises(MediaError, match=r"a\.png: No such file"):
        read_image(tmp_path / "a.png")
    with pytest.raises(MediaError, match="frames: No such file"):
        list_images(tmp_path / "frames")
    with pytest.raises(MediaError, match=r"a\.xyz: cannot save"):
        write_image(tmp_path / "a.xyz", RGB)
    assert not any(tmp_path.iterdir())
