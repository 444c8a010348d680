"""`familiar-depth rescore`."""

from argparse import Namespace

from ..batch import Rescoring, find_recordings, with_proposals
from ..model import Model
from ..settings import BoxSettings, RescorerSettings
from .options.shared import settings_from
from .searching import run_search


def run(arguments: Namespace) -> None:
    recordings = with_proposals(find_recordings(*arguments.inputs), arguments.proposals)
    settings = settings_from(arguments, RescorerSettings), settings_from(arguments, BoxSettings)
    method = Rescoring(Model.load(arguments.model), *settings)
    run_search(arguments, recordings, method)
