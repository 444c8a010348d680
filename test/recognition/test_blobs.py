"""Plain, vivid objects are proposed by their colour."""

import cv2
import numpy as np
import pytest

from familiar_depth_ros import DetectorSettings
from familiar_depth_ros.alignment.frame import Frame
from familiar_depth_ros.alignment.verification import Fits
from familiar_depth_ros.features.backgrounds import painted_backgrounds
from familiar_depth_ros.features.database import learn_database
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.objects import FamiliarObject, Template
from familiar_depth_ros.recognition.blobs import propose_blobs
from familiar_depth_ros.recognition.cascade import align_rough
from familiar_depth_ros.recognition.catalogue import Catalogue
from familiar_depth_ros.recognition.search import Search

RED, GREEN, WHITE = (40, 50, 200), (60, 180, 40), (230, 230, 230)


def toy(colour, roll_deg=0, scale=1.0, place=(0, 0)):
    """A picture of a shaded boot, and its mask."""
    mask = np.zeros((480, 640), np.uint8)
    mask[60:160, 80:120] = mask[125:160, 80:170] = 1
    shading = np.linspace(0.3, 2.0, 480)[:, None, None] + 0.2 * np.sin(np.arange(640) / 25)[:, None]
    image = np.clip(shading * colour, 0, 255).astype(np.uint8)
    warp = cv2.getRotationMatrix2D((110, 120), roll_deg, scale)
    warp[:, 2] += place
    image, mask = (cv2.warpAffine(each, warp, (640, 480)) for each in (image, mask))
    image[mask == 0] = 120
    return image, mask > 0


def box_of(mask):
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return Box(x, y, x + width, y + height)


def search_for_boot(colour, frame):
    image, mask = toy(colour)
    objects = [FamiliarObject("boot", (Template("boot.png", image, box_of(mask), mask),))]
    catalogue = Catalogue(objects, learn_database(objects, painted_backgrounds()))
    return Search(catalogue, DetectorSettings(), Frame(frame))


def proposed_boxes(colour, frame):
    search = search_for_boot(colour, frame)
    return [Box(*box) for box in search.catalogue.boxes_and_labels(propose_blobs(search).rough)[0]]


@pytest.mark.parametrize(("roll_deg", "scale"), [(0, 0.5), (100, 1.0), (205, 1.6)])
def test_a_blob_gives_the_place_size_and_roll(roll_deg, scale):
    frame, mask = toy(RED, roll_deg, scale, place=(300, 150))
    assert proposed_boxes(RED, frame)[0].iou(box_of(mask)) > 0.75


@pytest.mark.parametrize(("taught", "shown"), [(RED, GREEN), (WHITE, WHITE)])
def test_another_colour_or_none_proposes_nothing(taught, shown):
    assert proposed_boxes(taught, toy(shown)[0]) == []


def test_a_fit_inside_a_plain_object_grows_to_its_outline():
    image, mask = toy(RED)
    search = search_for_boot(RED, image)
    catalogue = search.catalogue
    for narrowing in np.diag([0.6, 1, 1]), np.diag([1, 0.6, 1]):
        start = catalogue.shapes.to_template @ narrowing
        fits = align_rough(Fits.proposed(np.zeros(1, np.int32), start, np.full(1, 0.3)), search)
        assert Box(*catalogue.boxes_and_labels(fits)[0][0]).iou(box_of(mask)) > 0.9
