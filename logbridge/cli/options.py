"""Flags that several commands share, most of them made from the declared options."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import click

from logbridge.model.declaring import Option
from logbridge.model.options import LABELLING, READING, WRITING

F = TypeVar("F", bound=Callable[..., Any])


class Command(click.Command):
    """Shows the reading and correcting options under headings of their own, after the command's."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for param in self.get_params(ctx):
            if isinstance(param, click.Option) and (record := param.get_help_record(ctx)):
                sections.setdefault(getattr(param, "heading", "Options"), []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records, col_max=24)


class _Flag(click.Option):
    """The flag of a declared option. Its value is None if it is not given, so that a recipe's can apply."""

    def __init__(self, _names: Any, option: Option, heading: str) -> None:
        self.heading = option.heading or heading
        origin, dashed = get_origin(option.type), option.name.replace("_", "-")
        flags = option.flags or [f"--{dashed}/--no-{dashed}" if option.default is True else f"--{dashed}"]
        details: dict[str, Any] = {"help": option.help, "metavar": option.metavar}
        if origin in (tuple, dict):
            gather = partial(_pairs, get_args(option.type)[1]) if origin is dict else lambda _, __, texts: texts or None
            details |= {"help": f"{option.help} Repeatable.", "multiple": True, "callback": gather}
        elif origin is Literal:
            details["type"] = click.Choice(get_args(option.type))
        elif option.type is bool:
            details |= {"is_flag": True, "default": None}
        elif option.type is Path:
            details["type"] = click.Path()
        elif not option.parse:
            details["type"] = option.type
        if option.metavar == "[GLOB]":
            details |= {"is_flag": False, "flag_value": "*"}
        if option.metavar == "READER":
            details["shell_complete"] = _completion("reader")
        super().__init__([*flags, option.name], **details)


def flags_for(options: Mapping[str, Option], heading: str = "Options") -> Callable[[F], F]:
    """A decorator that gives a command the flags of these options."""

    def decorate(function: F) -> F:
        for option in reversed([*options.values()]):
            if option.flags != ():
                function = click.option(cls=_Flag, option=option, heading=heading)(function)
        return function

    return decorate


def _pairs(kind: Any, context: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any] | None:
    """KEY=VALUE texts as a table with values of that kind. The metavar KEY[=VALUE] also allows a bare key."""
    pairs = {}
    for text in texts:
        key, equals, value = text.partition("=")
        if not (key and (equals or "[=" in str(param.metavar))):
            raise click.BadParameter(f"expected {param.metavar}, not '{text}'")
        pairs[key] = _typed(value) if kind is Any else click.types.convert_type(kind)(value, param, context)
    return pairs or None


def _typed(text: str) -> Any:
    """`3e-4`, `true` and `[1, 2]` are what they are in JSON, so that trackers can sort by them."""
    import json  # here, because `--help` imports this module

    try:
        return json.loads(text, parse_constant=str)
    except ValueError:
        return text


def _completion(kind: str) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    def complete(_context: click.Context, _param: click.Parameter, start: str) -> list[str]:
        from logbridge.config import plugins

        names = plugins.reader_names() if kind == "reader" else plugins.writer_names()
        return [name for name in names if name.startswith(start)]

    return complete


sources_argument = click.argument("sources", metavar="SRC...", nargs=-1, required=True, type=click.Path(readable=False))

json_option = click.option("--json", "as_json", is_flag=True, help="Print the report as JSON on standard output.")

_to_option = click.option(
    "--to",
    metavar="WRITER",
    multiple=True,
    required=True,
    shell_complete=_completion("writer"),
    help="tensorboard, mlflow, wandb, jsonl, csv, parquet or a plugin's. Repeatable.",
)

read_options = flags_for(READING, "Corrections")
label_options = flags_for(LABELLING)
PLACES = ("out", "tracking_uri")


def place_options(function: F) -> F:
    """Only those that say where a destination is."""
    return _to_option(flags_for({name: WRITING[name] for name in PLACES})(function))


def write_options(function: F) -> F:
    return _to_option(flags_for(WRITING)(function))
