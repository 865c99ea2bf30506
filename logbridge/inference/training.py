"""Picks the training line, whose rows pace a run, along with its rarer variants."""

import numpy as np

from logbridge.inference.arrays import falls
from logbridge.inference.columns import Column, Template
from logbridge.inference.thresholds import COMPARED, RECURS
from logbridge.knowledge.vocabulary import REWARDS, has_word, is_setting


def training_lines(templates: list[Template], free_text: bool, asked_for: set[str]) -> list[Template]:
    """The main one first. There are none where nothing shows that the numbers are about training."""
    lines = [one for one in templates if one.measures and one.rank is None]
    if free_text:
        lines = [one for one in lines if not one.is_configuration]
        log_counts = any(one.counts_training for one in templates)
        if any(_shows_training(column, one, log_counts) for one in lines for column in one.measures):
            lines = [one for one in lines if any(_may_be_metric(column, one) for column in one.measures)]
        else:
            lines = [one for one in lines if one.bases & asked_for]
    lines.sort(key=lambda one: (_weight(one), len(one.measures)), reverse=True)
    if lines and len(lines[0]) == 1:  # one line, however telling, paces less than results that recur
        lines.sort(key=lambda one: not (one.is_counting and _has_results(one) and not _is_evaluation_loop(one)))
    family = lines[:1]
    for one in lines[1:]:
        family += [one] * _is_variant(one, family)
    return family


def _is_evaluation_loop(template: Template) -> bool:
    return template.is_eval and bool(template.step and (template.is_bar or template.step.total is not None))


def _has_results(template: Template) -> bool:
    return not template.is_echo and any(one.is_result and one.is_decimal for one in template.measures)


def _shows_training(one: Column, template: Template, log_counts: bool) -> bool:
    """Numbers alone cannot tell a server's log from training, so it takes a training word too."""
    if one.role == "metric" or (template.counters and one.word == "result" and not one.loose):
        return True
    varies, step = one.moves and one.is_decimal, template.step and template.step.counter_word
    if one.is_result and (template.counters or log_counts or (varies and not is_setting(one.name))):
        return True
    if len(template) < RECURS or one.word == "resource" or not one.moves:
        return False
    is_reward = step == "episode" or (not one.loose and has_word(one.name, REWARDS))
    is_named = (log_counts and one.is_score) or bool(template.counters and one.split)
    return is_reward or (one.word == "rate" and template.is_counting) or (varies and is_named)


def _may_be_metric(one: Column, template: Template) -> bool:
    is_named = bool(one.name) and (not one.loose or (bool(template.counters) and one.name.count(" ") < 2))
    return one.role == "metric" or one.is_score or (is_named and one.is_decimal)


def _weight(template: Template) -> float:
    """How well some rows would pace a run: their number, by what they measure and how well they are counted."""
    rows = len(template) - (0 if template.is_counting else np.count_nonzero(template.repeats()))
    if _is_evaluation_loop(template):  # a pass over the data is one evaluation
        rows = min(rows, np.count_nonzero(falls(template.counters[-1].values)) + 1)
    results = [one for one in template.measures if not one.echo and (one.role == "metric" or one.is_result)]
    worths = (
        (template.is_echo, 0.01),
        (template.is_eval, (1 if template.is_counting else 0.2) * (1 if results else 0.1)),
        (any(one.is_loss or one.role == "metric" for one in results), 20),
        (template.is_counting and any(one.is_cost for one in template.measures), 20),
        (bool(results), 3),
        (any(one.is_score and one.moves and (one.word != "rate" or template.counters) for one in template.measures), 1),
        (template.is_counting and len(template.measures) >= RECURS, 0.3),
    )
    counted = 1 + bool(template.counters) + sum(one.moves for one in template.counters)
    return float(rows * counted * next((worth for holds, worth in worths if holds), 0.02))


def _is_variant(template: Template, family: list[Template]) -> bool:
    """Whether some rows are the main ones with a value more or less, or their like in another launch or phase."""
    main = family[0]
    same_lead, shared = template.lead == main.lead, template.bases & main.bases
    if template.is_eval != main.is_eval or template.is_echo:
        return False
    is_apart = not any(_interleaves(template, other) for other in family[:COMPARED])
    is_own_loop = template.is_counting and _has_results(template)
    if is_apart and is_own_loop and (len(template) >= RECURS or template.bases == main.bases):
        is_next_phase = len(template.counters) == len(main.counters) == 1 and bool(shared)
        return is_next_phase or [one.loop for one in template.counters] == [one.loop for one in main.counters]
    own, theirs = ([one.is_bar, *((c.loop, c.counter_word) for c in one.counters)] for one in (template, main))
    if own != theirs or not shared or (is_apart and len(template) < RECURS and not same_lead):
        return False  # the last is what a checkpoint held, or a closing summary
    if not template.counters:
        return same_lead and (len(shared) > 1 or main.measures[0].role == "metric")
    # The outermost counter falls no more often over both kinds of row than over either.
    at, counts, mains = template.positions, template.counters[0].values, main.counters[0].values
    together = np.insert(mains, np.searchsorted(main.positions, at), counts)
    outside = np.count_nonzero((at < main.positions[0]) | (at > main.positions[-1]))
    keeps_count = bool(falls(together).sum() <= max(falls(counts).sum(), falls(mains).sum()) + outside)
    return is_apart or (keeps_count and (template.counts_like(main) or not same_lead or len(template) <= RECURS))


def _interleaves(template: Template, other: Template) -> bool:
    """Whether rows come in the midst of another template's, rather than before, after or between its launches."""
    rows = np.searchsorted(other.positions, template.positions)
    rows = rows[(rows > 0) & (rows < len(other))]
    in_stretches = other.is_counting and template.is_counting and np.count_nonzero(np.diff(rows)) < len(template) // 2
    return len(rows) > 0 and not (in_stretches and falls(other.counters[0].values)[rows - 1].all())
