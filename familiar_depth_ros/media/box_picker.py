"""A window in which the user drags a box. It is Tk's, since OpenCV often comes without windows."""

from typing import Any

import cv2

from ..errors import MediaError
from ..geometry.boxes import Box
from ..support.arrays import Image

_SHARE_OF_SCREEN = 0.8
_SMALLEST_DRAG_PX = 4


def pick_box(image: Image, title: str) -> Box:
    """The box that the user drags and confirms with Enter, in the image's pixels.

    Raises `MediaError` if there is no screen, or if the user gives up.
    """
    try:
        import tkinter
    except ImportError as error:
        raise MediaError("dragging a box needs Tk: install python3-tk, or give --box") from error
    try:
        window = tkinter.Tk()
    except tkinter.TclError as error:
        raise MediaError("there is no screen to drag a box on: give --box X0 Y0 X1 Y1") from error
    try:
        window.title(f"Teach {title}")
        window.resizable(False, False)
        picker = _Picker(tkinter, window, image)
        tkinter.Label(
            window,
            text="Drag a tight box around the object. Enter accepts it, Esc cancels.",
            pady=6,
        ).pack()
        window.mainloop()
    finally:
        window.destroy()
    if picker.accepted is None:
        raise MediaError("no box was chosen, so nothing was taught")
    return picker.accepted


class _Picker:
    """The picture, shrunk to fit the screen, and the box on it."""

    def __init__(self, tkinter: Any, window: Any, image: Image) -> None:
        self.accepted: Box | None = None
        self._window = window
        self._start = self._end = (0, 0)
        height, width = image.shape[:2]
        room = min(window.winfo_screenwidth() / width, window.winfo_screenheight() / height)
        scale = min(_SHARE_OF_SCREEN * room, 1.0)
        self._size = max(round(width * scale), 1), max(round(height * scale), 1)
        self._steps = width / self._size[0], height / self._size[1]
        shown = cv2.resize(image, self._size, interpolation=cv2.INTER_AREA)
        encoded = cv2.imencode(".ppm" if shown.ndim == 3 else ".pgm", shown)[1].tobytes()
        self._photo = tkinter.PhotoImage(master=window, data=encoded)
        self._canvas = canvas = tkinter.Canvas(
            window, width=self._size[0], height=self._size[1], highlightthickness=0, cursor="cross"
        )
        canvas.pack()
        canvas.create_image(0, 0, image=self._photo, anchor="nw")
        self._outline = canvas.create_rectangle(-9, -9, -9, -9, outline="#00ff80", width=2)
        canvas.bind("<ButtonPress-1>", self._press)
        canvas.bind("<B1-Motion>", self._drag)
        for key in ("<Return>", "<KP_Enter>"):
            window.bind(key, self._accept)
        window.bind("<Escape>", lambda _: window.quit())
        window.protocol("WM_DELETE_WINDOW", window.quit)
        self._let_signals_in()

    def _let_signals_in(self) -> None:
        # Python handles Ctrl-C only when Tk calls back.
        self._window.after(100, self._let_signals_in)

    def _press(self, event: Any) -> None:
        self._canvas.focus_force()
        self._start = event.x, event.y
        self._drag(event)

    def _drag(self, event: Any) -> None:
        self._end = min(max(event.x, 0), self._size[0]), min(max(event.y, 0), self._size[1])
        self._canvas.coords(self._outline, *self._start, *self._end)

    def _accept(self, _event: Any) -> None:
        (x0, x1), (y0, y1) = map(sorted, zip(self._start, self._end, strict=True))
        if min(x1 - x0, y1 - y0) >= _SMALLEST_DRAG_PX:
            across, down = self._steps
            self.accepted = Box(*map(round, (x0 * across, y0 * down, x1 * across, y1 * down)))
            self._window.quit()
