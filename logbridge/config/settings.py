"""Turns the keyword arguments of the public functions into options. `None` means "not given"."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from logbridge.config.recipes import Recipe, load_recipe, nearest_recipe
from logbridge.config.values import checked, require_known, with_opposites
from logbridge.model.declaring import Option, options_of
from logbridge.model.option_parsers import path_texts
from logbridge.model.options import LABELLING, READING, WRITING, LabelOptions, ReadOptions, WriteOptions

Location = str | os.PathLike[str]
Sources = Location | Iterable[Location]
T = TypeVar("T")


class Reading:
    """The reading settings of one call. A recipe can make them differ from source to source."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._given = with_opposites(_checked(settings, READING))
        recipe = self._given.pop("recipe", None)
        self._given.pop("save_recipe", None)
        self._recipe = load_recipe(recipe) if recipe else None
        self._nearest: dict[str, Recipe | None] = {}

    def recipe_for(self, location: Location) -> Recipe | None:
        """The recipe that was named, or else the nearest `logbridge.toml`."""
        return self._recipe or nearest_recipe(os.fspath(location), self._nearest)

    def options_for(self, location: Location, *more: Location) -> ReadOptions:
        """The options for one source, or for the files that make one run."""
        merged = _among(_merged([*self._layers(location, *more), self._given]), READING)
        if start := merged.get("start_time"):
            merged["start_time"] = start.replace(tzinfo=start.tzinfo or merged.get("tz")).timestamp()
        return ReadOptions(**merged)

    def labels_for(self, location: Location, *more: Location) -> LabelOptions:
        """The name, tags and params that a recipe gives the run of these files."""
        return LabelOptions(**_among(_merged(self._layers(location, *more)), LABELLING))

    def _layers(self, location: Location, *more: Location) -> list[dict[str, Any]]:
        recipe = self.recipe_for(location)
        return recipe.settings_for(as_list([location, *more])) if recipe else []


def options_from(cls: type[T], settings: Mapping[str, Any]) -> T:
    """An options dataclass, filled from those of the settings that it declares."""
    declared = options_of(cls)
    return cls(**_checked(_among(settings, declared), declared))


def write_options(settings: Mapping[str, Any], others: Mapping[str, Option] | None = None) -> WriteOptions:
    """The write options. Any other setting is an error, unless it is one of `others`."""
    for name, value in settings.items():
        if value is not None:
            require_known(name, {**WRITING, **(others or {})})
    return options_from(WriteOptions, settings)


def split_settings(settings: Mapping[str, Any], others: Mapping[str, Option]) -> tuple[Reading, WriteOptions]:
    """The reading and writing halves of the settings. Any other setting is an error, unless it is one of `others`."""
    options = write_options(settings, {**READING, **others})
    return Reading(_among(settings, READING)), options


def as_list(sources: Sources) -> list[str]:
    """One name or path, or several, as a list."""
    return list(path_texts(sources))


def _among(settings: Mapping[str, Any], options: Mapping[str, Option]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name in options}


def _checked(settings: Mapping[str, Any], options: Mapping[str, Option]) -> dict[str, Any]:
    return {name: checked(name, value, options) for name, value in settings.items() if value is not None}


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
