"""What a run logged besides numbers. Each kind has one encoding, which every tracker's codec maps to and from."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import isfinite
from typing import Any, Literal, get_args

from logbridge.model.blobs import Blob
from logbridge.model.events import Event

MediaKind = Literal["image", "histogram", "text", "audio", "table", "video", "html", "other"]
KINDS: tuple[MediaKind, ...] = get_args(MediaKind)
_NOUNS = {"audio": "audio clip", "html": "HTML page", "other": "other media file"}
_USUAL_SUFFIXES = {"histogram": ".json", "table": ".json", "text": ".txt", "html": ".html"}
_SIGNATURES = {b"\x89PNG": ".png", b"\xff\xd8\xff": ".jpg", b"GIF8": ".gif", b"BM": ".bmp"}
_SUFFIX = re.compile(r"\.[A-Za-z0-9]{1,10}")


@dataclass(frozen=True, slots=True)
class Media:
    """One logged picture, histogram, text, sound or table. Several may have one name and step.

    A histogram is the JSON `{"bins": [edges], "values": [counts]}`, a table `{"columns": [...], "data": [rows]}`, and
    a text UTF-8. Anything else is the file that was logged.
    """

    name: str
    kind: MediaKind
    content: Blob
    step: int | None = None
    time: float | None = None
    suffix: str = ""
    """Of a file with this content, such as `.png`. A text with `.md` is Markdown."""
    caption: str = ""

    def facts(self) -> Event:
        return {name: getattr(self, name) for name in ("name", "kind", "step", "time", "suffix", "caption")}

    @classmethod
    def from_facts(cls, facts: Mapping[str, Any], content: Blob) -> "Media":
        step, time, kind = facts.get("step"), facts.get("time"), facts["kind"]
        return cls(
            str(facts["name"]),
            kind if kind in KINDS else "other",
            content,
            None if step is None else int(step),
            None if time is None else float(time),
            str(facts.get("suffix") or ""),
            str(facts.get("caption") or ""),
        )


def media_event(media: Media) -> Event:
    return {"type": "media", **media.facts(), "size": media.content.size, "sha256": media.content.digest}


def artifact_event(name: str, content: Blob) -> Event:
    return {"type": "artifact", "name": name, "size": content.size, "sha256": content.digest}


def suffix_of(media: Media) -> str:
    """Its own if that is safe in a path, else what its kind or its first bytes say."""
    if _SUFFIX.fullmatch(media.suffix):
        return media.suffix
    return _USUAL_SUFFIXES.get(media.kind) or sniffed_suffix(media.content[:12].read()) or ".bin"


def sniffed_suffix(head: bytes) -> str:
    if head.startswith(b"RIFF"):
        return {b"WAVE": ".wav", b"WEBP": ".webp"}.get(head[8:12], "")
    return next((suffix for start, suffix in _SIGNATURES.items() if head.startswith(start)), "")


def histogram_bytes(edges: Iterable[float], counts: Iterable[float]) -> bytes:
    """The same bytes from every tracker. Raises `ValueError` or `TypeError` unless the edges enclose the counts."""
    bins, values = [*map(float, edges)], [int(one) if one.is_integer() else one for one in map(float, counts)]
    if len(bins) != len(values) + bool(values):
        raise ValueError("a histogram has one more edge than it has counts")
    return json.dumps({"bins": bins, "values": values}).encode()


def histogram_of(media: Media) -> tuple[list[float], list[float]] | None:
    """Its edges and counts, if a tracker can draw them and they give the same bytes again."""
    content = media.content.read()
    try:
        stated = json.loads(content)
        edges, counts = stated["bins"], stated["values"]
        is_drawable = all(map(isfinite, edges + counts)) and all(left <= right for left, right in pairwise(edges))
        return (edges, counts) if is_drawable and histogram_bytes(edges, counts) == content else None
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError):
        return None


def counted(media: Sequence[Media], artifacts: int = 0) -> str:
    """As in `12 images, 1 table, 3 artifacts`."""
    counts = Counter(_NOUNS.get(one.kind, one.kind) for one in media) + Counter(artifact=artifacts)
    return ", ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items())


def total_size(blobs: Iterable[Blob]) -> str:
    size = sum(blob.size for blob in blobs)
    units = (("GB", 1e9), ("MB", 1e6), ("kB", 1e3))
    return next((f"{size / scale:,.1f} {unit}" for unit, scale in units if size >= scale), f"{size} bytes")
