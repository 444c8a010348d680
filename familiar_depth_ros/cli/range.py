"""`familiar-depth range`."""

from argparse import Namespace

from ..batch import Ranging, find_recordings, with_proposals
from ..media.sizes import read_sizes
from ..model import Model
from ..settings import RangerSettings
from .options.shared import settings_from
from .searching import run_search


def run(arguments: Namespace) -> None:
    recordings = with_proposals(find_recordings(*arguments.inputs), arguments.proposals)
    method = Ranging(
        settings_from(arguments, RangerSettings),
        Model.load(arguments.model) if arguments.model else None,
        read_sizes(arguments.sizes) if arguments.sizes else None,
    )
    run_search(arguments, recordings, method)
