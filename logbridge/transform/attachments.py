"""The source files that go with a run: as UTF-8, cut to size and masked."""

import re
from collections import deque
from collections.abc import Callable, Iterable

from logbridge.model.blobs import Blob, begins_with, spooled
from logbridge.model.notices import Notice
from logbridge.model.options import WriteOptions
from logbridge.model.source import Source
from logbridge.transform.masking import MARGIN, Masker, mask_text
from logbridge.writers.base import Attachment
from logbridge.writers.placement import safe_name

END_BYTES = 5 * 10**6
_MOST_FILES = 16
_GAP = re.compile(rb"\n\[logbridge left out about ([\d,]+) bytes here]\n")


def attachments(files: Iterable[Source], options: WriteOptions) -> tuple[list[Attachment], list[Notice]]:
    """Those of a run's files that are text, and what was left out of them."""
    if options.attach == "none":
        return [], []
    sources = [source for source in files if source.kind == "file" and source.is_text]
    masker, notices = Masker(), []
    mask = str if options.keep_secrets else masker.text
    if options.attach == "ends" and len(sources) > _MOST_FILES:
        message = f"only the first {_MOST_FILES} source files are attached; --attach full attaches all"
        notices.append(Notice("dropped", message, count=len(sources) - _MOST_FILES, code="too-many-attachments"))
        del sources[_MOST_FILES:]
    found: dict[str, Attachment] = {}
    for number, source in enumerate(sources, 1):
        name = "stdin.log" if source.location == "-" else safe_name(mask_text(source.name))
        while name.lower() in found:
            name = f"{number}-{name}"
        if options.attach == "full":
            found[name.lower()] = Attachment(name, _whole(source, None if options.keep_secrets else masker))
            continue
        content, cut = _ends(source, mask)
        found[name.lower()] = Attachment(name, content)
        if cut:
            notices.append(
                Notice(
                    "dropped", f"the middle of the attached {name}; --attach full keeps it", code="shortened-attachment"
                )
            )
    return list(found.values()), notices + masker.notices("the attached log")


def holds_all_of(attached: Blob, earlier: Blob) -> bool:
    """Whether an attachment is an earlier one's file, as it was or grown. Its last line may have been unfinished."""
    gap, earlier_gap = (_GAP.search(one[: 2 * END_BYTES].read()) for one in (attached, earlier))
    if not (gap or earlier_gap):
        tail = earlier[-END_BYTES:].read()
        unfinished = len(tail) - tail.rfind(b"\n") - 1 if b"\n" in tail else 0
        return begins_with(attached, earlier[: earlier.size - unfinished])
    sizes = [
        blob.size + (int(cut[1].replace(b",", b"")) if cut else 0)
        for blob, cut in ((attached, gap), (earlier, earlier_gap))
    ]
    was_whole = not earlier_gap and earlier.size > 2 * END_BYTES  # by --attach full
    return not was_whole and sizes[0] >= sizes[1] and begins_with(attached, earlier[: END_BYTES // 2])


def _whole(source: Source, masker: Masker | None) -> Blob:
    chunks = masker.stream(source.text()) if masker else source.text()
    return spooled(chunk.encode(errors="replace") for chunk in chunks)


def _ends(source: Source, mask: Callable[[str], str]) -> tuple[bytes, bool]:
    """The bytes to attach, and whether their middle was cut. Each end is masked with a margin that is then cut off."""
    kept, total = _without_middle(source, END_BYTES + MARGIN)

    def masked(part: slice) -> bytes:
        return mask(kept[part].decode(errors="ignore")).encode()

    if total <= 2 * END_BYTES:
        return masked(slice(None)), False
    last = masked(slice(-END_BYTES - MARGIN, None))[MARGIN:]
    last = last[last.find(b"\n", 0, MARGIN) + 1 :]
    del kept[END_BYTES + MARGIN :]  # these copies come on top of all the run's points
    first = masked(slice(None))[:-MARGIN]
    kept.clear()
    first = first[: first.rfind(b"\n", -MARGIN) + 1 or None]
    gap = f"\n[logbridge left out about {total - len(first) - len(last):,} bytes here]\n\n"
    first, last = (end.decode(errors="ignore").encode() for end in (first, last))
    return b"".join([first, gap.encode(), last]), True


def _without_middle(source: Source, at_each_end: int) -> tuple[bytearray, int]:
    """At least so many of the file's first and last bytes, and how many it has."""
    kept = bytearray()
    tail: deque[bytes] = deque()
    total = in_tail = 0
    for text in source.text():
        chunk = text.encode(errors="replace")
        total += len(chunk)
        if len(kept) < at_each_end:
            kept += chunk
            continue
        tail.append(chunk)
        in_tail += len(chunk)
        while in_tail - len(tail[0]) >= at_each_end:
            in_tail -= len(tail.popleft())
    while tail:
        kept += tail.popleft()
    return kept, total
