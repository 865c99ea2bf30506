"""Finds the results of a log that names no loss or reward, by how they behave: they change as training counts on."""

from dataclasses import replace

import numpy as np

from logbridge.inference.arrays import changes, latest
from logbridge.inference.columns import Column, Template
from logbridge.inference.thresholds import COMPARED, RECURS
from logbridge.knowledge.vocabulary import AMOUNTS, BATCHES, EPOCHS, REWARDS, STEPS, has_word, is_setting
from logbridge.model.series import Ints


def with_results(templates: list[Template]) -> list[Template]:
    """A name that acts as a result on one kind of line is one on every line."""
    if any(_is_objective(c) for one in templates if len(one) >= RECURS for c in one.measures):
        return templates
    counters = ((one, c) for one in templates for c in one.counters if c.moves and c.counter_word in EPOCHS | STEPS)
    headings = [one.positions[changes(counter.values)] for one, counter in counters][:COMPARED]
    paced = (one for one in templates if len(one) >= RECURS and _keeps_pace(one, headings))
    names = {c.base for one in paced for c in one.measures if _may_be_result(c) and c.moves}
    named = (c for one in templates for c in one.measures if c.base in names and _may_be_result(c))
    found = {one: replace(one, acts_as_result=True) for one in named}
    return [one.having([found.get(c, c) for c in one.columns]) for one in templates]


def _is_objective(one: Column) -> bool:
    return (one.is_loss or has_word(one.name, REWARDS)) and not (one.is_evaluation or is_setting(one.name))


def _may_be_result(one: Column) -> bool:
    is_named = one.is_score or one.name.count(" ") < 2 + bool(one.split) or not one.loose
    return is_named and one.takes_split and one.is_decimal


def _keeps_pace(template: Template, headings: list[Ints]) -> bool:
    """Whether rows count training, or come in step with a line such as `Epoch 3`. Any job has batches."""
    is_in_epoch = template.is_counting and any(one.counter_word == "epoch" for one in template.counters)
    unit = template.step and template.step.counter_word
    if is_in_epoch or (template.counts_training and (template.epoch or unit not in BATCHES | AMOUNTS)):
        return True
    return any(len(np.unique(latest(at, template.positions))) >= max(RECURS, len(at) / 2) for at in headings)
