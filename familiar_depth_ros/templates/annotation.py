"""Adding a photo's entry to `object.yaml` without changing a character that the user wrote."""

import codecs
import re
from collections.abc import Mapping
from math import inf
from pathlib import Path
from typing import Any

import yaml

from ..errors import TemplateError
from ..media.yaml_files import TextLoader, parse_yaml

_ENCODINGS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def with_entry(content: bytes, path: Path, image_name: str, keys: Mapping[str, Any]) -> bytes:
    """The valid file `content` with one more entry under `images`, or `TemplateError`.

    Loading and dumping would drop the comments, so the entry is inserted as text.
    """
    encoding = _ENCODINGS.get(content[:2], "utf-8")
    text = content.decode(encoding)
    line = yaml.safe_dump(
        {image_name: dict(keys)}, default_flow_style=True, sort_keys=False, width=inf
    ).strip()[1:-1]
    position, addition = _insertion(text, line)
    if "\r\n" in text:
        addition = addition.replace("\n", "\r\n")
    changed = (text[:position] + addition + text[position:]).encode(encoding)
    expected = parse_yaml(content, path, TemplateError)
    expected["images"] = {**(expected.get("images") or {}), **yaml.load(line, TextLoader)}
    try:
        intact = parse_yaml(changed, path, TemplateError) == expected
    except TemplateError:
        intact = False
    if not intact:
        raise TemplateError(f"{path}: cannot add to it: put `images:` on a line of its own")
    return changed


def _insertion(text: str, entry: str) -> tuple[int, str]:
    """Where in `text` to insert what."""
    roots = (
        node for node in yaml.compose_all(text, TextLoader) if isinstance(node, yaml.MappingNode)
    )
    root = next(roots, None)
    if root is None:
        return _as_lines(text, len(text), "images:", f"  {entry}")
    indent = " " * root.start_mark.column
    found = [(key, value) for key, value in root.value if key.value == "images"]
    if not found and root.flow_style:
        return _into_braces(text, root, f"images: {{{entry}}}")
    if not found:
        return _as_lines(text, root.end_mark.index, f"{indent}images:", f"{indent}  {entry}")
    key, images = found[0]
    if images.id == "scalar":
        return _as_lines(text, _next_line(text, key.end_mark.index), f"{indent}  {entry}")
    if images.flow_style:
        return _into_braces(text, images, entry)
    indent = " " * images.value[0][0].start_mark.column
    last = images
    while last.id != "scalar" and not last.flow_style:  # A block's end lies beyond its comments.
        last = last.value[-1][1] if last.id == "mapping" else last.value[-1]
    end = max(last.end_mark.index, images.value[-1][0].end_mark.index)  # An alias ends earlier.
    return _as_lines(text, _next_line(text, end), indent + entry)


def _into_braces(text: str, mapping: yaml.Node, entry: str) -> tuple[int, str]:
    return text.find("{", mapping.start_mark.index) + 1, f"{entry}, " if mapping.value else entry


def _next_line(text: str, position: int) -> int:
    return position + len(re.split(r"(?<=\n)", text[position:], maxsplit=1)[0])


def _as_lines(text: str, position: int, *lines: str) -> tuple[int, str]:
    unfinished = position > 0 and text[position - 1] != "\n"
    return position, "\n" * unfinished + "".join(f"{line}\n" for line in lines)
