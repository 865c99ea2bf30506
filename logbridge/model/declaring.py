"""`option`, which declares a dataclass field as an option. `--help` imports this module, so it must stay light."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin


@dataclass(repr=False, eq=False)
class Option:
    """One option: the source of its flag, keyword argument, recipe key, check and schema."""

    name: str
    type: Any
    default: Any
    help: str
    metavar: str | None = None
    flags: tuple[str, ...] | None = None
    """By default the name with dashes. An option with no flag is for the API alone, and is not checked."""
    heading: str | None = None
    """The section of `--help`, if not that of its class."""
    limits: Mapping[str, float] | None = None
    """Arguments of `msgspec.Meta`, such as `{"gt": 0}`."""
    parse: Callable[[Any], Any] | None = None
    """Replaces the check by type. It takes `value`, annotated with what it accepts, and may raise `ValueError`."""
    expects: str | None = None
    """Completes "expected ..." in an error. By default it follows from the type and limits."""


def option(default: Any, help: str, metavar: str | None = None, **details: Any) -> Any:
    """A dataclass field that is an option. `details` are the later attributes of `Option`."""
    metadata = {"default": default, "help": help, "metavar": metavar, **details}
    if isinstance(default, dict):
        return field(default_factory=default.copy, metadata=metadata)
    return field(default=default, metadata=metadata)


def options_of(cls: Any) -> dict[str, Option]:
    """The options that a dataclass declares, by name. Their types leave out `None`, which means "not given"."""
    return {one.name: Option(one.name, _without_none(one.type), **one.metadata) for one in fields(cls)}


def _without_none(annotation: Any) -> Any:
    if get_origin(annotation) in (Union, UnionType):
        [annotation] = {*get_args(annotation)} - {NoneType}
    return annotation
