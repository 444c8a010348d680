"""A real window on a virtual screen, with a real pointer."""

import os
import shutil
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(
    not (shutil.which("Xvfb") and shutil.which("xdotool")), reason="needs Xvfb and xdotool"
)

# Twice as wide as the 640 pixels that a window gets on this screen.
PICK = """
import numpy
from familiar_depth_ros.media.box_picker import pick_box
print(*pick_box(numpy.zeros((600, 1280, 3), "uint8"), "mug"))
"""
# PyAV is loaded, as when a lesson has a video: it brings its own copies of X's libraries.
PICK_CORNERS = """
import av, numpy
from familiar_depth_ros.templates.corner_picker import pick_corners
image = numpy.zeros((240, 320, 3), "uint8")
image[50:200, 100:220] = 200
print(*pick_corners(image, "mug", 0.12, 0.15, None).round().astype(int).ravel())
"""


@pytest.fixture(scope="module")
def screen():
    command = [
        "Xvfb",
        "-displayfd",
        "1",
        "-nolisten",
        "tcp",
        "-noreset",
        "-screen",
        "0",
        "800x600x24",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield {**os.environ, "DISPLAY": f":{server.stdout.readline().strip()}"}
        server.terminate()


def pick(screen, actions, last_key, code=PICK):
    with subprocess.Popen(
        [sys.executable, "-c", code], env=screen, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as window:
        try:
            script = f"xdotool search --sync --onlyvisible --name Teach sleep 0.3 {actions}"
            subprocess.run(script.split(), env=screen, check=True, timeout=60)
            subprocess.run(["xdotool", "key", last_key], env=screen, check=True, timeout=60)
            return window.communicate(timeout=60)
        finally:
            window.kill()


def drag(start, end):
    return f"mousemove -w %1 {start} mousedown 1 mousemove -w %1 {end} mouseup 1"


def test_the_last_drag_counts_in_the_photos_pixels(screen):
    out, _ = pick(screen, f"{drag('5 5', '50 50')} {drag('300 200', '100 40')}", "Return")
    assert out == b"200 80 600 400\n"


def test_enter_needs_a_box_and_escape_gives_up(screen):
    _, err = pick(screen, f"{drag('5 5', '5 5')} key Return", "Escape")
    assert b"no box was chosen" in err


def test_clicks_snap_to_the_edges_and_a_dragged_corner_stays(screen):
    first, wrong, *rest = (
        f"mousemove -w %1 {place} click 1"
        for place in ("102 48", "10 10", "218 52", "222 198", "98 202")
    )
    clicks = " ".join([first, "key Return", wrong, "key BackSpace", *rest])
    out, _ = pick(screen, f"{clicks} {drag('100 200', '104 196')}", "Return", PICK_CORNERS)
    assert out == b"100 50 220 50 220 200 104 196\n"
