"""Puts the folds, seeds or trials of one file in a group that is named after the file."""

from collections import defaultdict
from dataclasses import replace

from logbridge.knowledge.vocabulary import REPEATS
from logbridge.model.origin import ORIGIN_TAG
from logbridge.model.run import Run
from logbridge.sources.layout import is_settings, path_of, run_name


def group_repeats(runs: list[Run]) -> None:
    """Set `group` on runs that already have ids. Runs from a tracker's store or an export are left alone."""
    by_file = defaultdict(list)
    for run in runs:
        for file in () if run.traits.is_export or ORIGIN_TAG in run.tags else run.files:
            by_file[file].append(run)
    for file, together in by_file.items():
        if len(together) > 1 and not is_settings(path_of(file)):
            members = _repeats([run for run in together if not run.group])
            for run in members:
                assert run.identity
                run.group = run_name(path_of(file))
                run.identity = replace(run.identity, group=run.group, group_id=members[0].id)


def _repeats(runs: list[Run]) -> list[Run]:
    """Return the runs that have a param such as `fold` or `trainer.seed` whose value differs between them."""
    values = defaultdict(set)
    for run in runs:
        for name, value in run.params.items():
            if name.rpartition(".")[2].lower() in REPEATS:
                values[name].add(repr(value))
    return [run for run in runs if any(len(seen) > 1 and name in run.params for name, seen in values.items())]
