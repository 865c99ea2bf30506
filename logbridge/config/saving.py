"""`--save-recipe`: adds the settings of a command to the recipes of its sources, keeping what those already hold."""

import os
import re
import shutil
from collections.abc import Mapping, MutableMapping
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

import tomlkit

from logbridge.config.recipes import FILE_NAME, VERSION, absolute, glob_root
from logbridge.config.settings import Reading, Sources, as_list
from logbridge.config.values import checked
from logbridge.model.errors import DestinationError, SettingsError
from logbridge.model.options import RECIPE_KEYS
from logbridge.sources import globs

_OPPOSITES = {"single_run": "split_runs", "split_runs": "single_run"}


def edited_recipes(sources: Sources, settings: Mapping[str, Any]) -> dict[Path, str]:
    """The new text of each recipe. Nothing is written, so that a command can fail before it has done any work."""
    given = {name: _plain(name, value) for name, value in settings.items() if name in RECIPE_KEYS and value is not None}
    if not given:
        raise SettingsError("--save-recipe has nothing to save: give a correction such as --rename with it")
    reading = Reading({"recipe": settings.get("recipe")})
    documents: dict[Path, tomlkit.TOMLDocument] = {}
    for location in map(os.path.expanduser, as_list(sources)):
        path, glob = _place(location, reading)
        if path not in documents:
            documents[path] = tomlkit.parse(_text_of(path))
        section: Any = documents[path]
        if glob:
            section = section.setdefault("path", tomlkit.table(is_super_table=True)).setdefault(glob, {})
        for name, value in given.items():
            try:
                checked(name, value, RECIPE_KEYS)  # a zone from another library may have no name
                _set(section, name, value)
            except (TypeError, ValueError):
                raise SettingsError(f"{name}: a recipe cannot hold {value!r}") from None
    return {path: tomlkit.dumps(document) for path, document in documents.items()}


def write_recipe(path: Path, text: str) -> None:
    target = path.resolve()
    part = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        part.write_bytes(text.encode())
        if target.exists():
            shutil.copymode(target, part)
        part.replace(target)
    except (OSError, UnicodeError) as error:
        part.unlink(missing_ok=True)
        raise DestinationError(f"cannot save the recipe {path}: {getattr(error, 'strerror', error)}") from None


def _plain(name: str, value: Any) -> Any:
    """The checked value, in a form that TOML holds and that a recipe reads as the same."""
    held = checked(name, value, RECIPE_KEYS)
    if isinstance(held, tzinfo):
        return re.sub(r"^UTC(?=.)", "", str(held))
    return held.isoformat() if isinstance(held, datetime) else held


def _text_of(path: Path) -> str:
    return path.read_bytes().decode("utf-8-sig") if path.exists() else f"version = {VERSION}\n"


def _place(location: str, reading: Reading) -> tuple[Path, str]:
    """The recipe that the source will be read with, and the glob of its section. That is empty for the top."""
    is_local = location != "-" and "://" not in location
    recipe = reading.recipe_for(location)
    if not is_local:
        if not recipe:
            raise SettingsError(f"{location} has no folder to keep a recipe in: name one with --recipe")
        return recipe.path, ""
    is_glob = globs.is_glob(location)
    source = absolute(location)
    folder = absolute(globs.fixed_part(location)) if is_glob else source if source.is_dir() else source.parent
    path = recipe.path if recipe else folder / FILE_NAME
    root = glob_root(path, source)
    if source == root or not source.is_relative_to(root):
        return path, ""
    relative = source.relative_to(root).as_posix()
    return path, "/" + (relative if is_glob else re.sub(r"[][*?\\]| $", r"\\\g<0>", relative))


def _set(section: MutableMapping[str, Any], name: str, value: Any) -> None:
    """Lists and tables add up with the new entries first, as they do when a flag meets a recipe."""
    held = section.get(name)
    if isinstance(value, tuple) and isinstance(held, list):
        for item in reversed(value):
            if item in held:
                held.remove(item)
            held.insert(0, item)
    elif isinstance(value, tuple):
        section[name] = [*dict.fromkeys([*value, *([] if held is None else [str(held)])])]
    elif isinstance(value, dict) and held is not None and not any("*" in key for key in held):
        held.update(value)  # no rule overlaps another, so their order is free and their comments can stay
    elif isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update(value | (held.unwrap() if held else {}) | value)
        section[name] = table
    else:
        section[name] = value
        section.pop(_OPPOSITES.get(name, ""), None)
