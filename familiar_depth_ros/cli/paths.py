"""The files that a command reads, and checks that it writes over none of them."""

import re
from argparse import Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..errors import MediaError
from ..geometry.camera import Camera
from ..media.formats import BAG_METADATA, is_picture
from ..media.sources import Source, open_source

_NUMBERED = re.compile(r".+_\d{6}")


def open_input(path: Path, arguments: Namespace) -> Source:
    """The input, with the options for bags and calibration applied."""
    info_topic = "" if arguments.camera else arguments.info_topic
    return calibrated(open_source(path, None, arguments.topic, info_topic), arguments)


def calibrated(source: Source, arguments: Namespace) -> Source:
    """`source` with `--camera` and `--rectified` applied."""
    if arguments.rectified is not None:
        source.rectified = arguments.rectified
    if arguments.camera:
        source.camera = Camera.load(arguments.camera, source.rectified)
    return source


def check_outputs(outputs: Sequence[Path], inputs: Iterable[Path | None]) -> None:
    """Refuse an output that is an input, another output, or would mix with an input's files."""
    targets = [output.resolve() for output in outputs]
    sources = {path.resolve() for path in inputs if path}
    sources |= {source.parent for source in sources if source.name == BAG_METADATA}
    # `-o a.png` writes a_000000.png and so on.
    numbered = [each for each in sources if is_picture(each) and _NUMBERED.fullmatch(each.stem)]
    if len(numbered) > 1:
        sources |= {each.with_stem(each.stem.rpartition("_")[0]) for each in numbered}
    picture_folders = {source.parent for source in sources if is_picture(source)}
    for output, target in zip(outputs, targets, strict=True):
        if targets.count(target) > 1:
            raise MediaError(f"{output}: two outputs have this name")
        if target in sources or target in picture_folders:
            raise MediaError(f"{output}: writing there would overwrite an input")
        if target.parent in sources and target.suffix.lower() != ".csv":
            raise MediaError(f"{output}: only a .csv may be written into an input's folder")
