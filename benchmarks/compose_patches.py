"""Compose a labelled set whose objects are patches of photos, shown within their own photo.

The rest of a photo has the same light, colours and textures as its patch: a second wheel, or more
of the same bark. No other set has so many real things that nearly are the object.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import yaml
from compose_set import (
    FOCAL_PX,
    HEIGHT_PX,
    INTRINSICS,
    WIDTH_PX,
    photograph,
    write_description,
)

from familiar_depth_ros import Box
from familiar_depth_ros.geometry.rotations import to_quaternion
from familiar_depth_ros.media.images import list_images, read_image

PHOTOS, CELL_PX, PATCHES_PER_PHOTO = 4, 120, 4
LEAST_CONTRAST = 15
"""The deviation of a patch's grey values. Nobody would teach a patch of sky."""
METRES_PER_PX = 1 / FOCAL_PX
"""Every photo is a poster that fills the camera's picture from 1 m."""


def choose_patches(random: np.random.Generator, photo: np.ndarray) -> list[Box]:
    """Each in another cell of a grid, so that none overlap."""
    patches = []
    for row, column in random.permutation(
        list(np.ndindex(HEIGHT_PX // CELL_PX, WIDTH_PX // CELL_PX))
    ):
        x, y, (width, height) = column * CELL_PX, row * CELL_PX, random.integers(60, CELL_PX, 2)
        if photo[y : y + height, x : x + width].mean(2).std() > LEAST_CONTRAST:
            patches.append(Box(x, y, x + width, y + height))
    return patches[:PATCHES_PER_PHOTO]


def write_template(
    random: np.random.Generator, folder: Path, photo: np.ndarray, patch: Box
) -> None:
    """Half of the patches are taught as faces, and half with only a distance."""
    folder.mkdir(parents=True)
    crop = photo[patch.y0 : patch.y1, patch.x0 : patch.x1]
    cv2.imwrite(str(folder / "0.png"), photograph(random, crop, 0.2))
    as_face = {"width_m": float(patch.width * METRES_PER_PX)}
    facts = as_face if random.random() < 0.5 else {"focal_px": FOCAL_PX, "distance_m": 1.0}
    (folder / "object.yaml").write_text(yaml.safe_dump(facts))


def write_frame(
    random: np.random.Generator, path: Path, photo: np.ndarray, patches: dict[str, Box]
) -> list[list[object]]:
    """Show the poster from anywhere in front of it, and return the rows of the truth."""
    rotation = cv2.Rodrigues(random.normal(0, (0.3, 0.3, 0.2)).clip(-0.6, 0.6))[0]
    axes = rotation[:, :2] * METRES_PER_PX
    corner = (0, 0, np.exp(random.uniform(-0.3, 0.6))) - axes @ INTRINSICS[:2, 2]
    to_camera = np.column_stack([axes, corner])
    warp, smooth = INTRINSICS @ to_camera, cv2.GaussianBlur(photo, (0, 0), 0.5)
    scene = cv2.warpPerspective(smooth, warp, (WIDTH_PX, HEIGHT_PX), borderValue=cv2.mean(photo))
    image = photograph(random, scene, random.uniform(0.2, 1.0))
    cv2.imwrite(str(path), image, [cv2.IMWRITE_JPEG_QUALITY, 85])
    rows = []
    for name, (x0, y0, x1, y1) in patches.items():
        corners = np.array([[[x0, y0], [x1, y0], [x1, y1], [x0, y1]]]) - 0.5
        outline = cv2.perspectiveTransform(corners, warp)[0] + 0.5
        whole = Box(*outline.min(0), *outline.max(0))
        box = whole.intersection(Box(0, 0, WIDTH_PX, HEIGHT_PX))
        if box.area > 0:
            x_m, y_m, depth_m = to_camera @ (*corners[0].mean(0), 1)
            ignored, turn = int(box.area < 0.7 * whole.area), to_quaternion(rotation)
            rows.append([path.name, name, *box, depth_m, ignored, *turn, x_m, y_m])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of photos")
    parser.add_argument("output", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--frames", type=int, default=20)
    arguments = parser.parse_args()
    random, output, posters = np.random.default_rng(arguments.seed), arguments.output, []
    for number, path in enumerate(random.permutation(list_images(arguments.photos))[:PHOTOS]):
        photo = cv2.resize(read_image(path), (WIDTH_PX, HEIGHT_PX)).astype(np.float32)
        chosen = enumerate(choose_patches(random, photo))
        patches = {f"photo_{number}_patch_{index}": patch for index, patch in chosen}
        for name, patch in patches.items():
            write_template(random, output / "templates" / name, photo, patch)
        posters.append((photo, patches))
    (output / "frames").mkdir()
    rows = []
    for number in range(arguments.frames):
        rows += write_frame(
            random, output / f"frames/{number:04}.jpg", *posters[number % len(posters)]
        )
    write_description(output, rows, False)


if __name__ == "__main__":
    main()
