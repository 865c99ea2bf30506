"""What the params of runs are used for: filtering, and telling rows apart."""

import json
import operator
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from logbridge.comparing.summary import Summary
from logbridge.model.errors import SettingsError
from logbridge.transform.names import listed

_TEST = re.compile(r"\s*(.+?)\s*(!=|<=|>=|==|=|<|>)\s*(.*?)\s*", re.DOTALL)
_ORDERS: dict[str, Callable[[float, float], bool]] = {"<": operator.lt, "<=": operator.le}
_ORDERS |= {">": operator.gt, ">=": operator.ge}
_CONSTANTS = {"true": "true", "false": "false", "none": "null", "null": "null"}

OCCASION = re.compile(
    r"(?i)(.*[._/-])?((run|job|wandb)[._-]?id|uuid|pid|port|host(name)?|timestamp|dist_url)|(.*\.)?(date|start_time)"
)
"""Params that say when or on which machine a run took place."""
PLACE = re.compile(
    r"(?i)(.*[._/-])?((out(put)?|log(ging|s)?|save|work|run|results?|job|tensorboard|wandb)[._-]?"
    r"(dir(ectory)?|path|folder|file|name)|(exp(eriment)?|ckpt|checkpoints?)[._-]?(dir(ectory)?|folder))|out(put)?"
)
"""Params that say where a run's output goes."""
LABEL = re.compile(r"(?i)(.*[._/-])?(exp(eriment)?|ckpt|checkpoints?)[._-]?(path|file|name|id)|name|id")
"""Params that may name one run, or else a model or an experiment."""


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
        names = meant(name, facts, "--where")
        values = [[known[one] for one in names if one in known][:1] for _, known in kept]
        kept = [pair for pair, found in zip(kept, values, strict=True) if _holds(found, relation, wanted)]
        if not kept:
            seen = dict.fromkeys(text_of(value) for found in values for value in found)
            raise SettingsError(f"no run is left by --where '{text}': {name} is {listed(seen) or 'not set'}")
    return [run for run, _ in kept]


def differing(params: Sequence[Mapping[str, Any]]) -> list[str]:
    """The params that are not the same in all, those that tell most about the runs first."""
    values: dict[str, Counter[object]] = defaultdict(Counter)
    for some in params:
        for name, value in some.items():
            values[name][identity(value)] += 1
    names = [name for name, seen in values.items() if len(seen) > 1 or seen.total() < len(params)]
    incidental = {name for name in names if any(kind.fullmatch(name) for kind in (OCCASION, PLACE, LABEL))}
    return sorted(names, key=lambda name: (name in incidental, len(values[name]) < 2, -values[name].total()))


def meant(name: str, facts: Sequence[Mapping[str, Any]], flag: str) -> list[str]:
    """`seed` also means `train.seed`, after the param of just that name."""
    known = dict.fromkeys(one for some in facts for one in some)
    if found := sorted((one for one in known if f".{one}".lower().endswith(f".{name}".lower())), key=name.__ne__):
        return found
    advice = f"choose from {listed(known, 30)}" if known else "--path-params takes params from a path"
    raise SettingsError(f"{flag}: no run has a param called '{name}': {advice}")


def identity(value: Any) -> object:
    """Equal for `0.1`, `1e-1` and the text that a tracker made of either, and likewise for `True` and `None`."""
    if (number := _number(value)) is not None and abs(number) < 2**53:
        return number
    text = text_of(value)
    return _CONSTANTS.get(text.lower(), text)


def _number(value: Any) -> float | None:
    try:
        return None if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return None


def _holds(found: list[Any], relation: str, wanted: str) -> bool:
    """`found` is the run's value, or is empty if it has none."""
    if relation in _ORDERS:
        return any(number is not None and _ORDERS[relation](number, float(wanted)) for number in map(_number, found))
    is_equal = any(identity(value) == identity(wanted) or fnmatchcase(text_of(value), wanted) for value in found)
    return is_equal != (relation == "!=")
