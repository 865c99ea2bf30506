"""The forms that a value takes: a number with a unit, a meter, a count, a ratio, a list or a duration."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from logbridge.knowledge.vocabulary import (
    ACCURACIES,
    GLOBAL_STEPS,
    STEPS,
    counter_word,
    has_word,
    is_elapsed,
    is_result,
    is_score,
    word_class,
    words,
)
from logbridge.readers.text.notation import NUMBER, index, into_name, is_whole, plain, regex

Terms = tuple[tuple[int, float], ...]
"""A sum of some of a line's numbers, each with its factor. Most are one number, once."""

_LONGEST_LIST = 32
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6}
RATE = (
    r"[A-Za-z]+(?: ?/ ?(?:s|secs?|second|min|it|iter|iters|step|batch|epoch|img|sample)"
    r"|(?: ?/ ?| per | for )№ ?(?:its?|iters?|iterations|steps|batch(?:es)?|updates|samples|images))"
)
_HOURS, _MINUTES, _SECS = r"(?:d(?:ays?)?|h(?:(?:ou)?rs?)?)", r"m(?:in(?:ute)?s?)?", r"s(?:ec(?:ond)?s?)?"
_MILLISECONDS = r"[ :]?№ ?ms(?:ecs?)?(?![\w/])"
_DURATION = (
    r"№:№(?::§)?(?![:§]| ?/)"
    rf"|(?:(?:§ ?(?:{_HOURS}|{_MINUTES})(?:[ :]*|(?<=[a-z]{{3}})(?:,| and) ))+§ ?(?:{_MINUTES}|{_SECS}|ms)"
    rf"|№ ?{_SECS}(?={_MILLISECONDS}))(?:{_MILLISECONDS})?\b"
)
_SPACED_UNIT = rf"{RATE}|[mµun]?s|secs?|seconds?|mins?|minutes?|hrs?|hours?|[KMGT]i?B|[kmg]b|dB"
_UNIT = rf"(?:%|(?: ?(?:{_SPACED_UNIT})|[mhkKMGB]|/s(?:/gpu)?)(?![\w/@]|[:=] *[§\[(]| = *§))"
VALUE = regex(
    r"(?=[§\[(])(?:"
    rf"(?P<duration>{_DURATION})"
    r"|[\[(] *(?P<list>§[.%]?(?:[,; ]+§[.%]?)+),? *[\])]"
    rf"|(?P<number>§)(?P<percent> ?%)?(?P<more>(?: */ *§%?)+| (?:out )?of №|\|№)?(?P<unit>{_UNIT})?"
    r"(?: *(?:±|\+/?-|(?(unit)(?!)|\+/?)) *(?P<spread>§)%?)?"
    r"(?:\]? *[(\[] *(?:(?P<aside>§)(?: ?(?P<aside_percent>%)|(?(unit)[A-Za-z]+|(?!)))?|(?P<counts>№ ?/ ?№)) *[)\]])?"
    r")"
)
_SLASHED_NAME = r"^(?P<head>.*?[ _(@]|)(?P<parts>[^\s/_()@]+(?: ?/ ?[^\s/_()@]+)+)(?P<tail>.*)$"


@dataclass(frozen=True)
class Slot:
    """One value of a line, with what `Field` will say of it. Lines that spell the same slots are of one kind."""

    name: str
    value: Terms = field(compare=False)
    total: Terms | None = field(default=None, compare=False)
    decimal: bool = field(default=False, compare=False)
    has_total: bool = False
    split: str | None = None
    loose: bool = False
    echo: bool = False
    average: bool = False
    is_ratio: bool = False
    """The value is divided by the total, as in `correct: 45/50`."""

    def in_context(self, split: str | None, loose: bool, echo: bool) -> "Slot":
        """With what the words around it add, which is mostly nothing."""
        return replace(self, split=split, loose=loose, echo=echo) if split or loose or echo else self


def single(name: str, number: str) -> Slot:
    return Slot(name, ((index(number), 1),), decimal=bool(name) and not is_whole(number))


def counted(name: str, number: str, total: str | None) -> Slot:
    return Slot(name, ((index(number), 1),), ((index(total), 1),) if total else None, has_total=bool(total))


def clock(name: str, numbers: list[str], units: Sequence[str] = ()) -> Slot:
    """In seconds. With no units, the last number is."""
    factors = [_SECONDS[unit] for unit in units or "hms"[-len(numbers) :]]
    return Slot(name, tuple(zip(map(index, numbers), factors, strict=False)))


