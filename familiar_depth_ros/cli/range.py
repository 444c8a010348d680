"""`familiar-depth range`."""

from argparse import Namespace
from math import nan

from ..errors import CameraError
from ..media.sizes import read_sizes
from ..media.tables import read_detections
from ..model import Model
from ..ranger import Ranger
from ..settings import RangerSettings
from .options.shared import settings_from
from .paths import open_input
from .streaming import Tally, frames_of, open_table
from .terminal import remark


def run(arguments: Namespace) -> None:
    source, proposals = open_input(arguments.input, arguments), read_detections(arguments.proposals)
    timed = source.consecutive or arguments.fps is not None
    if not source.consecutive:
        source.rate_hz = arguments.fps or source.rate_hz
    settings = settings_from(arguments, RangerSettings, track=source.consecutive)
    model = Model.load(arguments.model) if arguments.model else None
    ranger = Ranger(settings, model, read_sizes(arguments.sizes) if arguments.sizes else None)
    with open_table(arguments.output) as add_rows, frames_of(source, Tally()) as frames:
        for frame in frames:
            if frame.camera is None:
                raise CameraError(f"{source.path}: ranging needs a calibration; give --camera")
            image = frame.image if settings.track else None
            stamp_s = frame.stamp_ns / 1e9 if timed else None
            found = ranger.range(proposals.get(frame.name, []), frame.camera, image, stamp_s)
            add_rows(frame.name, found, time_s=nan if stamp_s is None else stamp_s)
    if ranger.warning:
        remark(f"warning: {ranger.warning}")
