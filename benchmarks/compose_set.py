"""Compose a labelled set from any folder of photos, with exact truth.

Crops of some photos become flat objects, cut-outs and cartons. They are shown in a few templates,
and then turned, lit, blurred and partly hidden in front of other photos, among strangers.
"""

import argparse
import csv
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import yaml

from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.media.images import list_images, read_image

WIDTH_PX, HEIGHT_PX, FOCAL_PX = 640, 480, 560.0
INTRINSICS = np.array([[FOCAL_PX, 0, 319.5], [0, FOCAL_PX, 239.5], [0, 0, 1]])
SUPERSAMPLING = 2


@dataclass
class Face:
    """A BGRA picture whose top left corner and two sides are 3-D vectors."""

    picture: np.ndarray
    corner: np.ndarray
    across: np.ndarray
    down: np.ndarray


def crop(random: np.random.Generator, photo: np.ndarray, aspect: float) -> np.ndarray:
    height = int(min(photo.shape[0], photo.shape[1] / aspect) * random.uniform(0.5, 0.9))
    width = int(height * aspect)
    y, x = random.integers(photo.shape[0] - height), random.integers(photo.shape[1] - width)
    vivid = 2 * np.eye(3) - 1 / 3  # Packages are more colourful than snapshots.
    picture = cv2.transform(photo[y : y + height, x : x + width], vivid)
    return cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA)


def make_object(random: np.random.Generator, photo: np.ndarray, kind: str) -> list[Face]:
    """Faces around the middle of the front, for a `card`, a `cutout` or a `carton`."""
    aspect = np.exp(random.uniform(-0.7, 0.5))
    x, y, z = np.diag([0.2 * aspect**0.5, 0.2 / aspect**0.5, 0.08])
    front, corner = crop(random, photo, aspect), -(x + y) / 2
    if kind == "cutout":
        points = random.uniform(0, front.shape[1::-1], (12, 2)).astype(np.int32)
        alpha = np.zeros(front.shape[:2], np.uint8)
        front[..., 3] = cv2.fillConvexPoly(alpha, cv2.convexHull(points), 255)
    faces = [Face(front, corner, x, y)]
    if kind == "carton":
        sides = (corner + z, -z, y), (corner + x, z, y), (corner + z, x, -z), (corner + y, x, z)
        faces += [Face(crop(random, photo, 1.0), *side) for side in sides]
    return faces


def recoloured(random: np.random.Generator, faces: list[Face]) -> list[Face]:
    """The same print in another flavour."""
    mix = np.eye(4)
    mix[:3, :3] = cv2.Rodrigues(np.full(3, random.uniform(0.5, 1.5)))[0] * random.uniform(
        0.7, 1.3, 3
    )
    return [replace(face, picture=cv2.transform(face.picture, mix)) for face in faces]


def pose(
    random: np.random.Generator, depth_m: float, tilt_deg: float, roll_deg: float, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """A rotation, and a position within `reach` times the field of view."""
    direction = random.uniform(0, 2 * np.pi)
    tilt = np.radians(tilt_deg) * np.array([np.cos(direction), np.sin(direction), 0])
    ray = np.array([*random.uniform(-1, 1, 2) * reach * (0.57, 0.43), 1])
    facing = cv2.Rodrigues(np.cross([0, 0, 1], ray / np.linalg.norm(ray)))[0]
    roll = cv2.Rodrigues(np.radians([0, 0, roll_deg]))[0]
    return facing @ cv2.Rodrigues(tilt)[0] @ roll, ray * depth_m


def paint(
    image: np.ndarray, faces: list[Face], rotation: np.ndarray, position: np.ndarray
) -> np.ndarray:
    """Draw an object, and return its mask."""
    covered = np.zeros(image.shape[:2], bool)
    for face in faces:
        corner = rotation @ face.corner + position
        normal = rotation @ np.cross(face.across, face.down)
        if normal @ corner <= 0:
            continue
        side_px = SUPERSAMPLING * FOCAL_PX * np.linalg.norm([face.across, face.down], axis=1)
        size = np.maximum(side_px / position[2], 4).astype(int)
        picture = cv2.resize(face.picture, tuple(size), interpolation=cv2.INTER_AREA)
        sides = rotation @ np.column_stack([face.across, face.down]) / size
        warp = INTRINSICS @ np.column_stack([sides, corner + sides.sum(1) / 2])
        warp = np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]]) @ warp
        layer = cv2.warpPerspective(picture, warp, (2 * WIDTH_PX, 2 * HEIGHT_PX))
        layer = cv2.resize(layer, (WIDTH_PX, HEIGHT_PX), interpolation=cv2.INTER_AREA)
        drawn = layer[..., 3] > 0
        alpha = layer[drawn, 3:] / 255
        shade = 0.6 + 0.4 * abs(normal[2]) / np.linalg.norm(normal)
        image[drawn] = image[drawn] * (1 - alpha) + shade * alpha * layer[drawn, :3]
        covered |= layer[..., 3] > 127
    return covered


def photograph(
    random: np.random.Generator, scene: np.ndarray, harshness: float, light_seed: int | None = None
) -> np.ndarray:
    """The scene under another light, through a shaking and noisy camera."""
    lamp = random if light_seed is None else np.random.default_rng(light_seed)
    light = cv2.resize(lamp.normal(0, 0.2 * harshness, (4, 5)), (WIDTH_PX, HEIGHT_PX))
    tint = lamp.normal(0, 0.08 * harshness, 3) + lamp.normal(0, 0.25 * harshness)
    image = (scene / 255) ** np.exp(lamp.normal(0, 0.15 * harshness))
    image = 255 * image * np.exp(light[..., None] + tint)
    glare = cv2.resize(
        lamp.normal(0, harshness, (9, 12)), (WIDTH_PX, HEIGHT_PX), interpolation=cv2.INTER_CUBIC
    )
    image += 90 * np.maximum(glare[..., None] - 1, 0)
    streak = np.zeros((15, 15))
    reach = np.clip(random.normal(0, 1.5 * harshness, 2), -7, 7).astype(int)
    cv2.line(streak, (7 - reach).tolist(), (7 + reach).tolist(), 1)
    image = cv2.GaussianBlur(cv2.filter2D(image, -1, streak / streak.sum()), (0, 0), 0.6)
    return np.clip(image + random.normal(0, 3, image.shape), 0, 255).astype(np.uint8)


