"""How a program of ours sets up the numerical libraries. The Python API leaves them as they are."""

import os
import warnings

_DEFAULTS = {
    # The libraries' own threads only compete with ours, and spin while they wait.
    "OPENCV_FOR_THREADS_NUM": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    # OpenCV would add its own lines to our one-line errors.
    "OPENCV_LOG_LEVEL": "SILENT",
}


def configure_libraries() -> None:
    """Set what the user has not set. It takes effect only before NumPy and OpenCV are imported."""
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    # Pillow warns of huge images, which we refuse in one line, and of flawed EXIF tags.
    warnings.filterwarnings("ignore", module=r"PIL\.(Image|TiffImagePlugin)$")
