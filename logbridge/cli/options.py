"""Groups of options that several commands share. Each parameter is named as the keyword argument that it feeds."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

import click
from click.shell_completion import CompletionItem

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


class _ReadingOption(click.Option):
    heading = "Reading"


class _Correction(click.Option):
    heading = "Corrections"


def option_group(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _pairs(_context: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    pairs = [text.partition("=") for text in texts]
    for key, equals, value in pairs:
        if not (key and equals):
            raise click.BadParameter(f"expected {param.metavar}, not '{key}{equals}{value}'")
    return {key: value for key, _, value in pairs}


def _tags(_context: click.Context, _param: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    if any(not text.partition("=")[0] for text in texts):
        raise click.BadParameter("a tag needs a name")
    return {key: value for key, _, value in (text.partition("=") for text in texts)}


def _params(context: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any]:
    return {key: _typed(value) for key, value in _pairs(context, param, texts).items()}


def _typed(text: str) -> Any:
    """`3e-4`, `true` and `[1, 2]` are what they are in JSON, so that trackers can sort by them."""
    try:
        return json.loads(text, parse_constant=str)
    except ValueError:
        return text


def _completion(kind: str) -> Callable[[click.Context, click.Parameter, str], list[CompletionItem]]:
    def complete(_context: click.Context, _param: click.Parameter, start: str) -> list[CompletionItem]:
        from logbridge.config import plugins

        names = plugins.reader_names() if kind == "reader" else plugins.writer_names()
        return [CompletionItem(name) for name in names if name.startswith(start)]

    return complete


def _reading(*names: str, **attributes: Any) -> Callable[[Any], Any]:
    return click.option(*names, cls=_ReadingOption, **attributes)


def _correction(*names: str, **attributes: Any) -> Callable[[Any], Any]:
    return click.option(*names, cls=_Correction, **attributes)


sources_argument = click.argument("sources", metavar="SRC...", nargs=-1, required=True, type=click.Path(readable=False))

json_option = click.option("--json", "as_json", is_flag=True, help="Print the report as JSON on standard output.")

read_options = option_group(
    _reading("--format", metavar="READER", shell_complete=_completion("reader"), help="Read as this format."),
    _reading("--encoding", metavar="NAME", help="Of text that is not UTF-8, such as gbk or latin-1."),
    _reading("--tz", metavar="ZONE", help="Of printed times: UTC, Asia/Tokyo, +09:00. Default: local."),
    _correction(
        "--pattern",
        "patterns",
        metavar="TEXT",
        multiple=True,
        help="Read lines like 'iter {step}: {train/loss} / {val/acc}'. {step}, {epoch}, {time} and {_} (ignore) are"
        " special. A regular expression with named groups works too. Repeatable.",
    ),
    _correction(
        "--include",
        metavar="GLOB",
        multiple=True,
        help="Keep only these curves, or bring back a number that was left out. Repeatable.",
    ),
    _correction("--exclude", metavar="GLOB", multiple=True, help="Leave out these curves. Repeatable."),
    _correction(
        "--rename",
        metavar="OLD=NEW",
        multiple=True,
        callback=_pairs,
        help="Rename a curve, or many as in 'val/*=eval/*'. Repeatable.",
    ),
    _correction("--names", type=click.Choice(["split", "printed"]), help="'printed' adds no train/ or val/ prefixes."),
    _correction("--step-from", metavar="NAME", help="Take the step from this counter or curve, such as epoch."),
    _correction("--step-scale", metavar="X", type=float, help="Multiply the steps."),
    _correction("--step-offset", metavar="N", type=int, help="Then add to them."),
    _correction("--single-run", is_flag=True, default=None, help="Do not split a log where its counter restarts."),
    _correction("--split-runs", is_flag=True, default=None, help="Start a new run wherever the counter restarts."),
    _correction("--start-time", metavar="TIME", help="When the run began, such as 2024-06-01T09:30."),
    _correction(
        "--recipe",
        metavar="FILE",
        type=click.Path(),
        help="A TOML file of these settings. Default: the logbridge.toml beside a source or above it.",
    ),
)

write_options = option_group(
    click.option(
        "--to",
        metavar="WRITER",
        multiple=True,
        required=True,
        shell_complete=_completion("writer"),
        help="tensorboard, mlflow, wandb, jsonl, csv or a plugin's. Repeatable.",
    ),
    click.option("--out", metavar="DIR", type=click.Path(), help="The folder to write under; - is standard output."),
    click.option(
        "--tracking-uri", metavar="URI", help="MLflow's store. Default: MLFLOW_TRACKING_URI, else sqlite:///mlflow.db."
    ),
    click.option("--project", "--experiment", metavar="NAME", help="The W&B project or MLflow experiment."),
    click.option(
        "--attach",
        type=click.Choice(["none", "ends", "full"]),
        help="How much of the log to attach. Default: ends, the head and tail of a log past 10 MB.",
    ),
    click.option("--keep-secrets", is_flag=True, help="Do not mask tokens, keys and passwords."),
    click.option("--replace", is_flag=True, help="Write exactly what the source gives now, even if it has shrunk."),
)

label_options = option_group(
    click.option("--name", metavar="NAME", help="The run's name. Default: from its file or folder."),
    click.option("--tag", "tags", metavar="KEY[=VALUE]", multiple=True, callback=_tags, help="Add a tag. Repeatable."),
    click.option(
        "--param", "params", metavar="KEY=VALUE", multiple=True, callback=_params, help="Add a param. Repeatable."
    ),
)
