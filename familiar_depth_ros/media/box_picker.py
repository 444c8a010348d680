"""Letting the user drag a box."""

from typing import Any

import numpy as np

from ..errors import MediaError
from ..geometry.boxes import Box
from ..support.arrays import Image
from .picture_window import MARK_COLOUR, PictureWindow, picture_window

_SMALLEST_DRAG_PX = 4


def pick_box(image: Image, name: str) -> Box:
    """The box that the user drags and confirms with Enter, in the image's pixels.

    Raises `MediaError` if there is no screen, or if the user gives up.
    """
    with picture_window(image, f"Teach {name}", "--box X0 Y0 X1 Y1") as window:
        picker = _BoxPicker(window)
        window.root.mainloop()
    if picker.accepted is None:
        raise MediaError("no box was chosen, so nothing was taught")
    return picker.accepted


class _BoxPicker:
    def __init__(self, window: PictureWindow) -> None:
        self.accepted: Box | None = None
        self._window, self._ends = window, np.zeros((2, 2))
        self._outline = window.canvas.create_rectangle(-9, -9, -9, -9, outline=MARK_COLOUR, width=2)
        window.advise("Drag a box around the object. Enter accepts it, Esc cancels.")
        window.canvas.bind("<ButtonPress-1>", self._press)
        window.canvas.bind("<B1-Motion>", self._drag)
        window.on_enter(self._accept)

    def _press(self, event: Any) -> None:
        self._window.canvas.focus_force()
        self._ends[0] = self._window.point(event)
        self._drag(event)

    def _drag(self, event: Any) -> None:
        self._ends[1] = self._window.point(event)
        self._window.canvas.coords(self._outline, *self._window.on_screen(self._ends))

    def _accept(self) -> None:
        box = Box(*map(round, np.sort(self._ends, axis=0).ravel()))
        if min(box.width, box.height) >= _SMALLEST_DRAG_PX:
            self.accepted = box
            self._window.root.quit()
