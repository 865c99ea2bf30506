"""Moves a run's points to other steps: `--step-from`, `--step-scale`, `--step-offset` and `--reduce`."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from logbridge.knowledge.vocabulary import EPOCHS, counter_word
from logbridge.model.errors import SourceError
from logbridge.model.notices import Notice
from logbridge.model.options import ReadOptions
from logbridge.model.run import Run
from logbridge.model.series import Floats, Ints, Series
from logbridge.transform.names import listed, select_names

LAST_STEP = 2**62
_EPOCH_WORDS = (EPOCHS | {"epo"}) - {"epochs", "e", "ep"}  # `e` may be an epsilon, and `ep` an episode
_EPOCH_ROUNDING = 0.011  # a fractional epoch is printed with two decimals
_UNNAMED_AXES = ("list_index", "row", "an unnamed counter")

Counter = Callable[[Ints], Floats]


def restep(run: Run, options: ReadOptions) -> Run:
    other_counter = options.step_from if options.step_from != run.step_from else None
    other_counter = other_counter if run.series else None
    if other_counter is None and options.step_scale == 1 and options.step_offset == 0:
        return run
    notices = list(run.notices)
    usual: Counter | None = None
    own: dict[str, Counter | None] = {}
    if other_counter == "epoch" and (epochs := _epoch_curve(run)):
        usual = _whole_epochs(epochs, run) if options.step_scale == 1 else _reached(epochs)
        own = _on_another_axis(run, epochs, usual, notices)
    elif other_counter == "epoch":
        _require_steps_are_epochs(run, notices)
    elif other_counter:
        usual = _counter(run, other_counter)

    def unrounded(steps: Ints, name: str) -> Floats:
        count = own.get(name, usual)
        return (count(steps) if count else steps.astype(np.float64)) * options.step_scale

    def move(steps: Ints, name: str = "") -> Ints:
        scaled = np.floor(unrounded(steps, name) + 0.5)
        if (np.abs(scaled) + abs(options.step_offset) > LAST_STEP).any():
            raise SourceError(f"{run.source}: the corrected steps are too large to store")
        return (scaled.astype(np.int64) if usual or options.step_scale != 1 else steps) + options.step_offset

    averages = options.reduce == "mean"
    series = {
        name: _one_at_each(move(curve.steps, name), curve, averages and name != other_counter and not _is_epoch(name))
        for name, curve in run.series.items()
    }
    notes = [n if n.step is None else replace(n, step=int(move(np.array([n.step]))[0])) for n in run.notes]
    stepped = iter(move(np.array([one.step for one in run.media if one.step is not None], np.int64)).tolist())
    media = [one if one.step is None else replace(one, step=next(stepped)) for one in run.media]
    lost = sum(map(len, run.series.values())) - sum(map(len, series.values()))
    if lost and averages:
        message = f"points that share a step are replaced by their mean, which leaves {lost:,} fewer"
        notices.append(Notice("info", message, count=lost, code="averaged-steps"))
    elif lost:
        rounded = any((unrounded(curve.steps, name) % 1).any() for name, curve in run.series.items())
        advice = "try a larger --step-scale" if rounded else "--reduce mean would average them"
        message = f"{lost:,} points that share a step with a later one; {advice}"
        notices.append(Notice("dropped", message, count=lost, code="merged-steps"))
    scale = f" × {options.step_scale:g}" if options.step_scale != 1 else ""
    offset = f" {options.step_offset:+}" if options.step_offset else ""
    step_from = f"{other_counter or run.step_from or 'step'}{scale}{offset}"
    return replace(run, series=series, notes=notes, media=media, notices=notices, step_from=step_from)


def _counter(run: Run, name: str) -> Counter:
    found = [name] if name in run.series else select_names(run.series, name)
    if not found:
        raise SourceError(f"{run.source}: --step-from {name} names no counter or curve; it has {listed(run.series)}")
    curve = max((run.series[name] for name in found), key=len)
    if not np.isfinite(curve.values).all() or (np.diff(curve.values) < 0).any():
        raise SourceError(f"{run.source}: --step-from {name} names a curve that does not keep rising")
    return _reached(curve)


def _reached(curve: Series) -> Counter:
    """Maps steps to the value that the curve had reached by then."""
    return lambda steps: curve.values[np.maximum(np.searchsorted(curve.steps, steps, "right") - 1, 0)]


def _epoch_curve(run: Run) -> Series | None:
    curves = [curve.take(np.isfinite(curve.values)) for name, curve in run.series.items() if _is_epoch(name)]
    return max(curves, key=len, default=None)


def _require_steps_are_epochs(run: Run, notices: list[Notice]) -> None:
    printed = run.identity.series if run.identity else run.series  # from before `--names common`
    is_keras = any(name.rpartition("/")[2] == "epoch_loss" for name in printed) and not run.step_from
    if is_keras or _is_epoch(run.step_from or ""):
        return
    if run.step_from in _UNNAMED_AXES and (np.diff(max(run.series.values(), key=len).steps) == 1).all():
        notices.append(Notice("guessed", "that the source has one row for each epoch", code="rows-as-epochs"))
        return
    counted = f"it counts by {run.step_from}, and has" if run.step_from else "it has"
    raise SourceError(f"{run.source}: --step-from epoch finds no epochs; {counted} {listed(run.series)}")


def _on_another_axis(run: Run, epochs: Series, usual: Counter, notices: list[Notice]) -> dict[str, Counter | None]:
    """In a tracker each curve has its own steps. Maps those that count otherwise than the curve of epochs does."""
    last = np.ceil(epochs.values.max())
    if (abs(epochs.steps - epochs.values) <= 1).all() and len(epochs) > 1:
        by_step = {name: curve for name, curve in run.series.items() if len(curve) and curve.steps[-1] > 2 * (last + 1)}
        if not by_step:
            return {}
        first, end = epochs.values[0], max(curve.steps[-1] for curve in by_step.values())
        message = f"that the steps of {listed(by_step)} are spread evenly over the epochs"
        notices.append(Notice("guessed", message, count=len(by_step), code="steps-over-epochs"))
        count = last - first + 1
        return dict.fromkeys(by_step, lambda steps: first + np.maximum(np.ceil(steps * count / end) - 1, 0))
    by_epoch = [
        name
        for name, curve in run.series.items()
        if len(curve)
        and max(1, last / 2) <= curve.steps[-1] <= last + 1 <= epochs.steps[-1] / 2
        and len(np.unique(usual(curve.steps))) < max(2, len(curve))
    ]
    if by_epoch:
        message = f"that the steps of {listed(by_epoch)} are epochs already"
        notices.append(Notice("guessed", message, count=len(by_epoch), code="steps-as-epochs"))
    return dict.fromkeys(by_epoch)


def _whole_epochs(curve: Series, run: Run) -> Counter:
    """Also places what was measured between the points of the curve of epochs. 0.3 is a part of epoch 1."""
    reached = _reached(Series(curve.steps, np.ceil(curve.values.round(3))))
    if len(curve) < 2 or curve.steps[0] <= 0 or curve.values[-1] <= 0:
        return reached
    is_one_each = not (curve.values % 1).any() and (np.diff(curve.values) > 0).all()
    rate = curve.values[-1] / curve.steps[-1]
    is_proportional = np.allclose(curve.steps * rate, curve.values, rtol=0, atol=_EPOCH_ROUNDING)
    if is_proportional and not (is_one_each and curve.values[0] == 0):
        return lambda steps: np.where(
            np.isin(steps, curve.steps), reached(steps), np.ceil(steps * rate - _EPOCH_ROUNDING)
        )
    before = curve.steps[0] - min(one.steps[0] for one in run.series.values() if len(one))
    after = max(one.steps[-1] for one in run.series.values() if len(one)) - curve.steps[-1]
    return _ended(curve) if is_one_each and before >= max(after, 1) else reached


def _ended(curve: Series) -> Counter:
    """Maps steps to epochs, given the step at which some epochs ended."""
    rate = (curve.values[-1] - curve.values[0]) / (curve.steps[-1] - curve.steps[0])
    first = max(0, 2 * curve.values[0] - curve.values[1] + 1)

    def count(steps: Ints) -> Floats:
        beyond = steps - np.clip(steps, curve.steps[0], curve.steps[-1])
        epochs: Floats = np.ceil((np.interp(steps, curve.steps, curve.values) + beyond * rate).round(9))
        return np.maximum(epochs, first)

    return count


def _is_epoch(name: str) -> bool:
    """`epoch`, `trainer/current_epoch` and `Epo` are; `num_epochs` and `epoch_time` are not."""
    last = name.rpartition("/")[2]
    return (counter_word(last) or last.lower()) in _EPOCH_WORDS and not name.startswith("superseded/")


@np.errstate(over="ignore", invalid="ignore")
def _one_at_each(steps: Ints, curve: Series, averages: bool) -> Series:
    """Of points that share a step, the last, or their mean. A mean was printed on no line."""
    moved = Series(steps, curve.values, curve.times, curve.lines)
    if (steps[1:] > steps[:-1]).all():
        return moved
    moved = moved.take(np.argsort(steps, kind="stable"))  # two processes may print their epochs in turn
    is_last = np.append(moved.steps[1:] != moved.steps[:-1], True)
    last = moved.take(is_last)
    if not averages:
        return last
    ends = np.flatnonzero(is_last) + 1
    counts = np.diff(ends, prepend=0)
    return Series(last.steps, np.add.reduceat(moved.values, ends - counts) / counts, last.times)
