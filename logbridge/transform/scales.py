"""Brings percentages to fractions, scales curves as asked, and warns where one name holds both scales."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from typing import Literal

import numpy as np

from logbridge.knowledge.metrics import most_as_fraction
from logbridge.knowledge.numerals import UNGROUPED_NUMBER
from logbridge.knowledge.regexes import lazy
from logbridge.knowledge.terminal import ESCAPE
from logbridge.model.notices import Notice
from logbridge.model.run import Run
from logbridge.model.series import Series
from logbridge.sources.stored import lines_of
from logbridge.transform.masking import mask_text
from logbridge.transform.names import listed

Scale = Literal["percent", "fraction"]

_PERCENT_IN_NAME = lazy(r"(?i)%|(?<![a-z])(pct|percent)(?![a-z])")
_NUMBER_AND_SIGN = lazy(rf"(?<![\w.])({UNGROUPED_NUMBER})( ?%)?")


def scales_of(run: Run) -> dict[str, Scale]:
    """For each proportion, such as an accuracy, the scale that its values suggest."""
    found: dict[str, Scale] = {}
    for name, curve in run.series.items():
        if (most := most_as_fraction(name)) and len(values := curve.values[np.isfinite(curve.values)]):
            highest = values.max()
            if values.min() >= 0 and highest <= 100 * most:
                found[name] = "percent" if highest > most * 1.001 else "fraction"  # a sum of floats may pass 1
    return found


def mixed_scales(runs: Iterable[tuple[str, Mapping[str, Scale]]]) -> list[Notice]:
    """A warning for each name that is a percentage in one run and a fraction in another. Takes names and scales."""
    holders: dict[str, dict[Scale, list[str]]] = defaultdict(lambda: defaultdict(list))
    for run, scales in runs:
        for name, scale in scales.items():
            holders[name][scale].append(run)
    messages = (
        f"{name} holds both scales: percentages in {listed(some['percent'], 2)}, and fractions in"
        f" {listed(some['fraction'], 2)}; --names common or --scale brings them to one"
        for name, some in holders.items()
        if len(some) > 1
    )
    return [Notice("info", mask_text(message), code="mixed-scales") for message in messages]


def as_fractions(run: Run, left_alone: Iterable[str]) -> Run:
    """The run with each curve divided by 100 that its values, its name or its lines show to be a percentage."""
    scales = {name: scale for name, scale in scales_of(run).items() if name not in left_alone}
    doubtful = [name for name, scale in scales.items() if scale == "fraction" and not _PERCENT_IN_NAME.search(name)]
    fractions = {*doubtful} - _printed_with_sign(run, doubtful)
    if not (percentages := [name for name in scales if name not in fractions]):
        return run
    message = f"that {listed(percentages)} gave percentages, which are fractions now"
    notice = Notice(
        "guessed", message, count=len(percentages), sample="\n".join(percentages), code="percentages-to-fractions"
    )
    return _multiplied(run, dict.fromkeys(percentages, 0.01), [notice])


def scaled(run: Run, factors: dict[str, float]) -> Run:
    """`--scale`, given the factor of each curve."""
    changes = listed(f"{name} × {factor:g}" for name, factor in factors.items())
    return _multiplied(run, factors, [Notice("info", f"as asked: {changes}", code="scaled-curves")]) if factors else run


@np.errstate(over="ignore", invalid="ignore")
def _multiplied(run: Run, factors: dict[str, float], notices: list[Notice]) -> Run:
    series = dict(run.series)
    for name, factor in factors.items():
        curve = series[name]
        values = curve.values * factor
        tidy = values.round(12)  # 97.7 × 0.01 is 0.977, and not 0.9770000000000001
        values = np.where(np.isclose(tidy, values, rtol=1e-15, atol=0), tidy, values)
        series[name] = Series(curve.steps, values, curve.times, curve.lines)
    return replace(run, series=series, notices=run.notices + notices)


def _printed_with_sign(run: Run, names: list[str]) -> set[str]:
    """The curves whose first value above zero is followed by `%` on its line, as in `err 0.8%`."""
    found = set()
    for name in names if run.files else ():
        curve, file = run.series[name], run.origins.get(name, run.files[0])
        if curve.lines is not None and not run.traits.is_export and file.kind == "file" and file.is_text:
            at = int(np.argmax(curve.values > 0))
            line = next(islice(lines_of(file), max(0, int(curve.lines[at]) - 1), None), "")
            numbers = _NUMBER_AND_SIGN.finditer(ESCAPE.sub("", line)) if "%" in line else ()
            signs = [number[2] for number in numbers if float(number[1]) == curve.values[at]]
            found |= {name} if signs and all(signs) else set()
    return found
