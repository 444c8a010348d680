"""Letting the user click a face's corners, and showing the face straightened before it is kept."""

from contextlib import suppress
from typing import Any

import cv2
import numpy as np

from ..errors import MediaError, TemplateError
from ..geometry.camera import Camera
from ..media.picture_window import MARK_COLOUR, PictureWindow, picture_window
from ..support.arrays import Floats, Image
from .views import snapped, straightened, view_of_face

_CORNERS = "top left", "top right", "bottom right", "bottom left"
_PREVIEW_PX, _MARGIN_PX = 280, 10
_MARK_PX, _GRIP_PX = 5, 12


def pick_corners(
    image: Image, name: str, width_m: float | None, height_m: float | None, camera: Camera | None
) -> Floats:
    """(4, 2): the corners that the user clicks and confirms with Enter, snapped to the edges.

    Raises `MediaError` if there is no screen, or if the user gives up.
    """
    option, beside_px = "--corners X Y X Y X Y X Y", _PREVIEW_PX + 2 * _MARGIN_PX
    with picture_window(image, f"Teach {name}", option, beside_px) as window:
        picker = _CornerPicker(window, image, (width_m, height_m), camera)
        window.root.mainloop()
    if not picker.is_accepted:
        raise MediaError("no corners were chosen, so nothing was taught")
    return picker.corners_px


class _CornerPicker:
    """The fourth click snaps all corners. One that is dragged afterwards stays where it is put."""

    def __init__(
        self,
        window: PictureWindow,
        image: Image,
        size_m: tuple[float | None, float | None],
        camera: Camera | None,
    ) -> None:
        self.corners_px, self.is_accepted = np.empty((0, 2)), False
        self._window, self._image, self._size_m, self._camera = window, image, size_m, camera
        self._held: int | None = None
        self._is_usable = False
        window.canvas.bind("<ButtonPress-1>", self._press)
        window.canvas.bind("<B1-Motion>", self._drag)
        window.canvas.bind("<ButtonRelease-1>", lambda _: self._update())
        window.root.bind("<BackSpace>", self._take_back)
        window.on_enter(self._accept)
        self._update()

    def _press(self, event: Any) -> None:
        self._window.canvas.focus_force()
        self._held = None
        if len(self.corners_px) == len(_CORNERS):
            marks = np.reshape(self._window.on_screen(self.corners_px), (-1, 2))
            distances_px = np.hypot(*(marks - (event.x, event.y)).T)
            if distances_px.min() <= _GRIP_PX:
                self._held = int(distances_px.argmin())
            return
        self.corners_px = np.vstack([self.corners_px, self._window.point(event)])
        if len(self.corners_px) == len(_CORNERS):
            with suppress(TemplateError):  # `_update` tells the user.
                moved = snapped(self._image, self.corners_px, self._camera)
                self.corners_px = np.clip(moved, 0, self._image.shape[1::-1])

    def _drag(self, event: Any) -> None:
        if self._held is not None:
            self.corners_px[self._held] = self._window.point(event)
            self._draw_marks()

    def _take_back(self, _event: Any) -> None:
        self.corners_px, self._held = self.corners_px[:-1], None
        self._update()

    def _accept(self) -> None:
        if self._is_usable:
            self.is_accepted = True
            self._window.root.quit()

    def _update(self) -> None:
        window, self._is_usable = self._window, False
        self._draw_marks()
        window.canvas.delete("preview")
        if (count := len(self.corners_px)) < len(_CORNERS):
            window.advise(
                f"Click the face's {_CORNERS[count]} corner, as its print reads.\n"
                "Backspace takes a click back, Esc cancels."
            )
            return
        try:
            view = view_of_face(self._image, self.corners_px, *self._size_m, self._camera)
        except TemplateError as error:
            window.advise(f"Not usable: {error}. Backspace takes a click back.")
            return
        face = straightened(view)
        room_px = max(min(_PREVIEW_PX, window.size_px[1] - 2 * _MARGIN_PX), 1)
        size_px = [max(side * room_px // max(face.shape), 1) for side in face.shape[1::-1]]
        face = cv2.resize(face, size_px, interpolation=cv2.INTER_AREA)
        window.show("preview", face, window.size_px[0] + _MARGIN_PX, _MARGIN_PX)
        window.advise(
            f"This is {view.summary()}.\nEnter keeps it. Drag a corner to move it. Esc cancels."
        )
        self._is_usable = True

    def _draw_marks(self) -> None:
        canvas, points = self._window.canvas, self._window.on_screen(self.corners_px)
        canvas.delete("marks")
        if len(self.corners_px) > 1:
            closing = points[:2] * (len(self.corners_px) == len(_CORNERS))
            canvas.create_line(*points, *closing, fill=MARK_COLOUR, tags="marks")
        for x, y in zip(points[::2], points[1::2], strict=True):
            ring = x - _MARK_PX, y - _MARK_PX, x + _MARK_PX, y + _MARK_PX
            canvas.create_oval(*ring, outline=MARK_COLOUR, width=2, tags="marks")
