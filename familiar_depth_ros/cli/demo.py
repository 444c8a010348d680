"""`familiar-depth demo`."""

from argparse import Namespace

from ..drawing.plots import check_plot_name
from ..nodes.clients.processes import stay_on_this_host
from .ros import nodes_module


def run(arguments: Namespace) -> int:
    if arguments.plot:
        check_plot_name(arguments.plot)
    stay_on_this_host()
    return nodes_module("demo", "the demo").run_demo(arguments.output, arguments.plot)
