"""A run's notes as the Markdown description that MLflow and W&B show."""

import re
import textwrap
from itertools import accumulate, takewhile

from logbridge.knowledge.terminal import ESCAPE
from logbridge.model.run import Note

_LONGEST_NOTE = 1200
_COLUMNS = 72  # a block is never wrapped, so a longer line pushes the rest of MLflow's page out of sight
UNPRINTABLE = re.compile(ESCAPE.pattern + r"|[\x00-\x08\x0e-\x1f\x7f]")


def description(notes: list[Note], limit: int) -> str:
    """An indented block, in which Markdown leaves text as it is. Past `limit` characters the middle notes go."""
    shown = list(map(_shown, notes))
    if sum(map(len, shown)) > limit:
        first, last = (_fitting(end, limit // 2 - 20) for end in (shown, shown[::-1]))
        shown[first : len(shown) - last] = [f"    … {len(shown) - first - last:,} more\n"]
    return "".join(shown).rstrip()


def _shown(note: Note) -> str:
    where = "" if note.step is None else f"step {note.step}, "
    label = "" if note.kind == "text" and not where else f"{where}{note.kind}: "
    lines = UNPRINTABLE.sub("", label + note.text[: 2 * _LONGEST_NOTE]).splitlines()
    text = "".join(f"    {part}\n" for line in lines for part in textwrap.wrap(line, _COLUMNS, subsequent_indent="  "))
    return text if len(text) <= _LONGEST_NOTE else f"{text[:_LONGEST_NOTE]} …\n"


def _fitting(texts: list[str], room: int) -> int:
    return sum(1 for _ in takewhile(room.__ge__, accumulate(map(len, texts))))
