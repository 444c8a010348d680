"""YAML files as people type them, with every value left as text for its reader to judge.

YAML's own guesses go wrong here: it takes an image named `no` for false, `1e-3` for text, `010` for
eight, and the second of two equal keys for the only one.
"""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any, ClassVar

import yaml

from ..errors import FamiliarDepthError

MAX_YAML_BYTES = 1 << 20


class TextLoader(yaml.SafeLoader):
    """Resolves nothing but empty values and `<<`, and refuses a repeated key."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"{key.value} is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return node


def read_yaml(
    path: Path, error_type: type[FamiliarDepthError], max_bytes: int = MAX_YAML_BYTES
) -> dict[Any, Any]:
    """The keys and values of a file, which may be empty, or an `error_type` naming the line."""
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise error_type(f"{path}: {error.strerror}") from error
    if len(content) > max_bytes:
        raise error_type(f"{path}: over the limit of {max_bytes >> 20} MiB for a YAML file")
    return parse_yaml(content, path, error_type)


def parse_yaml(content: bytes, path: Path, error_type: type[FamiliarDepthError]) -> dict[Any, Any]:
    """As `read_yaml`, for the file's content."""
    try:
        documents = [found for found in yaml.load_all(content, TextLoader) if found is not None]
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise error_type(f"{path}{line}: {_problem(error, content)}") from error
    except yaml.YAMLError as error:
        raise error_type(f"{path}: not UTF-8 text: save it as UTF-8") from error
    except (RecursionError, ValueError) as error:
        raise error_type(f"{path}: not valid YAML: {error}") from error
    if len(documents) > 1:
        raise error_type(f"{path}: holds {len(documents)} documents, divided by ---: keep one")
    if documents and not isinstance(documents[0], dict):
        raise error_type(f"{path}: expected lines of `key: value`, with a space after the colon")
    return documents[0] if documents else {}


def _problem(error: yaml.MarkedYAMLError, content: bytes) -> str | None:
    """The parser's complaint, or its likely cause if that cannot be seen in an editor."""
    if "'\\t'" in str(error):
        return "YAML allows no tabs: use spaces"
    if "\N{NO-BREAK SPACE}".encode() in content:
        return f"{error.problem}: the file has no-break spaces, as web pages do: retype them"
    return error.problem


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The end of a message about a misspelt `word`, or nothing if no choice is like it."""
    by_folded = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(word.casefold(), by_folded, n=1)
    return f": did you mean {by_folded[close[0]]}?" if close else ""
