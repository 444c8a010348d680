"""`familiar-depth compile`: all kernels ahead of time, for a system image."""

import os
import signal
import subprocess
import sys
from argparse import Namespace

from ..errors import FamiliarDepthError, SettingError

# LLVM answers an unknown name only with a line on stderr, or by ending the process.
_PROBE = """
import sys
from llvmlite import binding as llvm
llvm.initialize_native_target()
llvm.Target.from_default_triple().create_target_machine(cpu=sys.argv[1])
"""


def run(arguments: Namespace) -> int:
    """Numba takes its processor from the environment at import, so another process compiles."""
    cpu, environment = arguments.cpu, dict(os.environ)
    if cpu:
        probe = subprocess.run([sys.executable, "-c", _PROBE, cpu], capture_output=True)
        if probe.returncode or probe.stderr:
            raise SettingError(
                f"Numba knows no processor {cpu!r} of this architecture: "
                "`numba -s` on the robot gives its CPU Name"
            )
        environment.update(NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES="")
    command = [sys.executable, "-m", "familiar_depth_ros.cli.precompiling"]
    status = subprocess.run(command, env=environment).returncode
    if status == -signal.SIGILL:
        raise FamiliarDepthError(
            f"this machine cannot run code for {cpu}, which compiling needs: use one that can"
        )
    return 1 if status else 0
