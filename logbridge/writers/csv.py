"""A long table, one row a point."""

from collections.abc import Iterator

from logbridge.model.events import listed, positions, strict
from logbridge.model.frames import Frame
from logbridge.model.notices import Notice
from logbridge.model.run import Run
from logbridge.model.series import Series
from logbridge.writers.base import Attachment
from logbridge.writers.folder import Files
from logbridge.writers.textfile import TextFileWriter

_FORMULA_STARTS = tuple("=+-@\t\r'")  # with the quote itself, so that taking one off always gives the text back


class CsvWriter(TextFileWriter):
    description = "a table of run, step, time, name and value: curves only"
    kind = "csv"
    suffix = ".metrics.csv"
    header = "run,step,time,name,value\n"

    def lines(self, run: Run) -> Iterator[str]:
        run_cell = _cell(run.name)
        for name, curve in run.series.items():
            name_cell = _cell(name)
            for chunk in Frame(curve.steps, curve.times, None, {name: curve.values}).chunks():
                steps, times, _ = positions(chunk, "")
                values = listed(chunk.values[name], lambda value: inert_cell(strict(value)))
                for step, time, value in zip(steps, times, values, strict=False):
                    yield f"{run_cell},{step},{time},{name_cell},{value}\n"

    def files(self, run: Run, mark: dict[str, str], attachments: list[Attachment], notices: list[Notice]) -> Files:
        if count := len(run.params) + len(run.tags) + len(run.notes):
            notices.append(
                Notice(
                    "dropped",
                    "CSV holds curves only; jsonl keeps params, tags and notes",
                    count=count,
                    code="curves-only",
                )
            )
        return super().files(run, mark, attachments, notices)

    def as_stored(self, run: Run) -> Run:
        return Run(run.name, {name: Series(one.steps, one.values, one.times) for name, one in run.series.items()})


def inert_cell(text: str) -> str:
    """Text that a spreadsheet shows, and does not take for a formula."""
    return "'" + text if text.startswith(_FORMULA_STARTS) else text


def _cell(text: str) -> str:
    """Always quoted, because a spreadsheet may also split cells at a semicolon or a tab."""
    return '"' + inert_cell(text).replace('"', '""') + '"'  # Python 3.10's `csv` cannot write a NUL
