"""The decoder, against images packed by hand and against cv_bridge."""

import array
import os
from importlib import import_module
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from familiar_depth_ros.errors import MediaError
from familiar_depth_ros.messages.images import decode_compressed, decode_image

ORDERS = {"rgb": [2, 1, 0], "bgr": [0, 1, 2], "rgba": [2, 1, 0, 0], "bgra": [0, 1, 2, 0]}
PLAIN = [f"{name}{bits}" for name in (*ORDERS, "mono") for bits in (8, 16)]
BAYER = [f"bayer_{name}{bits}" for name in ("rggb", "bggr", "gbrg", "grbg") for bits in (8, 16)]
YUV = ["yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21", "nv24"]
ENCODINGS = [*PLAIN, "8UC1", "8UC3", *BAYER, *YUV]


def planes_of(bgr, encoding):
    """The slow, obvious encoder: each plane as an array of rows."""
    name = {"8UC1": "mono", "8UC3": "bgr"}.get(encoding, encoding.rstrip("816"))
    if name == "mono":
        return [bgr[..., 1]]
    if name in ORDERS:
        return [bgr[..., ORDERS[name]]]
    if name.startswith("bayer_"):
        rows, columns = np.indices(bgr.shape[:2])
        channel = np.array(["bgr".index(colour) for colour in name[-4:]]).reshape(2, 2)
        return [bgr[rows, columns, channel[rows % 2, columns % 2]]]
    bt601 = np.array([[0.098, 0.504, 0.257], [0.439, -0.291, -0.148], [-0.071, -0.368, 0.439]])
    y, u, v = np.rint(bgr @ bt601.T + (16, 128, 128)).transpose(2, 0, 1)
    pair = {"y": y[:, ::2], "Y": y[:, 1::2], "u": u[:, ::2], "v": v[:, ::2]}
    packing = {"yuv422": "uyvY", "uyvy": "uyvY", "yuv422_yuy2": "yuYv", "yuyv": "yuYv"}
    if encoding in packing:
        return [np.dstack([pair[part] for part in packing[encoding]])]
    chroma = np.dstack([v, u] if encoding == "nv21" else [u, v])
    return [y, chroma if encoding == "nv24" else chroma[::2, ::2]]


def message_of(bgr, encoding, padding=0, big_endian=False):
    rows = []
    for plane in planes_of(bgr, encoding):
        values = plane.reshape(len(plane), -1).astype(np.uint8)
        if encoding.endswith("16"):
            values = values.astype(np.uint16) * 256 + 100  # Two unequal bytes.
            values = values.astype(">u2" if big_endian else "<u2", order="C").view(np.uint8)
        extra = padding * (2 if encoding == "nv24" and rows else 1)
        rows.append(np.pad(values, ((0, 0), (0, extra)), constant_values=255))
    return SimpleNamespace(
        height=bgr.shape[0],
        width=bgr.shape[1],
        encoding=encoding,
        is_bigendian=int(big_endian),
        step=rows[0].shape[1],
        data=array.array("B", b"".join(plane.tobytes() for plane in rows)),
    )


def smooth_image(rng):
    """Each channel a gentle slope about its own level, so that subsampling loses little."""
    rows, columns = np.indices(2 * rng.integers(3, 12, 2))
    slopes = rows[..., None] * rng.uniform(-1, 1, 3) + columns[..., None] * rng.uniform(-1, 1, 3)
    return (rng.permutation([(70, 130, 190), (190, 130, 70)])[0] + slopes).astype(np.uint8)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_gives_the_picture_back_at_any_step_and_byte_order(encoding):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        bgr = smooth_image(rng)
        decoded = decode_image(message_of(bgr, encoding, int(rng.integers(8)), bool(seed % 2)))
        expected = bgr[..., 1] if encoding in ("mono8", "mono16", "8UC1") else bgr
        assert decoded.dtype == np.uint8 and decoded.flags.c_contiguous and decoded.flags.writeable
        exact = encoding not in BAYER + YUV and not encoding.endswith("16")
        np.testing.assert_allclose(decoded.astype(int), expected, atol=0 if exact else 5)


@pytest.fixture(scope="module")
def bridge():
    """Where REQUIRE_CV_BRIDGE is set, as in CI, a missing cv_bridge fails and does not skip."""
    load = import_module if os.environ.get("REQUIRE_CV_BRIDGE") else pytest.importorskip
    return load("cv_bridge").CvBridge()


