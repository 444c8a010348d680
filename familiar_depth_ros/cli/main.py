"""The entry point. It imports only the chosen command, so that `--help` answers at once."""

import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from ..errors import FamiliarDepthError
from ..libraries import configure_libraries
from .parser import PROGRAM, build_parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    previous_handler = signal.signal(signal.SIGTERM, exit_on_signal)
    try:
        arguments = build_parser().parse_args(argv)
        configure_libraries()
        status = import_module(f".{arguments.command}", __package__).run(arguments)
        sys.stdout.flush()
        return status or 0
    except FamiliarDepthError as error:
        print(f"{PROGRAM}: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # The reader, such as `head`, has had enough; keep Python's last flush from complaining.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    finally:
        signal.signal(signal.SIGTERM, previous_handler)


def exit_on_signal(number: int, _frame: object) -> None:
    """Unwind the stack, so that unfinished files are removed."""
    raise SystemExit(128 + number)
