"""Picks curves by a glob, gives them new names, and lists names in a message."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from fnmatch import fnmatchcase

from logbridge.knowledge.metrics import direction, parsed
from logbridge.model.errors import SourceError
from logbridge.model.notices import Notice
from logbridge.model.run import Run


def select_names(names: Iterable[str], glob: str) -> list[str]:
    """The names that a glob matches, in whole or after a slash: `loss` selects `train/loss` and `val/loss`."""
    return [
        name
        for name in names
        if f"/{name}".endswith(f"/{glob}") or fnmatchcase(name, glob) or fnmatchcase(name, f"*/{glob}")
    ]


def listed(names: Iterable[str], most: int = 12) -> str:
    """Names for a message, cut short if there are many."""
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def new_names(names: Iterable[str], rules: dict[str, str], flag: str, source: str | None) -> dict[str, str]:
    """What each name becomes under the first `OLD=NEW` rule that applies. Raises `SourceError` if two would clash."""
    old_names: dict[str, str] = {}
    for name in names:
        new = next(filter(None, (renamed(name, *rule) for rule in rules.items())), name)
        if old_names.setdefault(new, name) != name:
            raise SourceError(f"{source}: {flag} would give both {old_names[new]} and {name} the name {new}")
    return {old: new for new, old in old_names.items()}


def renamed(name: str, old: str, new: str) -> str | None:
    """The new name if the rule applies. A `*` in `old` stands for any text, which a `*` in `new` repeats."""
    before, star, after = old.partition("*")
    if not star:
        return new if name == old else None
    rest = name.removeprefix(before)
    return new.replace("*", rest.removesuffix(after)) if name.startswith(before) and rest.endswith(after) else None


def with_names(run: Run, names: dict[str, str], notices: list[Notice]) -> Run:
    """The run with its curves renamed. `names` may leave out those that stay."""
    return replace(
        run,
        series={names.get(old, old): curve for old, curve in run.series.items()},
        origins={names.get(old, old): file for old, file in run.origins.items() if old in run.series},
        notices=run.notices + notices,
    )


def with_common_names(run: Run) -> Run:
    """`--names common`. Where two curves would get one name, at most one of them does."""
    claims = defaultdict(list)
    for name, common in _common_names(run.series).items():
        claims[common].append(name)
    names, clashes = {}, []
    for common, rivals in claims.items():
        plainest = [name for name in rivals if not parsed(name).has_filler] or rivals
        if len(plainest) == 1 and common not in run.series:
            names[plainest[0]] = common
        clashes += [f"{name} ({common})" for name in rivals if name != common and name not in names]
    changes, notices = [f"{old} to {new}" for old, new in names.items()], []
    if changes:
        mapping = "\n".join(f"{old}\t{new}" for old, new in names.items())
        notices.append(Notice("renamed", listed(changes), count=len(changes), sample=mapping, code="common-names"))
    if clashes:
        message = f"these keep their names, since another curve has the same common name: {listed(clashes)}"
        notices.append(Notice("info", message, code="common-name-taken"))
    return with_names(run, names, notices)


def _common_names(names: Collection[str]) -> dict[str, str]:
    # Beside `acc_0` or `acc_2`, `acc_1` is that of one class or task, and not the top-1 accuracy.
    numbered = {name[:-1] + digit for name in names if name.endswith(("_0", "_2")) for digit in "15"}
    parts = {name: parsed(name) for name in names if not name.startswith("superseded/") and name not in numbered}
    present = {(one.split, one.rest) for one in parts.values()}
    has_both = any(split == "val" and ("eval", rest) in present for split, rest in present)
    found = {}
    for name, one in parts.items():
        # An evaluation is the validation, unless the run measures something in both.
        split = "val" if one.split == "eval" and not has_both else one.split
        # As in Keras, `loss` beside `val_loss` is the training loss.
        has_twin = present & {("val", one.rest), ("eval", one.rest)} and ("train", one.rest) not in present
        if not split and has_twin and direction(name):
            split = "train"
        # A learning rate belongs to no split, though some trackers' callbacks log it as `train/learning_rate`.
        has_split = split and not (split == "train" and one.metric and not one.metric.better)
        found[name] = f"{split}/{one.rest}" if has_split else one.rest
    return found
