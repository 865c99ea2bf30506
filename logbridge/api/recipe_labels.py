"""Gives runs the name, tags and params that their recipes state."""

from collections import defaultdict
from dataclasses import replace
from pathlib import PurePosixPath

from logbridge.archive.path_labels import Templates
from logbridge.config.settings import Reading
from logbridge.model.run import Run
from logbridge.sources.layout import path_of, run_folder, stem
from logbridge.sync.prepare import Labels
from logbridge.transform.validation import flattened


def by_given_name(location: str, runs: list[Run], reading: Reading) -> dict[str | None, list[Run]]:
    """The runs of a source with their recipes' tags and params, under the names that the recipes give them."""
    found = defaultdict(list)
    for run in runs:
        labels = _labels(location, run, reading)
        if labels.tags or labels.params:
            run = replace(run, tags=run.tags | labels.tags, params=run.params | flattened(labels.params))
        found[labels.name].append(run)
    return found


def labelled(location: str, runs: list[Run], reading: Reading) -> list[Run]:
    """The runs as their recipes label them. Where several get one name, they are numbered."""
    return [
        replace(run, name=f"{name}-{number}" if len(some) > 1 else name) if name else run
        for name, some in by_given_name(location, runs, reading).items()
        for number, run in enumerate(some, 1)
    ]


def _labels(location: str, run: Run, reading: Reading) -> Labels:
    """Templates are filled from the run's path below the recipe's folder."""
    places = [location] if run.files[0].kind == "store" else [file.location for file in run.files]
    if not (recipe := reading.recipe_for(places[0])):
        return Labels()
    given, file = reading.labels_for(*places), path_of(run.files[0])
    path, root = run_folder(file) / stem(file.name), PurePosixPath(*recipe.path.parent.parts[1:])
    inner = path.relative_to(root) if root in path.parents else PurePosixPath(path.name)
    return Templates(given.name, None, given.tags, given.params).fill(inner, root.name)
