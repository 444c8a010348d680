"""Many recordings searched in one run, in this process or on a `concurrent.futures` executor."""

from .executors import cluster, processes
from .inputs import InputOptions
from .methods import Detecting, Method, Ranging, Rescoring
from .outputs import Outputs
from .proposals import with_proposals
from .results import Result
from .search import Summary, search
from .tree import Recording, find_recordings

__all__ = [
    "Detecting",
    "InputOptions",
    "Method",
    "Outputs",
    "Ranging",
    "Recording",
    "Rescoring",
    "Result",
    "Summary",
    "cluster",
    "find_recordings",
    "processes",
    "search",
    "with_proposals",
]
