import os
import shutil
from base64 import b64decode
from math import inf, nan

import cv2
import numpy as np
import pytest
from browser import chromium

from familiar_depth_ros.drawing.plots import save_range_plot
from familiar_depth_ros.drawing.report import crop_of, report_writer
from familiar_depth_ros.geometry.boxes import Box
from familiar_depth_ros.media.outputs import report_file
from familiar_depth_ros.sightings import Sighting

IMAGE = np.full((300, 400, 3), (255, 0, 0), np.uint8)
CROP = crop_of(IMAGE, Box(50, 50, 250, 150))
MARKUP = '</script><!--<img src=x onerror="document.title=1">&amp; $script 杯'


@pytest.fixture(scope="module")
def browser():
    if not (shutil.which("chromedriver") or os.environ.get("REQUIRE_EXTRAS")):
        pytest.skip("needs chromium and chromium-driver")
    with chromium() as browser:
        yield browser


def sighting(name, id, score=1.0, depth_m=2.0, start_s=0, **more):
    samples = [(start_s, depth_m + 1, 0.1, nan), (start_s + 2, depth_m, nan, 3.0)]
    more = {"name": name, "score": score, "crop": CROP, "samples": samples, **more}
    return Sighting(id, start_s, start_s + 2, 2, depth_m, **more)


@pytest.fixture
def page(browser, tmp_path):
    """Opens the report of the given recordings, and checks in the end that it logged nothing."""

    def open_report(recordings, fault=""):
        with report_file(tmp_path / "report.html") as write, report_writer(write) as add:
            for name, sightings in recordings.items():
                add(name, sightings, (0, 100), True, "" if sightings else fault)
        browser.open(tmp_path / "report.html")
        return browser

    yield open_report
    assert browser.log() == []


def titles(browser):
    return browser.texts("article h2 span:first-child")


def test_doubtful_ones_come_first_and_can_be_filtered(page):
    rivalled = sighting("mug", "2", 0.9, start_s=70, rival="can", rival_score=0.8)
    monday = [sighting("mug", "1", depth_m=1.0), rivalled]
    tuesday = [sighting("can", "1", 0.6, depth_m=nan)]
    browser = page({"mon": monday, "tue": tuesday, "wed": []}, "cut short")
    assert titles(browser) == ["mug #2", "can #1", "mug #1"]
    assert browser.texts("#summary") == ["3 sightings in 3 recordings, 1 bad"]
    assert browser.texts("nav .alert") == ["cut short"]
    assert "1:10.0 – 1:12.0" in browser.texts("article")[0]
    assert "no depth" in browser.texts("article")[1]
    assert len(browser.texts("article .curve")) == 2
    assert browser.run("return [...document.images].map((each) => each.naturalWidth)") == [128] * 3
    browser.click("#object option:nth-child(3)")
    assert (titles(browser), len(browser.texts("nav rect"))) == (["mug #2", "mug #1"], 2)
    browser.click("#order [value=depth]")
    assert titles(browser) == ["mug #1", "mug #2"]


def test_a_mark_leads_to_its_sighting_however_far_down(page):
    many = [sighting("mug", str(index), start_s=index % 90) for index in range(5000)]
    browser = page({"long": many, "short": [sighting("can", "1")]})
    assert 0 < len(titles(browser)) <= 120
    browser.run("document.querySelectorAll('nav rect')[300].dispatchEvent(new Event('click'))")
    assert browser.texts("article:focus h2 span:first-child") == ["mug #300"]
    assert browser.texts("#summary") == ["5,000 sightings in long"]
    browser.click(".recording:last-child button")
    assert titles(browser) == ["can #1"]


def test_names_stay_text(page):
    odd = sighting(MARKUP, MARKUP, rival=MARKUP, rival_score=0.5, best_image=MARKUP)
    browser = page({MARKUP: [odd, sighting("__proto__", "1")], "\udce9": []}, MARKUP)
    assert browser.texts("article")[0].count(MARKUP) == 5
    assert browser.texts("#object option") == ["All", MARKUP, "__proto__"]
    assert browser.texts("nav .alert") == [MARKUP]
    assert browser.run("return [document.title, document.images.length]") == ["Sightings", 2]
    browser.click("#object option:nth-child(2)")
    assert len(titles(browser)) == 1


def test_a_crop_is_small_and_takes_any_box():
    crop = cv2.imdecode(np.frombuffer(b64decode(CROP), np.uint8), cv2.IMREAD_COLOR)
    assert (crop.shape, crop.mean(axis=(0, 1)).argmax()) == ((65, 128, 3), 0)
    assert crop_of(IMAGE[..., 0], Box(-1e9, 0, 1e9, 0.01))
    assert not any(crop_of(IMAGE, Box(x, 0, x + 9, 9)) for x in (500, nan, inf))


@pytest.mark.parametrize(("min_ttc_s", "panels"), [(3.0, 2), (nan, 1)])
def test_the_range_plot_names_the_most_urgent_tracks(tmp_path, min_ttc_s, panels):
    tracks = [sighting("$car$", str(index), depth_m=50 - index) for index in range(30)]
    tracks += [sighting("_bus", "far", depth_m=90, min_ttc_s=min_ttc_s)]
    for name in "a.svg", "b.svg":
        save_range_plot(tmp_path / name, tracks, (0, 5), timed=True)
    text = (tmp_path / "a.svg").read_text()
    assert text == (tmp_path / "b.svg").read_text()
    assert (text.count('id="axes_'), "_bus #far" in text) == (panels, panels == 2)
    assert ("#29" in text, "#10" in text) == (True, False)
