from typing import NamedTuple

import pytest

from familiar_depth_ros.cli.main import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def command(capfd, tmp_path, monkeypatch):
    """Run `familiar-depth` in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as ending:
            status = ending.code
        return Outcome(status, *capfd.readouterr())

    return run


@pytest.fixture
def refusal(command):
    """Run a command that must fail with one line, and return that line."""

    def run(*arguments):
        status, _, err = command(*arguments)
        assert status != 0
        (line,) = err.splitlines()
        return line

    return run
