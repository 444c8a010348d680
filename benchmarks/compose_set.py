"""Compose a labelled set from any folder of photos, with exact truth.

Objects of `made_objects.py` are shown in a few templates, and then turned, lit, blurred and partly
hidden in front of other photos or on a bare table, among strangers that resemble them.
"""

import argparse
import csv
from pathlib import Path

import cv2
import numpy as np
import yaml
from made_objects import FINE_PRINTS, PRINTS, REGULAR_PRINTS, SHAPES, Design, Face, mount

from familiar_depth_ros.demo.files import TRUTH_COLUMNS
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.geometry.rotations import to_quaternion
from familiar_depth_ros.media.images import list_images, read_image

WIDTH_PX, HEIGHT_PX, FOCAL_PX = 640, 480, 560.0
INTRINSICS = np.array([[FOCAL_PX, 0, 319.5], [0, FOCAL_PX, 239.5], [0, 0, 1]])
SUPERSAMPLING = 2
OBJECTS_IN_VIEW = 7
CLOSE_UP_SHARE = 0.1
POSED_VIEWS = 12


def pose(
    random: np.random.Generator, design: Design, depth_m: float, shown: bool
) -> tuple[np.ndarray, np.ndarray]:
    """A rotation and a position: gentle ones for an object that is `shown` as a template."""
    if design.stands:  # On a table, seen from above.
        tilt = np.radians([random.uniform(15, 50), 0, 0])
        spin = np.radians([0, random.uniform(-55, 55), 0])
    else:
        direction, spin = random.uniform(0, 2 * np.pi), np.zeros(3)
        tilt_deg = min(abs(random.normal(0, 25)), 50) if shown else random.uniform(0, 55)
        tilt = np.radians(tilt_deg) * np.array([np.cos(direction), np.sin(direction), 0])
    upright = shown or random.random() < 0.7
    roll = np.radians([0, 0, random.normal(0, 10) if upright else random.uniform(0, 360)])
    ray = np.array([*random.uniform(-1, 1, 2) * (0.5 if shown else 0.95) * (0.57, 0.43), 1])
    facing = np.cross([0, 0, 1], ray / np.linalg.norm(ray))
    turns = [cv2.Rodrigues(turn)[0] for turn in (facing, roll, tilt, spin)]
    return np.linalg.multi_dot(turns), ray * depth_m


def paint(
    image: np.ndarray,
    faces: list[Face],
    rotation: np.ndarray,
    position: np.ndarray,
    lamp: np.ndarray,
) -> np.ndarray:
    """Draw an object and its shadow, lit from the direction `lamp`, and return its mask."""
    corners = np.array([face.corners for face in faces]) @ rotation.T + position
    points = (corners / corners[..., 2:] @ INTRINSICS.T)[..., :2]
    margin = 0.2 * np.ptp(points, axis=(0, 1)).min()
    x0, y0 = np.maximum(points.min((0, 1)) - margin, 0).astype(int)
    x1, y1 = np.minimum(points.max((0, 1)) + margin, (WIDTH_PX, HEIGHT_PX)).astype(int)
    covered = np.zeros(image.shape[:2], bool)
    if x1 <= x0 or y1 <= y0:
        return covered
    layer = np.zeros((SUPERSAMPLING * (y1 - y0), SUPERSAMPLING * (x1 - x0), 4), np.uint8)
    quads = np.float32((points - (x0, y0) + 0.5) * SUPERSAMPLING - 0.5)
    normals = np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    for index in np.argsort(-corners[..., 2].mean(1)):
        facing = normals[index] @ corners[index, 0] > 0
        if (picture := faces[index].picture if facing else faces[index].inside) is not None:
            lit = max(normals[index] @ lamp * (1 if facing else -1), 0)
            paint_face(layer, picture, quads[index], 0.55 + 0.5 * lit, faces[index].gloss * lit**40)
    layer = cv2.resize(layer, (x1 - x0, y1 - y0), interpolation=cv2.INTER_AREA).astype(np.float32)
    alpha, part = layer[..., 3] / 255, image[y0:y1, x0:x1]
    shift = np.float32([[1, 0, margin * lamp[0]], [0, 1, margin * lamp[1]]])
    shadow = cv2.blur(cv2.warpAffine(alpha, shift, alpha.shape[::-1]), (int(margin / 2) + 1,) * 2)
    part[:] = part * ((1 - 0.35 * shadow) * (1 - alpha))[..., None] + layer[..., :3]
    covered[y0:y1, x0:x1] = alpha > 0.5
    return covered


