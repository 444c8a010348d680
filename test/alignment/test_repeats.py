"""What a print does not tell: its repeats, and the motions that it leaves free."""

import cv2
import numpy as np
import pytest
from skimage import data

from familiar_depth_ros.alignment.comparison import CUES
from familiar_depth_ros.alignment.frame import Frame
from familiar_depth_ros.alignment.inspection import DETAIL_CUES
from familiar_depth_ros.alignment.motions import point_motions
from familiar_depth_ros.alignment.patterns import FINE, Shapes, make_grids
from familiar_depth_ros.alignment.repeats import find_repeats, symmetry_order
from familiar_depth_ros.alignment.verification import Fits, Verifier
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.objects import Template

PICTURE = cv2.resize(data.astronaut()[:, :, ::-1], (120, 120), interpolation=cv2.INTER_AREA)


def inked(cells):
    return np.uint8(np.kron(200 * cells, np.ones((15, 15)))[..., None].repeat(3, 2))


def compared(picture, image=None):
    """A verifier of the picture as a flat face in the image, and the warp to the picture."""
    templates = [Template("", picture, Box(0, 0, 120, 120), face_size_m=(0.1, 0.1))]
    shapes, frame = Shapes(templates), Frame(picture if image is None else image)
    return Verifier(make_grids(templates, shapes), np.array([3]), frame), shapes.to_template[0]


def repeats_of(picture):
    verifier, to_photo = compared(picture)
    return find_repeats(verifier, 0, to_photo, np.eye(3))


def test_a_chessboard_repeats_and_a_photo_does_not():
    repeats = repeats_of(inked(np.indices((8, 8)).sum(0) % 2))
    moves = np.array([each.move[:2].ravel() for each in repeats])
    for move in (0, -1, 0.25, 1, 0, 0), (-1, 0, 0, 0, -1, 0):
        assert abs(moves - move).max(1).min() < 0.01
    assert symmetry_order(repeats) == 2
    assert repeats_of(PICTURE) == []


def test_bands_are_free_to_slide_along_themselves_and_a_photo_is_not():
    free = compared(inked(np.indices((8, 8))[0] % 3 // 2))[0].grids.free[0]
    motions = point_motions(np.array([(-1.0, -1), (1, -1), (1, 1), (-1, 1)])) @ free
    assert np.linalg.matrix_rank(motions[:, 0], 0.1) == 3
    assert abs(motions[:, 1]).max() < 0.05
    assert not compared(PICTURE)[0].grids.free.any()


@pytest.mark.parametrize(("patch", "is_enclosed"), [(np.s_[60:90, 45:75], 1), (np.s_[90:, :40], 0)])
def test_a_patch_that_disagrees_is_enclosed_unless_it_comes_over_the_outline(patch, is_enclosed):
    picture = inked(np.indices((8, 8)).sum(0) % 3 > 0)
    image = cv2.convertScaleAbs(picture, None, 0.7, 30)
    image[patch] = 30
    verifier, warp = compared(picture, image)
    fit = Fits.proposed(np.zeros(1, np.int32), warp[None], np.ones(1))
    cues = dict(zip(DETAIL_CUES, verifier.inspect(fit)[0], strict=True))
    share = (picture[patch] > 0).sum() / picture.size
    assert cues["disagreeing"] ** 2 == pytest.approx(share, rel=0.5)
    assert (cues["enclosed_darker"] ** 2 > share / 2) == is_enclosed
    assert cues["enclosed_brighter"] == 0


def test_the_core_tells_small_prints_apart_that_the_fine_level_does_not():
    random, layout = np.random.default_rng(0), inked(np.indices((8, 8)).sum(0) % 3 > 0) // 2
    strokes = random.normal(0, 60, (2, 120, 120))
    strokes = [cv2.GaussianBlur(s, (0, 0), 0.7) - cv2.GaussianBlur(s, (0, 0), 1.2) for s in strokes]
    own, other = (np.uint8(np.clip(layout + 80 + 2 * s[..., None], 0, 255)) for s in strokes)
    verifier, warp = compared(own, other)
    fit = verifier.fit(Fits.proposed(np.zeros(1, np.int32), warp[None], np.ones(1)), FINE)
    column = CUES.index("worst_half_agreement")
    assert verifier.core_cues(fit)[0, column] < fit.cues[0, column] - 0.15
    assert compared(own)[0].core_cues(fit)[0, column] > 0.8
