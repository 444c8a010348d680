"""Close-ups: what a virtual camera sees that is aimed at a solid and zoomed until that fills it.

Frames and templates are compared as close-ups, in which lens, size and place no longer matter.
"""

import cv2
import numpy as np

from ..alignment.frame import Frame
from ..alignment.pyramid import TO_OPPONENT
from ..geometry.virtual_camera import VirtualCamera
from ..objects import Template
from ..support.arrays import Flags, Floats, Image

SIDE_PX = 112
RADIUS_PX = 42
"""Of the ball around the solid. The rest is room for a wrong start, and shows the background."""

_MIN_FILL = 0.75
"""Of `RADIUS_PX`. A smaller solid is blurred more than its views were."""


def aimed_at(centre_m: Floats, radius_m: float) -> VirtualCamera:
    """The close-up's camera for a ball in the real camera's optical frame."""
    focal_px = RADIUS_PX * float(np.sqrt(centre_m @ centre_m)) / radius_m
    return VirtualCamera.looking_at(centre_m[:2] / centre_m[2], focal_px, (SIDE_PX, SIDE_PX))


def zoomed(aim: VirtualCamera, zoom: int) -> VirtualCamera:
    """The same picture with `zoom` times as many pixels each way."""
    side_px = zoom * SIDE_PX
    return VirtualCamera(aim.rotation, zoom * aim.focal_px, (side_px / 2,) * 2, (side_px,) * 2)


def holds(aim: VirtualCamera, centre_m: Floats, radius_m: float) -> bool:
    """Whether a ball in a close-up's own frame is all in its picture, and not far too small."""
    x, y, z = centre_m.tolist()
    radius_px, aside_px = (aim.focal_px * each / z for each in (radius_m, max(abs(x), abs(y))))
    return bool(_MIN_FILL * RADIUS_PX < radius_px < SIDE_PX / 2 - aside_px)


def of_frame(frame: Frame, aim: VirtualCamera) -> Image:
    """The BGRA close-up of a frame, from the smallest level that has all of its detail."""
    assert frame.camera
    step_px = frame.camera.fx_px / aim.focal_px
    return frame.look_at(aim, min(int(np.log2(max(1.3 * step_px, 1))), frame.last_level))


def of_view(view: Template, aim: VirtualCamera) -> tuple[Image, Flags]:
    """The BGR close-up of a template that has a camera matrix, and that of its silhouette."""
    matrix = view.camera_matrix
    assert matrix is not None
    sources = aim.sources(lambda rays: rays * matrix[0, 0] + matrix[:2, 2])
    image, mask = view.image, view.silhouette * np.uint8(255)
    if (step_px := matrix[0, 0] / aim.focal_px) > 1:
        image = cv2.GaussianBlur(image, (0, 0), 0.4 * step_px)
    closeup = cv2.remap(image, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return closeup, cv2.remap(mask, sources, None, cv2.INTER_LINEAR) > 127


def opponent(image: Image, blur_px: float, in_colour: bool = True) -> Floats:
    """A BGR or BGRA image in blurred opponent colours. In place of alpha it has zeros."""
    mix = np.zeros((image.shape[2],) * 2, np.float32)  # OpenCV is quickest with a square one.
    planes = 3 if in_colour else 1
    mix[:planes, :3] = TO_OPPONENT[:planes]
    colours = cv2.transform(image.astype(np.float32), mix)
    return cv2.GaussianBlur(colours, (2 * round(2 * blur_px) + 1,) * 2, blur_px)