def paint_object(image: np.ndarray, design: Design, *where: np.ndarray) -> np.ndarray:
    """`paint`, with the mount if there is one. The mask is the object's alone."""
    if not design.is_mounted:
        return paint(image, design.faces, *where)
    paint(image, [mount(design.faces[0])], *where)
    return paint(image.copy(), design.faces, *where)


def paint_face(
    layer: np.ndarray, picture: np.ndarray, quad: np.ndarray, shade: float, shine: float
) -> None:
    x0, y0 = np.maximum(quad.min(0), 0).astype(int)
    part = layer[y0 : max(int(quad[:, 1].max()) + 2, 0), x0 : max(int(quad[:, 0].max()) + 2, 0)]
    if part.size:
        size = np.linalg.norm(quad[[1, 3]] - quad[0], axis=1).astype(int) + 2
        picture = cv2.resize(picture, size.tolist(), interpolation=cv2.INTER_AREA)
        picture[..., :3] = cv2.convertScaleAbs(picture[..., :3], None, shade, shine)
        # A little is cut off all round, so that neighbouring faces leave no seam.
        source = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]] * (size - 1))
        warp = cv2.getPerspectiveTransform(source, np.float32(quad - (x0, y0)))
        drawn = cv2.warpPerspective(picture, warp, part.shape[1::-1], flags=cv2.INTER_NEAREST)
        cv2.copyTo(drawn, drawn[..., 3].copy(), part)


def photograph(
    random: np.random.Generator, scene: np.ndarray, harshness: float, light_seed: int | None = None
) -> np.ndarray:
    """The scene under another light, through a shaking and noisy camera."""
    lamp = random if light_seed is None else np.random.default_rng(light_seed)
    size = scene.shape[1::-1]
    # Lamps differ far more from blue to red than from green to purple.
    tint = lamp.normal(0, 0.04, 3) + lamp.normal(0, 0.1) * np.array([-1, 0, 1])
    light = np.exp(harshness * (lamp.normal(0, 0.2, (4, 5, 1)) + tint + lamp.normal(0, 0.25)))
    image = cv2.pow(scene / 255, np.exp(lamp.normal(0, 0.15 * harshness)))
    image *= cv2.resize(np.float32(255 * light), size)
    glare = np.float32(lamp.normal(0, harshness, (9, 12)))
    image += 90 * np.maximum(
        cv2.resize(glare, size, interpolation=cv2.INTER_CUBIC)[..., None] - 1, 0
    )
    streak = np.zeros((15, 15))
    reach = np.clip(random.normal(0, 1.5 * harshness, 2), -7, 7).astype(int)
    cv2.line(streak, (7 - reach).tolist(), (7 + reach).tolist(), 1)
    image = cv2.GaussianBlur(cv2.filter2D(image, -1, streak / streak.sum()), (0, 0), 0.6)
    image += (1 + 3 * harshness) * random.standard_normal((*size[::-1], 1), np.float32)
    return np.clip(image, 0, 255).astype(np.uint8)


def box_of(mask: np.ndarray) -> Box:
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return Box(x, y, x + width, y + height)


def backdrop(random: np.random.Generator, photos: list[Path]) -> tuple[np.ndarray, np.ndarray]:
    """A photo or a bare table, and the direction in which its light travels."""
    photo = read_image(photos[random.integers(len(photos))])
    scene = cv2.resize(photo, (WIDTH_PX, HEIGHT_PX)).astype(np.float32)
    if random.random() < 0.4:
        scene = 0.05 * scene + np.float32(random.uniform(70, 190) + random.uniform(-25, 25, 3))
    lamp = random.normal((0, 0.5, 1), 0.35)
    return scene, lamp / np.linalg.norm(lamp)


