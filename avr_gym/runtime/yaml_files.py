"""YAML as people write it: a key that stands twice is refused, 1e-3 is a number, 010 is ten and 1:3 is text."""

import re
from pathlib import Path
from typing import Any

import yaml

from avr_gym.core.errors import DataError, UserError
from avr_gym.core.limits import MAX_PUZZLE_BYTES, check_size

_TAG = "tag:yaml.org,2002:"
_DIGITS = "[0-9][0-9_]*"
_NUMBERS = {
    "int": rf"[-+]?({_DIGITS}|0x[0-9a-fA-F]+)$",
    "float": rf"[-+]?(({_DIGITS}(\.[0-9_]*)?|\.{_DIGITS})([eE][-+]?[0-9]+)?|\.(inf|Inf|INF))$|\.(nan|NaN|NAN)$",
}


class _Loader(yaml.SafeLoader):
    def construct_whole_number(self, node: yaml.ScalarNode) -> int:
        return int(node.value.replace("_", ""), 16 if "x" in node.value else 10)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise UserError(f"{key.value} is set twice, the second time in line {key.start_mark.line + 1}")
                seen.add(key.value)
        return super().construct_mapping(node, deep)


# PyYAML follows YAML 1.1, in which 010 is octal, 1:3 is in base 60, 1e-3 is text and 2024-08-06 is a date.
_Loader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in known if tag.removeprefix(_TAG) not in (*_NUMBERS, "timestamp")]
    for first, known in yaml.SafeLoader.yaml_implicit_resolvers.items()
}
for _name, _pattern in _NUMBERS.items():
    _Loader.add_implicit_resolver(_TAG + _name, re.compile(_pattern), list("-+.0123456789"))
_Loader.add_constructor(_TAG + "int", _Loader.construct_whole_number)


def parse_yaml(text: str | bytes) -> Any:
    """The value of a YAML text. An error never quotes the text, which may hold a key."""
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f", at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise UserError(f"not valid YAML{place}") from None


def read_yaml(path: Path) -> Any:
    check_size(path, MAX_PUZZLE_BYTES)
    try:
        return parse_yaml(path.read_bytes())
    except UserError as error:
        raise DataError(path, str(error)) from None
