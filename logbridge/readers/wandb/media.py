"""W&B's logged values that are not numbers, as media."""

from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from logbridge.codecs.wandb import FILE_TYPES, is_own_file
from logbridge.model.blobs import Blob, spooled
from logbridge.model.media import Media, MediaKind, histogram_bytes
from logbridge.readers.events import MALFORMED

_LISTS: dict[str, MediaKind] = {"images/separated": "image", "audio": "audio", "videos": "video", "html": "html"}
_KINDS = {name: kind for kind, name in FILE_TYPES.items()} | _LISTS
_OVERLAYS = ("masks", "boxes", "all_masks", "all_boxes")


class MediaValues:
    """Resolves values against the files in a run's `files` folder."""

    def __init__(self, files: dict[str, Blob], left_out: Counter[str]) -> None:
        self._files, self._left_out = files, left_out
        self._used: set[str] = set()
        self.missing = 0

    def media_of(self, name: str, value: Any, step: int | None, time: float | None) -> list[Media]:
        """`value` is a text, or a dict with a `_type`."""
        if isinstance(value, str):
            return [Media(name, "text", spooled(value.encode(errors="replace")), step, time, ".txt")]
        try:
            if value["_type"] == "histogram":
                return [Media(name, "histogram", spooled(_histogram(value)), step, time, ".json")]
            kind, paths = _KINDS.get(value["_type"], "other"), list(_paths(name, value, step))
        except MALFORMED:
            paths = []
        if not paths:
            self._left_out[f"values of type {value['_type']}"] += 1
        elif any(value.get(field) for field in _OVERLAYS):
            self._left_out["the masks and boxes drawn over images"] += 1
        found = [(path, caption) for path, caption in paths if path in self._files]
        self.missing += len(paths) - len(found)
        self._used.update(path for path, _ in found)
        return [
            Media(name, kind, self._files[path], step, time, PurePosixPath(path).suffix, caption)
            for path, caption in found
        ]

    def other_files(self) -> dict[str, Blob]:
        return {path: one for path, one in self._files.items() if path not in self._used and not is_own_file(path)}


def _histogram(value: dict[str, Any]) -> bytes:
    counts, edges = value["values"], value.get("bins")
    if edges is None:
        packed = value["packedBins"]
        edges = [packed["min"] + packed["size"] * number for number in range(len(counts) + 1)]
    return histogram_bytes(edges, counts)


def _paths(name: str, value: dict[str, Any], step: int | None) -> Iterator[tuple[str, str]]:
    """Each file that a value refers to, with its caption."""
    if "path" in value:
        members = [value]
    elif "filenames" in value:
        members = [{"path": path} for path in value["filenames"]]
    elif value["_type"] == "images/separated":  # early clients left the names to be worked out
        numbers = range(min(value["count"], 1000))
        members = [{"path": f"media/images/{name}_{step}_{number}.{value['format']}"} for number in numbers]
    else:
        members = value[value["_type"]]
    captions = dict(enumerate(value.get("captions") or ()))
    for number, member in enumerate(members):
        caption = member.get("caption") or captions.get(number)
        yield member["path"].replace("\\", "/"), caption if isinstance(caption, str) else ""
