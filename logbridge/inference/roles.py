"""The third pass: one ordered table gives every column its role. The first rule that holds decides."""

from collections.abc import Callable
from typing import NamedTuple

from logbridge.inference.evidence import Evidence
from logbridge.inference.thresholds import RECURS
from logbridge.model.plan import ColumnRole


class Rule(NamedTuple):
    name: str
    role: ColumnRole  # a `metric` becomes `system` if it is a time, speed or memory, and `summary` if it has one point
    reason: str
    holds: Callable[[Evidence], object] = lambda _: True


# fmt: off
RULES = (
    # What the user, the source or an earlier pass has settled.
    Rule("copy", "duplicate", "another rank, or an earlier line, prints the same values", lambda e: e.line == "copy"),
    Rule("included", "metric", "--include asks for it", lambda e: e.asked_for),
    Rule("loop", "counter", "it counts a loop", lambda e: e.loop),
    Rule("stated-param", "param", "the source or its profile calls it a setting", lambda e: e.stated == "param"),
    Rule("stated-ignored", "ignored", "the source or its profile sets it aside", lambda e: e.stated == "ignored"),
    Rule("stated-metric", "metric", "a table, a profile or a pattern gives it", lambda e: e.stated == "metric"),
    # Numbers that measure nothing, wherever they stand.
    Rule("label", "label", "it says which fold, class or process the line is about",
         lambda e: e.stated == "label" or (e.bookkeeping and e.word == "label")),
    Rule("estimate", "ignored", "it is a forecast or a share done", lambda e: e.bookkeeping and e.word == "estimate"),
    Rule("count", "counter", "it is a count out of a total, or a loop's length", lambda e: e.bookkeeping),
    Rule("cell", "metric", "it is a column of a table", lambda e: not e.in_text),
    Rule("unnamed", "ignored", "nothing names it; a --pattern can", lambda e: e.naming == "none"),
    Rule("preamble", "param", "it is printed before training, among the settings", lambda e: e.line == "preamble"),
    Rule("echo", "duplicate", "it repeats the best or an earlier value of another column", lambda e: e.echo),
    # Lines that keep no pace with training.
    Rule("listing", "ignored", "it is one of many like lines, as in a report by class", lambda e: e.line == "listing"),
    Rule("closing-result", "metric", "it is a result that is printed once",
         lambda e: e.line == "once" and e.beside_score and e.decimal and e.word != "setting"
         and (e.naming == "firm" or (e.naming == "loose" and e.word == "score") or e.result)),
    Rule("once", "ignored", "it is printed once, and not as a result", lambda e: e.line == "once"),
    # Lines that recur.
    Rule("constant", "param", "it is a whole number that stays the same on the training line",
         lambda e: e.line == "training" and e.fixed and not e.on_training_line
         and e.word in ("setting", "size", "count", "other")),
    Rule("size", "ignored", "it is the size of a batch, an image or a data set",
         lambda e: not e.decimal and (e.word == "size" or (e.word == "count" and not e.beside_score))),
    Rule("running-count", "counter", "it is a whole number that counts up", lambda e: e.counts_up),
    Rule("variant", "metric", "the training line has it too", lambda e: e.line == "counted" and e.on_training_line),
    Rule("boilerplate", "ignored", "it is fixed, in a sentence", lambda e: e.naming == "sentence" and not e.varies),
    Rule("result", "metric", "it is a learning rate, or a result by its name, its split or how it changes",
         lambda e: e.word == "rate" or (e.result and e.varies) or (e.word == "result" and not e.fixed)),
    Rule("sentence", "ignored", "its sentence names no measurement",
         lambda e: e.naming == "sentence" and e.word != "score"),
    Rule("fixed", "ignored", "it is a whole number that never changes",
         lambda e: e.fixed and e.rows > 1 and e.word not in ("score", "resource")),
    Rule("beside-result", "metric", "it is on a line of results",
         lambda e: e.beside_score and (e.naming == "firm" or e.decimal or e.line != "recurring" or not e.alone)),
    Rule("counted", "metric", "it changes on a line that counts along with training",
         lambda e: e.line != "recurring" and (e.naming == "firm" or e.decimal or not e.alone)
         and (e.varies or (e.naming == "firm" and (e.line == "training" or e.word == "resource")))),
    Rule("side-message", "ignored", "it is in a message about something other than training",
         lambda e: e.in_prose and e.alone and not (e.decimal and (e.word in ("resource", "score") or e.split))),
    Rule("vector", "ignored", "it is in a list that names no score", lambda e: e.in_list and not e.split),
    Rule("own-line", "metric", "it is named, and changes at training's pace",
         lambda e: (e.pace >= RECURS or e.word == "resource") and (e.varies or e.every_step)
         and (e.decimal or (e.alone and (e.every_step or e.word != "other")))
         and (e.naming == "firm" or (e.decimal and (e.every_step or e.word == "resource" or e.split)))),
    Rule("no-sign", "ignored", "nothing shows that it measures training"),
)
# fmt: on
# Two rules stand outside the table, since they do not rest on one column's evidence.
SAME_POINTS = Rule("same-points", "duplicate", "another column gives these points, or sums them up")
NO_TRAINING = Rule("no-training", "ignored", "no line has both a training word and a value that goes with it")


def rule_for(evidence: Evidence) -> Rule:
    return next(rule for rule in RULES if rule.holds(evidence))
