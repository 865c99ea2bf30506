"""TensorBoard's event files."""

import json
import struct
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from logbridge.codecs.tfevents import looks_like_tfevents, read_records
from logbridge.model.errors import SourceError
from logbridge.model.notices import Notice
from logbridge.model.options import ReadOptions
from logbridge.model.run import Note, Run, Status
from logbridge.model.source import Source
from logbridge.readers.base import Reader
from logbridge.readers.events import MALFORMED, described_run
from logbridge.readers.points import Points
from logbridge.readers.settings import flatten

# TensorFlow's numbers for its types: how each is packed, and the field that holds it otherwise.
_DTYPES = {
    1: ("<f", "float_val"),
    2: ("<d", "double_val"),
    3: ("<i", "int_val"),
    4: ("<B", "int_val"),
    5: ("<h", "int_val"),
    6: ("<b", "int_val"),
    9: ("<q", "int64_val"),
    10: ("<?", "bool_val"),
    19: ("<e", "half_val"),
}
_STRING = 7
_SESSION_STATUS: dict[int, Status] = {1: "finished", 2: "failed", 3: "incomplete"}
_KINDS = {"histo": "histograms", "image": "images", "audio": "audio"}
_LONGEST_NOTE = 10_000
_LATEST_TIME = 1e11
_MOST_NOTES = 200


class TensorBoardReader(Reader):
    description = "TensorBoard event files: scalars, hparams and text"
    splits_by_folder = True
    is_single_precision = True

    def score(self, source: Source) -> float:
        return float(looks_like_tfevents(source.head))

    def read(self, source: Source, options: ReadOptions) -> Iterable[Run]:
        from google.protobuf.message import DecodeError
        from tensorboard.compat.proto.event_pb2 import Event

        events = _Events()
        with source.open() as stream:
            records = read_records(stream)
            try:
                events.add_all(map(Event.FromString, records))
            except (DecodeError, *MALFORMED) as error:
                if not events.run.start_time:
                    raise SourceError(f"{source.location}: holds records that are not TensorBoard events") from error
                records.damage = "a record is not a valid event"
        if records.damage:
            events.run.notices.append(
                Notice("damaged", f"{source.name}: {records.damage}; what precedes it was read", code="damaged-records")
            )
        return [events.finish()]


