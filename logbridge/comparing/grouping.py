"""`--over`: finds the runs that repeat one experiment with another seed or fold."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from logbridge.comparing.params import LABEL, OCCASION, PLACE, differing, identity, meant, text_of
from logbridge.comparing.summary import Summary
from logbridge.model.notices import Notice
from logbridge.transform.names import listed

_NUMBER = re.compile(r"((?<!\d)(?<!\d\.)\d+(?!\.?\d))")
_STAMP = re.compile(r"20\d\d-?\d\d-?\d\d[T_/ -]?\d\d([:_-]?\d\d){1,2}")
_INPUT = re.compile(r"(?i)pretrain|resume|restore|(?<![a-z])(load|init|from|teacher)(?![a-z])")
_MOST_MENTIONS = 4  # of the seed in one value


def grouped(runs: list[Summary], over: Sequence[str], notices: list[Notice]) -> list[list[Summary]]:
    """Groups of runs that differ only in the params of `over`. Each run is left with the params of its group."""
    names = sorted({one for name in over for one in meant(name, [run.params for run in runs], "--over")})
    repeats = [run for run in runs if run.params.keys() & names]
    seeds = {run.name: tuple(identity(run.params.get(name)) for name in names) for run in repeats}
    varied = [name for name in differing([run.params for run in repeats]) if name not in names]
    texts = {name for run in repeats for name, value in run.params.items() if isinstance(value, str)}
    places = [name for name in varied if name in texts and PLACE.fullmatch(name) and not _INPUT.search(name)]
    masked = {name: _masked(name, repeats, seeds, over) for name in varied if not OCCASION.fullmatch(name)}

    alike: dict[object, list[Summary]] = defaultdict(list)
    aside = {*names, *places, *filter(OCCASION.fullmatch, varied)}
    for run in runs:
        params = {name: masked.get(name, {}).get(run.name, one) for name, one in run.params.items()}
        params = {name: one for name, one in params.items() if name not in aside}
        key = frozenset((name, identity(one)) for name, one in params.items())
        alike[key if run.name in seeds else run.name].append(replace(run, params=params))
    groups, stated = list(alike.values()), {run.name: run.params for run in runs}
    for name in places:
        groups = [part for group in groups for part in _by_place(group, name, masked[name], stated, seeds)]

    passed = {name for group in groups if len(group) > 1 for name in differing([stated[run.name] for run in group])}
    if incidental := [name for name in varied if name in passed]:
        message = f"that these params only follow {listed(over)}, or say where or when a run took place"
        notices.append(Notice("guessed", f"{message}: {listed(incidental)}", code="incidental-params"))
    for group in groups:
        if len({seeds.get(run.name) for run in group}) < len(group):
            message = (
                f"{listed((run.name for run in group), 4)} are averaged, though some have the same {listed(over)}:"
                " if they differ in something that their logs do not state, add it with --path-params"
            )
            notices.append(Notice("info", message, code="repeated-in-group"))
    if len(groups) == len(runs) > 1:
        others = differing([run.params for [run] in groups if run.name in seeds])
        advice = f"; --drop-param sets aside any of {listed(others)}" if others else ""
        notices.append(Notice("info", f"no two runs differ only in {listed(over)}{advice}", code="nothing-grouped"))
    return groups


def _masked(
    name: str, runs: list[Summary], seeds: dict[str, tuple[object, ...]], over: Sequence[str]
) -> dict[str, Any]:
    """By run, the param's value with `*` where it follows the seed: the form that most seeds share."""
    words = [one.rpartition(".")[2].lower() for one in over]
    forms = {run.name: [*_forms(name, run.params[name], seeds[run.name], words)] for run in runs if name in run.params}
    sharers = defaultdict(set)
    for run, some in forms.items():
        for form in some:
            sharers[identity(form)].add(seeds[run])
    return {run: max(some, key=lambda form: len(sharers[identity(form)])) for run, some in forms.items()}


def _forms(name: str, value: Any, seed: tuple[object, ...], words: list[str]) -> Iterator[Any]:
    """The value itself, then each way to hide the seed in it. Outside a label, only `seed3` or `data_seed` shows it."""
    yield value
    is_label = isinstance(value, str) and (LABEL.fullmatch(name) or PLACE.fullmatch(name))
    is_own = is_label and not _INPUT.search(name) and not re.search(r"(?i)(ckpt|checkpoint).?(path|file|name)", name)
    pieces = _NUMBER.split(_STAMP.sub("*", value) if is_own else text_of(value))
    is_named = is_label or any(word in name.lower() for word in words)
    mentions = [
        at
        for at in range(1, len(pieces), 2)
        if identity(pieces[at]) in seed and (is_named or pieces[at - 1].lower().rstrip(" _=-").endswith(tuple(words)))
    ][-_MOST_MENTIONS:]
    for choice in product((False, True), repeat=len(mentions)) if mentions or is_own else ():
        hidden = {at for at, is_hidden in zip(mentions, choice, strict=True) if is_hidden}
        yield "".join("*" if at in hidden else piece for at, piece in enumerate(pieces))


def _by_place(
    group: list[Summary],
    name: str,
    forms: dict[str, Any],
    stated: dict[str, dict[str, Any]],
    seeds: dict[str, tuple[object, ...]],
) -> list[list[Summary]]:
    """Splits a group whose places show several experiments, as `vit/seed1` and `resnet/seed1` do."""
    parts = defaultdict(list)
    for run in group:
        shown = {name: forms[run.name]} if run.name in forms else {}
        parts[identity(shown.get(name))].append(replace(run, params=run.params | shown))
    places = Counter(identity(stated[run.name][name]) for run in group if run.name in forms)
    one_each = len({seeds.get(run.name) for run in group}) == len(group) and len(places) == places.total()
    is_one = len(parts) == 1 or (one_each and min(map(len, parts.values())) == 1)
    return [group] if is_one else list(parts.values())
