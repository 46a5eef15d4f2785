"""YAML read as it was typed: every scalar stays text, and every key keeps its line."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from prsladder.errors import InputError
from prsladder.study.plan import limits

Location = tuple[str | int, ...]
NULLS = {"", "~", "null", "Null", "NULL"}
QUOTE_IT = "Put text that holds `: ` or a bracket, or starts with a sign such as * ! or %, in quotes."


@dataclass
class Document:
    """Nested dicts, lists, strings and None, with the line of each location."""

    name: str
    content: Any = None
    lines: dict[Location, int] = field(default_factory=dict)
    _n_values: int = 0

    def error(self, line: int | None, message: str) -> InputError:
        return InputError(f"{self.name}{f', line {line}' if line else ''}: {message}")

    def _value(self, node: yaml.Node, location: Location) -> Any:
        line = node.start_mark.line + 1
        self.lines.setdefault(location, line)
        self._n_values += 1
        if self._n_values > limits.PARAMETERS_VALUES:
            raise self.error(None, f"more than {limits.PARAMETERS_VALUES:,} values. Shorten the file.")
        if len(location) > limits.PARAMETERS_DEPTH:
            raise self.error(line, f"nested more than {limits.PARAMETERS_DEPTH} deep. Flatten it.")
        if not node.tag.startswith("tag:yaml.org,2002:") or "python" in node.tag:
            raise self.error(line, f"YAML reads '{node.tag}' as a tag. {QUOTE_IT}")
        if isinstance(node, yaml.ScalarNode):
            return None if node.style is None and node.value in NULLS else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*location, position)) for position, item in enumerate(node.value)]
        return self._mapping(node, location)

    def _mapping(self, node: yaml.Node, location: Location) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise self.error(line, f"a key must be plain text. {QUOTE_IT}")
            place = (*location, key.value)
            if key.value in own:
                raise self.error(line, f"'{key.value}' is also on line {self.lines[place]}. Give it once.")
            self.lines[place] = line
            own[key.value] = self._value(value, place)
        inherited = own.pop("<<", [])
        for base in inherited if isinstance(inherited, list) else [inherited]:
            if not isinstance(base, dict):
                raise self.error(self.lines[*location, "<<"], "`<<` needs an alias of a mapping.")
            own = base | own
        return own


def read_yaml(path: Path) -> Document:
    document = Document(path.name)
    try:
        with path.open("rb") as file:
            raw = file.read(limits.PARAMETERS_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"The parameters file '{path}' cannot be read ({error.strerror}). "
            "Check the path, or write one with `prsladder init`."
        ) from error
    if len(raw) > limits.PARAMETERS_BYTES:
        raise document.error(None, f"over {limits.PARAMETERS_BYTES:,} bytes. Is it the parameters file?")
    try:
        root = yaml.compose(raw, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        remedy = f"Use plain spaces, not tabs, close each bracket, and write paths with /. {QUOTE_IT}"
        raise document.error(line, f"not valid YAML ({error.problem}). {remedy}") from error
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise document.error(None, "not UTF-8 text. Save it as UTF-8.") from error
    except RecursionError as error:
        raise document.error(None, f"nested more than {limits.PARAMETERS_DEPTH} deep. Flatten it.") from error
    document.content = document._value(root, ()) if root else None
    return document
