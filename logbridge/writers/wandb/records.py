"""All the records of a run's `.wandb` file, dated as the run was."""

import json
import os
from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime, timedelta, timezone
from typing import Any

import numpy as np

from logbridge.codecs.wandb import INTERRUPTED, RESERVED, record_type
from logbridge.model.blobs import Blob
from logbridge.model.notices import Notice
from logbridge.model.origin import PROJECT_TAG
from logbridge.model.run import SUMMARY_PREFIX, Run, aggregates, text_summary
from logbridge.model.series import Series
from logbridge.writers.description import description
from logbridge.writers.renaming import originals, renamed, renaming_notices
from logbridge.writers.wandb.history import history_records, row_times
from logbridge.writers.wandb.media import WandbMedia

_EXIT_CODES = {"failed": 1, "incomplete": INTERRUPTED}
_FIELD_TAGS = ("group", "job_type", PROJECT_TAG)
_LONGEST_TAG, _LONGEST_GROUP, _LONGEST_NOTES = 64, 128, 16_000
_CONSOLE_BYTES = 2**20
_STDOUT = 1


def run_records(
    run: Run,
    media: WandbMedia,
    ids: dict[str, str],
    uploads: list[str],
    console: Blob | None,
    notices: list[Notice],
    is_update: bool,
) -> Iterator[bytes]:
    """`ids` are the `run_id` and `project`, and `uploads` are paths in the run's `files` folder.

    With `is_update`, the run is on the service already, where people may have changed its name, tags and notes.
    """
    curves, params = (renamed(names, unreserved) for names in (run.series, run.params))
    notices += renaming_notices(curves | params, "W&B keeps the name for itself")
    notices += renaming_notices(media.keys, "a curve has that name in W&B") + media.notices()
    series = {curves[name]: curve for name, curve in run.series.items()}
    steps, times = row_times(run)
    if shift := max(0, -int(steps.min(initial=0))):
        notices.append(
            Notice("info", f"every step is {shift} higher in W&B, which has no negative steps", code="negative-steps")
        )
    start = run.start_time or 0
    runtime = max(0, (run.end_time or 0) - start)

    kept = {name: getattr(run, name) for name in ("tags", "status", "start_time", "end_time", "step_from", "group")}
    kept |= {"curves": originals(curves), "params": originals(params), "step_shift": shift, "name": run.name}
    kept |= {"media": originals(media.keys)} if run.media else {}
    about = _about(run, notices) | {
        **ids,
        "config": _updates({params[name]: value for name, value in run.params.items()}),
        "start_time": _time(start),
        "logbridge": json.dumps({"version": 1, **kept, "notes": list(map(asdict, run.notes))}),
    }
    left_alone = ("display_name", "tags", "notes") if is_update else ()
    yield _record(run={name: value for name, value in about.items() if name not in left_alone})
    yield from _metrics(series, aggregates(Run(series=series)))
    yield from history_records(series, steps, times, start, shift, media)
    last = {"_step": int(steps[-1]) + shift, "_timestamp": times[-1]} if len(steps) else {}
    yield summary_record(series, media.summary() | text_summary(run) | last, runtime)
    if run.is_running:  # the file ends with its rows, so that more can follow
        return
    yield from _console(console, start + runtime) if console and console.size else ()
    yield from (_record(files={"files": [{"path": path}]}) for path in uploads)
    yield _record(exit={"exit_code": _EXIT_CODES.get(run.status, 0), "runtime": min(round(runtime), 2**31 - 1)})
    yield _record(final={})  # `wandb sync` before 0.23 sends the exit code only on meeting this


def summary_record(series: dict[str, Series], others: dict[str, Any], runtime: float) -> bytes:
    finals = others | {name: curve.values[-1] for name, curve in series.items()}
    for name, hows in aggregates(Run(series=series)).items():
        stated = {how: series[f"{name}.{how}"].values[0] for how in hows}
        finals[name] = stated.get("summary", stated)
    return _record(summary=_updates(finals | {"_runtime": runtime, "_wandb": {"runtime": round(runtime)}}))


