"""The content of `sensor_msgs/CameraInfo`. Topics, bags and files are all read into this."""

from typing import NamedTuple

from ..errors import CameraError

ROI_FIELDS = ("x_offset", "y_offset", "width", "height")
_WIDEST_BASELINE_M = 5.0  # Wider than any vehicle; a baseline in millimetres is wider still.


class CameraInfo(NamedTuple):
    """What the message says of the camera. Matrices are flat, row by row; zeros stand for none."""

    width: int
    height: int
    k: tuple[float, ...]
    d: tuple[float, ...] = ()
    p: tuple[float, ...] = (0.0,) * 12
    distortion_model: str = ""
    binning: tuple[int, int] = (0, 0)
    roi: tuple[int, ...] = (0, 0, 0, 0)

    @property
    def is_calibrated(self) -> bool:
        return self.k[0] != 0

    def matrix(self, rectified: bool) -> tuple[str, tuple[float, ...]]:
        """The name and the nine numbers of the matrix for raw images, K, or rectified ones, P."""
        p = self.p
        if rectified and p[0]:
            return "projection matrix", p[0:3] + p[4:7] + p[8:11]
        if rectified and any(self.d):
            raise CameraError(
                "the calibration has no projection matrix, which rectified images need"
            )
        return "camera matrix", self.k

    def region(self) -> tuple[int, int, int, int]:
        """The left, top, width and height of the images on the sensor, in unbinned pixels."""
        left, top, width, height = self.roi
        width, height = width or self.width, height or self.height
        if any(self.roi) and (left + width > self.width or top + height > self.height):
            raise CameraError(
                f"the ROI, {width}×{height} at ({left}, {top}), exceeds the calibration's "
                f"{self.width}×{self.height} pixels: whatever resized the images must scale it too"
            )
        return left, top, width, height

    def origin_m(self) -> tuple[float, float, float]:
        """The optical centre c of P = K' [I | -c]. For a horizontal pair, Tx = -fx' · baseline."""
        p = self.p
        if not (p[0] and p[5]):
            return 0.0, 0.0, 0.0
        x, y, z = (p[2] * p[11] - p[3]) / p[0], (p[6] * p[11] - p[7]) / p[5], -p[11]
        if (baseline_m := max(abs(x), abs(y), abs(z))) > _WIDEST_BASELINE_M:
            raise CameraError(
                f"the projection matrix's last column gives a stereo baseline of {baseline_m:.0f} "
                "m: Tx must be -fx times the baseline in metres"
            )
        return x + 0.0, y + 0.0, z + 0.0  # Without negative zeros.
