"""Params from nested settings, and from the YAML, JSON and text files that lie beside a log."""

import json
from collections.abc import Mapping
from typing import Any

from logbridge.model import limits
from logbridge.model.errors import SourceError
from logbridge.model.options import ReadOptions
from logbridge.model.source import Source
from logbridge.sources.stored import whole_text

_MOST_CHARACTERS = 2**20
_MOST_VALUES = 100_000  # YAML aliases can make a small file stand for billions


def flatten(settings: Mapping[Any, Any], prefix: str = "", depth: int = 0) -> dict[str, Any]:
    """Nested settings under dotted names."""
    limits.check_nesting(depth, prefix)
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping) and value:
            flat |= flatten(value, f"{prefix}{key}.", depth + 1)
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def read_settings(source: Source) -> dict[str, Any]:
    """The params in a settings file. Raises `SourceError` if it is not one."""
    text = whole_text(source, _MOST_CHARACTERS)
    name = source.name.lower()
    if name.endswith(".txt") and not text.lstrip().startswith("{\n"):
        from logbridge.readers.text import observe

        return {param.name: param.value for param in observe([text], ReadOptions(), None).params}
    try:
        settings = json.loads(text) if name.endswith(".json") else _InertYaml().load(text)
    except (ValueError, RecursionError) as error:
        raise SourceError(f"{source.location}: {' '.join(str(error).split())}") from error
    if not isinstance(settings, dict):
        return {}
    if "wandb_version" in settings or "_wandb" in settings:
        entries = {key: entry for key, entry in settings.items() if isinstance(entry, dict) and key != "_wandb"}
        settings = {key: entry.get("value") for key, entry in entries.items()}
    return flatten(settings)


class _InertYaml:
    """Builds plain data from YAML's syntax tree, so that a Python tag names nothing that is imported or called."""

    def __init__(self) -> None:
        import yaml

        self._yaml = yaml
        self._scalars = yaml.constructor.SafeConstructor()
        self._values = 0

    def load(self, text: str) -> Any:
        try:
            return self._plain(self._yaml.compose(text, self._yaml.SafeLoader))
        except (self._yaml.YAMLError, LookupError) as error:
            raise ValueError(f"not valid YAML: {error}") from error

    def _plain(self, node: Any) -> Any:
        self._values += 1 + (len(node.value) // 100 if node else 0)  # a long text counts as many
        if self._values > _MOST_VALUES:
            raise ValueError(f"holds more than {_MOST_VALUES:,} values")
        if isinstance(node, self._yaml.MappingNode):
            return self._mapping(node)
        if isinstance(node, self._yaml.SequenceNode):
            return self._sequence(node)
        return node and self._scalar(node)

    def _sequence(self, node: Any) -> Any:
        match [self._plain(item) for item in node.value]:
            case [[*pairs]] if node.tag.endswith(".OrderedDict"):
                return {str(pair[0]): pair[1] for pair in pairs if isinstance(pair, list) and len(pair) == 2}
            case items:
                return "/".join(map(str, items)).replace("//", "/") if "pathlib." in node.tag else items

    def _mapping(self, node: Any) -> Any:
        mapping = {str(self._plain(key)): self._plain(value) for key, value in node.value}
        # PyYAML's own merging would expand aliases before they are counted.
        bases = mapping.pop("<<", [])
        for base in bases if isinstance(bases, list) else [bases]:
            mapping = base | mapping if isinstance(base, dict) else mapping
        if "python/object/new" in node.tag:  # a subclass of dict, such as EasyDict or yacs's CfgNode
            return mapping.get("dictitems") or mapping.get("state") or mapping
        return mapping

    def _scalar(self, node: Any) -> Any:
        kind = node.tag.rpartition(":")[2]
        if kind in ("int", "float", "bool", "null") and ":" not in node.value and len(node.value) < 100:
            return self._scalars.construct_object(node)
        if not node.style and node.value[:1].isdigit() and "e-" in node.value:  # YAML 1.1 takes `3e-4` for text
            try:
                return float(node.value)
            except ValueError:
                pass
        return node.value or (kind if "python/" in node.tag else "")
