"""Recipes: corrections kept in a TOML file, for all logs or for those that a path glob matches."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from logbridge.config.values import checked, with_opposites
from logbridge.model.errors import SettingsError
from logbridge.model.options import RECIPE_KEYS

FILE_NAME = "logbridge.toml"
VERSION = 1


@dataclass(frozen=True)
class Recipe:
    path: Path
    common: dict[str, Any]
    sections: dict[str, dict[str, Any]]
    """By glob, in the order of the file."""

    def settings_for(self, locations: Iterable[str]) -> list[dict[str, Any]]:
        """The common settings, then those of each section that matches any of the locations."""
        if not self.sections:
            return [self.common]
        paths = [path for location in locations for path in self._paths(location)]
        return [self.common, *(found for glob, found in self.sections.items() if any(map(_matcher(glob), paths)))]

    def _paths(self, location: str) -> list[str]:
        """What globs are matched against: a source's path from the recipe's folder, and a folder's own files."""
        if "://" in location:
            return [location.rpartition("://")[2]]
        path = absolute(location)
        root = glob_root(self.path, path)
        relative = (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
        with suppress(OSError):
            return [f"{relative}/", *(f"{relative}/{file.name}" for file in path.iterdir() if file.is_file())]
        return [relative]


def nearest_recipe(location: str, known: dict[str, Recipe | None]) -> Recipe | None:
    """The `logbridge.toml` beside a local source, or the first above it. `known` caches the answer by folder."""

    def at_or_above(folder: str) -> Recipe | None:
        if folder not in known:
            file, above = f"{folder.rstrip(os.sep)}{os.sep}{FILE_NAME}", os.path.split(folder)[0]
            if os.path.isfile(file):  # noqa: PTH113 (Path.is_file raises in a folder that is closed to us)
                known[folder] = load_recipe(Path(file))
            else:
                known[folder] = at_or_above(above) if above != folder else None
        return known[folder]

    return None if "://" in location else at_or_above(os.path.abspath(location))  # noqa: PTH100


def load_recipe(path: Path) -> Recipe:
    import tomli

    try:
        text = path.read_text(encoding="utf-8-sig")
        document = tomli.loads(text)
    except OSError as error:
        raise SettingsError(f"cannot read the recipe {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path}: a recipe must be saved as UTF-8") from None
    except tomli.TOMLDecodeError as error:
        problem, _, place = str(error).rpartition(" (at ")  # tomli before 2.2 has the place only in its message
        line = place.partition(",")[0] if place.startswith("line") else f"line {text.count(chr(10)) + 1}"
        raise SettingsError(f"{path}, {line}: {problem}") from None

    @contextmanager
    def at(*keys: str) -> Iterator[None]:
        try:
            yield
        except SettingsError as error:
            raise SettingsError(f"{path}, line {_line_of(keys, text)}: {error}") from None

    def settings(table: dict[str, Any], *keys: str) -> dict[str, Any]:
        found = {}
        for name, value in table.items():
            with at(*keys, name):
                found[name] = checked(name, value, RECIPE_KEYS)
        with at(*keys, "split_runs"):
            return with_opposites(found)

    with at("version"):
        if (version := document.pop("version", VERSION)) != VERSION:
            raise SettingsError(f"this logbridge reads recipes of version {VERSION}, not {version!r}")
    with at("path"):
        sections = _section(document.pop("path", {}))
    for glob, table in sections.items():
        with at("path", glob):
            _section(table)
            _matcher(glob)
    by_glob = {glob: settings(table, "path", glob) for glob, table in sections.items()}
    return Recipe(absolute(path), settings(document), by_glob)


def glob_root(recipe: Path, source: Path) -> Path:
    """The folder from which a recipe's globs name a source."""
    return recipe.parent if source.is_relative_to(recipe.parent) else Path.cwd()


def absolute(path: str | Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (resolve would follow a linked log away from its recipe)


def _section(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise SettingsError('expected a section such as [path."gan/*.log"]')
    return value


def _matcher(glob: str) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines([glob]).match_file
    except ValueError:
        raise SettingsError(f"'{glob}' is not a glob") from None


def _line_of(keys: tuple[str, ...], text: str) -> int:
    """Where a key is set. TOML parsers keep no positions, so this parses ever more of the text until it appears."""
    import tomli

    lines = text.split("\n")
    start = 1
    for end in range(1, len(lines) + 1):
        try:
            found = tomli.loads("\n".join([*lines[:end], ""]))
            for key in keys:
                found = found[key]
        except tomli.TOMLDecodeError:
            continue
        except KeyError:
            start = end + 1
        else:
            break
    return start
