"""The stock OpenCV recipe that the package is measured against.

SIFT, exact matching from each template to the frame with Lowe's ratio of 0.8, a RANSAC similarity
(3 px, at least 4 distinct inliers), the best template of each object, suppression of overlapping
objects, and depth from the scale. The package only reads the templates and writes the table.
"""

import argparse
from math import hypot, nan
from pathlib import Path

import cv2
import numpy as np

from familiar_depth_ros.detection import Detection
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.geometry.camera import Camera
from familiar_depth_ros.media.images import list_images
from familiar_depth_ros.media.tables import TableWriter
from familiar_depth_ros.support.arrays import Flags, Floats, Image, Ints
from familiar_depth_ros.templates.folder import read_folder

RATIO = 0.8
INLIER_PX = 3.0
FEWEST_INLIERS = 4
SCALES = (0.1, 5.0)
SAME_PLACE_IOU = 0.5


class Baseline:
    """Finds at most one of each object. A detection's score is its number of inliers."""

    def __init__(self, folder: Path) -> None:
        self._sift = cv2.SIFT_create()
        self._templates, points, descriptors = [], [], []
        for known in read_folder(folder).objects:
            for template in known.templates:
                grey = cv2.imread(str(folder / template.source), cv2.IMREAD_GRAYSCALE)
                if grey.shape != template.image.shape[:2]:  # A wide photo, cut to the object.
                    grey = cv2.cvtColor(template.image, cv2.COLOR_BGR2GRAY)
                mask = template.silhouette.astype(np.uint8)
                keypoints, described = self._sift.detectAndCompute(grey, mask)
                if keypoints:
                    outline = template.outline - 0.5  # OpenCV counts from a pixel's centre.
                    self._templates.append((known.name, outline, template.metres_per_px))
                    points.append(cv2.KeyPoint_convert(keypoints))
                    descriptors.append(described)
        self._starts = np.cumsum([0, *map(len, points)])
        self._points, self._descriptors = np.vstack(points), np.vstack(descriptors)
        self._lengths = np.square(self._descriptors).sum(axis=1)

    def detect(self, grey: Image, focal_px: float) -> list[Detection]:
        keypoints, descriptors = self._sift.detectAndCompute(grey, None)
        if len(keypoints) < FEWEST_INLIERS:
            return []
        nearest, distinct = self._match(descriptors)
        targets, candidates = cv2.KeyPoint_convert(keypoints)[nearest], []
        for index in range(len(self._templates)):
            start, end = self._starts[index : index + 2]
            matches = start + np.flatnonzero(distinct[start:end])
            if len(matches) >= FEWEST_INLIERS:
                candidates += self._fit(index, self._points[matches], targets[matches], focal_px)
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

    def _fit(self, index: int, points: Floats, targets: Floats, focal_px: float) -> list[Detection]:
        warp, inliers = cv2.estimateAffinePartial2D(points, targets, None, cv2.RANSAC, INLIER_PX)
        if warp is None:
            return []
        places = {*map(tuple, targets[inliers[:, 0] != 0].round().tolist())}
        scale = hypot(warp[0, 0], warp[1, 0])
        if len(places) < FEWEST_INLIERS or not SCALES[0] < scale < SCALES[1]:
            return []
        name, outline, metres_per_px = self._templates[index]
        corners = outline @ warp[:, :2].T + warp[:, 2] + 0.5
        box = Box(*corners.min(axis=0), *corners.max(axis=0))
        return [Detection(name, len(places), box, (nan, nan, focal_px * metres_per_px / scale))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("templates", type=Path)
    parser.add_argument("frames", type=Path)
    parser.add_argument("--camera", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    arguments = parser.parse_args()
    baseline = Baseline(arguments.templates)
    focal_px = Camera.load(arguments.camera).fx_px if arguments.camera else nan
    with arguments.output.open("w", encoding="utf-8", newline="") as file:
        table = TableWriter(file)
        for path in list_images(arguments.frames):
            grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
            table.write(path.name, baseline.detect(grey, focal_px))


if __name__ == "__main__":
    main()
