"""Picks the training line, whose rows pace a run, along with its rarer variants."""

import numpy as np

from logbridge.inference.arrays import falls
from logbridge.inference.columns import Column, Template
from logbridge.inference.thresholds import COMPARED, RECURS
from logbridge.model import vocabulary
from logbridge.model.vocabulary import counter_word


def training_lines(templates: list[Template], free_text: bool, asked_for: set[str]) -> list[Template]:
    """The main one first. There are none where nothing shows that the numbers are about training."""
    measuring = [one for one in templates if one.measures and one.rank is None]
    if free_text:
        measuring = [one for one in measuring if not one.is_configuration]
        log_counts = any(map(_counts_training, templates))
        if not any(_shows_training(column, one, log_counts) for one in measuring for column in one.measures):
            measuring = [one for one in measuring if any(column.is_called(asked_for) for column in one.measures)]
        else:
            measuring = [one for one in measuring if any(_may_be_metric(column, one) for column in one.measures)]
    ranked = sorted(measuring, key=lambda one: (_weight(one), len(one.measures)), reverse=True)
    if ranked and len(ranked[0]) == 1:  # one line, however telling, paces less than results that recur
        ranked.sort(key=lambda one: not (one.moving_counters and _has_results(one) and not _is_evaluation_loop(one)))
    family = ranked[:1]
    for one in ranked[1:]:
        if _is_variant(one, family):
            family.append(one)
    return family


def _is_evaluation_loop(template: Template) -> bool:
    return template.is_eval and bool(template.step and (template.records.bar or template.step.total is not None))


def _has_results(template: Template) -> bool:
    return not template.is_echo and any(one.is_result and one.is_decimal for one in template.measures)


def _counts_training(template: Template) -> bool:
    return any(counter.word == "counter" or counter.role != "unknown" for counter in template.moving_counters)


def _shows_training(one: Column, template: Template, log_counts: bool) -> bool:
    """Numbers alone cannot tell a server's log from training, so it takes a training word too."""
    if one.role == "metric" or (template.counters and one.word == "result" and not one.loose):
        return True
    varies = one.moves and one.is_decimal
    if one.is_result and (template.counters or log_counts or (varies and not vocabulary.is_setting(one.name))):
        return True
    if len(template) < RECURS or one.word == "resource" or not one.moves:
        return False
    step = counter_word(template.step.name) if template.step else None
    if (
        step == "episode"
        or (one.word == "rate" and template.moving_counters)
        or (not one.loose and vocabulary.has_word(one.name, vocabulary.REWARDS))
    ):
        return True
    # Any job has batches and samples.
    counts = _counts_training(template) and bool(template.epoch or step not in vocabulary.BATCHES | vocabulary.AMOUNTS)
    is_named = (log_counts and one.is_score) or bool(template.counters and one.split)
    return varies and (is_named or (counts and _may_be_metric(one, template)))


def _may_be_metric(one: Column, template: Template) -> bool:
    is_named = bool(one.name) and (not one.loose or (bool(template.counters) and one.name.count(" ") < 2))
    return one.role == "metric" or one.is_score or (is_named and one.is_decimal)


def _weight(template: Template) -> float:
    """How well some rows would pace a run: their number, by what they measure and how well they are counted."""
    rows = len(template) - (0 if template.moving_counters else np.count_nonzero(template.repeats()))
    if _is_evaluation_loop(template):  # a pass over the data is one evaluation
        rows = min(rows, np.count_nonzero(falls(template.counters[-1].values)) + 1)
    return float(rows * _worth(template) * (1 + bool(template.counters) + len(template.moving_counters)))


def _worth(template: Template) -> float:
    results = [one for one in template.measures if not one.echo and (one.role == "metric" or one.is_result)]
    if template.is_echo:
        return 0.01
    if template.is_eval:
        return (1 if template.moving_counters else 0.2) * (1 if results else 0.1)
    if results:
        return 20 if any("loss" in one.name.lower() or one.role == "metric" for one in results) else 3
    if any(one.is_score and one.moves and (one.word != "rate" or template.counters) for one in template.measures):
        return 1
    return 0.3 if template.moving_counters and len(template.measures) >= RECURS else 0.02


def _is_variant(template: Template, family: list[Template]) -> bool:
    """Whether some rows are the main ones with a value more or less, or their like in another launch or phase."""
    main = family[0]
    if template.is_eval != main.is_eval or template.is_echo:
        return False
    same_lead, shared = template.records.lead == main.records.lead, template.bases & main.bases
    is_apart = not any(_interleaves(template, other) for other in family[:COMPARED])
    if is_apart and (len(template) >= RECURS or template.bases == main.bases) and template.moving_counters:
        is_next_phase = len(template.counters) == len(main.counters) == 1 and bool(shared)
        has_same_loops = [one.loop for one in template.counters] == [one.loop for one in main.counters]
        if _has_results(template):
            return has_same_loops or is_next_phase
    if is_apart and len(template) < RECURS and not same_lead:
        return False  # what a checkpoint held, or a closing summary
    if _layout(template) != _layout(main) or not shared:
        return False
    if not template.counters:
        return same_lead and len(shared) > 1
    is_other_loop = same_lead and len(template) > RECURS and not template.counts_like(main)
    return is_apart or (not is_other_loop and _keeps_count(template, main))


def _interleaves(template: Template, other: Template) -> bool:
    """Whether rows come in the midst of another template's, rather than before, after or between its launches."""
    rows = np.searchsorted(other.positions, template.positions)
    rows = rows[(rows > 0) & (rows < len(other))]
    counts = other.counters[0].values if other.moving_counters and template.moving_counters else None
    is_between = counts is not None and len(set(rows)) <= len(template) / 2 and (counts[rows] < counts[rows - 1]).all()
    return len(rows) > 0 and not is_between


def _layout(template: Template) -> tuple[bool, list[str | None]]:
    counters = template.epoch, template.step
    return template.records.bar, [counter_word(one.name) or "" if one else None for one in counters]


def _keeps_count(template: Template, main: Template) -> bool:
    """Whether the outermost counter falls no more often over two kinds of row than over either."""
    own, other, at = template.counters[0].values, main.counters[0].values, template.positions
    together = np.insert(other, np.searchsorted(main.positions, at), own)
    outside = np.count_nonzero((at < main.positions[0]) | (at > main.positions[-1]))
    return bool(falls(together).sum() <= max(falls(own).sum(), falls(other).sum()) + outside)
