"""What the params of runs are used for: filtering, grouping, and telling rows apart."""

import json
import operator
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from logbridge.comparing.summary import Summary
from logbridge.model.errors import SettingsError
from logbridge.model.notices import Notice
from logbridge.transform.names import listed

_TEST = re.compile(r"\s*(.+?)\s*(!=|<=|>=|==|=|<|>)\s*(.*?)\s*", re.DOTALL)
_ORDERS: dict[str, Callable[[float, float], bool]] = {"<": operator.lt, "<=": operator.le}
_ORDERS |= {">": operator.gt, ">=": operator.ge}
# Params that say where or when a run took place, and not what it did.
_INCIDENTAL = re.compile(
    r"(?i)(.*[._/-])?((out(put)?|log(ging|s)?|save|work|run|exp(eriment)?|ckpt|checkpoints?|results?|job|tensorboard|wandb)"
    r"[._-]?(dir(ectory)?|path|folder|file|name|id)|out(put)?|uuid|pid|port|host(name)?|date|timestamp|start_time|dist_url)"
    r"|name|id"
)


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def parse_test(text: str) -> tuple[str, str, str]:
    """The name, operator and value of a `--where`."""
    if not (match := _TEST.fullmatch(text)):
        raise SettingsError(f"where: expected a test such as 'lr=0.1' or 'epochs>=90', not {text!r}")
    if match[2] in _ORDERS and _number(match[3]) is None:
        raise SettingsError(f"where: {match[2]} compares numbers, and {match[3]!r} is none")
    return match[1], match[2], match[3]


def filtered(runs: list[Summary], tests: Iterable[str]) -> list[Summary]:
    """The runs that pass every test. A name is that of a param, or else of a tag, or `run` or `status`."""
    facts = [{"run": run.name, "status": run.status, **run.tags, **run.params} for run in runs]
    kept = list(zip(runs, facts, strict=True))
    for text in tests:
        name, relation, wanted = parse_test(text)
        names = _meant(name, facts, "--where")
        values = [next((known[one] for one in names if one in known), None) for _, known in kept]
        kept = [pair for pair, value in zip(kept, values, strict=True) if _holds(value, relation, wanted)]
        if not kept:
            seen = dict.fromkeys(text_of(value) for value in values if value is not None)
            raise SettingsError(f"no run is left by --where '{text}': {name} is {listed(seen) or 'not set'}")
    return [run for run, _ in kept]


def grouped(runs: list[Summary], over: Sequence[str], notices: list[Notice]) -> tuple[list[list[Summary]], set[str]]:
    """Groups of runs that differ only in the params of `over`, and the params that vary within a group."""
    names = {one for name in over for one in _meant(name, [run.params for run in runs], "--over")}
    repeats = [run for run in runs if names & run.params.keys()]
    if incidental := [name for name in differing([run.params for run in repeats]) if _INCIDENTAL.fullmatch(name)]:
        incidental = [name for name in incidental if name not in names and _is_unique(name, repeats)]
    if incidental:
        message = f"that these params only say where or when a run took place: {listed(incidental)}"
        notices.append(Notice("guessed", message, code="incidental-params"))
    varying = names | {*incidental}
    groups: dict[object, list[Summary]] = defaultdict(list)
    for run in runs:
        fixed = frozenset((name, _identity(value)) for name, value in run.params.items() if name not in varying)
        groups[fixed if names & run.params.keys() else run.name].append(run)
    for group in groups.values():
        if len({tuple(_identity(run.params.get(name)) for name in sorted(names)) for run in group}) < len(group):
            message = (
                f"{listed((run.name for run in group), 4)} are averaged, though some have the same {listed(over)}:"
                " if they differ in something that their logs do not state, add it with --path-params"
            )
            notices.append(Notice("info", message, code="repeated-in-group"))
    if len(groups) == len(runs) > 1:
        others = [name for name in differing([run.params for run in repeats]) if name not in varying]
        advice = f"; --drop-param sets aside any of {listed(others)}" if others else ""
        notices.append(Notice("info", f"no two runs differ only in {listed(over)}{advice}", code="nothing-grouped"))
    return list(groups.values()), varying


def differing(params: Sequence[Mapping[str, Any]]) -> list[str]:
    """The params that are not the same in all, those that tell most about the runs first."""
    values: dict[str, Counter[object]] = defaultdict(Counter)
    for some in params:
        for name, value in some.items():
            values[name][_identity(value)] += 1
    names = [name for name, seen in values.items() if len(seen) > 1 or seen.total() < len(params)]
    return sorted(
        names, key=lambda name: (bool(_INCIDENTAL.fullmatch(name)), len(values[name]) < 2, -values[name].total())
    )


def _is_unique(name: str, runs: list[Summary]) -> bool:
    values = [_identity(run.params[name]) for run in runs if name in run.params]
    return 1 < len(values) == len({*values})


def _meant(name: str, facts: Sequence[Mapping[str, Any]], flag: str) -> list[str]:
    """`seed` also means `train.seed`, after the param of just that name."""
    known = dict.fromkeys(one for some in facts for one in some)
    if found := sorted((one for one in known if f".{one}".lower().endswith(f".{name}".lower())), key=name.__ne__):
        return found
    advice = f"choose from {listed(known, 30)}" if known else "--path-params takes params from a path"
    raise SettingsError(f"{flag}: no run has a param called '{name}': {advice}")


def _identity(value: Any) -> object:
    """Equal for `0.1`, `1e-1` and the text that a tracker made of either."""
    number = _number(value)
    return text_of(value) if number is None or not abs(number) < 2**53 else number


def _number(value: Any) -> float | None:
    try:
        return None if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return None


def _holds(value: Any, relation: str, wanted: str) -> bool:
    if relation in _ORDERS:
        return (number := _number(value)) is not None and _ORDERS[relation](number, float(wanted))
    text, wanted = (text_of(value), wanted.lower() if isinstance(value, bool) else wanted)
    is_equal = value is not None and (_identity(value) == _identity(wanted) or fnmatchcase(text, wanted))
    return is_equal != (relation == "!=")
