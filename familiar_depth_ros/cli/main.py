"""The entry point. It imports only the chosen command, so that `--help` answers at once."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from threading import Timer

from ..errors import FamiliarDepthError, SettingError
from ..support.libraries import configure_libraries
from ..support.signals import exit_on
from .parser import PROGRAM, build_parser

_EXIT_GRACE_S = 0.5


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name must not fail in any locale.
    try:
        with exit_on(signal.SIGINT, signal.SIGTERM):
            arguments = build_parser().parse_args(argv)
            configure_libraries()
            _spare_the_garbage_collector()
            command = import_module(f".{arguments.command}", __package__)
            from . import terminal  # Which `--help` need not wait for.

            with terminal.showing_the_log(), terminal.showing_compilation():
                status = command.run(arguments)
            sys.stdout.flush()
            return status or 0
    except SystemExit as ending:
        if argv is None and isinstance(ending.code, int) and ending.code > 128:
            # After a signal all is tidied up, but Python would wait for a thread that compiles.
            deadline = Timer(_EXIT_GRACE_S, os._exit, [ending.code])
            deadline.daemon = True
            deadline.start()
        raise
    except BrokenPipeError:
        # The reader, such as `head`, has had enough; keep Python's last flush from complaining.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (FamiliarDepthError, OSError) as error:
        print(f"{PROGRAM}: error: {error}", file=sys.stderr)
        return 2 if isinstance(error, SettingError) else 1


def _spare_the_garbage_collector() -> None:
    """Full collections over Numba's objects, at start and at exit, take a fifth of a training."""
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 1000)
    atexit.register(gc.freeze)
