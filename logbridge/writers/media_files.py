"""Gives a run's media and artifacts their files: where the tracker looks for them, or else a plain place."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from logbridge.model.blobs import Blob, spooled
from logbridge.model.events import Event
from logbridge.model.media import Media, artifact_event, counted, media_event, suffix_of
from logbridge.model.media_index import INDEX, index_file
from logbridge.model.notices import Notice
from logbridge.writers.placement import free_name, safe_name
from logbridge.writers.renaming import renaming_notices

_DEEPEST = 32
_LONGEST_NAME = 100


@dataclass
class MediaFiles:
    files: dict[str, Blob] = field(default_factory=dict)
    """By their paths, which are safe on every platform."""
    events: list[Event] = field(default_factory=list)
    """The lines of the index."""
    native: list[tuple[Media, str]] = field(default_factory=list)
    """The media that the tracker will show as such, with their paths."""
    plain: list[Media] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)

    def with_index(self) -> dict[str, Blob]:
        return self.files | ({INDEX: index_file(self.events)} if self.events else {})

    def notices(self, tracker: str = "") -> list[Notice]:
        notices = renaming_notices(self.renamed, "a file cannot have that name there")
        if self.plain and tracker:
            message = f"plain files hold what {tracker} has no form for: {counted(self.plain)}"
            notices.append(Notice("info", message, code="media-as-files"))
        return notices


def lay_out(
    media: Iterable[Media],
    artifacts: Mapping[str, Blob],
    native_path: Callable[[Media], str | None] = lambda _: None,
    is_reserved: Callable[[str], bool] = lambda _: False,
) -> MediaFiles:
    """An artifact keeps its path where it can. No file or folder gets a path for which `is_reserved` holds."""
    laid, paths = MediaFiles(), _Paths(is_reserved)

    def place(wanted: str, content: Blob) -> str:
        if (path := wanted) not in laid.files or laid.files[path] != content:
            laid.files[path := paths.claim(wanted)] = content
        return path

    for name, content in artifacts.items():
        laid.renamed[name] = place(name, content)
        laid.events.append(artifact_event(name, content) | {"path": laid.renamed[name]})
    sequences = defaultdict(list)
    for one in media:
        laid.events.append(event := media_event(one))
        if wanted := native_path(one):
            event["path"] = place(wanted, one.content)
            laid.native.append((one, event["path"]))
            continue
        laid.plain.append(one)
        if one.kind in ("histogram", "text"):  # a run may have one at every step
            sequences[one.name, one.kind].append((one, event))
        else:
            event["path"] = place(f"media/{short_name(one)}/{stem(one)}{suffix_of(one)}", one.content)
    for (_, kind), members in sequences.items():
        content = spooled(_joined(members))
        path = place(f"media/{short_name(members[0][0])}.{'txt' if kind == 'text' else 'histograms.jsonl'}", content)
        for _, event in members:
            event["path"] = path
    return laid


def short_name(media: Media) -> str:
    """Leaves room in a file's name for a step and a suffix."""
    return media.name.encode()[:_LONGEST_NAME].decode(errors="ignore")


def stem(media: Media) -> str:
    return ("" if media.step is None else f"step-{media.step}-") + media.content.digest[:8]


def _joined(members: list[tuple[Media, Event]]) -> Iterator[bytes]:
    """One file for all the histograms or texts of a name. Sets the `offset` of each in its event."""
    offset = 0
    for media, event in members:
        if media.kind == "text":
            before, after = f"--- step {media.step} ---\n" * (media.step is not None), "\n"
        else:
            before, after = (
                f'{{"step": {json.dumps(media.step)}, "time": {json.dumps(media.time)}, "histogram": ',
                "}\n",
            )
        event["offset"] = offset + len(before)
        offset += len(before) + media.content.size + len(after)
        yield before.encode()
        yield from media.content.blocks()
        yield after.encode()


class _Paths:
    """Hands out paths that clash with no other, even where case is ignored or one would be another's folder."""

    def __init__(self, is_reserved: Callable[[str], bool]) -> None:
        self._is_reserved = is_reserved
        self._files, self._folders = {INDEX}, set[str]()

    def claim(self, wanted: str) -> str:
        *folders, name = [_safe(part) for part in wanted.split("/") if part.strip(". ")][-_DEEPEST:] or ["_"]
        path = ""
        for folder in folders:
            path += self._free(path, folder, self._files)
            self._folders.add(path.lower())
            path += "/"
        path += self._free(path, name, self._files, self._folders)
        self._files.add(path.lower())
        return path

    def _free(self, above: str, name: str, *taken: set[str]) -> str:
        def is_taken(one: str) -> bool:
            return self._is_reserved(above + one) or any((above + one).lower() in some for some in taken)

        return free_name(name, is_taken)


@lru_cache(maxsize=1024)
def _safe(part: str) -> str:
    """TensorBoard and `wandb sync` take any file with this word in its name for an event file."""
    return safe_name(part).replace("tfevents", "tf-events")
