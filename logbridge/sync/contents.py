"""A stored run as it reads back, and how that is packed into an old copy."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from logbridge.model.blobs import spooled
from logbridge.model.errors import SourceError
from logbridge.model.media import Media
from logbridge.model.options import ReadOptions
from logbridge.model.origin import ORIGIN_TAG
from logbridge.model.run import Note, Run
from logbridge.model.series import Series
from logbridge.sources.opening import open_source, store_source
from logbridge.transform.masking import Masker, mask_run
from logbridge.writers.base import Attachment, Stored, Writer

_FACTS = ("name", "params", "tags", "status", "start_time", "end_time", "id", "source", "step_from", "group")


@dataclass(frozen=True)
class Contents:
    """What logbridge wrote of a run, without what people have added."""

    run: Run
    attachments: list[Attachment]

    def masked(self) -> "Contents":
        return Contents(mask_run(self.run), [Attachment(one.name, Masker().blob(one.blob)) for one in self.attachments])

    def packed(self) -> dict[str, Iterable[bytes]]:
        run = self.run
        notes = [[note.kind, note.text, note.step, note.line] for note in run.notes]
        facts = {name: getattr(run, name) for name in _FACTS} | {"notes": notes, "curves": [*run.series]}
        facts |= {"media": [one.facts() for one in run.media], "artifacts": [*run.artifacts]}
        files: dict[str, Iterable[bytes]] = {"run.json": [json.dumps(facts).encode()]}
        for number, curve in enumerate(run.series.values()):
            columns = [curve.steps.astype("<i8"), curve.values.astype("<f8")]
            columns += [] if curve.times is None else [curve.times.astype("<f8")]
            files |= {f"curves/{number}/{place}": [column.tobytes()] for place, column in enumerate(columns)}
        blobs = [*(one.content for one in run.media), *run.artifacts.values()]
        files |= {f"blobs/{number}": blob.blocks() for number, blob in enumerate(blobs)}
        return files | {f"attachments/{one.name}": one.blob.blocks() for one in self.attachments}

    @classmethod
    def unpacked(cls, packed: Mapping[str, Iterable[bytes]]) -> "Contents":
        files = {name: spooled(blocks) for name, blocks in packed.items()}
        facts = json.loads(files["run.json"].read())
        run = Run(**{name: facts[name] for name in _FACTS}, notes=[Note(*note) for note in facts["notes"]])
        for number, name in enumerate(facts["curves"]):
            columns = (files.get(f"curves/{number}/{place}") for place in range(3))
            typed = zip(columns, ("<i8", "<f8", "<f8"), strict=True)
            run.series[name] = Series(*(np.frombuffer(data.read(), kind) for data, kind in typed if data is not None))
        blobs = (files[f"blobs/{number}"] for number in count())
        run.media = [Media.from_facts(one, next(blobs)) for one in facts.get("media", ())]
        run.artifacts = {path: next(blobs) for path in facts.get("artifacts", ())}
        attached = (name for name in files if name.startswith("attachments/"))
        return cls(run, [Attachment(name.rpartition("/")[2], files[name]) for name in attached])


def is_guessed(run: Run) -> bool:
    """Whether it comes from a reader of any text, table or JSON, which may give other names than were written."""
    return run.traits.is_console or run.traits.is_structured_text


def read_back(writer: Writer, stored: Stored) -> Run:
    """Raises `SourceError` if the destination's copy cannot be read as one run."""
    # Here, since a backfill's own process need never load the readers.
    from logbridge.loading.file import read_file
    from logbridge.loading.load import read_source

    location = writer.own_location(stored)
    source = store_source(location) if "?run=" in location or "&run=" in location else open_source(location)
    runs = read_source(location, ReadOptions()) if source.kind == "folder" else read_file(source, ReadOptions()).runs
    if len(runs) != 1:
        raise SourceError(f"it reads back as {len(runs)} runs")
    (run,) = runs
    # A tracker's reader adds the run's id there as a tag.
    own_id = run.tags.get(ORIGIN_TAG, "").partition(":")[2]
    tags = {name: value for name, value in run.tags.items() if name != ORIGIN_TAG or own_id not in location}
    return replace(run, name=stored.name, tags=tags, notices=[], files=[], origins={}, identity=None)
