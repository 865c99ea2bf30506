"""The recipe schema and the API's keyword types follow from the declared options. `--update-goldens` rewrites them."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import reduce
from inspect import formatannotation
from operator import or_
from pathlib import Path
from types import UnionType
from typing import get_args, get_origin

import msgspec
import pytest

from logbridge.archive.options import ARCHIVING
from logbridge.comparing.options import COMPARING
from logbridge.config.recipes import VERSION
from logbridge.config.values import constrained
from logbridge.model.options import LABELLING, READING, RECIPE_KEYS, WRITING

ROOT = Path(__file__).parents[2]
KEYWORDS = '''\
"""The keyword arguments of the public functions, for editors and type checkers.

Do not edit: `pytest tests/cli/test_generated_files.py --update-goldens` writes this from the declared options.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypedDict

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from concurrent.futures import Executor
    from datetime import date, tzinfo
    from os import PathLike

    from logbridge.archive.report import ArchiveReport
'''
KEYWORD_CLASSES = {
    "ReadSettings(TypedDict": READING,
    "WriteSettings(TypedDict": WRITING,
    "LabelledWriteSettings(WriteSettings": LABELLING,
    "ConvertSettings(ReadSettings, LabelledWriteSettings": {},
    "ArchiveSettings(ConvertSettings": ARCHIVING,
    "CompareSettings(ReadSettings": COMPARING,
}


def accepted(option):
    """The types that a caller may give."""
    if kind := getattr(option.parse, "__annotations__", {}).get("value"):
        return get_args(kind) if isinstance(kind, UnionType) else [kind]
    origin, inner = get_origin(option.type), get_args(option.type)
    if origin is tuple:
        return [inner[0], Sequence[inner[0]]]
    return [Mapping[inner] if origin is dict else option.type]


def keyword_type(option):
    names = [kind if isinstance(kind, str) else formatannotation(kind) for kind in accepted(option)]
    text = " | ".join(names).removesuffix(" | None") + " | None"
    return re.sub(r"\b(?:collections\.abc|datetime|os|typing)\.", "", text).replace("'", '"')


def keywords():
    text = KEYWORDS
    for head, options in KEYWORD_CLASSES.items():
        lines = [f"{name}: {keyword_type(option)}" for name, option in options.items()] or ["pass"]
        text += f"\n\nclass {head}, total=False):\n" + "".join(f"    {line}\n" for line in lines)
    return text


def key_schema(option):
    if option.parse:
        kinds = [kind for kind in accepted(option) if kind in (str, int, float, bool) or get_origin(kind) is Mapping]
    else:
        kinds = [*get_args(option.type)[:1], option.type] if get_origin(option.type) is tuple else [option.type]
    schema = msgspec.json.schema(reduce(or_, [constrained(kind, option.limits) for kind in kinds]))
    return {"description": option.help, **dict(sorted(schema.items()))}


def recipe_schema():
    settings, opposites = {"$ref": "#/$defs/settings"}, ["single_run", "split_runs"]
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "logbridge recipe",
        "description": "Corrections for the logs beside and below a logbridge.toml, or for those read with --recipe.",
        "type": "object",
        **settings,
        "properties": {
            "version": {"description": "The recipe format's version.", "const": VERSION, "default": VERSION},
            "path": {
                "description": "Settings for the sources that a glob matches, written as in .gitignore from the"
                " recipe's folder.",
                "type": "object",
                "additionalProperties": {**settings, "unevaluatedProperties": False},
            },
        },
        "unevaluatedProperties": False,
        "$defs": {
            "settings": {
                "type": "object",
                "properties": {name: key_schema(option) for name, option in RECIPE_KEYS.items()},
                "not": {"required": opposites, "properties": {name: {"const": True} for name in opposites}},
            }
        },
    }
    return json.dumps(schema, indent=2) + "\n"


@pytest.mark.parametrize(
    ("name", "generate"), [("logbridge/api/keywords.py", keywords), ("schemas/recipe.schema.json", recipe_schema)]
)
def test_the_file_is_up_to_date(name, generate, request):
    if request.config.getoption("--update-goldens"):
        (ROOT / name).write_text(generate())
    assert (ROOT / name).read_text() == generate(), "run this test with --update-goldens"
