"""Loads the profiles: one TOML file for each framework, with its rules, its fields and samples that a test reads.

A profile acts on a log from the first line that identifies it. In a rule's pattern, `§` is any number and `№` a whole
one. The patterns of fields and settings are plain regular expressions.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import tomli

from logbridge.knowledge.vocabulary import Role

FOLDER = Path(__file__).parent / "frameworks"


@dataclass(frozen=True)
class Rule:
    """What to do with a line that matches `pattern`. A rule with no action only identifies the framework."""

    name: str
    needs: list[str]
    """Lower-case texts, one of which the line must hold for the pattern to be tried."""
    pattern: str
    """A group named `section` heads the names below the line. One named `unix` is its time, in s or ms."""
    rewrite: str | None = None
    """Plain `name: value` pairs to put in place of the match. Numbers between « and » become part of a name."""
    skip: bool = False
    """The line holds no measurements."""
    identifies: bool = True
    """False for a pattern that other programs' lines could match."""


@dataclass(frozen=True)
class FieldRule:
    """The role and split of each field whose whole name matches `pattern`."""

    pattern: str
    role: Role | None = None
    split: str | None = None
    beside: str = ""
    """If given, the rule holds only on lines that also have a field whose name matches this."""


@dataclass(frozen=True)
class SettingRule:
    """Rewrites a line, as printed, before settings are read from it."""

    pattern: str
    rewrite: str = ""


@dataclass(frozen=True)
class Trials:
    """For a tuner that prints several trainings in turn, a row or a block of lines at a time."""

    label: str
    """The field that numbers the trial. On a line of its own, it opens a block."""
    lead: str
    """The word that the rules put before each value of a block."""
    counters: list[str]
    """The names of the step within a trial."""


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    title: str
    rules: list[Rule]
    fields: list[FieldRule]
    settings: list[SettingRule]
    trials: Trials | None


@cache
def profiles() -> list[Profile]:
    loaded = []
    for path in sorted(FOLDER.glob("*.toml")):
        try:
            loaded.append(_load(path))
        except (ValueError, TypeError, KeyError) as error:
            raise ValueError(f"the profile {path} is not valid: {error}") from error
    return loaded


def _load(path: Path) -> Profile:
    document = tomli.loads(path.read_text(encoding="utf-8"))
    return Profile(
        path.stem,
        document["title"],
        [Rule(name, **rule) for name, rule in document["rules"].items()],
        [FieldRule(**field) for field in document.get("fields", ())],
        [SettingRule(**setting) for setting in document.get("settings", ())],
        Trials(**document["trials"]) if "trials" in document else None,
    )