def box_of(mask: np.ndarray) -> Box:
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return Box(x, y, x + width, y + height)


def backdrop(random: np.random.Generator, photos: list[Path]) -> np.ndarray:
    photo = read_image(photos[random.integers(len(photos))])
    return cv2.resize(photo, (WIDTH_PX, HEIGHT_PX)).astype(float)


def write_templates(
    random: np.random.Generator, folder: Path, faces: list[Face], photos: list[Path], masked: bool
) -> None:
    folder.mkdir(parents=True)
    images = {}
    for number in range(random.integers(1, 4)):
        scene, depth_m = backdrop(random, photos), random.uniform(0.7, 1.4)
        tilt_deg = min(abs(random.normal(0, 25)), 50)
        mask = paint(scene, faces, *pose(random, depth_m, tilt_deg, random.normal(0, 6), 0.6))
        x0, y0, x1, y1 = (max(int(edge), 0) for edge in box_of(mask).enlarged(1.5 if masked else 1))
        cv2.imwrite(str(folder / f"{number}.png"), photograph(random, scene, 0.3)[y0:y1, x0:x1])
        if masked:
            cv2.imwrite(str(folder / f"{number}.mask.png"), mask[y0:y1, x0:x1] * np.uint8(255))
        images[f"{number}.png"] = {"distance_m": depth_m}
    (folder / "object.yaml").write_text(yaml.safe_dump({"focal_px": FOCAL_PX, "images": images}))


def write_clip(
    random: np.random.Generator,
    paths: list[Path],
    objects: dict[str, list[Face]],
    photos: list[Path],
) -> list[list[object]]:
    """Write the frames of one scene, and return their rows of the truth."""
    background, placed, rows = backdrop(random, photos), [], []
    for name in random.choice(list(objects), 5):
        depth_m = np.exp(random.uniform(np.log(0.6), np.log(3.0)))
        roll_deg = random.normal(0, 10) if random.random() < 0.7 else random.uniform(0, 360)
        placed.append((name, *pose(random, depth_m, random.uniform(0, 55), roll_deg, 0.95)))
    light = None if len(paths) == 1 else random.integers(2**32)
    for number, path in enumerate(paths):
        if number == 1:
            pan, turns = random.normal(0, 0.01, 3), random.normal(0, 0.015, (len(placed), 3))
        if number:
            camera = cv2.Rodrigues(pan + random.normal(0, 0.003, 3))[0]
            placed = [
                (name, camera @ cv2.Rodrigues(turn)[0] @ rotation, camera @ position * 0.995)
                for (name, rotation, position), turn in zip(placed, turns, strict=True)
            ]
        scene, nearer = background.copy(), np.zeros(background.shape[:2], bool)
        masks = [(name, paint(scene, objects[name], *where), where[1]) for name, *where in placed]
        image = photograph(random, scene, 1.0, light)
        cv2.imwrite(str(path), image, [cv2.IMWRITE_JPEG_QUALITY, 85])
        for name, mask, (x, y, depth_m) in reversed(masks):
            if mask.any() and not name.startswith("stranger"):
                outside = max(abs(x) / WIDTH_PX, abs(y) / HEIGHT_PX) * FOCAL_PX / depth_m > 0.5
                ignored = outside or nearer[mask].mean() > 0.4
                rows.append([path.name, name, *box_of(mask), depth_m, int(ignored)])
            nearer |= mask
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of at least 50 photos")
    parser.add_argument("output", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--objects", type=int, default=12)
    parser.add_argument("--frames", type=int, default=100)
    parser.add_argument("--clip", type=int, default=1, help="frames of each scene, for a video")
    arguments = parser.parse_args()
    random, output = np.random.default_rng(arguments.seed), arguments.output
    photos = list(random.permutation(list_images(arguments.photos)))
    names = [f"object_{n}" for n in range(arguments.objects)] + [f"stranger_{n}" for n in range(6)]
    objects = {}
    for number, name in enumerate(names):
        kind = ("card", "cutout", "carton")[number % 3]
        objects[name] = make_object(random, read_image(photos.pop()), kind)
        if number % 6 == 5:
            objects[name] = recoloured(random, objects[names[number - 3]])
        if number < arguments.objects:
            masked = kind == "cutout" or number % 2 == 0
            write_templates(random, output / "templates" / name, objects[name], photos, masked)
    (output / "frames").mkdir()
    with (output / "truth.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["image", "object", "x0", "y0", "x1", "y1", "depth_m", "ignore"])
        paths = [output / f"frames/{number:04}.jpg" for number in range(arguments.frames)]
        for start in range(0, len(paths), arguments.clip):
            table.writerows(
                write_clip(random, paths[start : start + arguments.clip], objects, photos)
            )
    calibration = {
        "image_width": WIDTH_PX,
        "image_height": HEIGHT_PX,
        "camera_matrix": {"rows": 3, "cols": 3, "data": INTRINSICS.ravel().tolist()},
    }
    (output / "camera.yaml").write_text(yaml.safe_dump(calibration))
    (output / "set.yaml").write_text(yaml.safe_dump({"video": arguments.clip > 1}))


if __name__ == "__main__":
    main()
