"""A run's images, histograms, text and WAV audio as TensorBoard's summaries."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import DATA_CLASS_BLOB_SEQUENCE, DATA_CLASS_TENSOR
from tensorboard.compat.proto.types_pb2 import DT_DOUBLE, DT_STRING
from tensorboard.plugins.audio.plugin_data_pb2 import AudioPluginData

from logbridge.codecs.tfevents import MEDIA_PLUGINS, frame, indented
from logbridge.model.media import Media, histogram_of, sniffed_suffix
from logbridge.model.run import Run
from logbridge.writers.pictures import picture_size
from logbridge.writers.tensorboard.summaries import text_record

_EVENT_BYTES = 2**25  # an event is built in memory
_LONGEST_TEXT = 2**20


class Summaries:
    """TensorBoard has one event for a tag at a step. What does not fit in that event is left in `others`."""

    def __init__(self, run: Run, taken: Collection[str]) -> None:
        self.others: list[Media] = []
        self._events: dict[tuple[int, str, str], list[Media]] = defaultdict(list)
        room: dict[tuple[int, str, str], int] = defaultdict(lambda: _EVENT_BYTES)
        for one in run.media:
            key = one.step or 0, one.name, one.kind
            is_full = one.content.size > room[key] or (one.kind == "histogram" and key in self._events)
            if is_full or not _is_shown(one):
                self.others.append(one)
            else:
                self._events[key].append(one)
                room[key] -= one.content.size
        self._tags: dict[str, dict[str, str]] = {}
        used = {*taken}
        for kind in MEDIA_PLUGINS:  # a tag belongs to one plugin
            names = [*dict.fromkeys(name for _, name, its in self._events if its == kind)]
            self._tags[kind] = _free_tags(names, kind, used)
            used.update(self._tags[kind].values())

    @property
    def tags(self) -> dict[str, str]:
        return {name: tag for some in self._tags.values() for name, tag in some.items() if name != tag}

    def records(self) -> Iterator[bytes]:
        for (step, name, kind), members in sorted(self._events.items(), key=lambda item: item[0][0]):
            event = Event(wall_time=members[0].time or 0, step=step)
            # TensorBoard reads `node_name` only where there is no tag.
            facts = json.dumps([one.facts() for one in members])
            value = event.summary.value.add(tag=self._tags[kind][name], node_name=facts)
            value.metadata.plugin_data.plugin_name = MEDIA_PLUGINS[members[0].kind]
            _fill(value, members)
            yield frame(event.SerializeToString())
            if any(one.caption for one in members):
                captions = "\n".join(one.caption or "-" for one in members)
                yield text_record(f"logbridge/captions/{value.tag}", event.wall_time, captions, step)


def _free_tags(names: list[str], kind: str, used: set[str]) -> dict[str, str]:
    wanted = set(names)
    tags = {name: name for name in names}
    for name in filter(used.__contains__, names):
        tags[name] = f"{name}_{kind}"
        while tags[name] in used or tags[name] in wanted:
            tags[name] += "_"
        wanted.add(tags[name])
    return tags


def _is_shown(media: Media) -> bool:
    """Whether TensorBoard shows it, and it would read back the same."""
    if media.kind == "image":
        return sniffed_suffix(media.content[:12].read()) in (".png", ".jpg", ".gif", ".bmp")
    if media.kind == "audio":
        return sniffed_suffix(media.content[:12].read()) == ".wav"
    if media.kind == "text" and media.content.size <= _LONGEST_TEXT:
        with suppress(UnicodeDecodeError):
            media.content.read().decode()
            return True
    return media.kind == "histogram" and histogram_of(media) is not None


def _fill(value: Any, members: list[Media]) -> None:
    tensor, kind = value.tensor, members[0].kind
    value.metadata.data_class = DATA_CLASS_BLOB_SEQUENCE if kind == "image" else DATA_CLASS_TENSOR
    tensor.dtype = DT_DOUBLE if kind == "histogram" else DT_STRING
    if kind == "histogram":
        edges, counts = histogram_of(members[0]) or ([], [])
        tensor.double_val.extend(number for row in zip(edges, edges[1:], counts, strict=False) for number in row)
        shape = [len(counts), 3]
    elif kind == "image":
        tensor.string_val.extend(b"%d" % side for side in picture_size(members[0].content) or (0, 0))
        tensor.string_val.extend(one.content.read() for one in members)
        shape = [2 + len(members)]
    elif kind == "audio":
        value.metadata.ClearField("data_class")  # the loaders then take the labels off
        value.metadata.plugin_data.content = AudioPluginData(encoding=AudioPluginData.WAV).SerializeToString()
        tensor.string_val.extend(cell for one in members for cell in (one.content.read(), b""))
        shape = [len(members), 2]
    else:
        texts = (one.content.read() if one.suffix == ".md" else indented(one.content.read()) for one in members)
        tensor.string_val.extend(texts)
        shape = [len(members)] * (len(members) > 1)
    for size in shape:
        tensor.tensor_shape.dim.add(size=size)
