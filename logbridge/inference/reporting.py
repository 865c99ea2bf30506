"""Writes down what was decided, and tells the user of guesses and of recurring numbers that gave no curve."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from logbridge.inference.columns import Column, Template
from logbridge.inference.curves import Curve
from logbridge.inference.evidence import Evidence, Witness
from logbridge.inference.placing import Placed
from logbridge.inference.roles import NO_TRAINING, SAME_POINTS, Rule, rule_for
from logbridge.inference.thresholds import RECURS
from logbridge.model.notices import Notice
from logbridge.model.observations import Observations
from logbridge.model.plan import ColumnDecision, Plan
from logbridge.model.run import Run, curve_role

_MOST_LISTED = 5
_GUESSES = ("size", "running-count", "side-message", "vector", "no-sign")


class Decided:
    """A template's rows, with the evidence and the rule for each column."""

    def __init__(self, placed: Placed, witness: Witness) -> None:
        self.placed, self.evidence = placed, [Evidence(one, placed, witness) for one in placed.template.columns]
        self.rules = list(map(rule_for, self.evidence))
        self.metrics = [slot for slot, rule in enumerate(self.rules) if rule.role == "metric"]
        self.constants = [placed.template.columns[at] for at, rule in enumerate(self.rules) if rule.name == "constant"]


def column_decisions(spans: dict[Decided, slice], named: dict[str, Curve]) -> Iterator[ColumnDecision]:
    feeds = defaultdict(list)
    for name, curve in named.items():
        for source in dict.fromkeys(curve.sources):
            feeds[source].append(name)
    for one, span in sorted(spans.items(), key=lambda item: item[0].placed.template.positions[item[1].start]):
        for column, evidence, rule in zip(one.placed.template.columns, one.evidence, one.rules, strict=True):
            names = feeds.get((one.placed, column.slot), [])
            if rule.role == "metric":
                rule = rule._replace(role=curve_role(names[0], len(named[names[0]]))) if names else SAME_POINTS
            yield _decision(column, one.placed.template, span, rule, vars(evidence), *names)


def _decision(
    column: Column, template: Template, rows: slice, rule: Rule, facts: dict[str, Any], *curves: str
) -> ColumnDecision:
    lines, sample, count = template.records.lines, template.records.sample, rows.stop - rows.start
    line = None if lines is None else int(lines[rows.start])
    return ColumnDecision(column.name, rule.role, rule.name, rule.reason, facts, count, line, sample, curves)


def notices_of(run: Run, named: dict[str, Curve], numbered: list[str], moved: int) -> list[Notice]:
    redone = sum(len(curve) for name, curve in run.series.items() if name not in named)
    again, alike = "points that a resume went over again, now under superseded/", ", ".join(numbered[:RECURS])
    notices = [
        Notice("renamed", again, count=redone, code="superseded-points"),
        Notice("guessed", "later steps for lines that would have shared one", count=moved, code="moved-steps"),
        Notice("renamed", f"curves that nothing tells apart: {alike}", count=len(numbered), code="numbered-names"),
    ]
    return [notice for notice in notices if notice.count]


def left_out(decided: list[Decided], plan: Plan) -> list[Notice]:
    """For the lines that recur with changing numbers and gave no curve, and the numbers that a guess left out."""
    unread = [one for one in decided if not one.metrics and one.evidence[0].line not in ("preamble", "copy")]
    guesses = (one for one in plan.columns if one.rule in _GUESSES and one.rows >= RECURS)
    names = list(dict.fromkeys(one.name for one in guesses if one.evidence["varies"]))
    message = f"numbers that seem to measure nothing: {', '.join(names[:_MOST_LISTED])}; inspect --why says why"
    guessed = [Notice("dropped", message, count=len(names), code="left-out-columns")] if names else []
    return _unread([one.placed.template for one in unread if _is_missed(one.placed.template)]) + guessed


def refuse(said: Observations, templates: list[Template]) -> None:
    """Notes on the observations why they give no run, and which line is the likeliest to hold a curve."""
    lines = [one for one in templates if one.columns]
    said.notices += _unread([*filter(_is_missed, lines)] or sorted(lines, key=len)[-1:])
    left = [_decision(c, one, slice(0, len(one)), NO_TRAINING, {"word": c.word}) for one in lines for c in one.columns]
    said.plan = Plan(left, profiles=said.profiles)


def _is_missed(template: Template) -> bool:
    is_live = any(one.moves and one.is_decimal and not one.echo and one.word != "resource" for one in template.measures)
    return is_live and len(template) >= RECURS and not template.is_bar


def _unread(templates: list[Template]) -> list[Notice]:
    printed = {one.records.sample: one.records.lines for one in sorted(templates, key=len)}
    return [
        Notice("unread", "recurring lines with numbers gave no curve", int(at[0]), len(at), sample, "unread-lines")
        for sample, at in reversed(printed.items())
        if sample and at is not None
    ][:_MOST_LISTED]
