"""Names the runs of an archive after their paths, and fills in templates such as `--name {parent}-{name}`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from logbridge.loading.path_params import pairs_in
from logbridge.model.errors import SettingsError
from logbridge.model.options import LabelOptions
from logbridge.model.run import Run
from logbridge.sources.layout import path_of, run_name, stem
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


def name_runs(runs: list[Run], path: PurePosixPath, taken: Iterable[str]) -> None:
    """Name a group's runs after its `path`: `a/sweep` for one run, `a/sweep-1` and `a/sweep-2` for several."""
    names = UniqueNames(taken)
    for run in runs:
        file = path_of(run.files[0])
        own = stem(file.name)
        whole = str(path if own in ("", path.name) else path / own)
        if run.identity and run.identity.group_id:
            run.group = whole
        numbered = re.fullmatch(rf"{re.escape(run_name(file))}(-\d+)?", run.name)
        if run.files[0].kind == "folder" or (len(runs) > 1 and not numbered):  # the source gives names of its own
            name = f"{path}/{run.name}"
        elif numbered and len(runs) > 1:
            name = whole + (numbered[1] or "")
        else:
            name = str(path)
        run.name = names.claim(name)