def hide(random: np.random.Generator, scene: np.ndarray, box: Box, cover: np.ndarray) -> np.ndarray:
    """Draw a piece of the `cover` over one side of the box, and return its mask."""
    edges, side, mask = np.array(box), random.integers(4), np.zeros(scene.shape[:2], bool)
    edges[side] += (edges[side - 2] - edges[side]) * random.uniform(0.6, 0.8)
    mask[edges[1] : edges[3], edges[0] : edges[2]] = True
    scene[mask] = cover[mask]
    return mask


def write_templates(
    random: np.random.Generator, folder: Path, design: Design, photos: list[Path], masked: bool
) -> None:
    folder.mkdir(parents=True)
    if design.shape == "card" and random.random() < 0.7:  # A square-on crop.
        width_m, height_m = np.ptp(design.faces[0].corners, axis=0)[:2]
        size = (np.array([width_m, height_m]) * random.uniform(400, 1500)).astype(int)
        front = cv2.resize(design.picture, size.tolist(), interpolation=cv2.INTER_AREA)
        cv2.imwrite(str(folder / "0.png"), photograph(random, np.float32(front), 0.3))
        (folder / "object.yaml").write_text(yaml.safe_dump({"width_m": float(width_m)}))
        return
    images = {}
    for number in range(random.integers(3, 7) if design.stands else random.integers(1, 4)):
        (scene, lamp), depth_m = backdrop(random, photos), random.uniform(0.7, 1.6)
        mask = paint(scene, design.faces, *pose(random, design, depth_m, shown=True), lamp)
        write_crop(random, folder / f"{number}.png", scene, mask, masked)
        images[f"{number}.png"] = {"distance_m": depth_m}
    (folder / "object.yaml").write_text(yaml.safe_dump({"focal_px": FOCAL_PX, "images": images}))


def write_posed_views(
    random: np.random.Generator, folder: Path, design: Design, photos: list[Path]
) -> None:
    """From all round, so that training carves a hull."""
    folder.mkdir(parents=True)
    images = {}
    for number in range(POSED_VIEWS):
        scene, lamp = backdrop(random, photos)
        rotation, position = pose(random, design, random.uniform(0.7, 1.6), shown=True)
        rotation = rotation @ cv2.Rodrigues(np.array([0, 2 * np.pi * number / POSED_VIEWS, 0]))[0]
        mask = paint(scene, design.faces, rotation, position, lamp)
        x0, y0 = write_crop(random, folder / f"{number}.png", scene, mask, masked=True)
        images[f"{number}.png"] = {
            "position_m": position.tolist(),
            "orientation": np.array(to_quaternion(rotation)).tolist(),
            "principal_point_px": (INTRINSICS[:2, 2] - (x0, y0)).tolist(),
        }
    (folder / "object.yaml").write_text(yaml.safe_dump({"focal_px": FOCAL_PX, "images": images}))


def write_crop(
    random: np.random.Generator, path: Path, scene: np.ndarray, mask: np.ndarray, masked: bool
) -> tuple[int, int]:
    """Write a template's photo, and return where in the scene it begins."""
    x0, y0, x1, y1 = (max(int(edge), 0) for edge in box_of(mask).enlarged(1.5 if masked else 1))
    cv2.imwrite(str(path), photograph(random, scene[y0:y1, x0:x1], 0.3))
    if masked:
        cv2.imwrite(str(path.with_suffix(".mask.png")), mask[y0:y1, x0:x1] * np.uint8(255))
    return x0, y0


