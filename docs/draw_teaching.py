"""Draw the pictures of own-object.md into docs/images/. Needs Xvfb and xdotool for the window."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import PIL.ImageGrab

from familiar_depth_ros import Model
from familiar_depth_ros.demo.rendering import Placement
from familiar_depth_ros.demo.scene import Shot, on_table, placed, render
from familiar_depth_ros.drawing.contact_sheet import draw_contact_sheet
from familiar_depth_ros.media.frames import InputFrame
from familiar_depth_ros.media.images import write_image
from familiar_depth_ros.templates.views import view_of_box, view_of_face
from familiar_depth_ros.training.lessons import Lessons

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from rendered_solids import CAMERA, carton, front_corners_px, shoot

IMAGES = Path(__file__).with_name("images")
SLIPS_PX = np.array([[-1, 1], [2, 1], [2, 2], [1, 2]])


def clicked_window(shot: Shot, folder: Path) -> None:
    """The real window of `teach --width`, after four slightly careless clicks."""
    write_image(folder / "frame.png", shot.image)
    server = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1280x800x24"]
    teach = [sys.executable, "-m", "familiar_depth_ros.cli", "teach", "book", "--width", "0.18"]
    teach += ["--photo", "frame.png", "--focal-px", str(shot.camera.fx_px), "--templates", "book"]
    with subprocess.Popen(server, stdout=subprocess.PIPE, text=True) as screen:
        try:
            display = os.environ["DISPLAY"] = f":{screen.stdout.readline().strip()}"
            with subprocess.Popen(["timeout", "60", *teach], cwd=folder):
                find = "xdotool search --sync --onlyvisible --name Teach"
                corners = np.rint(shot.truth[0].corners_px + SLIPS_PX).astype(int)
                clicks = " ".join(f"mousemove -w %1 {x} {y} click 1" for x, y in corners)
                script = f"{find} sleep 1 {clicks} getwindowgeometry --shell"
                lines = subprocess.check_output(script.split(), text=True).split()
                place = {key: int(value) for key, value in (line.split("=") for line in lines)}
                time.sleep(3)
                x, y = place["X"], place["Y"]
                area = x, y, x + place["WIDTH"], y + place["HEIGHT"]
                picture = PIL.ImageGrab.grab(area, xdisplay=display)
                picture.save(IMAGES / "corners.jpg", quality=88, subsampling=0)
                subprocess.run(["xdotool", "key", "Return"], check=True)
        finally:
            screen.terminate()


def contact_sheet(folder: Path) -> None:
    """A carton that was turned once, and a tilted pack that was taught with a loose box."""
    lessons = Lessons(folder / "templates", folder / "model.npz")
    first = shoot(carton(), 0, 20, 0.45, turned=True)
    corners_px = front_corners_px(first.pose)
    lessons.teach("carton", view_of_face(first.image, corners_px, 0.12, None, CAMERA))
    turn = (shoot(carton(), angle, 20, 0.45, turned=True) for angle in range(0, 390, 3))
    frames = (InputFrame("", shot.image, camera=CAMERA) for shot in turn)
    print(lessons.follow("carton", frames, lambda *_: None))
    pack = render([placed("cat_food", (0, 0, 0.6), roll_deg=20)])
    lessons.teach("cat_food", view_of_box(pack.image, pack.truth[0].box.enlarged(1.3), 0.6, CAMERA))
    sheet = draw_contact_sheet(Model.load(folder / "model.npz").objects)
    cv2.imwrite(str(IMAGES / "views.jpg"), sheet, [cv2.IMWRITE_JPEG_QUALITY, 80])


def main() -> None:
    with TemporaryDirectory() as folder:
        book = on_table("space_book", -0.02, 0.62, yaw_deg=-35)
        items = [book, on_table("coffee_box", 0.4, 1.2, 14)]
        clicked_window(render(items, viewpoint=Placement(pitch_deg=-14)), Path(folder))
        contact_sheet(Path(folder))


if __name__ == "__main__":
    main()
