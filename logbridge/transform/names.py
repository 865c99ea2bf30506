"""Picks names by a glob, and lists them in a message."""

from collections.abc import Iterable
from fnmatch import fnmatchcase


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
