"""The stock OpenCV recipes that the package is measured against.

SIFT, exact matching from each template to the frame with Lowe's ratio of 0.8, a RANSAC similarity
(3 px, at least 4 distinct inliers), the best template of each object, suppression of overlapping
objects, and depth from the scale. The package only reads the templates and writes the table.

With `--pose`, a face of known size gets a RANSAC homography (at least 6 inliers) and `solvePnP`
with IPPE. A posed view of a solid gets its own pose, moved and rolled by the similarity.
"""

import argparse
from math import atan2, hypot, nan
from pathlib import Path

import cv2
import numpy as np

from familiar_depth_ros.detection import Detection
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.geometry.camera import Camera
from familiar_depth_ros.geometry.rotations import facing, from_rotation_vector, to_quaternion
from familiar_depth_ros.geometry.warps import warp_between, warp_points
from familiar_depth_ros.media.images import list_images
from familiar_depth_ros.media.tables import TableWriter
from familiar_depth_ros.objects import Template
from familiar_depth_ros.support.arrays import Flags, Floats, Image, Ints
from familiar_depth_ros.templates.folder import read_folder

RATIO = 0.8
INLIER_PX = 3.0
FEWEST_INLIERS, FEWEST_FACE_INLIERS = 4, 6
SCALES = (0.1, 5.0)
SAME_PLACE_IOU = 0.5
FACE_CORNERS = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


