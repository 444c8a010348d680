"""Adding photos' entries to `object.yaml`, with the user's comments and values left as typed."""

import codecs
import re
from collections.abc import Mapping
from io import StringIO
from math import inf
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.resolver import VersionedResolver
from yaml import safe_dump

from ..errors import TemplateError
from ..support.yaml_files import TextLoader, parse_yaml

_ENCODINGS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_NO_DATA = r"(?:(?:%.*|(?:---|\.\.\.)?[ \t]*(?:#.*)?)\n)*"
_PARTS = re.compile(rf"(\ufeff?{_NO_DATA})((?:.*\n)*?)((?:(?:---|\.\.\.)(?:[ \t].*)?\n(?:.*\n)*)?)")
"""The lines before, of and after the document. ruamel.yaml drops the comments outside it."""
_COMMENT = re.compile(r"#.*\S")
_UNFOLDED = 1 << 20


class _TextResolver(VersionedResolver):
    """Leaves values as text, as `TextLoader` does, so that no number is written in another form."""

    @property
    def versioned_resolver(self) -> Any:
        return TextLoader.yaml_implicit_resolvers


def with_entries(content: bytes, path: Path, entries: Mapping[str, Mapping[str, Any]]) -> bytes:
    """The valid file `content` with more entries under `images`. Only its spacing may change.

    Raises:
        TemplateError: If a comment or a value would not survive the edit.
    """
    encoding = _ENCODINGS.get(content[:2], "utf-8")
    text = content.decode(encoding)
    newline = "\r\n" if "\r\n" in text else "\n"
    text = re.sub(r"\r\n?", "\n", text)
    parts = _PARTS.fullmatch(text + "\n" * (text[-1:] not in "\n\ufeff"))
    assert parts is not None
    added = safe_dump(dict(entries), default_flow_style=True, sort_keys=False, width=inf)
    try:
        edited = parts[1] + _with_images(parts[2], added) + parts[3]
    except YAMLError as error:
        raise TemplateError(f"{path}: cannot add to it: write it as plain `key: value`") from error
    for comment in _COMMENT.findall(text):
        if comment not in edited:
            raise TemplateError(
                f"{path}: adding to it would lose the comment {comment!r}: "
                "move that out of the brackets, to a line of its own"
            )
    changed = edited.replace("\n", newline).encode(encoding)
    expected = parse_yaml(content, path, TemplateError)
    expected["images"] = (expected.get("images") or {}) | parse_yaml(
        added.encode(), path, TemplateError
    )
    if parse_yaml(changed, path, TemplateError) != expected:
        raise TemplateError(f"{path}: cannot add to it: put `images:` on a line of its own")
    return changed


def _with_images(document: str, added: str) -> str:
    """`document` with the keys of the YAML mapping `added` under its key `images`."""
    yaml = YAML()
    yaml.Resolver, yaml.preserve_quotes, yaml.width = _TextResolver, True, _UNFOLDED
    # What follows `images` is left out, or the new entries would part a comment from its key.
    root: Any = yaml.load(document) or {}
    lines = document.splitlines(keepends=True)
    end = len(lines)
    if "images" in root and root.lc.col == 0 and not root.fa.flow_style():
        starts = {key: position[0] for key, position in root.lc.data.items()}
        end = min((line for line in starts.values() if line > starts["images"]), default=end)
    while end and lines[end - 1].strip()[:1] in ("", "#"):
        end -= 1
    root = yaml.load("".join(lines[:end])) or {}
    if not (images := root.get("images")):
        images = root["images"] = {}
    elif not images.fa.flow_style():
        yaml.indent(mapping=images.lc.col - root.lc.col)
    images.update(yaml.load(added))
    edited = StringIO()
    yaml.dump(root, edited)
    return edited.getvalue() + "".join(lines[end:])
