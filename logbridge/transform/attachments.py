"""The source files that go with a run: as UTF-8, cut to size and masked."""

import re
from collections import deque
from collections.abc import Callable, Iterable

from logbridge.model.notices import Notice
from logbridge.model.options import WriteOptions
from logbridge.model.source import Source
from logbridge.transform.masking import Masker, mask_text
from logbridge.writers.base import Attachment
from logbridge.writers.placement import safe_name

END_BYTES = 5 * 10**6
_MOST_FILES = 16
_GAP = re.compile(rb"\n\[logbridge left out about ([\d,]+) bytes here]\n")
_MARGIN = 2**14  # masked with each end and then cut off, so that no cut falls inside a credential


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
        content, cut = _content(source, mask, whole=options.attach == "full")
        found[name.lower()] = Attachment(name, content)
        if cut:
            notices.append(
                Notice(
                    "dropped", f"the middle of the attached {name}; --attach full keeps it", code="shortened-attachment"
                )
            )
    return list(found.values()), notices + masker.notices("the attached log")


def holds_all_of(attached: bytes, earlier: bytes) -> bool:
    """Whether an attachment is an earlier one's file, as it was or grown. Its last line may have been unfinished."""
    gap, earlier_gap = _GAP.search(attached), _GAP.search(earlier)
    if not (gap or earlier_gap):
        return attached.startswith(earlier[: earlier.rfind(b"\n") + 1 or None])
    sizes = [
        len(text) + (int(cut[1].replace(b",", b"")) if cut else 0)
        for text, cut in ((attached, gap), (earlier, earlier_gap))
    ]
    was_whole = not earlier_gap and len(earlier) > 2 * END_BYTES  # by --attach full
    return not was_whole and sizes[0] >= sizes[1] and attached.startswith(earlier[: END_BYTES // 2])


def _content(source: Source, mask: Callable[[str], str], whole: bool) -> tuple[bytes, bool]:
    """The bytes to attach, and whether their middle was cut."""
    head = bytearray()
    tail: deque[bytes] = deque()
    total = in_tail = 0
    for text in source.text():
        chunk = text.encode(errors="replace")
        total += len(chunk)
        if whole or len(head) < END_BYTES + _MARGIN:
            head += chunk
            continue
        tail.append(chunk)
        in_tail += len(chunk)
        while in_tail - len(tail[0]) >= END_BYTES + _MARGIN:
            in_tail -= len(tail.popleft())
    kept = b"".join([head, *tail])

    def masked(data: bytes) -> bytes:
        return mask(data.decode(errors="ignore")).encode()

    if whole or total <= 2 * END_BYTES:
        return masked(kept), False
    first, last = masked(kept[: END_BYTES + _MARGIN])[:-_MARGIN], masked(kept[-END_BYTES - _MARGIN :])[_MARGIN:]
    first = first[: first.rfind(b"\n", -_MARGIN) + 1 or None]
    last = last[last.find(b"\n", 0, _MARGIN) + 1 :]
    gap = f"\n[logbridge left out about {total - len(first) - len(last):,} bytes here]\n\n"
    return (first + gap.encode() + last).decode(errors="ignore").encode(), True
