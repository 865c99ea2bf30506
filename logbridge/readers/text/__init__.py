"""The general text reader, which works out a log's own line shapes.

1. `clean` makes plain lines, and `numbers` masks them into templates, which `notation` turns into text.
2. `templates` remembers them, once `changing` and `prose` have blanked out ids, file names and sentences.
3. `shapes` reads each once: `prefixes`, `stamps`, `bars`, `frameworks`, `marks`, `rewrites`, then `tables` or `pairs`.
4. `scan` gathers each kind of line's numbers, through a `backlog`, as `columns`. `records` and `blocks` name what
   depends on other lines.
5. `params` reads settings from the text that was kept.

What is known of a framework is a profile in `logbridge.knowledge`.
"""

from collections.abc import Iterable, Iterator

from logbridge.model.observations import Observations
from logbridge.model.options import ReadOptions
from logbridge.model.source import Source
from logbridge.readers.base import Reader


class TextReader(Reader):
    description = "console output of any training script"
    is_console = True
    weight = 0.5  # it must be clearly finer to outweigh exact values under their own names

    def score(self, source: Source) -> float:
        return 0.1 if source.is_text else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Observations]:
        yield observe(source.text(), options, source.modified)


def observe(chunks: Iterable[str], options: ReadOptions, modified: float | None) -> Observations:
    """What some console output says. `modified` dates the timestamps that lack a year or a day."""
    from logbridge.readers.text.reading import read_text

    return read_text(chunks, options, modified)