@pytest.mark.parametrize("encoding", [*PLAIN, *BAYER, "yuv422"])
@pytest.mark.parametrize("big_endian", [False, True])
def test_pixel_for_pixel_as_cv_bridge(bridge, encoding, big_endian):
    from sensor_msgs.msg import Image

    noise = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
    # cv_bridge shears padded rows, so those are left to the test above.
    message = Image(**vars(message_of(noise, encoding, big_endian=big_endian)))
    expected = bridge.imgmsg_to_cv2(message, "mono8" if "mono" in encoding else "bgr8")
    np.testing.assert_array_equal(decode_image(message), expected)


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_mono16_keeps_its_contrast_however_many_bits_are_used(bits):
    ramp = np.arange(256).reshape(16, 16)
    data = np.rint(ramp * (2**bits - 1) / 255).astype("<u2").tobytes()
    message = SimpleNamespace(
        height=16, width=16, encoding="mono16", is_bigendian=0, step=32, data=data
    )
    np.testing.assert_array_equal(decode_image(message), ramp)


@pytest.mark.parametrize(
    ("gain", "offset", "outlier"), [(4, 0, 65535), (16, 0, 65535), (2, 7800, 0), (9, 29000, 65535)]
)
def test_mono16_keeps_its_contrast_beside_outliers_and_on_an_offset(gain, offset, outlier):
    ramp = np.tile(np.arange(256), (120, 1))
    values = (ramp * gain + offset).astype("<u2")
    values[:4, :4] = outlier
    message = SimpleNamespace(
        height=120, width=256, encoding="mono16", is_bigendian=0, step=512, data=values.tobytes()
    )
    row = decode_image(message)[-1].astype(int)
    assert row[-1] - row[0] >= 170
    np.testing.assert_allclose(row, np.linspace(row[0], row[-1], 256), atol=1)


def test_nv24_whose_step_counts_both_planes():
    message = message_of(smooth_image(np.random.default_rng(0)), "nv24")
    expected = decode_image(message)
    message.step *= 3
    np.testing.assert_array_equal(decode_image(message), expected)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_any_sizes_give_an_image_of_that_size_or_a_media_error(encoding):
    rng, decoded = np.random.default_rng(0), 0
    for _ in range(300):
        height, width, step, length = (int(rng.integers(limit)) for limit in (6, 6, 40, 300))
        message = SimpleNamespace(
            height=height,
            width=width,
            encoding=encoding,
            is_bigendian=0,
            step=step,
            data=np.frombuffer(rng.bytes(length), np.uint8),
        )
        try:
            assert decode_image(message).shape[:2] == (height, width)
            decoded += 1
        except MediaError:
            pass
    assert 0 < decoded < 300


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"encoding": "32FC1"}, "'32FC1' is a depth image"),
        ({"encoding": "h264"}, "'h264' is not supported"),
        ({"width": 0}, "empty"),
        ({"step": 5}, "step"),
        ({"data": b"12"}, "truncated"),
        ({"width": 100_000, "height": 100_000}, "limit"),
    ],
)
def test_a_bad_frame_is_named(change, cause):
    message = message_of(np.zeros((4, 4, 3)), "bgr8")
    vars(message).update(change)
    with pytest.raises(MediaError, match=cause):
        decode_image(message)


@pytest.mark.parametrize("claim", ["jpeg", "jpg", "png", "", "rgb8; jpeg compressed bgr8"])
@pytest.mark.parametrize("suffix", [".jpg", ".png"])
@pytest.mark.parametrize("channels", [slice(None), 0])
def test_a_compressed_image_is_trusted_over_its_format(claim, suffix, channels):
    image = smooth_image(np.random.default_rng(0))[..., channels]
    data = array.array("B", cv2.imencode(suffix, image)[1].tobytes())
    decoded = decode_compressed(SimpleNamespace(format=claim, data=data))
    np.testing.assert_allclose(decoded.astype(int), image, atol=5)


def test_a_bayer_mosaic_in_a_png_gets_its_colours():
    mosaic = np.tile(np.array([[200, 100], [100, 30]], np.uint8), (4, 4))
    data = cv2.imencode(".png", mosaic)[1].ravel()
    decoded = decode_compressed(SimpleNamespace(format="bayer_rggb8; png compressed ", data=data))
    assert (decoded == (30, 100, 200)).all()
    grey = SimpleNamespace(format="bayer_rggb8; jpeg compressed mono8", data=data)
    assert decode_compressed(grey).ndim == 2


def test_bad_compressed_images_are_named():
    noise = np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)
    jpeg = cv2.imencode(".jpg", noise)[1].ravel()
    for claim, data, cause in [
        ("16UC1; compressedDepth png", jpeg, "compressedDepth"),
        ("jpeg", jpeg[:0], "empty"),
        ("jpeg", jpeg[:2000], "truncated"),
        ("jpeg", jpeg[100:], "not a JPEG"),
    ]:
        with pytest.raises(MediaError, match=cause):
            decode_compressed(SimpleNamespace(format=claim, data=data))
