"""The index of the media and artifacts that logbridge stored as files: their events, each with the `path` of its file.

A file that holds several histograms or texts is also given an `offset`.
"""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress

from logbridge.model.blobs import Blob, spooled
from logbridge.model.events import Event
from logbridge.model.media import Media
from logbridge.model.notices import Notice
from logbridge.model.run import Run

INDEX = "logbridge-index.jsonl"
BESIDE_EVENTS = ".files"
"""An events file is its own index. Its name with this added is that of the folder which its paths are in."""
_MALFORMED = (ValueError, LookupError, TypeError, OverflowError, RecursionError)


def index_file(events: Iterable[Event]) -> Blob:
    return spooled(json.dumps(event).encode() + b"\n" for event in events)


def index_events(index: Blob | None) -> list[Event]:
    events = []
    for line in index.read().splitlines() if index else ():
        with suppress(*_MALFORMED):
            event = json.loads(line)
            events.append(event | {"path": str(event["path"])})
    return events


def add_indexed(run: Run, events: Iterable[Event], files: Mapping[str, Blob]) -> None:
    """Give a run what the events refer to. The digests are those of the files as they are now."""
    missing = 0
    for event in events:
        try:
            if event["type"] not in ("media", "artifact"):  # a writer may list further files of its own
                continue
            content = files[event["path"]]
            if "offset" in event:
                content = content[event["offset"] : event["offset"] + event["size"]]
            if event["type"] == "artifact":
                run.artifacts[str(event["name"])] = content
            else:
                run.media.append(Media.from_facts(event, content))
        except _MALFORMED:
            missing += 1
    run.notices += missing_notices(missing)


def missing_notices(count: int) -> list[Notice]:
    message = "media or artifacts whose files are not in the run's folder"
    return [Notice("dropped", message, count=count, code="missing-media")] if count else []
