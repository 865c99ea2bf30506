"""How to read a source, and where to write its runs. Each field is also a flag and a keyword: see CONTRIBUTING.md."""

from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path
from typing import Any, Literal

from logbridge.model.declaring import Option, option, options_of
from logbridge.model.option_parsers import globs_or_all, moment, path, table, text_table, zone


@dataclass(frozen=True)
class ReadOptions:
    """The settings that can change what a source gives. The defaults guess everything."""

    format: str | None = option(None, "Read as this format.", "READER", heading="Reading")
    encoding: str | None = option(None, "Of text that is not UTF-8, such as gbk or latin-1.", "NAME", heading="Reading")
    tz: tzinfo | None = option(
        None,
        "Of printed times: UTC, Asia/Tokyo, +09:00. Default: local.",
        "ZONE",
        heading="Reading",
        parse=zone,
        expects="a zone such as UTC, Asia/Tokyo or +09:00",
    )
    patterns: tuple[str, ...] = option(
        (),
        "Read lines like 'iter {step}: {train/loss} / {val/acc}'. {step}, {epoch}, {time} and {_} (ignore) are"
        " special. A regular expression with named groups works too.",
        "TEXT",
        flags=("--pattern",),
    )
    include: tuple[str, ...] = option((), "Keep only these curves, or bring back a number that was left out.", "GLOB")
    exclude: tuple[str, ...] = option((), "Leave out these curves.", "GLOB")
    rename: dict[str, str] = option(
        {}, "Rename a curve, or many as in 'val/*=eval/*'.", "OLD=NEW", expects="a table of old and new names"
    )
    names: Literal["split", "printed", "common"] = option(
        "split", "'printed' adds no train/ or val/ prefixes. 'common' gives synonyms one name, and one scale."
    )
    step_from: str | None = option(None, "Take the step from this counter or curve, such as epoch.", "NAME")
    step_scale: float = option(1, "Multiply the steps.", "X", limits={"gt": 0})
    step_offset: int = option(
        0, "Add to the steps, after scaling.", "N", limits={"gt": -(2**62), "lt": 2**62}, expects="a whole number"
    )
    single_run: bool = option(False, "Do not split a log where its counter restarts.")
    start_time: float | None = option(
        None,
        "When the run began, such as 2024-06-01T09:30.",
        "TIME",
        parse=moment,
        expects="a time such as 2024-06-01T09:30, or Unix seconds",
    )
    split_runs: bool = option(False, "Start a new run wherever the counter restarts.")
    scale: dict[str, float] = option(
        {}, "Multiply curves' values, as in 'acc=0.01'.", "GLOB=FACTOR", expects="a table of globs and finite numbers"
    )
    reduce: Literal["last", "mean"] = option("last", "Which value a step gets that several points move to.")
    path_params: tuple[str, ...] = option((), "Take params from a path like '{model}_lr{lr}_seed{seed}'.", "TEMPLATE")
    param_patterns: tuple[str, ...] = option(
        (), "Take params from a line like 'Using {gpus} GPUs'.", "TEXT", flags=("--param-pattern",)
    )
    drop_params: tuple[str, ...] = option((), "Leave out these params.", "GLOB", flags=("--drop-param",))
    rename_params: dict[str, str] = option(
        {},
        "Rename a param, or many as in 'optim.*=*'.",
        "OLD=NEW",
        flags=("--rename-param",),
        expects="a table of old and new names",
    )
    grouping: Literal["auto", "one-run", "separate"] = option(
        "auto", "'one-run' makes one run of all the files in a folder, and 'separate' joins no files."
    )


@dataclass(frozen=True)
class WriteOptions:
    """Where runs go, and what goes with them."""

    out: Path | None = option(None, "The folder to write under; - is standard output.", "DIR", parse=path)
    tracking_uri: str | None = option(
        None, "MLflow's store. Default: MLFLOW_TRACKING_URI, else sqlite:///mlflow.db.", "URI"
    )
    project: str | None = option(
        None, "The W&B project or MLflow experiment.", "NAME", flags=("--project", "--experiment")
    )
    attach: Literal["none", "ends", "full"] = option(
        "ends", "How much of the log to attach. Default: ends, the head and tail of a log past 10 MB."
    )
    keep_secrets: bool = option(False, "Do not mask tokens, keys and passwords.")
    replace: bool = option(False, "Write exactly what the source gives now, even if it has shrunk.")
    best: bool = option(False, "Add each metric's best value and its step to the tracker's table of runs.")
    media: bool = option(True, "Whether logged images, histograms, text, audio and tables go too. Default: yes.")
    artifacts: tuple[str, ...] = option(
        (),
        "Take the runs' other files too, unmasked: all, or those that match.",
        "[GLOB]",
        parse=globs_or_all,
        expects="true, a glob or a list of globs",
    )


@dataclass(repr=False, eq=False)
class LabelOptions:
    """What the user adds to each run."""

    name: str | None = option(
        None, "The run's name. Default: from its file or folder.", "NAME", limits={"min_length": 0}
    )
    tags: dict[str, str] = option({}, "Add a tag.", "KEY[=VALUE]", flags=("--tag",), parse=text_table)
    params: dict[str, Any] = option({}, "Add a param.", "KEY=VALUE", flags=("--param",), parse=table)


_RECIPE_HELP = "A TOML file of these settings. Default: the logbridge.toml beside a source or above it."

READING = options_of(ReadOptions) | {"recipe": Option("recipe", Path, None, _RECIPE_HELP, "FILE", parse=path)}
READING["save_recipe"] = Option("save_recipe", bool, False, "Keep these settings in the sources' logbridge.toml.")
WRITING = options_of(WriteOptions)
LABELLING = options_of(LabelOptions)
RECIPE_KEYS = options_of(ReadOptions) | LABELLING
