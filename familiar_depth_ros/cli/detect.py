"""`familiar-depth detect`."""

from argparse import Namespace

from ..batch import Detecting, find_recordings
from ..model import Model
from ..settings import DetectorSettings, RescorerSettings
from .options.shared import settings_from
from .searching import run_search


def run(arguments: Namespace) -> None:
    recordings = find_recordings(*arguments.inputs)
    settings = settings_from(arguments, DetectorSettings)
    rescoring = settings_from(arguments, RescorerSettings)
    model = Model.load(arguments.model)
    run_search(
        arguments, recordings, Detecting(model, settings, rescoring if arguments.rescore else None)
    )
