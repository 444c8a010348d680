"""Cameras from messages, files and EXIF."""

import io
import pickle
import tarfile
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import PIL.Image
import pytest

from familiar_depth_ros.errors import CameraError
from familiar_depth_ros.geometry.camera import Camera
from familiar_depth_ros.media.exif import camera_from_exif
from familiar_depth_ros.messages.cameras import camera_from_info

RAW = Camera(640, 480, 520.5, 521.5, 318.0, 242.0, "plumb_bob", (-0.2, 0.05, 0.001, -2e-5, 0))
RECTIFIED = Camera(640, 480, 480.0, 490.0, 317.0, 243.0)
# As camera_calibration writes it.
OST_YAML = """\
image_width: 640
image_height: 480
camera_name: narrow_stereo
camera_matrix:
  rows: 3
  cols: 3
  data: [520.5    ,   0.     , 318.     ,
           0.     , 521.5    , 242.     ,
           0.     ,   0.     ,   1.     ]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.200000, 0.050000, 0.001000, -2e-05, 0.000000]
rectification_matrix:
  rows: 3
  cols: 3
  data: [1., 0., 0., 0., 1., 0., 0., 0., 1.]
projection_matrix:
  rows: 3
  cols: 4
  data: [480., 0., 317., 0., 0., 490., 243., 0., 0., 0., 1., 0.]
"""
TOPIC_ECHO = """\
header: {frame_id: camera}
height: 480
width: 640
distortion_model: plumb_bob
d: [-0.2, 0.05, 0.001, -2.0e-05, 0.0]
k: [520.5, 0.0, 318.0, 0.0, 521.5, 242.0, 0.0, 0.0, 1.0]
r: [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]
p: [480.0, 0.0, 317.0, 0.0, 0.0, 490.0, 243.0, 0.0, 0.0, 0.0, 1.0, 0.0]
binning_x: 0
binning_y: 0
roi: {x_offset: 0, y_offset: 0, height: 0, width: 0, do_rectify: false}
---
"""
OST_INI = """\
# oST version 5.0 parameters

[image]

width
640

height
480

[narrow_stereo]

camera matrix
520.500000 0.000000 318.000000
0.000000 521.500000 242.000000
0.000000 0.000000 1.000000

distortion
-0.200000 0.050000 0.001000 -0.000020 0.000000

rectification
1 0 0
0 1 0
0 0 1

projection
480 0 317 0
0 490 243 0
0 0 1 0
"""
CAMCHAIN = """\
cam0:
  cam_overlaps: []
  camera_model: pinhole
  distortion_coeffs: [-0.2, 0.05, 0.001, -2.0e-05]
  distortion_model: radtan
  intrinsics: [520.5, 521.5, 318.0, 242.0]
  resolution: [640, 480]
  rostopic: /camera/image_raw
"""


def info(roi=(0, 0, 0, 0), binning=(0, 0), names="kdp", **changes):
    matrices = (
        np.array([520.5, 0, 318, 0, 521.5, 242, 0, 0, 1]),
        np.array(RAW.distortion),
        np.array([480.0, 0, 317, 0, 0, 490, 243, 0, 0, 0, 1, 0]),
    )
    return SimpleNamespace(
        width=640,
        height=480,
        distortion_model="plumb_bob",
        binning_x=binning[0],
        binning_y=binning[1],
        roi=SimpleNamespace(x_offset=roi[0], y_offset=roi[1], width=roi[2], height=roi[3]),
        **dict(zip(names, matrices, strict=True)) | changes,
    )


@pytest.mark.parametrize("names", ["kdp", "KDP"])
def test_raw_images_use_k_and_d_and_rectified_ones_p(names):
    assert camera_from_info(info(names=names), rectified=False) == RAW
    assert camera_from_info(info(names=names), rectified=True) == RECTIFIED


def test_an_empty_calibration_is_none():
    assert camera_from_info(info(k=np.zeros(9)), rectified=False) is None


def test_rectified_images_are_not_given_the_raw_intrinsics():
    with pytest.raises(CameraError, match="projection matrix"):
        camera_from_info(info(p=np.zeros(12)), rectified=True)


