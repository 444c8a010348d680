import signal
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
