"""docs/command-line.md, held to the code."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from familiar_depth_ros.cli.parser import build_parser
from familiar_depth_ros.evaluation import FIGURES
from familiar_depth_ros.media.formats import VIDEO_CODECS
from familiar_depth_ros.media.tables import COLUMNS
from familiar_depth_ros.settings import (
    DetectorSettings,
    MapSettings,
    RangerSettings,
    RescorerSettings,
)

PAGE = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text(encoding="utf-8")
GROUPS = {
    "detect": (DetectorSettings, RescorerSettings),
    "range": (RangerSettings,),
    "map": (MapSettings,),
}
SETTINGS = {
    command: {name for group in groups for name, _ in group.declared()}
    for command, groups in GROUPS.items()
}


def commands():
    """Each command's arguments."""
    (subparsers,) = build_parser()._subparsers._group_actions
    return {name: parser._actions for name, parser in subparsers.choices.items()}


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_each_option_is_listed_with_its_commands():
    takers = {}
    for name, actions in commands().items():
        assert f"| `{name}" in PAGE
        for action in actions:
            if action.option_strings and action.dest not in {"help"}.union(*SETTINGS.values()):
                option = next(each for each in action.option_strings if each.startswith("--"))
                takers.setdefault(option, set()).add(name)
    listed = re.findall(r"^\| `(--[a-z-]+)` \| (.*?) \|", PAGE, re.MULTILINE)
    assert {option: set(names.split(", ")) for option, names in listed} == takers


def test_commands_take_every_setting_and_no_other_option_is_mentioned():
    for command, settings in SETTINGS.items():
        assert {action.dest for action in commands()[command]} >= settings
    actions = [action for each in commands().values() for action in each]
    options = {option for action in actions for option in action.option_strings}
    assert set(re.findall(r"--[a-z][a-z-]+", PAGE)) <= options


def test_columns_figures_and_formats_are_listed():
    assert [name for name in (*COLUMNS, *FIGURES, *VIDEO_CODECS) if f"`{name}`" not in PAGE] == []


def test_the_examples_run(command, capfd):
    for line in "".join(blocks("sh")).splitlines():
        program, *arguments = shlex.split(line)
        if program == "python":
            subprocess.run([sys.executable, *arguments], check=True)
        else:
            assert command(*arguments).status == 0
    exec("".join(blocks("python")), {})
    assert len(re.findall(r"#\S+ at \d\.\d\d ± ", capfd.readouterr().out)) == 4
    assert {"found.mkv", "found.gif", "plots.png"} <= {path.name for path in Path().iterdir()}