class _Events:
    """Builds a run from the events of one file."""

    def __init__(self) -> None:
        self.run = Run()
        self._points = Points()
        self._plugins: dict[str, str] = {}
        self._skipped: Counter[str] = Counter()
        self._own: Run | None = None

    def add_all(self, events: Iterable[Any]) -> None:
        add_point, time = self._points.add, None
        for event in events:
            if time is None:
                self.run.start_time = _time(event.wall_time)
            # Slicing a repeated field is twice as fast as iterating over it.
            step, time, values = event.step, event.wall_time, event.summary.value[:]
            for value in values:
                # Zero is also what any other kind of value has here.
                if (number := value.simple_value) or value.HasField("simple_value"):
                    add_point(value.tag, step, number, time)
                else:
                    self._add_other(value, step, time)
            if not values and event.WhichOneof("what") in ("graph_def", "meta_graph_def"):
                self._skipped["graphs"] += 1
        self.run.end_time = _time(time or 0)

    def finish(self) -> Run:
        run = self._own or self.run
        run.series, run.notices = self._points.series(), self.run.notices
        if run is not self._own:
            _drop_keras_repeats(run)
        for series in run.series.values():
            if series.times is not None:
                series.times[~((series.times > 0) & (series.times < _LATEST_TIME))] = np.nan
        run.notices += [
            Notice("dropped", f"{kind} are not converted", count=n, code="unconverted-data")
            for kind, n in self._skipped.items()
        ]
        return run

    def _add_other(self, value: Any, step: int, time: float) -> None:
        tag, tensor = value.tag or value.node_name, value.tensor
        if (plugin := self._plugins.get(tag)) is None:  # a writer may name it only with a tag's first value
            plugin = self._plugins[tag] = value.metadata.plugin_data.plugin_name
        if plugin in ("scalars", "") and (number := _scalar(tensor)) is not None:
            self._points.add(tag, step, number, time)
        elif plugin == "hparams":
            self._add_hparams(value.metadata.plugin_data.content)
        elif plugin == "logbridge":
            self._own = described_run(json.loads(value.metadata.plugin_data.content))
        elif plugin == "text" and tensor.dtype == _STRING:
            self._add_text(tag.removesuffix("/text_summary"), tensor, step)
        else:
            kind = _KINDS.get(value.WhichOneof("value")) or plugin or "tensors"
            self._skipped["graphs" if kind.startswith("graph_") else kind] += 1

    def _add_hparams(self, content: bytes) -> None:
        from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

        data = HParamsPluginData.FromString(content)
        for name, value in sorted(data.session_start_info.hparams.items()):
            kind = value.WhichOneof("kind")
            plain = getattr(value, kind) if kind in ("number_value", "string_value", "bool_value") else None
            whole = isinstance(plain, float) and plain.is_integer() and abs(plain) < 2**53
            self.run.params[name] = int(plain or 0) if whole else plain
        # PyTorch marks the session as a success when it logs the hparams, and Lightning has it do so at the start.
        if data.HasField("session_end_info") and data.session_end_info.end_time_secs:
            self.run.status = _SESSION_STATUS.get(data.session_end_info.status, "unknown")

    def _add_text(self, tag: str, tensor: Any, step: int) -> None:
        if tag.startswith("logbridge/"):  # renderings of what logbridge's own record holds
            return
        cells = [cell.decode(errors="replace") for cell in tensor.string_val]
        if settings := _settings_in("\n".join(cells), tag):
            self.run.params |= settings
        elif len(self.run.notes) < _MOST_NOTES:
            self.run.notes.append(Note("text", f"{tag}: {' | '.join(cells)}"[:_LONGEST_NOTE], step))
        else:
            self._skipped[f"texts after the first {_MOST_NOTES}"] += 1


def _time(wall_time: float) -> float | None:
    return wall_time if 0 < wall_time < _LATEST_TIME else None


def _drop_keras_repeats(run: Run) -> None:
    """Keras logs each validation value twice: by epoch, as it does the training ones, and by iteration."""
    for name in [name for name in run.series if name.startswith("epoch_")]:
        repeat = f"evaluation_{name.removeprefix('epoch_')}_vs_iterations"
        if repeat in run.series and np.array_equal(run.series[repeat].values, run.series[name].values):
            run.notices.append(
                Notice("dropped", f"{repeat} repeats {name}", count=len(run.series.pop(repeat)), code="repeated-curve")
            )


def _scalar(tensor: Any) -> float | None:
    """The number in a tensor that holds just one."""
    packing, field = _DTYPES.get(tensor.dtype, ("", ""))
    if not field:
        return None
    if content := tensor.tensor_content:
        return float(struct.unpack(packing, content)[0]) if len(content) == struct.calcsize(packing) else None
    if any(dimension.size != 1 for dimension in tensor.tensor_shape.dim[:]):
        return None
    [value] = getattr(tensor, field)[:1] or [0]
    return float(struct.unpack("<e", struct.pack("<H", value))[0] if field == "half_val" else value)


def _settings_in(text: str, tag: str) -> dict[str, Any]:
    """The Hugging Face Trainer logs its arguments as JSON text, and CleanRL as a Markdown table."""
    if not any(word in tag.lower() for word in ("arg", "config", "param")):
        return {}
    if text.startswith("|param|value|"):
        rows = (line.strip("|").partition("|") for line in text.splitlines()[2:])
        return {name: value for name, _, value in rows}
    try:
        settings = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return flatten(settings) if isinstance(settings, dict) else {}
