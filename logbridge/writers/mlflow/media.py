"""A run's media and artifacts as MLflow's artifacts, fitted around those that a run has already."""

from collections import Counter
from collections.abc import Collection
from functools import partial
from typing import Any

from logbridge.codecs.mlflow.media import (
    LOGGED_ARTIFACTS,
    LOGGED_IMAGES,
    image_path,
    table_paths,
    tables_tag,
    thumbnail_path,
)
from logbridge.codecs.mlflow.tags import TAG_LENGTH
from logbridge.model.blobs import Blob
from logbridge.model.media import Media, sniffed_suffix, suffix_of
from logbridge.model.media_index import INDEX, index_file
from logbridge.model.notices import Notice
from logbridge.writers.media_files import lay_out, short_name, stem
from logbridge.writers.mlflow.present import Present
from logbridge.writers.mlflow.store import Store


class MediaUpdate:
    """The index in the run's artifacts says which of them are logbridge's."""

    def __init__(
        self, media: list[Media], artifacts: dict[str, Blob], attached: Collection[str], present: Present | None
    ) -> None:
        theirs = {*present.all_files} - {*present.own_media, INDEX} if present and (media or artifacts) else set()
        laid = lay_out(media, artifacts, partial(_native_path, Counter()), {*attached, *theirs}.__contains__)
        self._files, self._events, self.notices = laid.files, laid.events, laid.notices("MLflow")
        images = {path: one.content for one, path in laid.native if one.kind == "image"}
        for path, content in images.items():  # its charts ask for one, and a browser goes by the bytes
            self._files[thumbnail_path(path)] = content
            self._events.append({"type": "thumbnail", "path": thumbnail_path(path), **_facts(content)})
        self.tags = {LOGGED_IMAGES: "True"} if images else {}
        listed = table_paths(present.tags.get(LOGGED_ARTIFACTS, "")) if present else []
        tables = [path for path in listed if present and path not in present.own_media]
        own_tables = [*dict.fromkeys(path for one, path in laid.native if one.kind == "table")]
        if listed or own_tables:
            self.tags[LOGGED_ARTIFACTS] = self._fitting_tag(tables + own_tables[::-1])
        if captions := sum(bool(one.caption) for one in media):
            message = f"MLflow shows no captions; {INDEX} has them"
            self.notices.append(Notice("info", message, count=captions, code="captions-not-shown"))

    def __bool__(self) -> bool:
        return bool(self._events)

    def surplus(self, present: Present) -> list[str]:
        """What logbridge wrote there that this version does not have."""
        gone = [path for path in present.own_media if path not in self._files]
        return gone + [INDEX] * (present.is_indexed and not self and INDEX in present.all_files)

    def send(self, store: Store, run_id: str, old: Present | None) -> None:
        """Whatever is there after a crash must be known as logbridge's, so the index first covers both versions."""
        surplus = self.surplus(old) if old else []
        held = old.whole_media if old else {}
        if self:
            leaving = ({"type": "leaving", "path": path} for path in surplus)
            store.put(run_id, INDEX, index_file([*self._events, *leaving]))
        for path, content in self._files.items():
            if held.get(path) != content.digest:
                store.put(run_id, path, content)
        for path in surplus:
            store.delete_artifact(run_id, path)
        if self and surplus:
            store.put(run_id, INDEX, index_file(self._events))

    def _fitting_tag(self, tables: list[str]) -> str:
        count = len(tables[: TAG_LENGTH // 30])
        while len(tag := tables_tag(tables[:count])) > TAG_LENGTH:
            count -= 1
        if count < len(tables):
            message = "the earliest tables are plain files, since MLflow's list of tables is full"
            self.notices.append(Notice("info", message, count=len(tables) - count, code="media-as-files"))
        return tag


def _native_path(samples: Counter[tuple[str, int]], media: Media) -> str | None:
    if media.kind == "image" and sniffed_suffix(media.content[:12].read()) not in ("", ".wav"):
        name, step = short_name(media), media.step or 0
        samples[name, step] += 1  # a chart shows one image a step
        key = name if samples[name, step] == 1 else f"{name} {samples[name, step]}"
        return image_path(key, step, round((media.time or 0) * 1000), media.content.digest[:16])
    if media.kind == "table":
        place = media.name if media.step is None else f"tables/{short_name(media)}/{stem(media)}"
        return place + suffix_of(media)
    return None


def _facts(content: Blob) -> dict[str, Any]:
    return {"size": content.size, "sha256": content.digest}
