"""A run's media as values of W&B's history: histograms and text in the rows, and the others as files that rows name."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from logbridge.codecs.wandb import FILE_TYPES, NOT_FINITE, RESERVED, is_own_file
from logbridge.model.media import Media, histogram_of, suffix_of
from logbridge.model.notices import Notice
from logbridge.model.run import Run
from logbridge.writers.media_files import lay_out, short_name
from logbridge.writers.pictures import picture_size
from logbridge.writers.renaming import renamed

_FOLDERS = {"image": "images", "audio": "audio", "table": "table", "video": "videos", "html": "html"}
_LISTS = {"audio": "audio", "video": "videos", "html": "html"}
_MOST_BINS, _MOST_IMAGES, _LONGEST_TEXT, _LARGEST_TABLE = 512, 108, 2**16, 2**24
_NO_GLOB = str.maketrans("*?[]", "____")  # `wandb sync` takes the path of a file to upload for a glob


class WandbMedia:
    """W&B has one value for a name at a step. What does not fit in that value is a plain file."""

    def __init__(self, run: Run, curves: set[str]) -> None:
        self.keys = renamed(
            dict.fromkeys(one.name for one in run.media),
            lambda name: f"{name}_media" if name in curves or name in RESERVED else name,
        )
        """The key in W&B of each name."""
        self._values: dict[int | None, dict[str, list[Media]]] = defaultdict(dict)
        in_rows, in_files = set(), set()
        for one in run.media:
            value = self._values[one.step].get(key := self.keys[one.name], [])
            if key in curves or (value and not _may_join(value, one)):
                continue
            if _fits_in_a_row(one):
                in_rows.add(id(one))
            elif one.kind in _FOLDERS and (one.kind != "table" or suffix_of(one) == ".json"):
                in_files.add(id(one))
            else:
                continue
            self._values[one.step][key] = [*value, one]
        self._laid = lay_out(
            (one for one in run.media if id(one) not in in_rows),
            run.artifacts,
            lambda one: _path(one) if id(one) in in_files else None,
            lambda path: is_own_file(path) or path in ("source", "output.log"),
        )
        self._paths = {id(one): path for one, path in self._laid.native}
        self.files = self._laid.with_index()

    def notices(self) -> list[Notice]:
        return self._laid.notices("W&B")

    def has_row(self, step: int) -> bool:
        return step in self._values

    def row(self, step: int) -> dict[str, Any]:
        return {key: self._value(members) for key, members in self._values[step].items()}

    def summary(self) -> dict[str, Any]:
        """The last value of each name. One without a step is only here."""
        steps = sorted(self._values, key=lambda step: (step is None, step))
        last = {key: members for step in steps for key, members in self._values[step].items()}
        return {key: self._value(members) for key, members in last.items()}

    def _value(self, members: list[Media]) -> Any:
        first = members[0]
        if first.kind == "text":
            return first.content.read().decode()
        if first.kind == "histogram":
            return {"_type": "histogram", **json.loads(first.content.read())}
        files = [*map(self._file, members)]
        if len(files) == 1:
            return files[0]
        shared = {"count": len(files), "captions": [one.caption for one in members]}
        if first.kind in _LISTS:
            return {"_type": _LISTS[first.kind], _LISTS[first.kind]: files, **shared}
        shape = {name: files[0][name] for name in ("width", "height", "format") if name in files[0]}
        return {"_type": "images/separated", "filenames": [file["path"] for file in files], **shape, **shared}

    def _file(self, media: Media) -> dict[str, Any]:
        content = media.content
        facts = {"path": self._paths[id(media)], "sha256": content.digest, "size": content.size}
        return {"_type": FILE_TYPES[media.kind], **facts, **dict(_details(media))}


def _may_join(value: list[Media], media: Media) -> bool:
    return value[0].kind == media.kind and media.kind in ("image", *_LISTS) and len(value) < _MOST_IMAGES


def _fits_in_a_row(media: Media) -> bool:
    """Whether it would read back the same from there."""
    if media.step is None or media.caption or media.content.size > _LONGEST_TEXT:
        return False
    if media.kind == "histogram":
        return bool((parts := histogram_of(media)) and len(parts[1]) <= _MOST_BINS)
    with suppress(UnicodeDecodeError):
        return media.kind == "text" and media.content.read().decode() not in NOT_FINITE
    return False


def _path(media: Media) -> str:
    name, step = short_name(media).translate(_NO_GLOB), "summary" if media.step is None else media.step
    suffix = ".table.json" if media.kind == "table" else suffix_of(media)
    return f"media/{_FOLDERS[media.kind]}/{name}_{step}_{media.content.digest[:20]}{suffix}"


def _details(media: Media) -> Iterator[tuple[str, Any]]:
    if media.caption:
        yield "caption", media.caption
    if media.kind == "image":
        yield "format", suffix_of(media)[1:]
        yield from zip(("width", "height"), picture_size(media.content) or (), strict=False)
    elif media.kind == "table" and media.content.size <= _LARGEST_TABLE:
        with suppress(ValueError, TypeError, LookupError, RecursionError):
            table = json.loads(media.content.read())
            yield from {"ncols": len(table["columns"]), "nrows": len(table["data"])}.items()
