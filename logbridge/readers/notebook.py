"""Jupyter notebooks: what their cells printed, and the tables that trainers draw."""

import re
from collections.abc import Iterable
from typing import Any

from logbridge.model import limits
from logbridge.model.errors import SourceError
from logbridge.model.notices import Notice
from logbridge.model.observations import Observations
from logbridge.model.options import ReadOptions
from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.readers.base import Reader
from logbridge.readers.tabular.json_text import find_json
from logbridge.sources.stored import whole_text

_NOTEBOOK = re.compile(r'\s*\{.*"(?:cells"\s*:\s*\[\s*[]{]|nbformat"\s*:)', re.DOTALL)


class NotebookReader(Reader):
    description = "Jupyter notebooks: printed output, and the tables of the Hugging Face Trainer and fastai"

    def score(self, source: Source) -> float:
        return 0.95 if _NOTEBOOK.match(source.head_text) else 0

    def read(self, source: Source, options: ReadOptions) -> Iterable[Observations | Run]:
        from logbridge.readers.notebook_tables import observe_tables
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
        said = [text, *(observations for page in pages for observations in observe_tables(page, options))]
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
