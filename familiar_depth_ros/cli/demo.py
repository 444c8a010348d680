"""`familiar-depth demo`."""

from argparse import Namespace

from .ros import nodes_module


def run(arguments: Namespace) -> int:
    return nodes_module("demo", "the demo").run_demo(arguments.output)
