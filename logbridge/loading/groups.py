"""Gives the folds, seeds or trials of one file a group, named after that file."""

from collections import defaultdict
from dataclasses import replace

from logbridge.knowledge.vocabulary import REPEATS
from logbridge.model.origin import ORIGIN_TAG
from logbridge.model.run import Run
from logbridge.sources.layout import is_settings, path_of, run_name


def group_repeats(runs: list[Run]) -> None:
    """For runs that have their ids. Those of a tracker's store or an event stream only happen to share a file."""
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
    """The runs that have a param such as `fold` or `trainer.seed`, where it is not the same in all."""
    values = defaultdict(set)
    for run in runs:
        for name, value in run.params.items():
            if name.rpartition(".")[2].lower() in REPEATS:
                values[name].add(repr(value))
    return [run for run in runs if any(len(seen) > 1 and name in run.params for name, seen in values.items())]
