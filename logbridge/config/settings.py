"""The keyword arguments that the public functions share, and how they become options. `None` means "not given"."""

import os
from collections.abc import Iterable, Mapping
from datetime import date, tzinfo
from pathlib import Path
from typing import Any, Literal, TypedDict

from logbridge.config.recipes import Recipe, load_recipe, nearest_recipe
from logbridge.config.values import READING, WRITING, Check, checked, with_opposites
from logbridge.model.options import ReadOptions, WriteOptions

Location = str | os.PathLike[str]
Sources = Location | Iterable[Location]


class ReadSettings(TypedDict, total=False):
    format: str | None
    encoding: str | None
    tz: str | tzinfo | None
    patterns: str | list[str] | tuple[str, ...] | None
    include: str | list[str] | tuple[str, ...] | None
    exclude: str | list[str] | tuple[str, ...] | None
    rename: Mapping[str, str] | None
    names: Literal["split", "printed"] | None
    step_from: str | None
    step_scale: float | None
    step_offset: int | None
    single_run: bool | None
    split_runs: bool | None
    start_time: str | float | date | None
    recipe: Location | None


class WriteSettings(TypedDict, total=False):
    out: Location | None
    tracking_uri: str | None
    project: str | None
    attach: Literal["none", "ends", "full"] | None
    keep_secrets: bool | None
    replace: bool | None


class Settings(ReadSettings, WriteSettings, total=False):
    pass


class Reading:
    """The reading settings of one call. A recipe can make them differ from source to source."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._given = with_opposites(_checked(settings, READING))
        recipe = self._given.pop("recipe", None)
        self._recipe = load_recipe(recipe) if recipe else None
        self._nearest: dict[Path, Recipe | None] = {}

    def recipe_for(self, location: Location) -> Recipe | None:
        """The recipe that was named, or else the nearest `logbridge.toml`."""
        return self._recipe or nearest_recipe(os.fspath(location), self._nearest)

    def options_for(self, location: Location, *more: Location) -> ReadOptions:
        """The options for one source, or for the files that make one run."""
        recipe = self.recipe_for(location)
        layers = recipe.settings_for(as_list([location, *more])) if recipe else []
        merged = _merged([*layers, self._given])
        if start := merged.get("start_time"):
            merged["start_time"] = start.replace(tzinfo=start.tzinfo or merged.get("tz")).timestamp()
        return ReadOptions(**merged)


def write_options(settings: Mapping[str, Any]) -> WriteOptions:
    return WriteOptions(**_checked(settings, WRITING))


def split_settings(settings: Mapping[str, Any]) -> tuple[Reading, WriteOptions]:
    """The two halves of the keyword arguments of a function that both reads and writes."""
    for name in settings.keys() - READING.keys() - WRITING.keys():
        checked(name, None, READING | WRITING)
    return (
        Reading({name: value for name, value in settings.items() if name in READING}),
        write_options({name: value for name, value in settings.items() if name in WRITING}),
    )


def as_list(sources: Sources) -> list[str]:
    """One name or path, or several, as a list."""
    return [os.fspath(one) for one in ([sources] if isinstance(sources, str | os.PathLike) else sources)]


def _checked(settings: Mapping[str, Any], checks: Mapping[str, Check]) -> dict[str, Any]:
    return {name: checked(name, value, checks) for name, value in settings.items() if value is not None}


def _merged(layers: list[dict[str, Any]]) -> dict[str, Any]:
    """Lists and tables add up, a later layer's entries first. Any other value replaces the earlier one."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for name, value in layer.items():
            if isinstance(value, tuple):
                value = tuple(dict.fromkeys(value + merged.get(name, ())))
            elif isinstance(value, dict):
                value = value | merged.get(name, {}) | value
            merged[name] = value
    return merged
