"""Compiling before there is any model, so that the first lesson is as quick as later ones."""

import tempfile
from pathlib import Path

import cv2
import numpy as np

from ...detector import Detector
from ...geometry.boxes import Box
from ...rescorer import Rescorer
from ...templates.teach import add_lesson
from ...templates.views import view_of_box
from ...training.build import train


def warm_up() -> None:
    """Teach and find a throwaway pattern. The kernels' cache on disk serves the other nodes too."""
    with tempfile.TemporaryDirectory() as folder:
        # Some of training runs only for an object with more than one view.
        for blobs in np.random.default_rng(0).integers(0, 256, (2, 16, 16, 3), np.uint8):
            pattern = cv2.resize(blobs, (128, 128), interpolation=cv2.INTER_CUBIC)
            add_lesson(folder, "pattern", [view_of_box(pattern, Box(24, 24, 104, 104), 1.0, None)])
        model = train(Path(folder))
    Detector(model).warm_up()
    Rescorer(model).warm_up()
