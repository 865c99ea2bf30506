"""What the events of one file say about their run."""

import json
import struct
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from heapq import heappop, heappush
from typing import Any

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event, SessionLog

from logbridge.codecs.tfevents import FILES_FOLDER, Block, looks_like_tfevents
from logbridge.model.blobs import Blob, file_blob, spooled
from logbridge.model.media_index import INDEX, add_indexed, index_events
from logbridge.model.notices import Notice
from logbridge.model.run import Note, Run, Status
from logbridge.model.source import Source
from logbridge.model.superseded import purged_media
from logbridge.readers.events import MALFORMED, described_run
from logbridge.readers.settings import flatten
from logbridge.readers.tensorboard.batches import Batch, find_batches
from logbridge.readers.tensorboard.curves import Curves
from logbridge.readers.tensorboard.media import media_in
from logbridge.sources.run_files import folder_of, list_files
from logbridge.sources.stored import reading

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
_SESSION_STATUS: dict[int, Status] = {1: "finished", 2: "failed", 3: "incomplete"}
_SOUGHT_BYTES = 256
_LONGEST_NOTE = 10_000
_LATEST_TIME = 1e11
_MOST_NOTES = 200
_MOST_SHAPES = 100_000


class Events:
    """Builds a run from the events of one file."""

    def __init__(self, source: Source) -> None:
        self._source, self._path = source, _plain_path(source)
        self.run = Run()
        self._curves = Curves()
        self._shapes: dict[bytes, list[int]] = {}
        """The numbers of the curves that a record of each shape adds to."""
        self._plugins: dict[str, str] = {}
        self._skipped: Counter[str] = Counter()
        self._own: Run | None = None

    def add_all(self, blocks: Iterable[Block]) -> None:
        block = None
        for block in blocks:
            if not block.offset:
                self.run.start_time = _time(Event.FromString(block.payload(0)).wall_time)
            self._add_block(block)
        self.run.end_time = _time(Event.FromString(block.payload(-1)).wall_time) if block else None

    def _add_block(self, block: Block) -> None:
        """Protobuf reads the first record of each shape. If that holds only scalars, the others are taken in bulk."""
        batches = find_batches(block)
        in_bulk = np.zeros(len(block), bool)
        new_shapes: dict[int, tuple[Batch, bytes]] = {}
        for batch in batches:
            in_bulk[batch.records] = True
            new_shapes |= {first: (batch, key) for key, first in batch.firsts.items() if key not in self._shapes}
        in_bulk[[*new_shapes]] = False
        waiting = np.flatnonzero(~in_bulk).tolist()
        while waiting:
            record = heappop(waiting)
            try:
                curves = self._add_event(block, record)
            except Exception:  # what precedes a malformed record is kept
                in_bulk[record:] = False
                self._curves.end_block(batches, self._shapes, in_bulk)
                raise
            if record in new_shapes:
                batch, key = new_shapes[record]
                if len(curves) == len(batch.values):
                    self._shapes[key] = curves
                else:
                    in_bulk[others := batch.repeats_of(record)] = False
                    for other in others.tolist():
                        heappush(waiting, other)
        self._curves.end_block(batches, self._shapes, in_bulk)
        if len(self._shapes) > _MOST_SHAPES:
            self._shapes.clear()

    def _add_event(self, block: Block, record: int) -> list[int]:
        """Returns the numbers of the curves that it gave a point."""
        event = Event.FromString(block.payload(record))
        # Slicing a repeated field is twice as fast as iterating over it.
        step, time, values = event.step, event.wall_time, event.summary.value[:]
        curves = []
        for value in values:
            tag, number = self._as_scalar(value)
            if number is None:
                self._add_other(tag, value, event, partial(self._keep, block, record))
            else:
                curves.append(self._curves.add(record, tag, step, number, time))
        if not values:
            if event.WhichOneof("what") in ("graph_def", "meta_graph_def"):
                self._skipped["graphs"] += 1
            elif event.session_log.status == SessionLog.START:
                self._curves.restart(record, step)
                self.run.media = purged_media(self.run.media, step)
        return curves

    def _as_scalar(self, value: Any) -> tuple[str, float | None]:
        """A value's tag, and its number if it is a scalar."""
        # Zero is also what any other kind of value has here.
        if (number := value.simple_value) or value.HasField("simple_value"):
            return value.tag, number
        tag = value.tag or value.node_name
        if (plugin := self._plugins.get(tag)) is None:  # a writer may name it only with a tag's first value
            plugin = self._plugins[tag] = value.metadata.plugin_data.plugin_name
        return tag, _scalar(value.tensor) if plugin in ("scalars", "") else None

    def finish(self) -> Run:
        run = self._own or self.run
        run.notices, run.media = self.run.notices, self.run.media
        self._curves.hand_over(run)
        if run is self._own:
            files = list_files(folder_of(self._source), FILES_FOLDER).files
            add_indexed(run, index_events(files.get(INDEX)), files)
        else:
            _drop_keras_repeats(run)
        for series in run.series.values():
            if series.times is not None:
                series.times[~((series.times > 0) & (series.times < _LATEST_TIME))] = np.nan
        run.notices += [
            Notice("dropped", f"{kind} are not converted", count=n, code="unconverted-data")
            for kind, n in self._skipped.items()
        ]
        return run

    def _add_other(self, tag: str, value: Any, event: Event, keep: Callable[[bytes], Blob]) -> None:
        """Takes every value that is not a scalar, in the file's order."""
        plugin = self._plugins[tag]
        if plugin == "hparams":
            self._add_hparams(value.metadata.plugin_data.content)
        elif plugin == "logbridge":
            self._own = described_run(json.loads(value.metadata.plugin_data.content))
        elif plugin != "text" or (self._own and value.node_name) or self._add_text(tag, value.tensor, event.step):
            try:
                found = media_in(value, plugin, event.step, _time(event.wall_time), keep)
            except MALFORMED:
                found = []
            self.run.media += found
            if not found:
                kind = plugin or ("histograms" if value.HasField("histo") else "tensors")
                self._skipped["graphs" if kind.startswith("graph_") else kind] += 1

    def _keep(self, block: Block, record: int, data: bytes) -> Blob:
        """A reference into the event file, if that holds these bytes as they are."""
        start = block.starts.item(record)
        at = block.data.find(data[:_SOUGHT_BYTES], start, start + block.lengths.item(record))
        if self._path and len(data) > _SOUGHT_BYTES and at >= 0 and block.data.startswith(data, at):
            return file_blob(self._path, len(data), block.offset + at)
        return spooled(data)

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

    def _add_text(self, tag: str, tensor: Any, step: int) -> bool:
        """Returns whether it is logged text, of which the first are also notes, and not settings."""
        if tag.startswith("logbridge/"):  # renderings of what logbridge's own record holds
            return False
        tag, cells = tag.removesuffix("/text_summary"), [cell.decode(errors="replace") for cell in tensor.string_val]
        if settings := _settings_in("\n".join(cells), tag):
            self.run.params |= settings
        elif cells and len(self.run.notes) < _MOST_NOTES:
            self.run.notes.append(Note("text", f"{tag}: {' | '.join(cells)}"[:_LONGEST_NOTE], step))
        return not settings


def _plain_path(source: Source) -> str | None:
    """That of a local file which is not compressed."""
    if not source.path:
        return None
    with reading(source.location), source.path.open("rb") as file:
        return str(source.path) if looks_like_tfevents(file.read(16)) else None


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
