"""Blocks of one value a line: the headings that their names continue, and a counter part of the way down."""

from dataclasses import replace

import numpy as np

from logbridge.knowledge import vocabulary
from logbridge.model.observations import Field, Records
from logbridge.model.series import Ints
from logbridge.readers.text.marks import HEADING

_LINE = 2  # positions
_HEADING_REACH = 3 * _LINE
_DETECTION_REACH = 20 * _LINE  # COCO evaluation reports its progress between a heading and the scores


def read_blocks(records: list[Records], sections: dict[str, Ints]) -> list[Records]:
    records = _without_headings_of_settings(records)
    members = [one for one in records if len(one.fields) == 1 and one.fields[0].name and not one.bar]
    if not members:
        return records
    starts = _starts([*(one.positions for one in members), *sections.values()])
    others = [one for one in records if len(one.fields) != 1 or not one.fields[0].name or one.bar]
    members = [part for one in members for part in _under_sections(one, sections, starts)] if sections else members
    return others + [_counter_first(one, starts) for one in members]


def _starts(parts: list[Ints]) -> Ints:
    """Of some rising positions, those with none on the line above. A flag for each takes less memory than a sort."""
    origin = min(part[0] for part in parts)
    is_start = np.zeros(max(part[-1] for part in parts) + _LINE + 1 - origin, bool)
    for below in range(_LINE + 1):
        for part in parts:
            is_start[part + (below - origin)] = not below
    starts: Ints = np.flatnonzero(is_start) + origin
    return starts


def _without_headings_of_settings(records: list[Records]) -> list[Records]:
    """`Test:` is a banner only where a result or a bar follows."""
    if not any(one.lead == HEADING for one in records):
        return records
    scored = [one.positions for one in records if one.bar or any(map(_is_measured, one.fields))]
    results = np.sort(np.concatenate([*scored, [2**62]]))

    def banners(headings: Records) -> Records:
        below = results[np.searchsorted(results, headings.positions)]
        return headings.take(below - headings.positions <= _HEADING_REACH)

    records = [banners(one) if one.lead == HEADING else one for one in records]
    return [one for one in records if len(one.positions)]


def _is_measured(field: Field) -> bool:
    is_score = vocabulary.is_score(field.name) and not vocabulary.is_learning_rate(field.name)
    return is_score and not vocabulary.is_setting(field.name)


def _start_of(positions: Ints, starts: Ints) -> Ints:
    return starts[np.searchsorted(starts, positions, "right") - 1]


def _under_sections(records: Records, sections: dict[str, Ints], starts: Ints) -> list[Records]:
    field = records.fields[0]
    is_detection = not vocabulary.DETECTION_SCORES.isdisjoint(vocabulary.words(field.name))
    reach = records.positions - _DETECTION_REACH if is_detection else _start_of(records.positions, starts)
    owner, latest = np.full(len(reach), -1), reach - 1
    for number, headings in enumerate(sections.values()):
        heading = np.append(-_DETECTION_REACH - 2, headings)[np.searchsorted(headings, records.positions)]
        owner[heading > latest] = number
        latest = np.maximum(latest, heading)
    names = [f"{section}/{field.name}" for section in sections] + [field.name]
    parts = [(names[number], records.take(owner == number)) for number in np.unique(owner).tolist()]
    return [replace(part, fields=[replace(part.fields[0], name=name)]) for name, part in parts]


def _counter_first(records: Records, starts: Ints) -> Records:
    """Moves a counter to the top of its block, where every block has it once and the first opens with other values."""
    if not vocabulary.counter_word(records.fields[0].name) or len(records.positions) < 2:
        return records
    if _start_of(records.positions[:1], starts)[0] == records.positions[0]:
        return records
    tops = _start_of(records.positions, starts)
    if (tops[1:] == tops[:-1]).any() or np.mean(tops < records.positions) < 0.9:
        return records
    return replace(records, positions=tops - 1)
