"""Builds the error for a source that gives no run, with a sample line and a pattern that would read it."""

import re
from collections import defaultdict
from collections.abc import Iterable

from logbridge.knowledge.numerals import UNGROUPED
from logbridge.model.errors import NoCurvesError
from logbridge.model.notices import Notice
from logbridge.model.plan import Plan
from logbridge.transform.masking import MASK, mask_text

_VARYING = re.compile(rf"{UNGROUPED}|[^\W\d]+")
_DECIMAL = re.compile(r"\d\.\d")
_LONGEST_SAMPLE = 400
_MOST_UNREAD = 3


def refusal(reason: str, notices: Iterable[Notice], plans: dict[str, Plan]) -> NoCurvesError:
    """Return the error. Its sample line is that of the first `unread` notice."""
    error = NoCurvesError(reason, notices, plans)
    if sample := next((notice.sample for notice in error.notices if notice.kind == "unread" and notice.sample), None):
        error.sample, error.pattern = mask_text(sample), pattern_for(sample)
    return error


def refusal_of_all(reason: str, refusals: list[NoCurvesError]) -> NoCurvesError:
    """Return one error for many files that gave no run. It shows only the commonest of their unread lines."""
    notices = [notice for error in refusals for notice in error.notices]
    unread = sorted((notice for notice in notices if notice.kind == "unread"), key=lambda notice: -notice.count)
    notices = [notice for notice in notices if notice.kind != "unread"] + unread[:_MOST_UNREAD]
    plans = {location: plan for error in refusals for location, plan in error.plans.items()}
    return refusal(reason, notices, plans)


def pattern_for(sample: str) -> str:
    """Return a `--pattern` for an unread line, for the user to start from."""
    from logbridge.readers.text.suggestions import suggest

    return suggest(mask_text(sample)).replace(MASK, "{_}")


def likeliest_row(text: str) -> list[Notice]:
    """Return a notice with the commonest kind of line that has numbers, preferring lines with decimals."""
    forms = defaultdict(list)
    for number, line in enumerate(text.split("\n"), 1):
        form = _VARYING.sub(lambda part: "0" if part[0][-1] in "0123456789." else "a", line[:_LONGEST_SAMPLE])
        if "0" in form.replace("a0", ""):  # the digit of a name such as `top1` is no number
            forms[bool(_DECIMAL.search(line)), form].append((number, line))
    if not forms:
        return []
    rows = forms[max(forms, key=lambda form: (form[0], len(forms[form])))]
    number, line = rows[0]
    sample = mask_text(line.strip())[:_LONGEST_SAMPLE]
    return [Notice("unread", "lines with numbers gave no curve", number, sample=sample, code="unread-lines")]
