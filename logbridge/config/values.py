"""Checks a value against its option's declaration, whether it came from a flag, a keyword argument or a recipe."""

import math
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from logbridge.config.plugins import load_reader
from logbridge.model.declaring import Option
from logbridge.model.errors import SettingsError

_TYPE_WORDS = {
    str: "text",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    Path: "a path",
    tuple: "text or a list of texts",
    dict: "a table",
}
_LIMIT_WORDS = {"gt": "above", "ge": "of at least", "lt": "below", "le": "of at most"}


def checked(name: str, value: Any, options: Mapping[str, Option]) -> Any:
    """The setting's value in the form that the options hold."""
    require_known(name, options)
    option = options[name]
    if option.flags == ():
        return value
    try:
        held = option.parse(value) if option.parse else _converted(value, option)
    except (TypeError, ValueError):
        raise SettingsError(f"{name}: expected {option.expects or _expected(option)}, not {value!r}") from None
    try:
        _try_out(name, held)
    except SettingsError as error:
        raise SettingsError(f"{name}: {error}") from None
    return held


def require_known(name: str, known: Collection[str]) -> None:
    if name not in known:
        from difflib import get_close_matches

        close = get_close_matches(name, list(known), n=1)
        advice = f"did you mean '{close[0]}'?" if close else f"use {', '.join(known)}"
        raise SettingsError(f"there is no setting '{name}': {advice}")


def with_opposites(layer: dict[str, Any]) -> dict[str, Any]:
    """Settings from one place. Asking for `single_run` or `split_runs` turns the other off."""
    if layer.get("single_run") and layer.get("split_runs"):
        raise SettingsError("single_run (--single-run) and split_runs (--split-runs) are opposites: give only one")
    is_asked = layer.get("single_run") or layer.get("split_runs")
    return {"single_run": False, "split_runs": False} | layer if is_asked else layer


def constrained(kind: Any, limits: Mapping[str, Any] | None) -> Any:
    """The type as msgspec checks it. Text is not empty, and the limits of a list or table apply to its values."""
    from msgspec import Meta

    origin: Any = get_origin(kind)
    inner = get_args(kind)
    if origin is tuple:
        return origin[constrained(inner[0], limits), ...]
    if origin is dict:
        return origin[constrained(inner[0], None), constrained(inner[1], limits)]
    limits = {"min_length": 1, **(limits or {})} if kind is str else limits
    return Annotated[kind, Meta(**limits)] if limits else kind


def _converted(value: Any, option: Option) -> Any:
    import msgspec  # here, so that a call without options does not wait for it

    if isinstance(value, str) and get_origin(option.type) is tuple:
        value = [value]
    elif isinstance(value, float):
        if not math.isfinite(value):
            raise ValueError(value)
        value = int(value) if option.type is int and value.is_integer() else float(value)
    elif isinstance(value, dict) and not all(math.isfinite(one) for one in value.values() if isinstance(one, float)):
        raise ValueError(value)
    try:
        return msgspec.convert(value, constrained(option.type, option.limits))
    except msgspec.ValidationError as error:
        raise ValueError(value) from error


def _expected(option: Option) -> str:
    if get_origin(option.type) is Literal:
        return " or ".join(map(repr, get_args(option.type)))
    limits = [f" {_LIMIT_WORDS[key]} {limit}" for key, limit in (option.limits or {}).items() if key in _LIMIT_WORDS]
    kind = get_origin(option.type) or option.type
    return _TYPE_WORDS[kind] + (" of values" if limits and kind is dict else "") + " and".join(limits)


def _try_out(name: str, value: Any) -> None:
    """Load a reader or compile patterns now, so that a fault is reported with its recipe line before any work."""
    if name == "format":
        load_reader(value)
    elif name == "patterns" and value:
        from logbridge.readers.text.patterns import Pattern

        for pattern in value:
            Pattern(pattern)
    elif name in ("path_params", "param_patterns") and value:
        from logbridge.config.captures import capture

        for template in value:
            capture(template, name == "path_params")
