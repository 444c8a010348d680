"""The manual's examples run, and the commands take what it says that they take."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from familiar_depth_ros import read_map
from familiar_depth_ros.cli.parser import build_parser
from familiar_depth_ros.media.formats import VIDEO_CODECS
from familiar_depth_ros.settings import (
    DetectorSettings,
    MapSettings,
    RangerSettings,
    RescorerSettings,
)

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    text = (DOCS / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize(
    ("command", "group"),
    [
        ("detect", DetectorSettings),
        ("detect", RescorerSettings),
        ("range", RangerSettings),
        ("map", MapSettings),
    ],
)
def test_commands_take_every_setting(command, group):
    (subparsers,) = build_parser()._subparsers._group_actions
    taken = {action.dest for action in subparsers.choices[command]._actions}
    assert taken >= {name for name, _ in group.declared()}


def test_the_video_formats_are_listed():
    page = (DOCS / "reference" / "commands.md").read_text(encoding="utf-8")
    assert [name for name in VIDEO_CODECS if f"`{name}`" not in page] == []


def test_the_examples_run(command, capfd):
    for line in blocks("recordings.md", "sh")[0].splitlines():
        program, *arguments = shlex.split(line)
        if program == "python3":
            subprocess.run([sys.executable, *arguments], check=True)
        else:
            assert command(*arguments).status == 0
    exec("".join(blocks("reference/python.md", "python")), {})
    assert len(re.findall(r"#\S+ at \d\.\d\d ± ", capfd.readouterr().out)) == 4
    assert len(read_map("map.yaml").objects) == 4
    assert {"found.mkv", "found.gif", "plots.png"} <= {path.name for path in Path().iterdir()}
