import signal
import subprocess
import sys
import time

import pytest

from familiar_depth_ros.support.signals import exit_on


def turned_into_another_error():
    try:
        signal.raise_signal(signal.SIGTERM)
    except BaseException as error:
        raise SystemError from error


def dropped():
    class Finalised:
        def __del__(self):
            signal.raise_signal(signal.SIGTERM)

    Finalised()
    time.sleep(30)


@pytest.mark.parametrize("work", [turned_into_another_error, dropped])
def test_a_signal_ends_the_work_whatever_becomes_of_its_exception(work, capfd):
    handler = signal.getsignal(signal.SIGTERM)
    with pytest.raises(SystemExit, match="143"), exit_on(signal.SIGTERM):
        work()
    assert capfd.readouterr().err == ""
    assert signal.getsignal(signal.SIGTERM) == handler


INTERRUPTED_WHILE_A_THREAD_WORKS = """
import signal, sys, threading
from familiar_depth_ros.cli import main, train
from familiar_depth_ros.support.parallel import Future

def run(_):
    Future(threading.Event().wait)
    signal.raise_signal(signal.SIGINT)

train.run = run
sys.argv[1:] = "train", "templates", "-o", "model.npz"
main.main()
"""


def test_ctrl_c_does_not_wait_for_a_thread_that_is_compiling():
    done = subprocess.run([sys.executable, "-c", INTERRUPTED_WHILE_A_THREAD_WORKS], timeout=120)
    assert done.returncode == 130
