"""Spellings whose rewriting takes a decision: several names or tags for several values, an index, an aside."""

import re

from logbridge.knowledge import vocabulary
from logbridge.knowledge.vocabulary import counter_word, is_score, split_in
from logbridge.readers.text.notation import NUMBER, regex

TAGGED_VALUE = r"(§%?) ?[(\[<]([^\W\d][\w§-]{0,15})[)\]>]"
_CUTOFFS = ("k", "topk", "top_k", "iou", "thr", "thresh", "threshold")


def pair_names(match: re.Match[str]) -> str:
    """`P, R, F1 = 0.5, 0.6, 0.55`"""
    values, names = NUMBER.findall(match["values"]), re.split(", ?", match["names"])
    before, names = names[: -len(values)], names[-len(values) :]
    are_scores = is_score(names[0]) or (len(names) > 2 and any(is_score(NUMBER.sub("1", name)) for name in names))
    if len(names) < len(values) or not are_scores:
        return match[0]
    return ", ".join([*before, *(f"{name}: {value}" for name, value in zip(names, values, strict=True))])


def name_by_tags(match: re.Match[str]) -> str:
    """`loss=1.5(G),0.5(D)`"""
    tagged = regex(TAGGED_VALUE).findall(match["values"])
    if len({tag for _, tag in tagged}) < len(tagged) or counter_word(match["name"]):
        return match[0]
    return ", ".join(f"{match['name']}_{tag}: {value}" for value, tag in tagged)


def name_by_keys(match: re.Match[str]) -> str:
    """`IoU: {0.5: 0.8, 0.75: 0.6}` has cutoffs for keys, and `acc: {0: 0.8, 1: 0.6}` has classes."""
    if not is_score(match["name"]):
        return match[0]
    items = regex("(§): ?(§)").findall(match["items"])
    sign = "_" if all(regex("№").match(key) for key, _ in items) else "@"
    return ", ".join(f"{match['name']}{sign}«{key}»: {value}" for key, value in items)


def join_index(match: re.Match[str]) -> str:
    """`score #1: 0.5` names a score. `Epoch #1: 0.5` and `Fold #1: 0.5` do not."""
    name = match["name"]
    is_one_of_several = name.lower() in vocabulary.INDEXES and match.string.count(name) > 1  # `head 0: .5 head 1: .7`
    is_index = (
        is_score(name)
        or is_one_of_several
        or (match["sign"] and not counter_word(name) and name.lower() not in vocabulary.LABELS)
    )
    return f"{name}_«{match['index']}»" if is_index else match[0]


def place_aside(match: re.Match[str]) -> str:
    """Of `acc (k=5, ema=True, step=3):`, what tells measurements apart joins the name, and other numbers go first."""
    before, name = "", match["name"]
    for key, value in re.findall(r"([^\s,;:=]+) ?[:=] ?['\"]?([^\s,;'\"]+)", match["aside"]):
        if NUMBER.fullmatch(value) and key.lower() in _CUTOFFS:
            name += f"@«{value}»"
        elif NUMBER.match(value):
            before += f"{key}={value}, "
        elif value.lower() not in ("false", "none") and not split_in(key):
            name += f" {key if value.lower() == 'true' else value}"
    return before + name