def metadata_file(run: Run) -> bytes:
    """The start time. Newer releases have a record for it, which older ones crash on; all of them upload this file."""
    started = datetime.fromtimestamp(0, timezone.utc) + timedelta(seconds=run.start_time or 0)
    return json.dumps({"startedAt": f"{started:%Y-%m-%dT%H:%M:%S.%fZ}"}).encode()


def _about(run: Run, notices: list[Notice]) -> dict[str, Any]:
    tags = [f"{name}={value}" if value else name for name, value in run.tags.items() if not _is_field(name)]
    tags += [tag.strip() for tag in os.environ.get("WANDB_TAGS", "").split(",")]
    if run.status == "unknown":
        tags.append("logbridge.status=unknown")
    if cut := sum(len(tag) > _LONGEST_TAG for tag in tags):
        notices.append(
            Notice("dropped", f"the end of tags past W&B's {_LONGEST_TAG} characters", count=cut, code="shortened-tags")
        )
    notes = (os.environ.get("WANDB_NOTES"), description(run.notes, _LONGEST_NOTES))
    return {
        "display_name": run.name,
        "entity": os.environ.get("WANDB_ENTITY"),
        "run_group": run.tags.get("group") or os.environ.get("WANDB_RUN_GROUP") or (run.group or "")[-_LONGEST_GROUP:],
        "job_type": run.tags.get("job_type") or os.environ.get("WANDB_JOB_TYPE"),
        "tags": list(dict.fromkeys(tag[:_LONGEST_TAG] for tag in tags if tag)),
        "notes": "\n\n".join(filter(None, notes)),
    }


def _is_field(tag: str) -> bool:
    """Whether W&B shows it elsewhere than among the tags."""
    return tag in _FIELD_TAGS or tag.startswith(SUMMARY_PREFIX)


def _metrics(series: dict[str, Series], declared: dict[str, list[str]]) -> Iterator[bytes]:
    """What `define_metric` would have written."""
    axes = dict(_epoch_axes(series))
    summaries = {name: dict.fromkeys(hows, True) for name, hows in declared.items() if "summary" not in hows}
    for name in axes | summaries:
        yield _record(metric={"name": name, "step_metric": axes.get(name), "summary": summaries.get(name)})


def _epoch_axes(series: dict[str, Series]) -> Iterator[tuple[str, str]]:
    """Curves with one point an epoch are charted against the epoch; those with more keep the step."""
    axis = next((name for name in ("epoch", "train/epoch") if name in series), None)
    if axis is None:
        return
    epochs = series[axis]
    for name, curve in series.items():
        if name != axis and "*" not in name and 1 < len(curve) <= len(epochs):  # W&B reads a star as a glob
            at = epochs.steps.searchsorted(curve.steps).clip(max=len(epochs) - 1)
            values = epochs.values[at]
            if np.array_equal(epochs.steps[at], curve.steps) and np.all(values[1:] >= values[:-1] + 1):
                yield name, axis


def _console(log: Blob, time: float) -> Iterator[bytes]:
    """The log's end, for the Logs tab."""
    lines = log[-_CONSOLE_BYTES:].read().decode(errors="ignore").split("\n")
    shown = [line.rstrip("\r").rpartition("\r")[2] for line in lines[log.size > _CONSOLE_BYTES :]]
    for start in range(0, len(shown), 100):
        text = "\n".join(shown[start : start + 100]) + "\n" * (start + 100 < len(shown))
        yield _record(output_raw={"output_type": _STDOUT, "timestamp": _time(time), "line": text})


def unreserved(name: str) -> str:
    return f"{name[1:]}_" if name in RESERVED else name or "_"


def _record(**field: dict[str, Any]) -> bytes:
    return bytes(record_type()(**field).SerializeToString())


def _updates(values: dict[str, Any]) -> dict[str, Any]:
    return {"update": [{"key": name, "value_json": json.dumps(value)} for name, value in values.items()]}


def _time(seconds: float) -> dict[str, int]:
    return {"seconds": int(seconds), "nanos": int(seconds % 1 * 1e6) * 1000}
