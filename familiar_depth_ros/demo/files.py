"""The demo as files: its template folder, and its frames with their calibration and truth."""

import csv
from pathlib import Path

import numpy as np
import yaml

from ..geometry.camera import Camera
from ..media.frames import DEFAULT_RATE_HZ
from ..media.images import write_image
from ..media.trajectories import write_trajectory
from ..support.arrays import Image
from .rendering import Placement
from .scene import FRAME_COUNT, SIZE_PX, demo_camera, demo_camera_pose, demo_shots, placed, render

TRUTH_COLUMNS = (
    "image",
    "object",
    "x0",
    "y0",
    "x1",
    "y1",
    "depth_m",
    "ignore",
    "qx",
    "qy",
    "qz",
    "qw",
)
_README = """\
# The demo's template folder

The worked example of a template folder. Each object shows another way to describe a photo.

| Folder | Where the object is | What gives its depth |
|---|---|---|
| `space_book` | a tight crop | its real width |
| `rocket_kit` | a tight crop | a distance and a focal length |
| `coffee_box` | a `box` in each of two wider photos | a distance for each, and a focal length |
| `cat_food` | a mask beside a wider photo | its real height |
| `background` | nowhere: the room without the objects | |

These pictures are rendered, by `familiar_depth_ros.demo.files.write_templates`. The photographs
in them come with scikit-image:

| On | Photograph | Terms |
|---|---|---|
| `space_book` | Eileen Collins, by NASA | public domain |
| `rocket_kit` | the launch of DSCOVR, by SpaceX | public domain |
| `coffee_box` | a cup of coffee, by Rachel Michetti | CC0 |
| `cat_food` | Chelsea the cat, by Stefan van der Walt | CC0 |
| the picture on the wall | the Hubble eXtreme Deep Field, by NASA | public domain |
"""

_DESCRIPTIONS = {
    "space_book": """\
# The simplest form: a photo cropped to the object, and one measure taken with a ruler.
width_m: 0.18  # of what the crop shows, from its left edge to its right
""",
    "rocket_kit": """\
# A tight crop, taken from a known distance with a known camera.
distance_m: 0.75  # along the optical axis, to the middle of the front
focal_px: 525     # of the camera that took the photo, at the photo's resolution
""",
    "coffee_box": """\
# Two wider photos. A key at the top holds for both, and `images` gives each its own.
focal_px: 525
images:
  near.jpg: {{distance_m: 0.5, box: {near}}}  # left, top, right, bottom in pixels
  far.jpg: {{distance_m: 0.9, box: {far}}}
""",
    "cat_food": """\
# A wider photo. front.mask.png is white where front.jpg shows the object.
height_m: 0.16  # of the object inside the mask
""",
}


def write_templates(folder: Path) -> Path:
    """Render the demo's template folder, of which `models/demo` is a copy, and return it."""
    for name in (*_DESCRIPTIONS, "background"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for name, distance_m in ("space_book", 0.45), ("rocket_kit", 0.75):
        image, (x0, y0, x1, y1) = _portrait(name, distance_m)
        write_image(folder / name / "front.jpg", image[y0:y1, x0:x1])

    boxes = {}
    for view, distance_m in ("near", 0.5), ("far", 0.9):
        image, boxes[view] = _portrait("coffee_box", distance_m)
        write_image(folder / "coffee_box" / f"{view}.jpg", image)

    image, (x0, y0, x1, y1) = _portrait("cat_food", 0.42)
    mask = np.zeros(image.shape[:2], np.uint8)
    mask[y0:y1, x0:x1] = 255
    write_image(folder / "cat_food" / "front.jpg", image)
    write_image(folder / "cat_food" / "front.mask.png", mask)

    for view, yaw_deg in ("left", -12), ("right", 12):
        shot = render([], viewpoint=Placement((0, 0, 0.1), yaw_deg, pitch_deg=-4), noise=1)
        write_image(folder / "background" / f"{view}.jpg", shot.image)

    for name, text in _DESCRIPTIONS.items():
        (folder / name / "object.yaml").write_text(text.format(**boxes), encoding="utf-8")
    (folder / "README.md").write_text(_README, encoding="utf-8")
    return folder


def write_set(folder: Path, count: int = FRAME_COUNT, size_px: tuple[int, int] = SIZE_PX) -> Path:
    """Write `templates/`, `frames/`, `camera.yaml`, `truth.csv` and `set.yaml`; return `folder`.

    `odometry.txt` has the camera's true path, at the rate that a folder of images has by default.
    """
    write_templates(folder / "templates")
    (folder / "frames").mkdir(exist_ok=True)
    (folder / "set.yaml").write_text("video: true\n", encoding="utf-8")
    (folder / "camera.yaml").write_text(_calibration(demo_camera(size_px)), encoding="utf-8")
    path = ((index / DEFAULT_RATE_HZ, demo_camera_pose(index)) for index in range(count))
    write_trajectory(folder / "odometry.txt", path)
    with (folder / "truth.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(TRUTH_COLUMNS)
        for index, shot in enumerate(demo_shots(count, size_px)):
            name = f"{index:04d}.jpg"
            write_image(folder / "frames" / name, shot.image)
            for true in shot.truth:
                edges = (f"{edge:.2f}" for edge in true.box)
                turn = (f"{part:.8f}" for part in true.orientation)
                table.writerow([name, true.name, *edges, f"{true.depth_m:.4f}", 0, *turn])
    return folder


def _portrait(name: str, distance_m: float) -> tuple[Image, list[int]]:
    """A photo of the object held squarely before the camera, and its box in whole pixels."""
    shot = render([placed(name, (0, 0, distance_m))], noise=1)
    return shot.image, [round(edge) for edge in shot.truth[0].box]


def _calibration(camera: Camera) -> str:
    """A pinhole camera as `camera_calibration` would save it."""
    k = np.array([[camera.fx_px, 0, camera.cx_px], [0, camera.fy_px, camera.cy_px], [0, 0, 1]])
    matrices = {
        "camera_matrix": k,
        "distortion_coefficients": np.zeros((1, 5)),
        "rectification_matrix": np.eye(3),
        "projection_matrix": k @ np.eye(3, 4),
    }
    document = {
        "image_width": camera.width_px,
        "image_height": camera.height_px,
        "camera_name": "demo",
        "distortion_model": "plumb_bob",
        **{
            key: {"rows": len(matrix), "cols": matrix.shape[1], "data": matrix.ravel().tolist()}
            for key, matrix in matrices.items()
        },
    }
    return yaml.safe_dump(document, default_flow_style=None, sort_keys=False)
