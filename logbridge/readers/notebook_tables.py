"""The HTML tables that the Hugging Face Trainer and fastai show in a notebook."""

import re
from collections.abc import Iterator
from contextlib import suppress
from html.parser import HTMLParser

from logbridge.knowledge.vocabulary import split_in
from logbridge.model.observations import Observations
from logbridge.model.options import ReadOptions
from logbridge.model.run import Run
from logbridge.readers.tabular import vocabulary
from logbridge.readers.tabular.columns import TableBuilder
from logbridge.readers.tabular.dialects import NOTEBOOK
from logbridge.readers.tabular.observing import Context, observe_table

_LONGEST_CELL = 1000
_PROGRESS = re.compile(r"""<progress value=['"](\d+)['"][^<>]* max=['"](\d+)['"]""")


def observe_tables(page: str, options: ReadOptions) -> Iterator[Observations | Run]:
    if "<table" not in page:
        return
    tables = _Tables()
    with suppress(AssertionError):  # how the parser refuses a malformed `<![`
        tables.feed(page)
    progress = _PROGRESS.search(page)
    for header, *rows in filter(None, tables.found):
        # A data frame that a cell displays has an index first; a trainer's table has its counter there.
        first = vocabulary.key(header[0]) if header else ""
        if first not in ("epoch", "step") or not any(map(vocabulary.names_metric, header)):
            continue
        builder = TableBuilder()
        builder.add_cells(header, [row for row in rows if len(row) == len(header)], None)
        validates = any(split_in(name) == "val" for name in header)
        for said in observe_table(builder.table(), options, Context(dialect=NOTEBOOK if validates else None)):
            if progress:
                said.status = "finished" if progress[1] == progress[2] else "incomplete"
            yield said


class _Tables(HTMLParser):
    """The text of each cell of each table."""

    def __init__(self) -> None:
        super().__init__()
        self.found: list[list[list[str]]] = []
        self._in_cell = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "table":
            self.found.append([])
        elif tag == "tr" and self.found:
            self.found[-1].append([])
        elif tag in ("td", "th") and self.found and self.found[-1]:
            self.found[-1][-1].append("")
        self._in_cell = tag in ("td", "th") and bool(self.found and self.found[-1])

    def handle_endtag(self, tag: str) -> None:
        self._in_cell = False

    def handle_data(self, data: str) -> None:
        if self._in_cell and len(self.found[-1][-1][-1]) < _LONGEST_CELL:
            self.found[-1][-1][-1] += data.strip()
