"""Scenes that invite a confident wrong name or depth."""

import cv2
import numpy as np
import pytest

from familiar_depth_ros import Detector, DetectorSettings, train
from familiar_depth_ros.alignment.frame import Frame
from familiar_depth_ros.alignment.patterns import FINE
from familiar_depth_ros.demo.props import Prop, Sprite, photograph
from familiar_depth_ros.demo.scene import placed, render
from familiar_depth_ros.media.images import write_image
from familiar_depth_ros.recognition.catalogue import Catalogue
from familiar_depth_ros.recognition.hypothesis import group_fits
from familiar_depth_ros.recognition.pipeline import find, judge
from familiar_depth_ros.recognition.search import Search

ART = cv2.resize(photograph("astronaut")[:, 60:440], (280, 380), interpolation=cv2.INTER_AREA)


def taught(folder, **faces):
    for name, (picture, width_m) in faces.items():
        (folder / name).mkdir()
        write_image(folder / name / "front.png", picture)
        (folder / name / "object.yaml").write_text(f"width_m: {width_m}")
    return Detector(train(folder))


def seen(detector, picture, width_m, depth_m, spoil=lambda image: image, **angles):
    size_m = width_m, width_m * picture.shape[0] / picture.shape[1], 0.002
    shot = render([placed(Prop("", size_m, Sprite.opaque(picture)), (0, -0.1, depth_m), **angles)])
    return detector.detect(spoil(shot.image), shot.camera)


def covers(found, depth_m):
    return abs(found.depth_m - depth_m) < max(3 * found.depth_sd_m, 0.03 * depth_m)


def inked(cells, side_px=240):
    grey = cv2.resize(np.uint8(220 - 200 * cells), (side_px,) * 2, interpolation=cv2.INTER_NEAREST)
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)


@pytest.fixture(scope="module")
def poster(tmp_path_factory):
    return taught(tmp_path_factory.mktemp("poster"), poster=(ART, 0.18))


def test_one_print_on_two_sizes_is_a_tie_whose_depth_covers_both(tmp_path):
    packs = {
        name: (cv2.putText(ART.copy(), name, (170, 350), 0, 0.5, (255, 255, 255)), width_m)
        for name, width_m in (("375g", 0.15), ("750g", 0.21))
    }
    detector = taught(tmp_path, **packs)
    for picture, width_m in packs.values():
        for depth_m in 1.0, 2.0:
            (found,) = seen(detector, picture, width_m, depth_m, yaw_deg=15)
            assert found.score < 0.9 and 0.95 < found.score + found.rivals[0].score <= 1
            assert covers(found, depth_m)


@pytest.mark.parametrize("gains", [(1, 1, 1), (1.3, 0.95, 0.8), (0.65, 0.95, 1.05)])
def test_the_white_balance_does_not_swap_flavours(tmp_path, gains):
    shade = 0.4 + 0.6 * cv2.cvtColor(ART, cv2.COLOR_BGR2GRAY)[..., None] / 255
    flavours = {
        name: (cv2.putText(np.uint8(shade * tint), "JUICE", (20, 99), 0, 2.5, (240,) * 3, 12), 0.18)
        for name, tint in (("orange", (50, 130, 250)), ("pink", (130, 100, 250)))
    }
    detector = taught(tmp_path, **flavours)
    for name, face in flavours.items():
        (found,) = seen(detector, *face, 1.0, lambda image: cv2.transform(image, np.diag(gains)))
        assert found.name == name


@pytest.mark.parametrize(
    "cells",
    [np.indices((8, 8)).sum(0) % 2, np.random.default_rng(0).integers(0, 2, (24, 24))],
    ids=["chessboard", "code"],
)
def test_a_repeating_print_is_found_once_and_in_its_place(tmp_path, cells):
    detector = taught(tmp_path, board=(inked(cells), 0.3))
    for depth_m, yaw_deg in (0.8, 10), (1.2, -25), (1.7, 20):
        (found,) = seen(detector, inked(cells), 0.3, depth_m, yaw_deg=yaw_deg, roll_deg=8)
        assert found.position_m == pytest.approx((0, -0.1, depth_m), abs=0.015 * depth_m)


@pytest.mark.parametrize("depth_m", [0.7, 1.3])
def test_the_same_outline_and_colours_with_another_print_are_not_sure(poster, depth_m):
    shuffled = np.vstack(np.split(ART, 4)[::-1])
    for stranger in ART[:, ::-1].copy(), shuffled:
        assert all(found.score < 0.9 for found in seen(poster, stranger, 0.18, depth_m))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda image: cv2.blur(image, (9, 9)),
        lambda image: np.uint8(np.random.default_rng(0).normal(image, 25).clip(0, 255)),
    ],
    ids=["blur", "noise"],
)
def test_blur_and_noise_give_no_wrong_depth(poster, spoil):
    assert seen(poster, ART, 0.18, 0.9, spoil)
    for depth_m in 0.9, 1.39, 2.0:
        assert all(covers(found, depth_m) for found in seen(poster, ART, 0.18, depth_m, spoil))


@pytest.mark.parametrize("side", ["left", "right", "top", "bottom"])
def test_a_dark_face_is_posed_behind_something_white(poster, side):
    def hide(image):
        image = image // 3
        x, y = (image.shape[1] // 2, image.shape[0] // 2 - 58)
        parts = {"left": np.s_[:, : x - 17], "right": np.s_[:, x + 17 :]}
        parts |= {"top": np.s_[: y - 24], "bottom": np.s_[y + 24 :]}
        image[parts[side]] = 250
        return image

    (found,) = seen(poster, ART, 0.18, 0.9, hide, yaw_deg=30, roll_deg=10)
    assert found.position_m == pytest.approx((0, -0.1, 0.9), abs=0.005)


def test_a_face_is_not_found_by_its_outline_alone(demo_model):
    catalogue = Catalogue(demo_model.objects, demo_model.database)
    image = render([placed("cat_food", (0, -0.1, 0.8))]).image
    fit = find(Search(catalogue, DetectorSettings(), Frame(image)))[0].fits
    outline = catalogue.shapes.polygons(fit.templates, fit.warps)[0].T
    face = cv2.fillPoly(np.zeros(image.shape[:2], np.uint8), [cv2.convexHull(np.int32(outline))], 1)
    image[face > 0] = cv2.resize(photograph("brick"), (640, 480))[face > 0]
    search = Search(catalogue, DetectorSettings(), Frame(image))
    fit = search.verifier.fit(fit, FINE)
    assert fit.cue("outline_agreement")[0] > 0.5
    assert judge(search, group_fits(fit, catalogue))[0].log_odds < -2
