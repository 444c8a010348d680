"""Write the tables of docs/reference/, and config/defaults.yaml, from the code. Needs ROS.

A page marks each generated part with `<!-- begin NAME -->` and `<!-- end -->`, where NAME is a key
of `PARTS`. Words that the code does not hold come from docs/reference/meanings.yaml.
"""

import inspect
import json
import re
import textwrap
from argparse import SUPPRESS, Action, ArgumentParser
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml

import familiar_depth_ros
from familiar_depth_ros import batch
from familiar_depth_ros.cli.parser import build_parser
from familiar_depth_ros.detection import PoseHypothesis
from familiar_depth_ros.evaluation import FIGURES
from familiar_depth_ros.mapping.localizer import Fix
from familiar_depth_ros.media.outputs import open_output
from familiar_depth_ros.media.sources import open_source
from familiar_depth_ros.media.tables import COLUMNS, SIGHTING_COLUMNS, WORLD_COLUMNS
from familiar_depth_ros.media.trajectories import read_trajectory
from familiar_depth_ros.nodes.main import NODES, node_class
from familiar_depth_ros.nodes.settings import LifecycleSettings
from familiar_depth_ros.ranging.sizes import SIZES
from familiar_depth_ros.settings import Setting
from familiar_depth_ros.templates.description import OBJECT_KEYS

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "docs" / "reference"
MEANINGS = yaml.safe_load((REFERENCE / "meanings.yaml").read_bytes())
LAUNCH_FILES = {
    path.name.removesuffix(".launch.xml"): path
    for path in sorted((ROOT / "launch").glob("*.xml"), key=lambda p: ("demo" in p.name, p))
}
DEFAULTS_HEAD = """\
# Every parameter at its default, written by docs/update_reference.py. Copy it, and keep what you
# change. Those that the launch files set are commented out, since a value here would come first.
"""


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (head, *rows)]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]])


def code(*names: str) -> str:
    return ", ".join(f"`{name}`" for name in names)


def explained(heading: str, part: str, names: Collection[str]) -> str:
    """The table of a part of meanings.yaml, which must explain exactly the code's `names`."""
    rows = [(keys.split(), meaning) for keys, meaning in MEANINGS[part].items()]
    if odd := {key for keys, _ in rows for key in keys} ^ set(names):
        raise SystemExit(f"the code and `{part}` in meanings.yaml differ in {sorted(odd)}")
    return table((heading, "Meaning"), ((code(*keys), meaning) for keys, meaning in rows))


def launch_files() -> str:
    texts = {path.name: path.read_text(encoding="utf-8") for path in LAUNCH_FILES.values()}
    rows = ((code(name), re.findall("<!-- (.*) -->", text)[0]) for name, text in texts.items())
    return table(("File", "What it starts"), rows)


def launch_arguments() -> str:
    """Each in the words of the first file that declares it, with any other file's own default."""
    declarations = defaultdict(dict)
    for file, path in LAUNCH_FILES.items():
        for argument in ElementTree.parse(path).findall("group/arg"):
            declarations[argument.get("name")][file] = argument
    rows = []
    for name, by_file in declarations.items():
        first = next(iter(by_file.values()))
        usual, values = launch_default(first), {f: launch_default(a) for f, a in by_file.items()}
        others = [f"{value} in {file}" for file, value in values.items() if value != usual]
        shown = "; ".join([usual, *others])
        rows.append((code(name), ", ".join(by_file), shown, first.get("description")))
    return table(("Argument", "Files", "Default", "Meaning"), rows)


def launch_default(argument: ElementTree.Element) -> str:
    if (default := argument.get("default")) is None:
        return "required"
    return "computed" if "$(eval" in default else code(default.rpartition(")/")[2] or '""')


def topics() -> str:
    """`test_node_interfaces.py` compares these with the graph of the running nodes."""
    sections = []
    for node in NODES:
        described = MEANINGS["nodes"][node]
        rows = [
            (role, code(name), code(kind), meaning)
            for role in ("subscribes", "publishes", "serves")
            for name, (kind, meaning) in described.get(role, {}).items()
        ]
        title = f"### `{node}` (executable `{described['executable']}`)"
        sections += title, table(("Role", "Name", "Type", "Content"), rows)
    return "\n\n".join(sections)


def parameters_of(node: str) -> Iterator[tuple[str, str, Setting]]:
    """Each parameter's name, its default as YAML, and its declaration."""
    for group in (*node_class(node).SETTINGS, LifecycleSettings()):
        for name, declared in group.declared():
            yield name, json.dumps(getattr(group, name)), declared


def allowed(declared: Setting) -> str:
    if declared.limits:
        return "{:g} to {:g}".format(*declared.limits)
    return ", ".join(declared.choices)


def parameters() -> str:
    owners = defaultdict(list)
    for node in NODES:
        for parameter in parameters_of(node):
            owners[parameter].append(node)
    rows = (
        (
            code(name),
            "all" if len(nodes) == len(NODES) else ", ".join(nodes),
            code(default),
            allowed(declared),
            declared.description,
        )
        for (name, default, declared), nodes in owners.items()
    )
    return table(("Parameter", "Nodes", "Default", "Range", "Meaning"), rows)


def defaults() -> str:
    """The commented parameter file."""
    set_by_launch = {
        element.get("name")
        for path in LAUNCH_FILES.values()
        for element in ElementTree.parse(path).iter()
        if element.tag in ("param", "set_parameter")
    }
    lines = []
    for node in NODES:
        lines += ["", f"/**/{node}:", "  ros__parameters:"]
        for name, default, declared in parameters_of(node):
            comment = declared.description + (f" ({span})" if (span := allowed(declared)) else "")
            lines += (f"    # {line}" for line in textwrap.wrap(comment, 94))
            lines.append(f"    {'# ' if name in set_by_launch else ''}{name}: {default}")
    return DEFAULTS_HEAD + "\n".join(lines) + "\n"


