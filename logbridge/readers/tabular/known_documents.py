"""The JSON documents whose meaning their shape does not tell."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from logbridge.model.notices import Notice
from logbridge.model.observations import Observations, Param
from logbridge.model.options import ReadOptions
from logbridge.model.run import Run, Status
from logbridge.readers.settings import flatten
from logbridge.readers.tabular import cells
from logbridge.readers.tabular.columns import TableBuilder
from logbridge.readers.tabular.dialects import WANDB, Dialect
from logbridge.readers.tabular.observing import Context, observe_table

Found = Iterator[Observations | Run]
_TRAINER = Dialect("Hugging Face Trainer", step="step")
_TRAINER_PROGRESS = re.compile(
    r"log_history|epoch|global_step|total_flos|num_input_tokens_seen|stateful_callbacks|is_\w+"
)


def _table_of(rows: list[Any]) -> TableBuilder:
    builder = TableBuilder()
    builder.add_objects([row for row in rows if isinstance(row, dict)])
    return builder


def _trainer_state(state: dict[str, Any], options: ReadOptions) -> Found:
    builder = _table_of(state["log_history"])
    settings = {
        name: value for name, value in state.items() if value is not None and not _TRAINER_PROGRESS.fullmatch(name)
    }
    builder.params += [Param(*item) for item in flatten(settings).items()]
    for said in observe_table(builder.table(), options, Context(dialect=_TRAINER)):
        assert isinstance(said, Observations)
        said.status = _trainer_status(state)
        for field in (field for records in said.records for field in records.fields if field.role == "metric"):
            field.name, field.verbatim = (
                field.name if options.names == "printed" else _integration_name(field.name),
                True,
            )
        yield said


def _integration_name(name: str) -> str:
    """As the Trainer's own integrations have it. Its closing `train_loss`, a mean, so stays apart from `train/loss`."""
    split, _, rest = name.partition("_")
    return f"{split}/{rest}" if split in ("eval", "test") else f"train/{name}"


def _trainer_status(state: dict[str, Any]) -> Status:
    step, length = (cells.number(str(state.get(name))) for name in ("global_step", "max_steps"))
    if any(isinstance(row, dict) and "train_runtime" in row for row in state["log_history"]):
        return "finished"  # stopping early too
    if step is None or length is None or length <= 0:
        return "unknown"
    return "finished" if step >= length else "incomplete"


def _catboost(training: dict[str, Any], options: ReadOptions) -> Found:
    """Each row has a list of values for each data set, and `meta` has their names."""
    meta = training["meta"]
    names = {
        part: [f"{'train' if part == 'learn' else part}/{metric['name']}" for metric in meta[f"{kind}_metrics"]]
        for kind in ("learn", "test")
        for part in meta.get(f"{kind}_sets", [])
    }
    rows = [
        {"iteration": row["iteration"], "passed_time": row.get("passed_time")}
        | {name: value for part in names for name, value in zip(names[part], row.get(part, []), strict=False)}
        for row in training["iterations"]
    ]
    builder = _table_of(rows)
    builder.params.append(Param("iteration_count", meta.get("iteration_count")))
    for said in observe_table(builder.table(), options, Context(dialect=Dialect("CatBoost"))):
        said.status = "finished" if len(rows) == meta.get("iteration_count") else "unknown"
        yield said


def wandb_summary(summary: dict[str, Any], options: ReadOptions) -> Found:
    builder = _table_of([{"_step": 0} | summary])
    message = (
        "a W&B summary holds final values only; the history is in the run's folder, as run-<id>.wandb"
        " (or files/wandb-history.jsonl), which logbridge reads"
    )
    builder.notices.append(Notice("info", message, code="final-values-only"))
    return observe_table(builder.table(), options, Context(dialect=WANDB))


def reader_of(value: Any) -> Callable[[dict[str, Any], ReadOptions], Found] | None:
    """The function that reads this document, if it is a known one."""
    if not isinstance(value, dict):
        return None
    if isinstance(value.get("log_history"), list):
        return _trainer_state
    if (
        isinstance(value.get("iterations"), list)
        and isinstance(value.get("meta"), dict)
        and "learn_sets" in value["meta"]
    ):
        return _catboost
    return wandb_summary if {"_step", "_runtime", "_timestamp"} & value.keys() else None
