"""YAML with every scalar left as text, for pydantic to convert.

YAML's own rules would read `010` as 8 and `NO` as false, and let a repeated key win silently.
"""

from pathlib import Path
from typing import Any

import yaml

from quscli.core.errors import InputError


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = _plain(yaml.compose(path.read_bytes(), yaml.SafeLoader), path)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict | None):
        raise InputError(f"{path} must hold `key: value` lines.")
    return content or {}


def _plain(node: yaml.Node | None, path: Path) -> Any:
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, path) for item in node.value]
    if not isinstance(node, yaml.MappingNode):
        return None if node is None or node.tag.endswith(":null") else node.value
    mapping = {}
    for key, value in node.value:
        if (name := str(key.value)) in mapping:
            raise InputError(f"{path}, line {key.start_mark.line + 1}: '{name}' is given twice. Keep one.")
        mapping[name] = _plain(value, path)
    return mapping
