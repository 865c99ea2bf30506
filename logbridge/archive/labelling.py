"""Gives each group of files in an archive its unique name and the labels that the user's templates ask for."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from logbridge.archive.path_labels import Templates, UniqueNames
from logbridge.config import plugins
from logbridge.config.settings import Reading
from logbridge.loading import finding
from logbridge.loading.path_params import params_of
from logbridge.sources.layout import path_of
from logbridge.sources.opening import open_source
from logbridge.sources.walk import Passed
from logbridge.sync.prepare import Labels
from logbridge.transform.params import from_paths


@dataclass(frozen=True, eq=False)
class Group(finding.FileGroup):
    """A group of files with its labels. Its `path` is unique, and is the run's name unless the labels give one."""

    labels: Labels
    taken: list[str]
    """The names of other groups that begin with this one's. If this group gives several runs, they avoid these."""
    join: bool
    """Whether those of its logs that continue each other make one run."""
    base: PurePosixPath
    """The folder that the archive's runs are named from."""
    found_at: PurePosixPath
    """`path` before it was made unique."""

    @cached_property
    def path_params(self) -> dict[str, Any]:
        """The params that reading will take from its path. A rename that changes them changes the run."""
        return params_of(self.files) | from_paths(self.files, self.options.path_params)


Found = tuple[list[Group], list[Passed]]


def find(
    sources: Sequence[str],
    ignore: Sequence[str],
    settings: Reading,
    templates: Templates,
    join: bool,
    own: bool = False,
) -> Found:
    """Return the groups in the order of their paths, and what was passed over.

    With `own`, a folder that holds no logs gives the runs that logbridge wrote there.
    Raises `SourceError` for a missing source.
    """
    search = finding.find(sources, settings.options_for, ignore)
    search.groups.extend(_own_runs(search) if own else ())
    root, unique = search.base.name, UniqueNames()
    found = {unique.claim(str(one.path) if one.path.parts else root or "run"): one for one in search.groups}
    templates.check(map(PurePosixPath, found))
    names, groups = sorted(found), []
    names_by_project: dict[str | None, UniqueNames] = defaultdict(UniqueNames)
    for place, name in enumerate(names):
        path, files = PurePosixPath(name), found[name].files
        labels = templates.over(settings.labels_for(*(file.location for file in files))).fill(path, root)
        if labels.name:
            labels = replace(labels, name=names_by_project[labels.project].claim(labels.name))
        taken = names[place + 1 : bisect(names, name + "0")]  # `-` and `/` sort before `0`
        groups.append(
            Group(
                path,
                files,
                found[name].options,
                labels,
                taken,
                join or len(files) < 2,
                search.base,
                found[name].path,
                home=found[name].home,
            )
        )
    return groups, search.passed


def _own_runs(search: finding.Search) -> Iterator[finding.FileGroup]:
    occupied = {group.folder[:depth] for group in search.groups for depth in range(len(group.folder) + 1)}
    for root in search.roots:
        if root.kind != "folder" or (*root.parents, root.name) in occupied:
            continue
        if any(plugins.scores(root).values()):
            path = path_of(root).relative_to(search.base)
            yield finding.FileGroup(path, [root], search.options_for(root.location))
        elif tracked := finding.own_runs(replace(search, roots=[root])):
            yield from tracked
        else:
            for file in map(open_source, sorted(root.path.rglob("*.events.jsonl")) if root.path else ()):
                path = path_of(file).relative_to(search.base)
                yield finding.FileGroup(path, [file], search.options_for(file.location))
