"""One lesson and one turn with `--follow`, judged on stills from another orbit.

With `--cube`, also on the folder mbt/cube of github.com/lagadic/visp-images. With `--video`,
a recorded solid is taught in each way instead, and is then tracked through that video.
"""

import argparse
import sys
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

from harness import PRODUCT, LabelledSet, call, print_header, print_row, run, scratch_folder

# isort: split
import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "test"))
import rendered_solids as solids

from familiar_depth_ros import Camera, Detector, DetectorSettings, train
from familiar_depth_ros.evaluation import evaluate
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.media.images import list_images, read_image
from familiar_depth_ros.media.tables import read_detections, read_truth
from familiar_depth_ros.scanning.scanner import Scanner
from familiar_depth_ros.templates.teach import add_lesson
from familiar_depth_ros.templates.views import view_of_box, view_of_cylinder, view_of_face

SOLIDS, TURNED, SHAPES = ("carton", "can"), ("itself", "camera"), ("found", "given")
VIDEO_FIGURES = "posed", "precision", "angle_p50", "angle_2sd", "depth_p50"
STILLS = DetectorSettings(track=False)
# From the recording's cube.xml, and its first frame's pose in cube.0.pos.
CUBE_CAMERA = Camera(640, 480, 547.7367575, 542.0744058, 338.7036994, 234.5083345)
CUBE_BOX, CUBE_DISTANCE_M = Box(314, 199, 446, 349), 0.48


def followed(lesson, images, camera):
    """The model after the lesson, the model after the turn, and the turn's views."""
    with tempfile.TemporaryDirectory() as folder:
        add_lesson(folder, "it", [lesson])
        before = train(folder)
        scanner = Scanner(before, "it", camera)
        any(scanner.feed(image).done for image in images)
        views = scanner.finish().views
        add_lesson(folder, "it", views)
        return before, train(folder), views


def sides_deg(count, turn_deg):
    """Evenly round the part that was turned, and between the sides that its frames showed."""
    turn_deg = min(turn_deg, 360)
    return range(3, turn_deg, turn_deg // count)


def sized_lesson(shape, shot):
    """The carton as a box by its front's corners, or the can as a cylinder by a box around it."""
    if shape.name == "carton":
        width_m, height_m, thickness_m = shape.size_m
        corners_px = solids.front_corners_px(shot.pose)
        return view_of_face(shot.image, corners_px, width_m, height_m, solids.CAMERA, thickness_m)
    rows, columns = np.nonzero(shot.mask)
    x0, y0, x1, y1 = columns.min() - 3, rows.min() - 3, columns.max() + 4, rows.max() + 4
    corners_px = np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], float)
    return view_of_cylinder(shot.image, corners_px, *shape.size_m[:2], solids.CAMERA)


def rendered(shape, turned, sized, turn_deg, stills):
    shots = [
        solids.shoot(shape, around_deg, 20, 0.45, turned=turned, hand=turned, seed=around_deg)
        for around_deg in range(0, turn_deg, 2)
    ]
    images = (shot.image for shot in shots)
    lesson = (sized_lesson if sized else solids.first_lesson)(shape, shots[0])
    _, model, views = followed(lesson, images, solids.CAMERA)
    detector, errors, sides = Detector(model, STILLS), [], sides_deg(stills, turn_deg)
    to_own_frame = np.eye(4)
    if shape.name == "can":  # Its lesson states no front, so the pose in that shot counts.
        first = detector.detect(shots[0].image, solids.CAMERA)[0]
        to_own_frame = np.linalg.inv(shots[0].pose) @ first.pose.matrix
    for around_deg in sides:
        shot = solids.shoot(shape, around_deg, 35, 0.65, seed=around_deg)
        for found in detector.detect(shot.image, solids.CAMERA)[:1]:
            errors.append(solids.errors(solids.pose_of(vars(found)), shot.pose @ to_own_frame))
    angle_deg, depth = np.median(np.nan_to_num(errors, nan=np.inf), axis=0)
    sizes = (
        " × ".join(f"{1000 * side:.0f}" for side in size)
        for size in (np.ptp(model.objects[0].bounds_m, axis=0), shape.size_m)
    )
    print(
        f"| {shape.name} | {'itself' if turned else 'the camera'} "
        f"| {'given' if sized else 'found'} | {len(views)} "
        f"| {len(errors) / len(sides):.2f} | {100 * depth:.1f} % | {angle_deg:.1f}° "
        "| {} | {} |".format(*sizes)
    )


