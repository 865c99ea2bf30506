"""Hides the credentials in text, in settings and in a run."""

import codecs
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from logbridge.model.blobs import Blob, spooled
from logbridge.model.media import Media, suffix_of
from logbridge.model.notices import Notice
from logbridge.model.run import Run
from logbridge.transform.credentials import TextRange, find_secrets, is_secret

MASK = "***"
MARGIN = 2**14
"""No credential is known by text that is further from it than this."""
_PIECE = 2**20
_LARGEST_TABLE = 2**24


class Masker:
    """Masks text and values, and counts what it hid."""

    def __init__(self) -> None:
        self.count = 0

    def text(self, text: str) -> str:
        return self._part(text, sorted(find_secrets(text)), 0, len(text))

    def stream(self, chunks: Iterable[str]) -> Iterator[str]:
        """What `text` gives for the chunks joined, in pieces. Each is searched together with the text around it."""
        text, start = "", 0
        for chunk in chunks:
            text += chunk
            if len(text) - start < _PIECE:
                continue
            spans, stop = sorted(find_secrets(text)), len(text) - MARGIN
            for first, end in spans:
                stop = max(stop, end) if first < stop else stop
            if stop < len(text):  # else a credential may go on in the next chunk
                yield self._part(text, spans, start, stop)
                text, start = text[stop - MARGIN :], MARGIN
        yield self._part(text, sorted(find_secrets(text)), start, len(text))

    def media(self, media: Media) -> Media:
        """Content in which nothing is found keeps its bytes."""
        if media.caption:
            media = replace(media, caption=self.text(media.caption))
        if media.kind not in ("text", "html") and (media.kind != "table" or suffix_of(media) != ".json"):
            return media
        before = self.count
        if media.kind == "table" and (table := self._table(media.content)):
            return replace(media, content=spooled(json.dumps(table).encode())) if self.count > before else media
        if media.content.size > _PIECE:
            masked = self.blob(media.content)
        else:
            text = self.text(media.content.read().decode(errors="replace"))
            masked = spooled(text.encode()) if self.count > before else media.content
        return replace(media, content=masked) if self.count > before else media

    def blob(self, content: Blob) -> Blob:
        return spooled(map(str.encode, self.stream(codecs.iterdecode(content.blocks(), "utf-8", "replace"))))

    def _table(self, content: Blob) -> Any:
        """Masked cell by cell, so that it stays JSON. None for one that is not JSON, or too large to hold."""
        with suppress(ValueError, RecursionError, LookupError, TypeError):
            table = json.loads(content.read() if content.size <= _LARGEST_TABLE else b"")
            columns = [*map(str, table["columns"])]
            rows = [[self.value(*pair) for pair in zip(row, columns, strict=True)] for row in table.pop("data")]
            return self.value(table) | {"data": rows}
        return None

    def _part(self, text: str, spans: list[TextRange], copied: int, stop: int) -> str:
        pieces = []
        for start, end in spans:
            if copied <= start < stop and text[start:end] != MASK:
                pieces += [text[copied:start], MASK]
                self.count += 1
                copied = end
            elif start < copied:
                copied = max(copied, end)
        return "".join([*pieces, text[copied:stop]])

    def value(self, value: Any, name: str = "") -> Any:
        if isinstance(value, dict):
            return {self.text(key): self.value(item, key) for key, item in value.items()}
        if isinstance(value, list):
            flags = [one if isinstance(one, str) and one.startswith("--") else name for one in [name, *value]]
            return [self.value(item, flag.lstrip("-")) for flag, item in zip(flags, value, strict=False)]
        if name and is_secret(name, value):
            self.count += 1
            return MASK
        return self.text(value) if isinstance(value, str) else value

    def notices(self, where: str) -> list[Notice]:
        message = f"credentials in {where}; convert --keep-secrets keeps them"
        return [Notice("masked", message, count=self.count, code="masked-credentials")] if self.count else []


def mask_text(text: str) -> str:
    """The text with each credential in it replaced."""
    return Masker().text(text)


def mask_notices(notices: list[Notice]) -> list[Notice]:
    return [
        replace(one, message=mask_text(one.message), sample=one.sample and mask_text(one.sample)) for one in notices
    ]


def mask_run(run: Run) -> Run:
    """A copy without the credentials in its name, group, source, params, tags, notes, media and notices."""
    masker, in_media = Masker(), Masker()
    masked = replace(
        run,
        name=mask_text(run.name),
        group=run.group and mask_text(run.group),
        source=masker.value(run.source),
        params=masker.value(run.params),
        tags=masker.value(run.tags),
        notes=[replace(note, text=masker.text(note.text)) for note in run.notes],
        media=[*map(in_media.media, run.media)],
    )
    masked.notices = mask_notices(run.notices) + masker.notices("the params, tags, notes or source address")
    masked.notices += in_media.notices("logged text, tables or captions")
    return masked
