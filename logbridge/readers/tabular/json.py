"""JSON documents and JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from logbridge.model import limits
from logbridge.model.errors import LimitError, SourceError
from logbridge.model.notices import Notice
from logbridge.model.observations import Observations, Param
from logbridge.model.options import ReadOptions
from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.readers.base import Reader
from logbridge.readers.tabular import vocabulary
from logbridge.readers.tabular.columns import Table, TableBuilder, is_full_batch
from logbridge.readers.tabular.json_text import Found, find_json
from logbridge.sources.stored import lines_of, whole_text

_KNOWN_WHEN_PASTED = re.compile(r'"(log_history|_runtime|_step)" *:')
_MEASUREMENT = re.compile(r"\d\.\d+(?![.\d])")
_LINES_OF_PROSE = 40
_DECODER = json.JSONDecoder(strict=False)


class JsonReader(Reader):
    description = "JSON and JSON Lines: trainer_state.json, W&B summaries and histories, mmengine, Keras, Ray and more"
    is_structured_text = True
    holds_final_values = True

    def score(self, source: Source) -> float:
        head = source.head_text
        if not source.is_text or ("{" not in head and not head.lstrip().startswith("[")):
            return 0
        if _is_json_lines(source.head_lines):
            return 0.9
        try:
            found = find_json(head)
        except LimitError:
            return 0.05  # which may be one odd line of a console log
        if not found.values and not found.cut:
            return 0
        if not found.before.strip() and not found.after.strip():
            return 0.9
        # Training lines around the JSON make it a console log that prints a config or a result.
        prose = found.before + ("" if found.fault else found.after)
        measurements = sum(bool(_MEASUREMENT.search(line)) for line in prose.splitlines())
        if _KNOWN_WHEN_PASTED.search(head):
            return 0.6 if measurements < _LINES_OF_PROSE // 4 else 0.05
        return 0.6 if not measurements and prose.count("\n") < _LINES_OF_PROSE else 0.05

    def read(self, source: Source, options: ReadOptions) -> Iterable[Observations | Run]:
        if _is_json_lines(source.head_lines):
            return _observe_rows(_read_lines(source), source, options)
        return _observe_document(source, options)


def _row(line: str) -> dict[str, Any] | None:
    text = line.strip(" \t\r\n\0,\ufeff")
    if text.endswith((",}", ", }")):  # as a loop that prints each pair leaves it
        text = text.rpartition(",")[0] + "}"
    try:
        row = _DECODER.decode(text)
    except (ValueError, RecursionError):
        return None
    return row if isinstance(row, dict) else None


def _is_json_lines(head: str) -> bool:
    """Several lines are objects, and no other line has a measurement, unless it is an object that was damaged."""
    lines = [line for line in islice(head.split("\n"), 300) if line.strip()]
    if not lines or lines[0].lstrip().startswith("[") or lines[0].strip() == "{":
        return False
    others = [line for line in lines if _row(line) is None]
    rows = len(lines) - len(others)
    printed = [line for line in others if not line.lstrip("\0 ").startswith('{"')]
    long_rows = rows == 1 and len(lines) == 2 and not printed
    return (long_rows or rows >= max(2, 2 * len(others))) and not any(map(_MEASUREMENT.search, printed))


def _read_lines(source: Source) -> Table:
    builder = TableBuilder()
    rows: dict[int, dict[str, Any]] = {}
    cells = 0
    for number, line in enumerate(lines_of(source), 1):
        if (row := _row(line)) is not None:
            rows[number] = row
            cells += len(row)
        elif "{" in line or any(map(str.isdigit, line)):
            if line.endswith("\n"):
                builder.add_stray(
                    Notice("damaged", "lines that are not JSON", number, sample=line[:200].strip(), code="invalid-json")
                )
            else:
                builder.notices.append(
                    Notice("damaged", "the file is cut short inside its last line", number, code="cut-short")
                )
        if is_full_batch(len(rows), cells):
            builder.add_objects(list(rows.values()), list(rows))
            rows, cells = {}, 0
    builder.add_objects(list(rows.values()), list(rows))
    return builder.table()


def _observe_document(source: Source, options: ReadOptions) -> Iterator[Observations | Run]:
    found = find_json(whole_text(source, limits.DOCUMENT_BYTES))
    notices = _damage(found)
    if not found.values:
        yield Observations(notices=notices)
        return
    value = found.values[0] if len(found.values) == 1 else found.values
    try:
        for said in _observe_value(value, source, options):
            said.notices += notices
            yield said
    except (KeyError, TypeError, AttributeError) as error:
        raise SourceError(f"{source.location}: is not laid out as such a file usually is ({error!r})") from error


def _damage(found: Found) -> list[Notice]:
    if found.fault:
        return [
            Notice(
                "damaged", f"not valid JSON from line {found.fault.lineno} on: {found.fault.msg}", code="invalid-json"
            )
        ]
    return [
        Notice("damaged", "the file is cut short; what it holds up to there was read", code="cut-short")
    ] * found.cut


def _observe_value(value: Any, source: Source, options: ReadOptions) -> Iterator[Observations | Run]:
    from logbridge.readers.tabular import known_documents
    from logbridge.readers.tabular.documents import documents
    from logbridge.readers.tabular.exports import TENSORBOARD_COLUMNS, observe_export

    stem = source.name.rpartition(".")[0] or source.name
    known = known_documents.reader_of(value)
    if known or (stem == "wandb-summary" and isinstance(value, dict)):
        yield from (known or known_documents.wandb_summary)(value, options)
        return
    for document in documents(value, stem):
        builder = TableBuilder()
        builder.params += [Param(*item) for item in document.params.items()]
        builder.add_objects(document.rows())
        table = builder.table()
        exported = list(table.numbers) == TENSORBOARD_COLUMNS and observe_export(
            table, TENSORBOARD_COLUMNS, stem, options
        )
        yield from exported or _observe_rows(table, source, options, document.name)


def _observe_rows(table: Table, source: Source, options: ReadOptions, name: str = "") -> Iterator[Observations | Run]:
    from logbridge.readers.tabular.observing import Context, observe_table

    messages = vocabulary.named(table.words, vocabulary.MESSAGE)
    if not messages or any(map(vocabulary.names_metric, table.numbers)):
        yield from observe_table(table, options, Context(name))
        return
    # Docker, Kaggle and JSON logging handlers wrap each printed line in an object.
    from logbridge.readers.text import observe

    column = table.words[messages[0]]
    printed = (str(text).replace("\n", "\r") + "\n" for text in column.values)
    said = observe(printed, options, source.modified)
    for records in said.records:
        lines = records.lines
        records.lines = None if table.lines is None or lines is None else table.lines[column.rows[lines - 1]]
    yield said