def slots_of(value: re.Match[str], name: str, unit: str) -> list[Slot]:
    if duration := value["duration"]:
        units = re.findall("(?<![a-z])(?:ms|[dhms])", duration)
        return [clock(f"{name} s", NUMBER.findall(duration), units)] if is_elapsed(name) else []
    if value["list"]:
        is_call = value[0][0] == "(" and value.string[: value.start()][-1:].isalnum()  # `Normal(0.5, 0.1)`
        return [] if is_call and name and not _is_known(name) else _listed(NUMBER.findall(value["list"]), name)
    if value["more"]:
        return _slashed(value, name)
    if unit in _MULTIPLES and counter_word(name) in STEPS | GLOBAL_STEPS:
        return [Slot(name, ((index(value["number"]), _MULTIPLES[unit]),))]
    if value["percent"] and not name:
        return []  # progress
    name = _with_unit(name, unit)
    spread = [single(f"{name} std", value["spread"])] if value["spread"] and name else []
    main = single(name, value["number"])
    is_share = value["percent"] and is_result(plain(name)) and "loss" not in name  # not a network's packet loss
    main = replace(main, decimal=True) if is_share else main
    return [main, *spread, *_in_brackets(value, name)]


def _in_brackets(value: re.Match[str], name: str) -> list[Slot]:
    """What follows a number in brackets: an inner counter, as in `[3][20/400]`, or a meter's mean."""
    aside, is_count = value["aside"], is_whole(value["number"])
    if value["counts"]:
        return [counted("", *NUMBER.findall(value["counts"]))] if is_count and not is_result(plain(name)) else []
    if not aside or (value["aside_percent"] and not value["percent"]):
        return []
    if is_count and is_whole(aside) and not is_score(plain(name)):
        return [single("", aside)]
    is_meter = name and "/" not in value[0] and not counter_word(name)
    return [replace(single(name, aside), average=True)] if is_meter else []


def _with_unit(name: str, unit: str) -> str:
    if not unit:
        return name
    unit = re.sub(r"\bsec(?:ond)?s?\b", "s", unit.lower())
    unit = into_name(re.sub(" ?/ ?| per | for ", "_per_", unit).strip("_%").replace(" ", "_"))
    if not unit or counter_word(name) or unit in words(name):
        return name
    if not name and "_per_" not in unit:
        return f"time {unit}" if unit[0] in "smh" and unit[-1] != "b" else ""
    return f"{name} {unit}".strip()


def _is_known(name: str) -> bool:
    return is_score(plain(name)) or bool(counter_word(name)) or "/" in name


def _listed(numbers: list[str], name: str) -> list[Slot]:
    if len(numbers) == 2 and all(map(is_whole, numbers)) and (not name or counter_word(name)):
        return [single(name, numbers[0]), single("", numbers[1])]  # [epoch, batch]
    names = _slashed_names(name, len(numbers))
    is_measured = is_score(plain(name)) or (name and not counter_word(name) and not all(map(is_whole, numbers)))
    if not names and is_measured and len(numbers) <= _LONGEST_LIST:
        names = [f"{name}_{position}" for position in range(len(numbers))]
    return list(map(single, names, numbers))


def _slashed(value: re.Match[str], name: str) -> list[Slot]:
    """`3/10` is a count or a ratio, unless the name has as many parts: `train/val loss 0.5/0.6`."""
    numbers = [value["number"], *NUMBER.findall(value["more"])]
    names = _slashed_names(name, len(numbers))
    if names and not (counter_word(names[0]) and words(names[1]) & {"total", "max"}):
        return list(map(single, names, numbers))
    name = names[0] if names else name
    is_share = value["aside"] and has_word(name, ACCURACIES | {"correct"})  # `acc: 30.0/40.0 (0.75)`
    if len(numbers) > 2 or not (is_whole(numbers[1]) or counter_word(name) or is_share):
        is_named = is_score(plain(name)) or not (value["unit"] or " " in name)
        return [single(name * (is_named and not is_whole(number)), number) for number in numbers]
    slot = counted(name, *numbers)
    if counter_word(name) or not (is_score(plain(name)) or _counts_hits(value, name)):
        return [slot, counted("", *NUMBER.findall(value["counts"]))] if value["counts"] else [slot]
    return [single(name, value["aside"]) if value["aside"] else replace(slot, is_ratio=True)]


def _counts_hits(value: re.Match[str], name: str) -> bool:
    """Whether `45/50 (90%)` is a score under an unknown name. A count of progress comes before a line's values."""
    follows_value = not all(map(is_whole, NUMBER.findall(value.string, 0, value.start())))
    is_firm = value.string[: value.start()].rstrip().endswith((":", "="))
    return bool(value["aside_percent"]) and is_firm and follows_value and word_class(plain(name)) == "other"


def _slashed_names(name: str, count: int) -> list[str]:
    match = regex(_SLASHED_NAME).match(name) if "/" in name else None
    if match and match["parts"].count("/") == count - 1:
        return [f"{match['head']}{part.strip()}{match['tail']}" for part in match["parts"].split("/")]
    return [part.strip() for part in name.split("/")] if name.count("/") == count - 1 else []
