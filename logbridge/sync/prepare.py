"""Makes runs ready for any writer: checks them, adds the user's name, tags and params, and masks credentials."""

from dataclasses import dataclass, field, replace
from typing import Any

from logbridge.loading.identity import identify
from logbridge.model.digests import digest
from logbridge.model.run import Run
from logbridge.transform.best import with_best
from logbridge.transform.masking import mask_run
from logbridge.transform.validation import validated


@dataclass(frozen=True)
class Labels:
    """What the user adds to the runs of a source. Tags and params win over the source's own."""

    name: str | None = None
    project: str | None = None
    """Overrides the project of the write options."""
    tags: dict[str, str] = field(default_factory=dict)
    params: dict[str, Any] = field(default_factory=dict)


def prepare(runs: list[Run], labels: Labels, keep_secrets: bool, best: bool = False) -> list[Run]:
    """Copies of one source's runs, ready to write. Where several get one name, they are numbered."""
    prepared = []
    if labels.name and len(runs) > 1:
        runs = _with_groups_named(runs, labels.name)
    for number, run in enumerate(map(validated, runs), 1):
        if run.identity is None:
            identify([run])
        if labels.name or labels.tags or labels.params:
            name = labels.name and (labels.name if len(runs) == 1 else f"{labels.name}-{number}")
            tags, params = run.tags | labels.tags, run.params | labels.params
            run = validated(replace(run, name=name or run.name, tags=tags, params=params))
        run = with_best(run) if best else run
        prepared.append(run if keep_secrets else mask_run(run))
    return prepared


def _with_groups_named(runs: list[Run], name: str) -> list[Run]:
    """A group that reading found takes the name that is given to its runs."""
    several = len({run.group for run in runs if run.group}) > 1
    return [
        replace(
            run,
            group=f"{name}/{run.group}" if several else name,
            identity=replace(run.identity, group_id=digest(run.identity.group_id, name)),
        )
        if run.identity and run.identity.group_id
        else run
        for run in runs
    ]
