"""Tells the runs that record a training from those that are an evaluation alone, or a list of numbers."""

import numpy as np

from logbridge.knowledge import vocabulary
from logbridge.knowledge.vocabulary import has_word, is_learning_rate, is_score, split_in
from logbridge.model.plan import Grouping
from logbridge.model.run import Run
from logbridge.model.series import Series
from logbridge.sources.layout import names_test, path_of

EVALUATION = "an evaluation alone, with no training"
NO_PROGRESS = "lists of numbers that do not follow a training"
_TRAINING_COUNTERS = vocabulary.EPOCHS | vocabulary.STEPS | vocabulary.GLOBAL_STEPS | {"round", "generation"}
_OVER_TIME = vocabulary.LOSSES | vocabulary.REWARDS | {"history", "curve", "curves", "log", "epoch", "episode"}
_CLEAR_TREND = 0.6  # correlation of values' ranks with their order


def why_no_training(run: Run) -> str | None:
    """Return the reason why a run is no training, or None if it may be one. A tracker's own run always is."""
    is_asked_for = any(notice.kind == "matched" for notice in run.notices)
    if run.traits.is_tracker or run.traits.is_export or run.step_from == "_step" or run.group or is_asked_for:
        return None
    if not run.series:  # it has media
        return None
    curves = {name: run.series[name] for name, role in run.roles.items() if role in ("metric", "summary")}
    is_once = all(len(curve) == 1 for curve in curves.values())
    if not run.plans:  # its source states the steps, as an event file does
        tests = ("test", "eval") if "eval/runtime" in run.series else ("test",)  # the Trainer's `evaluate()`
        is_test = is_once and all(name == "hp_metric" or split_in(name) in tests for name in curves)
        return EVALUATION if is_test else None
    is_counted = has_word(run.step_from or "", _TRAINING_COUNTERS)
    learns = any(is_learning_rate(name) or split_in(name) == "train" for name in curves)
    if is_once:
        # `return` beside `test_return` is the training's own.
        has_both = any(f"{split}/{name}" in curves for name in curves for split in ("test", "val", "eval"))
        return None if (learns or has_both) and is_counted else EVALUATION
    path = path_of(run.files[0])
    if not is_counted and not learns and (names_test(path.stem) or names_test(path.parent.name)):
        return EVALUATION
    counts_rows = not is_counted and not has_word(run.step_from or "", vocabulary.ROUNDS | vocabulary.BATCHES)
    if counts_rows and not any(has_word(name, _OVER_TIME) for name in (*curves, path.stem)):
        return None if any(is_score(name) and _has_trend(one) for name, one in curves.items()) else NO_PROGRESS
    return None


def mark_other_than_trainings(runs: list[Run]) -> None:
    """Record on each run that is no training why it is not, before corrections change its curves."""
    for run in runs:
        if reason := why_no_training(run):
            run.groupings.append(Grouping(run.files[0].location, "passed over", "no-training", reason))


def passed_over(run: Run) -> Grouping | None:
    """Return the decision that a search of a folder passes over this run, if there is one."""
    return next((one for one in run.groupings if one.verdict == "passed over"), None)


def _has_trend(curve: Series) -> bool:
    """Return whether the values mostly rise or mostly fall. Scores by class or by sample do neither."""
    ranks = np.unique(curve.values, return_inverse=True)[1]
    can_fail = len(ranks) > 2 and ranks.any()  # any two values rise or fall
    return bool(can_fail and abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) > _CLEAR_TREND)
