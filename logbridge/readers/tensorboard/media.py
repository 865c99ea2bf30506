"""The images, histograms, text and audio among TensorBoard's summaries, in their old forms and as tensors."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np

from logbridge.codecs.tfevents import MEDIA_PLUGINS, unindented
from logbridge.model.blobs import Blob
from logbridge.model.media import Media, MediaKind, histogram_bytes, sniffed_suffix

_KINDS = {plugin: kind for kind, plugin in MEDIA_PLUGINS.items()}
_OLD_KINDS: dict[str, MediaKind] = {"image": "image", "audio": "audio", "histo": "histogram"}
_FLOATS = {1: ("<f4", "float_val"), 2: ("<f8", "double_val")}
_SUFFIXES = {"histogram": ".json", "text": ".md"}


def media_in(value: Any, plugin: str, step: int, time: float | None, keep: Callable[[bytes], Blob]) -> list[Media]:
    """Nothing for a value of another kind. `keep` gives a reference to some bytes. May raise one of `MALFORMED`."""
    field = value.WhichOneof("value")
    if not (kind := _OLD_KINDS.get(field) or _KINDS.get(plugin)):
        return []
    items = _tensor_items(value.tensor, kind) if field == "tensor" else [(_old_item(value, kind), "")]
    if value.tag and value.node_name.startswith('[{"name"'):  # logbridge's own, with what a summary has no place for
        return [
            Media.from_facts(facts, keep(unindented(data) if kind == "text" and facts["suffix"] != ".md" else data))
            for facts, (data, _) in zip(json.loads(value.node_name), items, strict=True)
        ]
    name = (value.tag or value.node_name).removesuffix("/text_summary")
    return [
        Media(name, kind, keep(data), step, time, _SUFFIXES.get(kind) or sniffed_suffix(data[:12]), caption)
        for data, caption in items
    ]


def _tensor_items(tensor: Any, kind: MediaKind) -> list[tuple[bytes, str]]:
    """The bytes and caption of each."""
    if kind == "histogram":
        dtype, field = _FLOATS[tensor.dtype]
        numbers = np.frombuffer(tensor.tensor_content, dtype) if tensor.tensor_content else getattr(tensor, field)[:]
        lefts, rights, counts = np.reshape(numbers, (-1, 3)).T.tolist()
        return [(histogram_bytes(lefts + rights[-1:], counts), "")]
    cells = tensor.string_val[2:] if kind == "image" else tensor.string_val[:]  # after the width and height
    if kind == "audio" and len(tensor.tensor_shape.dim) == 2:
        return [(data, label.decode(errors="replace")) for data, label in zip(cells[::2], cells[1::2], strict=True)]
    return [(cell, "") for cell in cells]


def _old_item(value: Any, kind: MediaKind) -> bytes:
    if kind != "histogram":
        return bytes(value.image.encoded_image_string or value.audio.encoded_audio_string)
    # As TensorBoard draws it: the outer buckets end at the smallest and largest value, and not at infinity.
    old = value.histo
    counts = old.bucket[:]
    if not (filled := [number for number, count in enumerate(counts) if count > 0]):
        return histogram_bytes([], [])
    first, last = filled[0], filled[-1]
    return histogram_bytes([old.min, *old.bucket_limit[first:last], old.max], counts[first : last + 1])
