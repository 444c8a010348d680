"""Results out, in the format that a path's extension names.

Each file appears whole or not at all, and a failure leaves an older one as it was. Only an earlier
output is replaced.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import count
from os import PathLike
from pathlib import Path

from ..detection import Detection
from ..errors import MediaError
from ..support.arrays import Image
from ..support.atomic import atomic_write, writing
from ..support.ownership import not_ours, signed_write
from .formats import VIDEO_CODECS, is_picture
from .frames import DEFAULT_RATE_HZ, InputFrame, Write
from .images import IMAGE_SUFFIXES, encode_image
from .spreadsheets import format_lines
from .tables import COLUMNS, format_rows, is_results

WriteText = Callable[[str], None]

_FORMATS = ".csv, .mp4, .gif, .png, .jpg, .mcap or .db3, or name a folder"


@contextmanager
def open_output(
    path: str | PathLike[str],
    rate_hz: float = DEFAULT_RATE_HZ,
    *,
    single_frame: bool = False,
    folder_is_bag: bool = False,
    depth_map: bool = False,
) -> Iterator[Write]:
    """Yield a function that takes each frame with its detections.

    Args:
        path: Without an extension, a folder of annotated pictures, or a bag if `folder_is_bag`.
        rate_hz: Of a video or GIF.
        single_frame: A picture is written to `path` itself, and not to numbered files beside it.
        depth_map: Draw boxes shaded by distance.
    """
    is_folder, path = str(path).endswith("/"), Path(path)
    suffix = "" if is_folder or path.is_dir() else path.suffix.lower()
    output: AbstractContextManager[Write]
    if suffix == ".csv":
        output = _table(path)
    elif suffix in (".mcap", ".db3") or (not suffix and folder_is_bag):
        from .bag_output import bag_file, bag_folder

        output = bag_file(path) if suffix else bag_folder(path)
    elif suffix in ("", ".gif", *VIDEO_CODECS, *IMAGE_SUFFIXES):
        output = _drawings(path, suffix, rate_hz, single_frame, depth_map)
    else:
        raise MediaError(f"{path}: cannot write {suffix} files; use {_FORMATS}")
    with writing(path), output as write:
        yield write


def is_table(name: str) -> bool:
    return name.lower().endswith(".csv")


def table_file(path: Path) -> AbstractContextManager[WriteText]:
    """A file for a table of results, which replaces no other kind of file."""
    if path.is_file() and path.stat().st_size and not is_results(path):
        raise not_ours(path)
    return _text_file(path, atomic_write(path))


def report_file(path: Path) -> AbstractContextManager[WriteText]:
    """A file for an HTML page, which replaces only an earlier one."""
    return _text_file(path, signed_write(path))


@contextmanager
def _text_file(path: Path, replacing: AbstractContextManager[Path]) -> Iterator[WriteText]:
    def write(text: str) -> None:
        with writing(path):  # Several files may be open, and the error is to name this one.
            file.write(text)

    with (
        writing(path),
        replacing as temporary,
        temporary.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        yield write


@contextmanager
def _table(path: Path) -> Iterator[Write]:
    with table_file(path) as write_text:
        write_text(format_lines([COLUMNS]))
        yield lambda frame, detections: write_text(format_rows(frame.name, detections))


@contextmanager
def _drawings(
    path: Path, suffix: str, rate_hz: float, single_frame: bool, depth_map: bool
) -> Iterator[Write]:
    from ..drawing.overlay import draw_detections
    from . import animations

    def drawn(frame: InputFrame, detections: Sequence[Detection]) -> Image:
        return draw_detections(frame.image, detections, depth_map, camera=frame.camera)

    if suffix == ".gif" or suffix in VIDEO_CODECS:
        with (animations.gif if suffix == ".gif" else animations.video)(path, rate_hz) as add:
            yield lambda frame, found: add(drawn(frame, found))
        return
    numbers = count()

    def write(frame: InputFrame, detections: Sequence[Detection]) -> None:
        if not suffix:
            name = frame.name.replace("/", "_")
            target = path / (name if is_picture(Path(name)) else f"{name}.jpg")
        else:
            target = path if single_frame else path.with_stem(f"{path.stem}_{next(numbers):06d}")
        with writing(target), signed_write(target) as temporary:
            temporary.write_bytes(encode_image(drawn(frame, detections), target))

    yield write
