"""A window in which the user marks a picture. It is Tk's, since OpenCV often comes without any."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cv2
import numpy as np

from ..errors import MediaError
from ..support.arrays import Floats, Image

MARK_COLOUR = "#00ff80"
_SHARE_OF_SCREEN = 0.8


@contextmanager
def picture_window(
    image: Image, title: str, option: str, beside_px: int = 0
) -> Iterator["PictureWindow"]:
    """Raises `MediaError` without a screen, naming the `option` that does without one."""
    try:
        import tkinter
    except ImportError as error:
        raise MediaError(f"the window needs Tk: install python3-tk, or give {option}") from error
    try:
        root = tkinter.Tk()
    except tkinter.TclError as error:
        raise MediaError(f"there is no screen to mark the object on: give {option}") from error
    try:
        root.title(title)
        root.resizable(False, False)
        yield PictureWindow(tkinter, root, image, beside_px)
    finally:
        root.destroy()


class PictureWindow:
    """The picture, shrunk to fit the screen, with a line of advice under it. Esc closes it.

    Attributes:
        root: Tk's window, for keys; `root.quit()` ends `root.mainloop()`.
        canvas: Holds the picture, and `beside_px` more to its right.
        size_px: Of the picture on the screen.
    """

    def __init__(self, tkinter: Any, root: Any, image: Image, beside_px: int) -> None:
        self._tkinter, self.root = tkinter, root
        height, width = image.shape[:2]
        across = (_SHARE_OF_SCREEN * root.winfo_screenwidth() - beside_px) / width
        scale = min(across, _SHARE_OF_SCREEN * root.winfo_screenheight() / height, 1.0)
        self.size_px = max(round(width * scale), 1), max(round(height * scale), 1)
        self._steps = np.divide((width, height), self.size_px)
        whole_px = self.size_px[0] + beside_px
        self.canvas = tkinter.Canvas(
            root, width=whole_px, height=self.size_px[1], highlightthickness=0, cursor="cross"
        )
        self.canvas.pack()
        self._advice = tkinter.Label(root, pady=6, height=2, wraplength=max(whole_px, 400))
        self._advice.pack()
        self._pictures: dict[str, Any] = {}
        self.show("picture", cv2.resize(image, self.size_px, interpolation=cv2.INTER_AREA))
        root.bind("<Escape>", lambda _: root.quit())
        root.protocol("WM_DELETE_WINDOW", root.quit)
        self._let_signals_in()

    def show(self, tag: str, image: Image, left_px: int = 0, top_px: int = 0) -> None:
        """Put an image on the canvas, until `canvas.delete(tag)`."""
        encoded = cv2.imencode(".ppm" if image.ndim == 3 else ".pgm", image)[1].tobytes()
        self._pictures[tag] = self._tkinter.PhotoImage(master=self.root, data=encoded)
        self.canvas.create_image(left_px, top_px, image=self._pictures[tag], anchor="nw", tags=tag)

    def advise(self, text: str) -> None:
        self._advice.configure(text=text)

    def on_enter(self, action: Any) -> None:
        for key in ("<Return>", "<KP_Enter>"):
            self.root.bind(key, lambda _: action())

    def point(self, event: Any) -> Floats:
        """(2,): where the mouse is in the image's pixels, held inside it."""
        return np.clip((event.x, event.y), 0, self.size_px) * self._steps

    def on_screen(self, points: Floats) -> list[float]:
        """The canvas's x, y, x, y, … of (n, 2) points of the image."""
        return list((points / self._steps).ravel())

    def _let_signals_in(self) -> None:
        # Python handles Ctrl-C only when Tk calls back.
        self.root.after(100, self._let_signals_in)
