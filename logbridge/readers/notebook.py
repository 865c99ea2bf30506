"""Jupyter notebooks: what their cells printed, and the tables that trainers draw."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from html.parser import HTMLParser
from typing import Any

from logbridge.knowledge.vocabulary import split_in
from logbridge.model import limits
from logbridge.model.errors import SourceError
from logbridge.model.notices import Notice
from logbridge.model.observations import Observations
from logbridge.model.options import ReadOptions
from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.readers.base import Reader
from logbridge.readers.tabular import vocabulary
from logbridge.readers.tabular.columns import TableBuilder
from logbridge.readers.tabular.dialects import NOTEBOOK
from logbridge.readers.tabular.json_text import find_json
from logbridge.sources.stored import whole_text

_NOTEBOOK = re.compile(r'\s*\{.*"(?:cells"\s*:\s*\[\s*[]{]|nbformat"\s*:)', re.DOTALL)
_LONGEST_CELL = 1000
_PROGRESS = re.compile(r"""<progress value=['"](\d+)['"][^<>]* max=['"](\d+)['"]""")


class NotebookReader(Reader):
    description = "Jupyter notebooks: printed output, and the tables of the Hugging Face Trainer and fastai"

    def score(self, source: Source) -> float:
        return 0.95 if _NOTEBOOK.match(source.head_text) else 0

    def read(self, source: Source, options: ReadOptions) -> Iterable[Observations | Run]:
        from logbridge.readers.text import observe

        found = find_json(whole_text(source, limits.DOCUMENT_BYTES))
        try:
            outputs = [output for cell in _cells(found.values[0]) for output in cell.get("outputs", [])]
            printed = "".join(map(_printed, outputs))
            pages = [_joined(output.get("data", {}).get("text/html", "")) for output in outputs]
        except (LookupError, TypeError, AttributeError) as error:
            raise SourceError(f"{source.location}: is not a valid notebook") from error
        text = observe([printed], options, source.modified)
        for records in text.records:
            records.lines = None  # they count the output's lines, not the file's
        said = [text, *(observations for page in pages for observations in _observe_tables(page, options))]
        if found.cut or found.fault:
            for observations in said:
                observations.notices.append(
                    Notice("damaged", "the notebook is cut short; its whole cells were read", code="cut-short")
                )
        if not outputs:
            text.notices.append(Notice("damaged", "the notebook was saved without its outputs", code="no-outputs"))
        return said


def _cells(notebook: dict[str, Any]) -> list[dict[str, Any]]:
    sheets = notebook.get("worksheets") or [notebook]
    return [cell for sheet in sheets for cell in sheet.get("cells", [])]


def _joined(text: str | list[str]) -> str:
    return "".join(text)


def _printed(output: dict[str, Any]) -> str:
    """An output as a terminal would have shown it."""
    if output["output_type"] == "stream":
        return _joined(output["text"])
    if output["output_type"] == "error":
        return f"\nTraceback (most recent call last):\n{output['ename']}: {output['evalue']}\n"
    return ""


def _observe_tables(page: str, options: ReadOptions) -> Iterator[Observations | Run]:
    from logbridge.readers.tabular.observing import Context, observe_table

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
