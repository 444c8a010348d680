"""From a command's options to the inputs that it reads."""

from argparse import Namespace
from dataclasses import fields
from pathlib import Path

from ..batch.inputs import InputOptions, open_recording
from ..batch.tree import Recording
from ..media.frames import Source


def input_options(arguments: Namespace) -> InputOptions:
    """Those that the command has, and that were given."""
    given = {each.name: getattr(arguments, each.name, None) for each in fields(InputOptions)}
    return InputOptions(**{name: value for name, value in given.items() if value is not None})


def open_input(path: Path, arguments: Namespace) -> Source:
    """One input, with the options for bags and calibration applied."""
    return open_recording(Recording(path, str(path), path.stem), input_options(arguments))
