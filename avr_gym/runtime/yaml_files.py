"""YAML as people write it: a key that stands twice is refused, and 1e-3 is a number."""

import re
from pathlib import Path
from typing import Any

import yaml

from avr_gym.core.errors import DataError, UserError
from avr_gym.core.limits import MAX_PUZZLE_BYTES, check_size


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise UserError(f"{key.value} is set twice, the second time in line {key.start_mark.line + 1}")
                seen.add(key.value)
        return super().construct_mapping(node, deep)


# YAML 1.1 reads 1e-3, as everyone writes a learning rate, as text.
_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"\d+(\.\d*)?[eE][-+]?\d+$"), list("0123456789"))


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
