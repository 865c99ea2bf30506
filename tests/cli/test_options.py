"""One declaration gives an option its flag and its check."""

import enum
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Literal

import click
import numpy as np
import pytest

import logbridge
from logbridge import SettingsError
from logbridge.archive.options import ARCHIVING
from logbridge.cli.options import flags_for
from logbridge.config.settings import options_from
from logbridge.config.values import checked
from logbridge.model.declaring import option, options_of
from logbridge.model.options import LABELLING, READING, WRITING

OPTIONS = READING | WRITING | LABELLING | ARCHIVING
Word = enum.Enum("Word", {"printed": "printed"}, type=str)


@dataclass
class New:
    scale: dict[str, float] = option({}, "Multiply curves.", "GLOB=FACTOR", limits={"gt": 0})
    reduce: Literal["mean", "last"] | None = option(None, "Combine points.")
    save_recipe: bool = option(False, "Keep the flags.")
    sort: bool = option(True, "Sort the curves.")


def from_flags(*arguments):
    command = click.command()(flags_for(options_of(New))(lambda **settings: options_from(New, settings)))
    return command(arguments, standalone_mode=False)


def test_a_new_declaration_has_a_flag_and_a_check():
    assert from_flags() == New()
    given = from_flags("--scale", "acc=100", "--scale", "t=1e-3", "--reduce", "mean", "--save-recipe", "--no-sort")
    assert given == New({"acc": 100, "t": 0.001}, "mean", True, False)
    with pytest.raises(click.BadParameter, match="expected GLOB=FACTOR, not 'acc'"):
        from_flags("--scale", "acc")
    with pytest.raises(click.BadParameter, match="'x' is not a valid float"):
        from_flags("--scale", "acc=x")
    with pytest.raises(SettingsError, match="scale: expected a table of values above 0"):
        from_flags("--scale", "acc=0")


@pytest.mark.parametrize(
    ("name", "given", "held"),
    [
        ("step_offset", 1e3, 1000),
        ("step_scale", np.float64(0.5), 0.5),
        ("step_from", np.str_("epoch"), "epoch"),
        ("include", [np.str_("loss")], ("loss",)),
        ("names", Word.printed, "printed"),
        ("rename", MappingProxyType({"a": "b"}), {"a": "b"}),
        ("name", "", ""),
        ("tags", [("seed", 1)], {"seed": "1"}),
        ("ignore", {Path("tmp")}, ("tmp",)),
        ("join", 0, False),
        ("limit", sys.maxsize, sys.maxsize),
    ],
)
def test_other_forms_of_a_value_are_taken(name, given, held):
    assert checked(name, given, OPTIONS) == held


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("step_scale", float("inf"), "a number above 0"),
        ("step_scale", True, "a number above 0"),
        ("step_offset", 2**62, "a whole number"),
        ("max_points", 3, "a whole number of at least 4"),
        ("project", "", "text"),
        ("rename", {"a": ""}, "a table of old and new names"),
        ("tags", "seed", "a table"),
        ("out", 3, "a path"),
        ("tz", 9, "a zone"),
        ("start_time", True, "a time"),
    ],
)
def test_a_wrong_value_is_refused_in_words(name, given, expected):
    with pytest.raises(SettingsError, match=f"^{name}: expected {expected}"):
        checked(name, given, OPTIONS)


@pytest.mark.parametrize(("function", "typo"), [("convert", "tag"), ("write", "param"), ("backfill", "job")])
def test_a_mistyped_keyword_gets_a_suggestion(function, typo):
    with pytest.raises(SettingsError, match=f"did you mean '{typo}s'"):
        getattr(logbridge, function)([], "csv", **{typo: 1})


def test_help_loads_no_heavy_library():
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "logbridge", "-h"], capture_output=True, text=True)
    assert "backfill" in done.stdout
    assert [name for name in ("numpy", "msgspec") if name in done.stderr] == []
