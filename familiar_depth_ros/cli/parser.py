"""The parser of all commands."""

from argparse import ArgumentParser
from pathlib import Path
from typing import NoReturn

from .options import searching, teaching

PROGRAM = "familiar-depth"


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")


def build_parser() -> ArgumentParser:
    """The parser of all commands; `command` names the module that runs the chosen one."""
    parser = _Parser(
        prog=PROGRAM,
        description="Find objects that were shown in a few photos, and say how far away they are.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, declare, summary in (
        *teaching.COMMANDS,
        *searching.COMMANDS,
        ("demo", _demo, "run the nodes on a rendered scene"),
        ("compile", _compile, "compile everything now, as for a system image"),
    ):
        declare(commands.add_parser(name, help=summary, description=f"{summary.capitalize()}."))
    return parser


def _compile(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--cpu",
        metavar="NAME",
        help="the robot's processor, such as cortex-a72 or x86-64-v3 (default: this machine's)",
    )


def _demo(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("out/demo.gif"),
        metavar="OUT",
        help="the annotated animation (default: out/demo.gif)",
    )
    parser.add_argument("--plot", type=Path, help="also map the scene, and draw that from above")
