"""Prints plans for `inspect --why`: each kind of line with what became of its numbers, then the resets."""

import shutil
import textwrap
from collections import defaultdict

import click

from logbridge.api.why import NO_PLAN, FilePlan
from logbridge.cli.terminal import counted, one_line, say, show_labelled
from logbridge.model.plan import ColumnDecision, Grouping, ResetDecision

ROLE_COLOURS = {"metric": "green", "system": "green", "summary": "green", "ignored": "yellow", "duplicate": "yellow"}
WIDEST_NAME = 24


def show_grouping(decisions: list[Grouping], show_all: bool) -> None:
    """Print why each file is, or is not, a part of the run."""
    for one in decisions:
        if one.verdict == "passed over":
            show_labelled("no training", f"{one.reason}; a search of its folder passes over it [{one.rule}]", err=False)
            continue
        show_labelled("apart from" if one.verdict == "apart" else one.verdict, one.file, err=False)
        _wrapped(f"{one.reason} [{one.rule}]", 13)
        found = [_measurement(*item) for item in one.evidence.items() if show_all or item[1]]
        _wrapped(", ".join(found), 13, dim=True)


def show_plans(plans: list[FilePlan], above: list[FilePlan], show_all: bool) -> None:
    """`above` are those of the previous run. Decisions that it shares are not printed again."""
    for one in plans:
        show_labelled("from", one.file, err=False)
        if one.plan is None:
            show_labelled("no plan", NO_PLAN, err=False)
            continue
        if one.plan.profiles:
            show_labelled("profiles", ", ".join(one.plan.profiles), err=False)
        if not one.plan.columns:
            show_labelled("numbers", "no recurring number came into question as a curve", err=False)
        elif any(old.file == one.file and old.plan and old.plan.columns == one.plan.columns for old in above):
            show_labelled("numbers", "as in the run above", err=False)
        else:
            _show_columns(one.plan.columns, show_all)
        for reset in one.plan.resets:
            _show_reset(reset)


def _show_columns(columns: list[ColumnDecision], show_all: bool) -> None:
    kinds = defaultdict(list)
    for column in sorted(columns, key=lambda column: column.line or 0):
        kinds[column.sample].append(column)
    for sample, kind in kinds.items():
        rows = max(column.rows for column in kind)
        first = f"line {kind[0].line}" if kind[0].line else "a line"
        alike = f"{first} and {rows - 1:,} more like it" if rows > 1 else first
        _heading(alike if sample else f"a table of {counted(rows, 'row')}")
        if sample:
            say(f"  │ {click.style(one_line(sample), fg='cyan')}", err=False)
        names = [one_line(column.name) or "(no name)" for column in kind]
        width = min(max(map(len, names)), WIDEST_NAME)
        for name, column in zip(names, kind, strict=True):
            role = click.style(column.role, fg=ROLE_COLOURS.get(column.role))
            curves = f" → {one_line(', '.join(column.curves))}" if column.curves else ""
            say(f"    {name:<{width}}  {role}{curves}", err=False)
            _wrapped(f"{column.reason} [{column.rule}]", width + 6)
            evidence = column.evidence if column.rows == rows else {"rows": column.rows} | column.evidence
            found = [_measurement(*item) for item in evidence.items() if show_all or _holds(item[1])]
            _wrapped(", ".join(found), width + 6, dim=True)


def _show_reset(reset: ResetDecision) -> None:
    place = f"line {reset.line}: " if reset.line else ""
    moved = reset.before is not None and reset.after is not None
    what = f"{reset.counter or 'the counter'} goes from {reset.before:.10g} to {reset.after:.10g}" if moved else ""
    _heading(f"{place}{what or 'a new launch'} → {reset.verdict}")
    for sign, weight in sorted(reset.evidence.items(), key=lambda item: -abs(item[1])):
        say(f"    {weight:+3}  {one_line(sign)}", err=False)
    say(click.style(f"    {sum(reset.evidence.values()):+3}  in all; above 0 means a new run", dim=True), err=False)


def _heading(text: str) -> None:
    say(f"\n  {click.style(one_line(text), bold=True)}", err=False)


def _wrapped(text: str, indent: int, dim: bool = False) -> None:
    width = max(shutil.get_terminal_size().columns - indent, 30)
    for line in textwrap.wrap(one_line(text, 1000), width, break_long_words=False, break_on_hyphens=False):
        say(" " * indent + click.style(line, dim=dim), err=False)


def _holds(value: object) -> bool:
    return value is not False and value not in (None, "")


def _measurement(name: str, value: object) -> str:
    """`varies` for what is true, and otherwise as in `rows=10` or `decimal=no`."""
    if value is True:
        return name
    return f"{name}=" + (f"{value:.4g}" if isinstance(value, float) else str(value) if _holds(value) else "no")
