"""Names the runs of an archive after their paths, and fills in templates such as `--name {parent}-{name}`."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from posixpath import commonpath
from typing import Any

from logbridge.loading.path_params import pairs_in
from logbridge.model.errors import SettingsError
from logbridge.model.options import LabelOptions
from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.sources.layout import is_settings, path_of, run_name
from logbridge.sources.places import Places
from logbridge.sync.prepare import Labels

_FIELD = re.compile(r"\{([^{}]+)\}")
_INDEX = re.compile(r"-?\d+")
_NAMED_FIELDS = ("path", "name", "parent", "root")


@dataclass(frozen=True)
class Templates:
    """`--name`, `--project` and `--tag`, which may hold `{fields}` of a path, and `--param`."""

    name: str | None = None
    project: str | None = None
    tags: dict[str, str] = field(default_factory=dict)
    params: dict[str, Any] = field(default_factory=dict)

    def over(self, recipe: LabelOptions) -> "Templates":
        """These templates, with a recipe's where they give none."""
        return Templates(self.name or recipe.name, self.project, recipe.tags | self.tags, recipe.params | self.params)

    def check(self, paths: Iterable[PurePosixPath]) -> None:
        """Refuse a field that none of the paths can fill, before a misspelling names thousands of runs."""
        texts = [self.name or "", self.project or "", *self.tags.values()]
        unknown = {name for text in texts for name in _FIELD.findall(text) if not _INDEX.fullmatch(name)}
        unknown -= {*_NAMED_FIELDS}
        for path in paths if unknown else ():
            unknown -= pairs_in(path).keys()
        if unknown:
            known = ", ".join(f"{{{name}}}" for name in (*_NAMED_FIELDS, 0, 1, -1))
            raise SettingsError(f"no path fills {{{min(unknown)}}}; use {known} or the key of a key=value folder")

    def fill(self, path: PurePosixPath, root: str) -> Labels:
        """Return the labels of the run at `path` below the folder called `root`. A field that it lacks is empty."""
        parts = path.parts
        named = pairs_in(path) | {"path": str(path), "name": path.name, "parent": path.parent.name or root}
        named["root"] = root

        def value(match: re.Match[str]) -> str:
            if _INDEX.fullmatch(match[1]) and -len(parts) <= int(match[1]) < len(parts):
                return parts[int(match[1])]
            return named.get(match[1], "")

        return Labels(
            name=_FIELD.sub(value, self.name or "") or None,
            project=_FIELD.sub(value, self.project or "") or None,
            tags={key: _FIELD.sub(value, template) for key, template in self.tags.items()},
            params=self.params,
        )


class UniqueNames:
    """Hands out each name once, whatever its letter case, since some file systems ignore case."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._copies = {name.casefold(): 1 for name in taken}

    def claim(self, name: str) -> str:
        """Return `name`, or `name-2`, `name-3` and so on if it is taken."""
        free = name
        while free.casefold() in self._copies:
            self._copies[name.casefold()] += 1
            free = f"{name}-{self._copies[name.casefold()]}"
        self._copies[free.casefold()] = 1
        return free


def name_runs(
    runs: list[Run], path: PurePosixPath, found_at: PurePosixPath, base: PurePosixPath, taken: Iterable[str]
) -> None:
    """Name a group's runs after its `path`: `a/sweep` for one run, `a/sweep-1` and `a/sweep-2` for several.

    `found_at` is the group's place below `base`. A run with no file of that name is named after its own place.
    """

    def relative(file: Source) -> PurePosixPath:
        return PurePosixPath(*file.parents[len(base.parts) :], file.name)

    names, places = UniqueNames(taken), Places(relative(file) for run in runs for file in run.files)
    homes = {run: places.of(relative(run.files[0])) for run in runs}
    sharing = Counter(homes.values())
    for run, (folder, own) in homes.items():
        main = run.files[0]
        is_whole = main.kind != "file" or relative(main) == found_at
        held = [places.of(relative(file)) for file in run.files if not is_settings(path_of(file))]
        is_inside = is_whole or found_at in relative(main).parents
        is_own = is_inside or any(found_at in (one.folder / one.stem, one.folder / one.job[1]) for one in held)
        if is_whole or folder / own == found_at:
            whole = path
        else:
            is_below = folder == found_at or (found_at.parts and folder.is_relative_to(found_at))
            whole = (path / folder.relative_to(found_at) if is_below else folder) / own
            whole = whole if whole.parts else PurePosixPath(base.name or "run")
        if run.identity and run.identity.group_id:
            run.group = str(whole)
        numbered = re.fullmatch(rf"{re.escape(run_name(path_of(main)))}(-\d+)?", run.name)
        if main.kind == "folder" or (len(runs) > 1 and not numbered):  # the source gives names of its own
            name = f"{path if is_own else folder}/{run.name}"
        elif numbered and len(runs) > 1:
            name = str(whole) + (numbered[1] or "") * (sharing[homes[run]] > 1)
        else:
            shared = commonpath([one.folder for one in held or [homes[run]]]) if not own else ""
            name = str(path) if is_own else shared or str(whole)
        run.name = names.claim(name)