class Baseline:
    """Finds at most one of each object. A detection's score is its number of inliers."""

    def __init__(self, folder: Path, camera: Camera | None, pose: bool) -> None:
        self._sift, self._camera, self._pose = cv2.SIFT_create(), camera, pose
        self._templates, points, descriptors = [], [], []
        for known in read_folder(folder).objects:
            for template in known.templates:
                grey = cv2.imread(str(folder / template.source), cv2.IMREAD_GRAYSCALE)
                if grey.shape != template.image.shape[:2]:  # A wide photo, cut to the object.
                    grey = cv2.cvtColor(template.image, cv2.COLOR_BGR2GRAY)
                mask = template.silhouette.astype(np.uint8)
                keypoints, described = self._sift.detectAndCompute(grey, mask)
                if keypoints:
                    self._templates.append((known.name, template, template.outline))
                    points.append(positions(keypoints))
                    descriptors.append(described)
        self._starts = np.cumsum([0, *map(len, points)])
        self._points, self._descriptors = np.vstack(points), np.vstack(descriptors)
        self._lengths = np.square(self._descriptors).sum(axis=1)

    def detect(self, grey: Image) -> list[Detection]:
        keypoints, descriptors = self._sift.detectAndCompute(grey, None)
        if len(keypoints) < FEWEST_INLIERS:
            return []
        nearest, distinct = self._match(descriptors)
        targets, candidates = positions(keypoints)[nearest], []
        for index in range(len(self._templates)):
            start, end = self._starts[index : index + 2]
            matches = start + np.flatnonzero(distinct[start:end])
            if len(matches) >= FEWEST_INLIERS:
                is_face = self._pose and self._templates[index][1].face_size_m
                fit = self._fit_face if is_face else self._fit_similarity
                candidates += fit(*self._templates[index], self._points[matches], targets[matches])
        kept: list[Detection] = []
        for found in sorted(candidates, key=lambda found: -found.score):
            if not any(
                other.name == found.name or other.box.iou(found.box) >= SAME_PLACE_IOU
                for other in kept
            ):
                kept.append(found)
        return kept

    def _match(self, seen: Floats) -> tuple[Ints, Flags]:
        """Each template feature's nearest in the frame, and whether it passes the ratio test."""
        # Squared distances less a constant for each row, as one matrix product.
        distances = self._descriptors @ (-2 * seen.T)
        distances += np.square(seen).sum(axis=1)
        cells = np.arange(len(distances)), distances.argmin(axis=1)
        best = distances[cells] + self._lengths
        distances[cells] = np.inf
        return cells[1], best < RATIO**2 * (distances.min(axis=1) + self._lengths)

    def _fit_similarity(
        self, name: str, template: Template, outline: Floats, points: Floats, targets: Floats
    ) -> list[Detection]:
        warp, inliers = cv2.estimateAffinePartial2D(points, targets, None, cv2.RANSAC, INLIER_PX)
        if warp is None:
            return []
        count, scale = distinct_count(targets, inliers), hypot(warp[0, 0], warp[1, 0])
        if count < FEWEST_INLIERS or not SCALES[0] < scale < SCALES[1]:
            return []
        box, camera = bounds(outline @ warp[:, :2].T + warp[:, 2]), self._camera
        depth_m = camera.fx_px * template.metres_per_px / scale if camera else nan
        if not self._pose or template.pose is None:
            return [Detection(name, count, box, (nan, nan, depth_m))]
        taught_ray = template.pose[:2, 3] / template.pose[2, 3]
        ray = camera.rays(warp @ template.camera_matrix @ (*taught_ray, 1))
        roll = from_rotation_vector((0, 0, atan2(warp[1, 0], warp[0, 0])))
        rotation = facing(ray) @ roll @ facing(taught_ray).T @ template.pose[:3, :3]
        position_m = (*(ray * depth_m), depth_m)
        return [Detection(name, count, box, position_m, orientation=to_quaternion(rotation))]

    def _fit_face(
        self, name: str, template: Template, _: Floats, points: Floats, targets: Floats
    ) -> list[Detection]:
        corners_m, corners_px = FACE_CORNERS * template.face_size_m, template.corners_px
        if corners_px is None:  # A square-on crop.
            box = template.box
            corners_px = FACE_CORNERS * (box.width, box.height) + box.centre
        on_face_m = warp_points(warp_between(corners_px, corners_m), points)
        warp, inliers = cv2.findHomography(on_face_m, targets, cv2.RANSAC, INLIER_PX)
        if warp is None or (count := distinct_count(targets, inliers)) < FEWEST_FACE_INLIERS:
            return []
        kept, in_space = inliers[:, 0] != 0, np.eye(2, 3)
        lens = self._camera.matrix, None
        solved, rotation, position_m = cv2.solvePnP(
            on_face_m[kept] @ in_space, targets[kept], *lens, flags=cv2.SOLVEPNP_IPPE
        )
        if not (solved and np.isfinite(rotation).all() and position_m[2, 0] > 0):
            return []
        box = bounds(cv2.projectPoints(corners_m @ in_space, rotation, position_m, *lens)[0][:, 0])
        orientation = to_quaternion(from_rotation_vector(rotation))
        return [Detection(name, count, box, tuple(position_m[:, 0]), orientation=orientation)]


def positions(keypoints: tuple[cv2.KeyPoint, ...]) -> Floats:
    """(n, 2), counting pixels' edges as boxes do. OpenCV counts from a pixel's centre."""
    return cv2.KeyPoint_convert(keypoints) + 0.5


def distinct_count(targets: Floats, inliers: Ints) -> int:
    """Several features may sit on one pixel, and count once."""
    return len({*map(tuple, (targets[inliers[:, 0] != 0] - 0.5).round().tolist())})


def bounds(points: Floats) -> Box:
    return Box(*points.min(axis=0), *points.max(axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("templates", type=Path)
    parser.add_argument("frames", type=Path)
    parser.add_argument("--camera", type=Path)
    parser.add_argument("--pose", action="store_true", help="give orientations too")
    parser.add_argument("-o", "--output", type=Path, required=True)
    arguments = parser.parse_args()
    if arguments.pose and not arguments.camera:
        parser.error("--pose needs --camera")
    camera = Camera.load(arguments.camera) if arguments.camera else None
    baseline = Baseline(arguments.templates, camera, arguments.pose)
    with arguments.output.open("w", encoding="utf-8", newline="") as file:
        table = TableWriter(file)
        for path in list_images(arguments.frames):
            grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
            table.write(path.name, baseline.detect(grey))


if __name__ == "__main__":
    main()
