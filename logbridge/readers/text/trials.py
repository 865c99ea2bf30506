"""Tells apart the trials that a tuner prints in turn: `loss` of trial 3 becomes `trial3/loss`."""

from dataclasses import replace

import numpy as np

from logbridge.knowledge.profiles import Trials
from logbridge.model.observations import Records
from logbridge.model.series import Floats, Ints
from logbridge.readers.text.kinds import groups


def by_trial(kinds: list[Records], trials: Trials) -> list[Records]:
    """Tables repeat what blocks say, and less often, so their rows are read only where a log has no blocks."""
    members = [one for one in kinds if one.lead == trials.lead and len(one.fields) == 1]
    labelled = [one for one in kinds if one.fields and one.fields[0].name == trials.label]
    counted = [one for one in members + labelled if any(field.name in trials.counters for field in one.fields)]
    tables = [one for one in labelled if one in counted]
    others = [one for one in kinds if one not in members and one not in labelled]
    heads = [one for one in labelled if len(one.fields) == 1]
    if len({number for one in labelled for number in np.unique(one.fields[0].values)}) < 2:
        return others + (
            [replace(one, lead="") for one in members] or [replace(one, fields=one.fields[1:]) for one in tables]
        )
    for one in _block_rows(heads, members, [one for one in members if one in counted]) or tables:
        for own in groups([one.fields[0].values]):
            part = one.take(own)
            label, *part.fields = part.fields
            for field in part.fields:
                if field.name in trials.counters:
                    field.role = "step"
                else:
                    field.name = f"{label.name}{label.values[0]:g}/{field.name}"
            others.append(part)
    return others


def _block_rows(heads: list[Records], members: list[Records], counters: list[Records]) -> list[Records]:
    """Puts the trial and the step of its block beside each value."""
    if not heads or not counters:
        return []
    starts, numbers = _merged(heads)
    positions, counts = _merged(counters)
    steps = np.full(len(starts) + 1, np.nan)  # the last is for lines above the first block
    steps[np.searchsorted(starts, positions) - 1] = counts
    steps[-1] = np.nan
    rows = []
    for one in members:
        blocks = np.searchsorted(starts, one.positions) - 1
        is_counted = ~np.isnan(steps[blocks])
        if is_counted.any() and one not in counters:
            step = replace(counters[0].fields[0], values=steps[blocks])
            fields = [replace(heads[0].fields[0], values=numbers[blocks]), step, *one.fields]
            rows.append(replace(one, fields=fields, lead="").take(is_counted))
    return rows


def _merged(kinds: list[Records]) -> tuple[Ints, Floats]:
    positions = np.concatenate([one.positions for one in kinds])
    order = np.argsort(positions)
    return positions[order], np.concatenate([one.fields[0].values for one in kinds])[order]
