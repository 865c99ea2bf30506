"""Tells the user what was decided, and which recurring lines gave no curve."""

from typing import Any

from logbridge.inference.columns import Column, Template
from logbridge.inference.roles import NO_TRAINING, Rule
from logbridge.inference.thresholds import RECURS
from logbridge.model.notices import Notice
from logbridge.model.observations import Observations
from logbridge.model.plan import ColumnDecision, Plan

_MOST_UNREAD = 5


def decision(
    column: Column, template: Template, rows: slice, rule: Rule, evidence: dict[str, Any], curves: list[str]
) -> ColumnDecision:
    lines, sample = template.records.lines, template.records.sample
    line, count = None if lines is None else int(lines[rows.start]), rows.stop - rows.start
    return ColumnDecision(column.name, rule.role, rule.name, rule.reason, evidence, count, line, sample, tuple(curves))


def unread_notices(templates: list[Template]) -> list[Notice]:
    """For the commonest of the lines that recur with changing decimal numbers."""
    return _notices([one for one in templates if len(one) >= RECURS and _changing(one) and not one.records.bar])


def left_out_notices(plan: Plan) -> list[Notice]:
    """Names the changing numbers that only a guess keeps from being curves."""
    guesses = ("size", "running-count", "side-message", "no-sign")
    names = {
        one.name: None for one in plan.columns if one.rule in guesses and one.rows >= RECURS and one.evidence["varies"]
    }
    message = f"numbers that seem to measure nothing: {', '.join([*names][:_MOST_UNREAD])}; inspect --why says why"
    return [Notice("dropped", message, count=len(names), code="left-out-columns")] if names else []


def refuse(said: Observations, templates: list[Template]) -> None:
    """Notes on the observations why they give no run, and which line is the likeliest to hold a curve."""
    likeliest = max((one for one in templates if one.columns), key=lambda one: (_changing(one), len(one)), default=None)
    said.notices += unread_notices(templates) or _notices([likeliest] if likeliest else [])
    columns = [
        decision(column, one, slice(0, len(one)), NO_TRAINING, {"word": column.word, "varies": column.moves}, [])
        for one in templates
        for column in one.columns
    ]
    said.plan = Plan(columns, profiles=said.profiles)


def _changing(template: Template) -> bool:
    return any(one.moves and one.is_decimal and not one.echo and one.word != "resource" for one in template.measures)


def _notices(templates: list[Template]) -> list[Notice]:
    printed = {one.records.sample: one.records.lines for one in sorted(templates, key=len)}
    return [
        Notice(
            "unread", "recurring lines with numbers gave no curve", int(lines[0]), len(lines), sample, "unread-lines"
        )
        for sample, lines in reversed(printed.items())
        if sample and lines is not None
    ][:_MOST_UNREAD]
