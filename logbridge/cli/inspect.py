"""`logbridge inspect`."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

import click

from logbridge.cli.convert import headline
from logbridge.cli.options import Command, json_option, read_options, sources_argument
from logbridge.cli.terminal import (
    counted,
    one_line,
    print_json,
    say,
    show_error,
    show_labelled,
    show_notices,
    show_overall_notices,
)

if TYPE_CHECKING:
    from logbridge.api.inspect import Inspection, RunSummary
    from logbridge.model.run import Note, Run

PARAMS_LENGTH = 130
NOTES_OF_A_KIND = 2


@click.command(cls=Command)
@sources_argument
@click.option("--explain", metavar="NAME", help="Show the source lines behind a curve, or those that a glob matches.")
@click.option("--plot", metavar="NAME", help="Draw a curve. 'loss' draws train/loss and val/loss together.")
@click.option("--why", is_flag=True, help="Show what became of each recurring number and each restart, and why.")
@click.option("--all", "show_all", is_flag=True, help="Fold nothing: every curve, param, note and explained line.")
@json_option
@read_options
def inspect(
    sources: tuple[str, ...],
    explain: str | None,
    plot: str | None,
    why: bool,
    show_all: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Show what would be converted, and from which lines.

    Lines that recur and gave no curve are listed, each with a --pattern to start from. Nothing is written.

    \b
    Examples:
      logbridge inspect train.log
      logbridge inspect train.log --explain val/loss
      logbridge inspect train.log --plot loss
      logbridge inspect train.log --why
      logbridge inspect train.log --pattern 'probe {step} ~ {probe/acc}'
    """
    from logbridge import inspect
    from logbridge.cli.curves import show_explanation, show_plot

    if as_json and plot:
        raise click.UsageError("--plot has no JSON form; --explain NAME --json gives a curve's points.")
    inspection = inspect(sources, explain=explain, all=show_all or as_json, why=why, **settings)
    if as_json:
        print_json(inspection.to_json())
    elif not (explain or plot or why):
        for index, summary in enumerate(inspection.runs):
            if index:
                say(err=False)
            _show_run(summary, show_all)
    else:
        if why:
            _show_why(inspection, show_all)
        for summary in inspection.runs:
            for explanation in summary.explained:
                show_explanation(summary.run.name, explanation)
        if plot and inspection.runs:
            show_plot(inspection.curves_named(plot))
    show_overall_notices([] if as_json else inspection.notices)
    for error in inspection.failures.values():
        show_error(error)
    if inspection.failures:
        raise SystemExit(1)


def _show_why(inspection: Inspection, show_all: bool) -> None:
    from logbridge.cli.why import show_grouping, show_plans

    summaries = inspection.runs
    for index, summary in enumerate(summaries):
        if index:
            say(err=False)
        _show_headline(summary)
        show_grouping(summary.grouping, show_all)
        show_plans(summary.why, summaries[index - 1].why if index else [], show_all)
    for index, (source, plans) in enumerate(inspection.why_refused.items(), len(summaries)):
        if index:
            say(err=False)
        say(f"{click.style(one_line(source), bold=True)}: no run", err=False)
        show_plans(plans, [], show_all)


def _show_headline(summary: RunSummary) -> None:
    run, curves = summary.run, summary.curves
    say(headline(run.name, run.status, len(curves), sum(curve.count for curve in curves)), err=False)


def _show_run(summary: RunSummary, show_all: bool) -> None:
    from logbridge.cli.curves import show_curves
    from logbridge.model import media

    run, curves = summary.run, summary.curves
    _show_headline(summary)
    files = ", ".join(file.name for file in run.files) if len(run.files) > 1 else ""
    _fact("from", f"{run.source} ({run.format}{files and ': '}{files})")
    _fact("group", run.group)
    _fact("recipe", summary.recipe)
    if curves:
        first, last = min(curve.first_step for curve in curves), max(curve.last_step for curve in curves)
        steps = f"{first:,}" if first == last else f"{first:,} to {last:,}"
        _fact("steps", steps + (f", counted by {run.step_from}" if run.step_from else ""))
    _fact("time", _time_span(run))
    show_curves(curves, show_all)
    _fact("media", media.counted(run.media))
    _fact("artifacts", f"{len(run.artifacts):,}, of {media.total_size(run.artifacts.values())}" * bool(run.artifacts))
    _fact("group", run.group)
    _show_pairs("summary", run.summary, show_all)
    _show_pairs("params", run.params, show_all)
    _fact("tags", ", ".join(f"{key}={value}" for key, value in run.tags.items()))
    _show_notes(run.notes, show_all)
    show_notices(run.notices, err=False)


def _fact(label: str, text: str | None, colour: str | None = None) -> None:
    if text:
        show_labelled(label, text, err=False, colour=colour)


def _time_span(run: Run) -> str:
    if run.start_time is None:
        return "not in the source (--start-time sets it)"
    start = f"{datetime.fromtimestamp(run.start_time).astimezone():%Y-%m-%d %H:%M:%S %Z}"
    seconds = round((run.end_time or run.start_time) - run.start_time)
    return f"{start}, for {timedelta(seconds=seconds)}" if seconds > 0 else start


def _show_pairs(label: str, values: dict[str, Any], show_all: bool) -> None:
    import json  # here, because `--help` imports this module

    texts = [f"{name}={v if isinstance(v, str) else json.dumps(v, default=str)}" for name, v in values.items()]
    if show_all:
        for index, text in enumerate(texts):
            show_labelled("" if index else label, text, err=False)
        return
    shown: list[str] = []
    while texts and sum(map(len, shown)) < PARAMS_LENGTH:
        shown.append(one_line(texts.pop(0), 40))
    _fact(label, ", ".join(shown) + (f", and {len(texts)} more (--all)" if texts else ""))


def _show_notes(notes: list[Note], show_all: bool) -> None:
    """Of many notes of a kind, such as checkpoints, the last stands for the rest."""
    for kind in dict.fromkeys(note.kind for note in notes):
        alike = [note for note in notes if note.kind == kind]
        folded = not show_all and len(alike) > NOTES_OF_A_KIND
        for note in alike[-1:] if folded else alike:
            places = [f"{unit} {at}" for unit, at in (("step", note.step), ("line", note.line)) if at is not None]
            places += [f"last of {counted(len(alike), 'note')}"] if folded else []
            text = one_line(note.text, 1000 if show_all else 200) + (f" ({', '.join(places)})" if places else "")
            _fact(kind, text, "red" if kind in ("error", "nonfinite") else None)
