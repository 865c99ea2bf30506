"""`--save-recipe`: adds the settings of a command to the recipes of its sources, keeping what those already hold."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, MutableMapping
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

import tomlkit

from logbridge.config.recipes import FILE_NAME, VERSION, Recipe, absolute, glob_root
from logbridge.config.settings import Reading, Sources, as_list
from logbridge.config.values import checked
from logbridge.model.errors import DestinationError, SettingsError
from logbridge.model.options import RECIPE_KEYS
from logbridge.sources import globs

_OPPOSITES = {"single_run": "split_runs", "split_runs": "single_run"}
_UNORDERED = ("include", "exclude", "drop_params", "tags", "params")


def edited_recipes(sources: Sources, settings: Mapping[str, Any]) -> tuple[dict[Path, str], list[str]]:
    """The new text of each recipe, and what would still make a plain rerun differ.

    Nothing is written, so that a command can fail before it has done any work.
    """
    given = {name: _plain(name, value) for name, value in settings.items() if name in RECIPE_KEYS and value is not None}
    if not given:
        raise SettingsError("--save-recipe has nothing to save: give a correction such as --rename with it")
    reading = Reading({"recipe": settings.get("recipe")})
    documents: dict[Path, tomlkit.TOMLDocument] = {}
    locations = [*map(os.path.expanduser, as_list(sources))]
    differences: list[str] = []
    for location in locations:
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
        differences += _overrule_later_sections(documents[path], path, glob, location, given)
    if not settings.get("recipe"):
        nested = (file for location in locations for file in _files(location) if file.name == FILE_NAME)
        differences += [f"the logs beside and below {file} use that recipe" for file in nested if file not in documents]
    return {path: tomlkit.dumps(document) for path, document in documents.items()}, [*dict.fromkeys(differences)]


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


def _files(location: str) -> Iterator[Path]:
    """Everything in a local source's folder, or in the folder that its glob starts from."""
    if location != "-" and "://" not in location:
        folder = globs.fixed_part(location) if globs.is_glob(location) else location
        yield from (Path(parent, name) for parent, _, names in os.walk(absolute(folder)) for name in names)


def _overrule_later_sections(
    document: tomlkit.TOMLDocument, path: Path, glob: str, location: str, given: dict[str, Any]
) -> Iterator[str]:
    """Flags won over every section. A section within the source takes their values, and any other is reported."""
    sections = document.get("path", {})
    is_whole = absolute(location) == path.parent
    for other in [*sections][[*sections].index(glob) + 1 if glob else 0 :]:
        if not (names := [name for name, value in given.items() if _overrides(sections[other], name, value)]):
            continue
        if is_whole or (glob and f"/{other.lstrip('/')}".startswith(f"{glob}/")):
            for name in names:
                _set(sections[other], name, given[name])
        elif len(Recipe(path, {}, {other: {}}).settings_for([location, *map(str, _files(location))])) > 1:
            yield f'the section [path."{other}"] of {path} overrides {", ".join(names)}'


def _overrides(section: Mapping[str, Any], name: str, value: Any) -> bool:
    held = section.get(name)
    if held is None:
        return bool(value and section.get(_OPPOSITES.get(name, "")))
    if name in _UNORDERED:
        return isinstance(value, dict) and any(key in held and held[key] != one for key, one in value.items())
    return bool(held != ([*value] if isinstance(value, tuple) else value))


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
    elif isinstance(value, dict) and held is not None and name != "scale" and "*" not in "".join([*held, *value]):
        held.update(value)  # no rule overlaps another, so their order is free and their comments can stay
    elif isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update(value | (held.unwrap() if held else {}) | value)
        section[name] = table
    else:
        section[name] = value
        if value:
            section.pop(_OPPOSITES.get(name, ""), None)
