"""Decides which curves are compared, and which way is better for each."""

from collections import Counter

from logbridge.comparing.summary import Summary, preference, split_of
from logbridge.knowledge.metrics import Direction, direction
from logbridge.model.errors import SettingsError
from logbridge.transform.names import listed, select_names

_MOST_BY_DEFAULT = 3
_SUFFIXES: dict[str, Direction] = {"min": "min", "max": "max"}

Directions = dict[str, Direction | None]


def glob_of(text: str) -> str:
    """`NAME[:min|:max]` without its direction."""
    name, _, suffix = text.rpartition(":")
    return name if name and suffix in _SUFFIXES else text


def choose_metrics(runs: list[Summary], asked: tuple[str, ...], select: str | None) -> Directions:
    """The metrics in the order of their columns. The first ranks the runs."""
    counts = Counter(name for run in runs for name in run.curves)
    names = sorted(counts, key=lambda name: (-counts[name], preference(name)))
    chosen = _named(select, names, needs_direction=True) if select else {}
    if len(chosen) > 1:
        raise SettingsError(f"--select takes one metric, and '{select}' could be {listed(chosen)}")
    for text in asked:
        for name, better in _named(text, names, needs_direction=not select).items():
            chosen.setdefault(name, better)
    if not asked:
        ranked = [name for name in names if direction(name)]
        by_split = [[name for name in ranked if split_of(name) in splits] for splits in (("val", "eval"), ("test",))]
        for candidates in by_split if select else [next(filter(None, by_split), ranked)]:
            # Those that most runs have; failing that, the commonest.
            least = min(len(runs) // 2 + 1, counts[candidates[0]]) if candidates else 0
            for name in candidates[:_MOST_BY_DEFAULT]:
                if counts[name] >= least:
                    chosen.setdefault(name, direction(name))
    if not chosen:
        raise SettingsError(
            f"no curve's name says which way is better: give --metric NAME:min or :max, of {listed(names)}"
        )
    return chosen


def _named(text: str, names: list[str], needs_direction: bool) -> Directions:
    glob = glob_of(text)
    found = [glob] if glob in names else sorted(select_names(names, glob), key=preference)
    if not found:
        raise SettingsError(f"no run has a curve called '{glob}': choose from {listed(names, 30)}")
    stated = _SUFFIXES.get(text[len(glob) + 1 :])
    known: Directions = {name: better for name in found if (better := stated or direction(name)) or not needs_direction}
    if not known:
        raise SettingsError(f"is a lower or a higher {found[0]} better? Write {glob}:min or {glob}:max")
    return known