def command_parsers() -> dict[str, ArgumentParser]:
    """argparse has no public way to list what a parser holds."""
    (subparsers,) = build_parser()._subparsers._group_actions
    return subparsers.choices


def usage(action: Action) -> str:
    """An argument as it is typed, such as `--follow [INPUT]`."""
    value = action.metavar or action.dest.upper()
    if isinstance(value, tuple):
        value = " ".join(value)
    value = {0: "", "?": f"[{value}]", "+": f"{value}..."}.get(action.nargs, value)
    return f"{', '.join(action.option_strings)} {value}".strip()


def commands() -> str:
    rows = []
    for name, parser in command_parsers().items():
        needed = [each for each in parser._actions if each.required or not each.option_strings]
        typed = " ".join([name, *map(usage, needed)]).replace(", --output", "")
        rows.append((code(typed), parser.description))
    return table(("Command", "What it does"), rows)


def options() -> str:
    """One table for each heading of `--help`, without the settings, which have no default here."""
    groups = defaultdict(lambda: defaultdict(list))
    for name, parser in command_parsers().items():
        for group in parser._action_groups:
            title = "general" if group.title == "options" else group.title
            for action in group._group_actions:
                if action.option_strings and action.default != SUPPRESS:
                    groups[title][usage(action), action.help.replace("%%", "%")].append(name)
    sections = []
    for title, takers in groups.items():
        rows = ((code(typed), ", ".join(names), text) for (typed, text), names in takers.items())
        heading = f"### {title[0].upper()}{title[1:]}"
        sections += heading, table(("Option", "Commands", "Meaning"), rows)
    return "\n\n".join(sections)


def setting_options() -> str:
    rows = []
    for name, parser in command_parsers().items():
        flags = [each.option_strings[0] for each in parser._actions[1:] if each.default == SUPPRESS]
        if flags:
            rows.append((code(name), code(*flags)))
    return table(("Command", "Settings"), rows)


def figures() -> str:
    return table(("Figure", "Meaning"), ((code(name), text) for name, text in FIGURES.items()))


def sizes() -> str:
    rows = (
        (
            name,
            f"{size.height_m:g} ± {size.height_spread * 100:.0f} %",
            f"{size.width_m:g} ± {size.width_spread * 100:.0f} %",
            "round" if size.is_round else f"{size.length_m or ''}",
            size.stance.value,
            size.source,
        )
        for name, size in SIZES.items()
    )
    return table(("Class", "Height", "Width", "Length", "Stance", "Source"), rows)


def call(name: str, function: Any) -> str:
    """A call with its parameters' names; those in brackets are optional."""
    names = [
        each.name if each.default is each.empty else f"[{each.name}]"
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return code(f"{name}({', '.join(names)})")


def docstring(item: Any) -> str:
    """As Markdown: the entries of `Args`, `Attributes` and `Raises` become a list."""
    text = re.sub(r"\n {8,}", " ", inspect.getdoc(item))
    text = re.sub(r"^ {4}([\w, ]+):", lambda m: f"- {code(*m[1].split(', '))}:", text, flags=re.M)
    return re.sub(r"^(Args|Attributes|Raises):$", r"\1:\n", text, flags=re.M)


def api(items: Sequence[Any], with_members: bool = True) -> str:
    """Each function, and each class with its own documented methods and properties."""
    sections = []
    for item in items:
        sections.append(f"### {item.__name__}")
        if item not in (familiar_depth_ros.FamiliarDepthError, batch.Method):  # Base classes.
            sections.append(call(item.__name__, item))
        sections.append(docstring(item))
        if (base := getattr(item, "__base__", None)) in items:
            sections.append(f"It has all that a `{base.__name__}` has.")
        for name in vars(item) if with_members and inspect.isclass(item) else ():
            member, full_name = getattr(item, name, None), f"{item.__name__}.{name}"
            is_property = isinstance(member, property | cached_property)
            if name[0] != "_" and (is_property or inspect.isroutine(member)) and member.__doc__:
                label = code(full_name) if is_property else call(full_name, member)
                sections.append(f"**{label}**: {docstring(member)}")
    return "\n\n".join(sections)


def exported(module: Any) -> list[Any]:
    return [getattr(module, name) for name in module.__all__]


PARTS = {
    "launch files": launch_files,
    "launch arguments": launch_arguments,
    "topics": topics,
    "parameters": parameters,
    "commands": commands,
    "options": options,
    "settings": setting_options,
    "figures": figures,
    "columns": partial(explained, "Column", "columns", (*COLUMNS, *WORLD_COLUMNS)),
    "sightings": partial(explained, "Column", "sightings", SIGHTING_COLUMNS),
    "object keys": partial(explained, "Key", "object keys", OBJECT_KEYS),
    "sizes": sizes,
    "package": partial(api, [*exported(familiar_depth_ros), Fix, PoseHypothesis]),
    "media": partial(api, [open_source, open_output, read_trajectory]),
    "batch": partial(api, exported(batch), with_members=False),
}


def files() -> dict[Path, str]:
    """What each generated file should hold."""
    pages = {
        path: re.sub(
            r"<!-- begin (.+?) -->.*?<!-- end -->",
            lambda m: f"<!-- begin {m[1]} -->\n\n{PARTS[m[1]]()}\n\n<!-- end -->",
            path.read_text(encoding="utf-8"),
            flags=re.S,
        )
        for path in REFERENCE.glob("*.md")
    }
    return pages | {ROOT / "config" / "defaults.yaml": defaults()}


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, encoding="utf-8")
