"""Which pixels move with the object: their points on its surface look alike in other keyframes."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..geometry.camera import Camera
from ..objects import Surface
from ..shape.closeups import opponent
from ..shape.rendering import render
from ..shape.sides import angles_between
from ..support.arrays import Flags, Floats
from .reconstruction import Keyframe

_PARTNERS = 12
_MAX_PARTNER_RAD = np.radians(60)
_STEP_PX, _BLUR_PX = 2, 2.0
"""Frames are compared at half their size, and so blurred that poses may be a little off."""
_DEPTH_SLACK = 0.1
"""In radii: a point that is so far behind what a partner sees there is hidden from it."""
_HUE_SLACK, _BRIGHTNESS_SLACK = 0.07, 0.4
"""In chromaticity and in log luma. A side grows much darker as it turns from the light."""


class Consistency:
    """A surface in the keyframes of a pinhole camera."""

    def __init__(self, surface: Surface, keyframes: Sequence[Keyframe], camera: Camera) -> None:
        self._surface, self._keyframes, self._camera = surface, keyframes, camera
        self._small = camera.resized((camera.width_px // _STEP_PX, camera.height_px // _STEP_PX))
        self._poses = np.array([frame.pose for frame in keyframes])

    def mask(self, frame: Keyframe) -> Flags:
        """The pixels that the surface covers."""
        return render(self._surface, frame.pose, self._camera.matrix, self._camera.size_px).mask

    def support(self, frame: Keyframe) -> Floats:
        """(height, width): the share of other keyframes that agree with each pixel of the `mask`.

        The partners are spread over the whole lesson, so that a hand is elsewhere in most.
        """
        seen = render(self._surface, frame.pose, self._small.matrix, self._small.size_px)
        rows, columns = np.nonzero(seen.mask)
        points = seen.points_m(rows, columns)
        own, _ = self._looks(frame, points)
        near = np.flatnonzero(angles_between(self._poses, frame.pose) < _MAX_PARTNER_RAD)
        others = [self._keyframes[each] for each in near if self._keyframes[each] is not frame]
        # One vote in favour leaves a pixel be that no partner sees.
        agreeing, voting = np.ones(len(points)), np.ones(len(points))
        for other in others[:: len(others) // _PARTNERS + 1]:
            looks, is_seen = self._looks(other, points)
            if is_seen.any():
                change = looks - own
                change -= np.median(change[is_seen], axis=0)
                is_alike = np.hypot(*change[:, 1:].T) < _HUE_SLACK
                agreeing += is_seen & is_alike & (abs(change[:, 0]) < _BRIGHTNESS_SLACK)
                voting += is_seen
        support = np.ones(seen.mask.shape, np.float32)
        support[rows, columns] = agreeing / voting
        return cv2.resize(cv2.erode(support, None), self._camera.size_px)

    def _looks(self, frame: Keyframe, points_m: Floats) -> tuple[Floats, Flags]:
        """(n, 3): the points' log luma and chromaticities in a keyframe, and which it shows."""
        small, moved = self._small, points_m @ frame.pose[:3, :3].T + frame.pose[:3, 3]
        pixels = np.nan_to_num(small.project(moved), nan=-1).astype(int)
        columns, rows = np.clip(pixels, 0, np.subtract(small.size_px, 1)).T
        depths_m = render(self._surface, frame.pose, small.matrix, small.size_px).depths_m
        is_seen = abs(moved[:, 2] - depths_m[rows, columns]) < _DEPTH_SLACK * self._surface.radius_m
        image = cv2.resize(frame.image, small.size_px, interpolation=cv2.INTER_AREA)
        colours = opponent(image, _BLUR_PX / _STEP_PX)[rows, columns]
        luma = colours[:, :1] + 30  # Dark colours are mostly noise.
        is_seen &= (columns == pixels[:, 0]) & (rows == pixels[:, 1])
        return np.hstack([np.log(luma), colours[:, 1:] / luma]), is_seen
