"""Adding photos' entries to `object.yaml` without changing a character that the user wrote."""

import codecs
import re
from collections.abc import Mapping, Sequence
from math import inf
from pathlib import Path
from typing import Any

import yaml

from ..errors import TemplateError
from ..media.yaml_files import TextLoader, parse_yaml

_ENCODINGS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def with_entries(content: bytes, path: Path, entries: Mapping[str, Mapping[str, Any]]) -> bytes:
    """The valid file `content` with more entries under `images`, or `TemplateError`.

    Loading and dumping would drop the comments, so the entries are inserted as text.
    """
    encoding = _ENCODINGS.get(content[:2], "utf-8")
    text = content.decode(encoding)
    lines = [
        yaml.safe_dump(
            {name: dict(keys)}, default_flow_style=True, sort_keys=False, width=inf
        ).strip()[1:-1]
        for name, keys in entries.items()
    ]
    position, addition = _insertion(text, lines)
    if "\r\n" in text:
        addition = addition.replace("\n", "\r\n")
    changed = (text[:position] + addition + text[position:]).encode(encoding)
    expected = parse_yaml(content, path, TemplateError)
    added = yaml.load("\n".join(lines), TextLoader)
    expected["images"] = {**(expected.get("images") or {}), **added}
    try:
        intact = parse_yaml(changed, path, TemplateError) == expected
    except TemplateError:
        intact = False
    if not intact:
        raise TemplateError(f"{path}: cannot add to it: put `images:` on a line of its own")
    return changed


def _insertion(text: str, entries: Sequence[str]) -> tuple[int, str]:
    """Where in `text` to insert what."""

    def lines(indent: str) -> list[str]:
        return [indent + entry for entry in entries]

    in_one_line = ", ".join(entries)
    roots = (
        node for node in yaml.compose_all(text, TextLoader) if isinstance(node, yaml.MappingNode)
    )
    root = next(roots, None)
    if root is None:
        return _as_lines(text, len(text), "images:", *lines("  "))
    indent = " " * root.start_mark.column
    found = [(key, value) for key, value in root.value if key.value == "images"]
    if not found and root.flow_style:
        return _into_braces(text, root, f"images: {{{in_one_line}}}")
    if not found:
        return _as_lines(text, root.end_mark.index, f"{indent}images:", *lines(f"{indent}  "))
    key, images = found[0]
    if images.id == "scalar":
        return _as_lines(text, _next_line(text, key.end_mark.index), *lines(f"{indent}  "))
    if images.flow_style:
        return _into_braces(text, images, in_one_line)
    indent = " " * images.value[0][0].start_mark.column
    last = images
    while last.id != "scalar" and not last.flow_style:  # A block's end lies beyond its comments.
        last = last.value[-1][1] if last.id == "mapping" else last.value[-1]
    end = max(last.end_mark.index, images.value[-1][0].end_mark.index)  # An alias ends earlier.
    return _as_lines(text, _next_line(text, end), *lines(indent))


def _into_braces(text: str, mapping: yaml.Node, entry: str) -> tuple[int, str]:
    return text.find("{", mapping.start_mark.index) + 1, f"{entry}, " if mapping.value else entry


def _next_line(text: str, position: int) -> int:
    return position + len(re.split(r"(?<=\n)", text[position:], maxsplit=1)[0])


def _as_lines(text: str, position: int, *lines: str) -> tuple[int, str]:
    unfinished = position > 0 and text[position - 1] != "\n"
    return position, "\n" * unfinished + "".join(f"{line}\n" for line in lines)