def cost_of_views(most, stills):
    shape, costs = solids.carton(), {}
    images = [solids.shoot(shape, at, 30, 0.65).image for at in sides_deg(stills, 360)]
    for count in 4, most:
        with tempfile.TemporaryDirectory() as folder:
            shots = (solids.shoot(shape, at, 20, 0.5) for at in np.arange(count) * 360 / count)
            add_lesson(folder, "it", list(map(solids.posed_view, shots)))
            detect = partial(Detector(train(folder), STILLS).detect, camera=solids.CAMERA)
        costs[count] = call(lambda detect=detect: list(map(detect, images)), 3).cpu_ms / len(images)
    print(
        "\nCPU time a still:", ", ".join(f"{ms:.1f} ms with {n} views" for n, ms in costs.items())
    )


def cube(folder):
    images = [read_image(path) for path in list_images(folder)]
    lesson = view_of_box(images[0], CUBE_BOX, CUBE_DISTANCE_M, CUBE_CAMERA)
    *models, views = followed(lesson, images, CUBE_CAMERA)
    before, after = (
        sum(bool(detector.detect(image, CUBE_CAMERA)) for image in images)
        for detector in (Detector(model, STILLS) for model in models)
    )
    print(f"\nThe cube, of {len(images)} stills: {before}, and {after} with {len(views)} views.")


def recorded(solid):
    """By the commands that a user would type."""
    folder, about, video = solid.folder, solid.about, solid.folder / "video.mp4"
    width_m, height_m, thickness_m = about["size_m"]
    front = "--photo", folder / "lesson.png", "--corners", *about["corners_px"], "--width", width_m
    box = *front, "--height", height_m, "--thickness", thickness_m
    print_header("taught", *VIDEO_FIGURES, "ids", "CPU s to teach", "CPU s to track")
    for way, lesson in {"front and turn": front, "box and turn": box, "mesh": ()}.items():
        with scratch_folder() as scratch:
            model, table = scratch / "model.npz", scratch / "found.csv"
            if lesson:
                files = "--templates", scratch / "templates", "--model", model, *solid.camera_option
                teach = *PRODUCT, "teach", about["object"], *files
                teaching = run(*teach, *lesson).cpu_ms + run(*teach, "--follow", video).cpu_ms
            else:
                teaching = run(*PRODUCT, "train", folder / "meshes", "-o", model).cpu_ms
            tracking = run(*PRODUCT, "detect", model, video, *solid.camera_option, "-o", table)
            found = read_detections(table)
        figures = evaluate(read_truth(folder / "truth.csv"), found).figures
        ids = {each.id for frame in found.values() for each in frame}
        seconds = (f"{ms / 1000:.1f}" for ms in (teaching, tracking.cpu_ms))
        print_row(way, *map(figures.get, VIDEO_FIGURES), len(ids), *seconds, decimals=3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cube", type=Path)
    parser.add_argument("--solids", nargs="+", choices=SOLIDS, default=SOLIDS)
    parser.add_argument("--turned", nargs="+", choices=TURNED, default=TURNED)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    parser.add_argument("--turn-deg", type=int, default=390)
    parser.add_argument("--stills", type=int, default=60, help="on which each model is judged")
    parser.add_argument("--views", type=int, default=60, help="whose cost is compared with 4")
    parser.add_argument("--video", type=Path, metavar="SET")
    arguments = parser.parse_args()
    if arguments.video:
        recorded(LabelledSet(arguments.video))
        return
    print("| Solid | Turned | Shape | Views | Found | Depth | Angle | Box, mm | True box, mm |")
    print("|---" * 9 + "|")
    for solid, turned, shape in product(arguments.solids, arguments.turned, arguments.shapes):
        way = turned == "itself", shape == "given"
        rendered(getattr(solids, solid)(), *way, arguments.turn_deg, arguments.stills)
    cost_of_views(arguments.views, arguments.stills // 2)
    if arguments.cube:
        cube(arguments.cube)


if __name__ == "__main__":
    main()