@pytest.mark.parametrize("rectified", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_a_pixel_keeps_its_ray_after_cropping_and_binning(rectified, seed):
    rng = np.random.default_rng(seed)
    offset, size, binning = (
        rng.integers(0, 100, 2),
        rng.integers(100, 300, 2),
        rng.integers(1, 5, 2),
    )
    camera = camera_from_info(info((*offset, *size), binning), rectified)
    points = rng.uniform(0, camera.size_px, (10, 2))
    expected = (RECTIFIED if rectified else RAW).rays(points * binning + offset)
    assert camera.size_px == tuple(size // binning)
    np.testing.assert_allclose(camera.rays(points), expected, atol=1e-6)


@pytest.mark.parametrize("text", [OST_YAML, TOPIC_ECHO])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_calibration_file_however_it_was_saved(tmp_path, text, encoding, newline):
    path = tmp_path / "camera.yaml"
    path.write_bytes(text.replace("\n", newline).encode(encoding))
    assert Camera.load(path) == RAW
    assert Camera.load(str(path), rectified=True) == RECTIFIED


def test_the_archive_that_camera_calibration_saves(tmp_path):
    (tmp_path / "ost.yaml").write_text(OST_YAML)
    with tarfile.open(tmp_path / "calibrationdata.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "ost.yaml", "ost.yaml")
    assert Camera.load(tmp_path / "calibrationdata.tar.gz") == RAW


@pytest.mark.parametrize("suffix", [".xml", ".yml", ".json"])
@pytest.mark.parametrize("count", [5, 8, 12, 14])
def test_a_file_of_opencv(tmp_path, suffix, count):
    path, distortion = tmp_path / f"camera{suffix}", np.linspace(0.001, 0.002, count)
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    storage.write("calibration_time", "Mon 12:00")
    storage.write("image_width", 640)
    storage.write("image_height", 480)
    storage.write("cameraMatrix", info().k.reshape(3, 3))
    storage.write("distCoeffs", distortion[:, None])
    storage.write("extrinsic_parameters", np.ones((20, 6)))
    storage.release()
    assert Camera.load(path) == replace(RAW, distortion=distortion)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert Camera.load(path) == replace(RAW, distortion=distortion)
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(CameraError, match=rf"^\S*camera{suffix}[^\n]*$"):
        Camera.load(path)


def test_an_ini_file_of_ros(tmp_path):
    (tmp_path / "ost.txt").write_text(OST_INI)
    assert Camera.load(tmp_path / "ost.txt") == RAW
    assert Camera.load(tmp_path / "ost.txt", rectified=True) == RECTIFIED
    (tmp_path / "ost.txt").write_text(OST_INI * 2)
    with pytest.raises(CameraError, match="several cameras"):
        Camera.load(tmp_path / "ost.txt")


def test_a_camchain_of_kalibr(tmp_path):
    path, second = tmp_path / "camchain.yaml", CAMCHAIN.replace("cam0", "cam1")
    path.write_text(CAMCHAIN)
    assert Camera.load(path) == replace(RAW, distortion=RAW.distortion[:4])
    path.write_text(CAMCHAIN + second.replace("radtan", "equidistant"))
    assert Camera.load(f"{path}:cam1").distortion_model == "equidistant"
    with pytest.raises(CameraError, match=r"cam0, cam1: name one, as in camchain\.yaml:cam0"):
        Camera.load(path)
    with pytest.raises(CameraError, match="no such camera"):
        Camera.load(f"{path}:cam2")
    path.write_text(CAMCHAIN.replace("pinhole", "omni"))
    with pytest.raises(CameraError, match="'omni' is not supported"):
        Camera.load(path)


@pytest.mark.parametrize("line", ["camera_model: fisheye", "fisheye_model: 1"])
def test_a_fisheye_under_another_key(tmp_path, line):
    text = TOPIC_ECHO.replace("distortion_model: plumb_bob", line).replace("05, 0.0]", "05]")
    (tmp_path / "camera.yaml").write_text(text)
    assert Camera.load(tmp_path / "camera.yaml").distortion_model == "equidistant"


def saved(save, *arguments, **arrays):
    save(file := io.BytesIO(), *arguments, **arrays)
    return file.getvalue()


OTHER_FORMATS = {
    "ORB-SLAM": b"%YAML:1.0\nCamera.type: PinHole\nCamera.fx: 500\n",
    "COLMAP": b"1 SIMPLE_RADIAL 640 480 500 320 240 0.1\n",
    "KITTI": b"P0: 7.2e+02 0 6.0e+02 0\nP1: 7.2e+02 0 6.0e+02 0\n",
    "Open3D": b'{"width": 640, "height": 480, "intrinsic_matrix": [5, 0, 0, 0, 5, 0, 3, 2, 1]}',
    "NeRF": b'{"camera_model": "OPENCV_FISHEYE", "fl_x": 500, "k1": 0.1, "w": 640}',
    "ZED": b"[LEFT_CAM_HD]\nfx=700.1\nk1=-0.17\n",
    "Metashape": b"<calibration>\n<projection>frame</projection>\n</calibration>",
    "parameters": b"node:\n  ros__parameters:\n    camera_matrix: [5, 0, 3, 0, 5, 2, 0, 0, 1]\n",
    "named numbers": b"width: 640\nheight: 480\nintrinsics: {fx: 500, fy: 500, cx: 3, cy: 2}\n",
    "Python's YAML": b"camera_matrix: !!python/object/apply:numpy.array []",
    "savetxt": saved(np.savetxt, np.eye(3)),
    "npy": saved(np.save, np.eye(3)),
    "large npz": saved(np.savez, camera_matrix=np.eye(3), corners=np.ones(200_000)),
    "pickle": pickle.dumps({"camera_matrix": np.eye(3)}),
    "picture": cv2.imencode(".png", np.zeros((9, 9), np.uint8))[1].tobytes(),
    "empty": b"",
}


@pytest.mark.parametrize("kind", OTHER_FORMATS)
def test_every_other_format_gets_the_same_advice(tmp_path, kind):
    (tmp_path / "camera").write_bytes(OTHER_FORMATS[kind])
    with pytest.raises(CameraError, match=r"^\S*camera: .*Kalibr's camchain: copy its numbers.*$"):
        Camera.load(tmp_path / "camera")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("image_width: 640", "", "image_width is missing"),
        ("image_width: 640", "image_width: wide", "image_width must be a whole number"),
        ("distortion_coefficients", "distortion_coefs", "did you mean distortion_coefficients"),
        ("camera_matrix", "camera_matirx", "did you mean camera_matrix"),
        ("520.5 ", "520,5 ", "camera_matrix must hold 9 numbers, not 10"),
        ("0.050000", "0,05", "distortion_coefficients must hold 5 numbers, not 6"),
        ("520.5 ", "fx ", "camera_matrix must hold a list of plain numbers"),
        ("520.5 ", "0 ", "not calibrated"),
        ("plumb_bob", "fov", "'fov'"),
        ("distortion_coefficients", "dist", "unknown key 'dist'"),
        ("distortion_coefficients", "lens", "unknown key 'lens'"),
        ("distortion_model: plumb_bob", "type: fisheye", "unknown key 'type'"),
        ("camera_name: narrow_stereo", "camera_model: fisheye", "contradicts"),
        ("camera_name: narrow_stereo", "width: 320", "image_width is given twice"),
        ("520.5 ", "3.6 ", "too unlike"),
        ("  rows: 3", "\trows: 3", "line 5: YAML allows no tabs"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, old, new, cause):
    (tmp_path / "camera.yaml").write_text(OST_YAML.replace(old, new))
    with pytest.raises(CameraError, match=rf"^\S*camera\.yaml.*{cause}"):
        Camera.load(tmp_path / "camera.yaml")


@pytest.mark.parametrize(
    ("size", "tags", "focal_px"),
    [
        ((360, 240), {0xA405: 50}, 500),
        ((400, 300), {0xA405: 26, 0xA002: 400, 0xA003: 300}, 300.5),
        ((400, 300), {0xA405: 26, 0xA002: 4000, 0xA003: 3000}, None),
        ((300, 300), {0xA405: 26}, None),
        ((400, 300), {0xA405: 26, 0xA404: 2.0}, None),
        ((400, 300), {0xA405: 52, 0xA404: 2.0, 0xA433: "Apple"}, 600.9),
        ((400, 300), {0xA405: 0}, None),
        ((400, 300), {}, None),
    ],
)
def test_exif_gives_a_camera_unless_the_photo_may_have_been_cropped(tmp_path, size, tags, focal_px):
    exif = PIL.Image.Exif()
    exif[0x0112], exif[0x8769] = 6, tags
    PIL.Image.new("RGB", size).save(tmp_path / "photo.jpg", exif=exif.tobytes())
    camera = camera_from_exif(tmp_path / "photo.jpg")
    if focal_px is None:
        assert camera is None
    else:
        assert camera.size_px == size[::-1]
        assert camera.fx_px == pytest.approx(focal_px, abs=0.1)