def write_clip(
    random: np.random.Generator, paths: list[Path], objects: dict[str, Design], photos: list[Path]
) -> list[list[object]]:
    """Write the frames of one scene, and return their rows of the truth."""
    (background, lamp), placed, rows = backdrop(random, photos), [], []
    for name in random.choice(list(objects), OBJECTS_IN_VIEW):
        depth_m = np.exp(random.uniform(np.log(0.6), np.log(3.5)))
        placed.append((name, *pose(random, objects[name], depth_m, shown=False)))
    if random.random() < CLOSE_UP_SHARE:  # As at a dock: one card overflows the image.
        cards = [name for name, design in objects.items() if design.shape == "card"]
        turn, position = (
            random.normal(0, 0.08, 3),
            random.uniform((-0.03, -0.03, 0.08), (0.03, 0.03, 0.25)),
        )
        placed = [(random.choice(cards), cv2.Rodrigues(turn)[0], position)] if cards else placed
    light, harshness = random.integers(2**32), random.uniform(0.3, 1.2)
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
        masks = [
            (name, paint_object(scene, objects[name], *where, lamp), where)
            for name, *where in placed
        ]
        for _, mask, _ in masks if len(paths) == 1 else ():
            if mask.any() and random.random() < 0.15:
                nearer |= hide(random, scene, box_of(mask), backdrop(random, photos)[0])
        image = photograph(random, scene, harshness, light)
        cv2.imwrite(str(path), image, [cv2.IMWRITE_JPEG_QUALITY, 85])
        for name, mask, (rotation, (x, y, depth_m)) in reversed(masks):
            if mask.any() and not name.startswith("stranger"):
                outside = max(abs(x) / WIDTH_PX, abs(y) / HEIGHT_PX) * FOCAL_PX / depth_m > 0.5
                ignored = outside or nearer[mask].mean() > 0.4
                turn = to_quaternion(rotation)
                rows.append([path.name, name, *box_of(mask), depth_m, int(ignored), *turn, x, y])
            nearer |= mask
    return rows


def write_description(output: Path, rows: list[list[object]], is_video: bool) -> None:
    """The set's truth, its calibration and its `set.yaml`."""
    with (output / "truth.csv").open("w", newline="") as file:
        csv.writer(file).writerows([[*TRUTH_COLUMNS, "x_m", "y_m"], *rows])
    calibration = {
        "image_width": WIDTH_PX,
        "image_height": HEIGHT_PX,
        "camera_matrix": {"rows": 3, "cols": 3, "data": INTRINSICS.ravel().tolist()},
    }
    (output / "camera.yaml").write_text(yaml.safe_dump(calibration))
    (output / "set.yaml").write_text(yaml.safe_dump({"video": is_video, "composed": True}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of at least 50 photos")
    parser.add_argument("output", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--objects", type=int, default=12)
    parser.add_argument("--shapes", nargs="+", choices=sorted(set(SHAPES)), default=SHAPES)
    parser.add_argument(
        "--prints", nargs="+", choices=sorted({*PRINTS, *FINE_PRINTS, *REGULAR_PRINTS})
    )
    parser.add_argument("--pairs", action="store_true", help="twins that differ in one word")
    parser.add_argument("--posed", action="store_true", help="teach round things as solids")
    parser.add_argument("--frames", type=int, default=100)
    parser.add_argument("--clip", type=int, default=1, help="frames of each scene, for a video")
    arguments = parser.parse_args()
    random, output = np.random.default_rng(arguments.seed), arguments.output
    photos = list(random.permutation(list_images(arguments.photos)))
    objects: dict[str, Design] = {}
    for number in range(arguments.objects):
        name, photo = f"object_{number}", read_image(photos.pop())
        if arguments.pairs and number % 2:
            design = objects[f"object_{number - 1}"].reworded(random)
        elif number % 6 == 5:  # Another flavour of a taught object.
            taught = objects[f"object_{random.integers(number)}"]
            design = (
                taught.sister(random, photo) if number % 12 == 11 else taught.recoloured(random)
            )
        else:
            style = random.choice(arguments.prints) if arguments.prints else ""
            design = Design.drawn(random, photo, random.choice(arguments.shapes), style)
        objects[name] = design
        if random.random() < 0.7:
            objects[f"stranger_{number}"] = design.stranger(random, read_image(photos.pop()))
        masked = design.shape in ("cutout", "toy") or random.random() < 0.6
        if arguments.posed and design.stands:
            write_posed_views(random, output / "templates" / name, design, photos)
        else:
            write_templates(random, output / "templates" / name, design, photos, masked)
    (output / "frames").mkdir()
    paths, rows = [output / f"frames/{number:04}.jpg" for number in range(arguments.frames)], []
    for start in range(0, len(paths), arguments.clip):
        rows += write_clip(random, paths[start : start + arguments.clip], objects, photos)
    write_description(output, rows, arguments.clip > 1)


if __name__ == "__main__":
    main()
