"""The passes over a text log, in order."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from operator import attrgetter

import numpy as np

from logbridge.model.notices import Notice
from logbridge.model.observations import Mark, Observations, Records
from logbridge.model.options import ReadOptions
from logbridge.model.series import Floats, Ints, Sharing
from logbridge.readers.text.blocks import read_blocks
from logbridge.readers.text.clean import Batch, batches
from logbridge.readers.text.columns import Columns
from logbridge.readers.text.cut import last_number
from logbridge.readers.text.numbers import mask
from logbridge.readers.text.params import params_of
from logbridge.readers.text.patterns import PatternMatcher
from logbridge.readers.text.prefixes import message_of
from logbridge.readers.text.records import above_rows, records_of
from logbridge.readers.text.scan import Line, Scan
from logbridge.readers.text.source_code import without_source
from logbridge.readers.text.stamps import unix_times
from logbridge.readers.text.trials import by_trial

_LINES_COMPARED = 5000


def read_text(chunks: Iterable[str], options: ReadOptions, modified: float | None) -> Observations:
    reading = TextReading(options)
    for batch in batches(chunks):
        reading.add(batch, may_wait=True)
    return observations_of(reading, modified)


class TextReading:
    """What has been gathered from a log's lines so far."""

    def __init__(self, options: ReadOptions) -> None:
        self.options, self.scan, self.matcher = options, Scan(), PatternMatcher(options.patterns, options.tz)
        self.matched = Columns()
        """The index and the number of each line that a pattern read."""
        self.notices: list[Notice] = []

    @np.errstate(invalid="ignore", over="ignore")  # NaN and infinity are values like any other
    def add(self, batch: Batch, may_wait: bool = False) -> None:
        """With `may_wait`, the batch may be filed together with the next, and `since` cannot part the two."""
        if batch.unterminated:
            batch = _without_cut_number(batch, self.scan, self.notices)
        taken = self.matcher.feed(batch.data, self.scan.count)
        self.matched.add(taken, batch.lines[taken - self.scan.count])
        self.scan.add(batch, taken)
        if not may_wait or self.scan.backlog.is_due:
            self.scan.file()

    def since(self, index: int) -> "TextReading":
        """A copy with only the lines from `index` on, which must be where a batch began."""
        part = copy(self)
        part.scan, part.matcher = self.scan.since(index), self.matcher.since(index)
        part.matched = self.matched.since(index)
        return part


@np.errstate(invalid="ignore", over="ignore")
def observations_of(reading: TextReading, modified: float | None) -> Observations:
    """This uses the reading up, since its columns are handed over."""
    scan, matcher, options = reading.scan, reading.matcher, reading.options
    scan.file()
    said = Observations(free_text=True, notices=[*reading.notices])
    sections, headers, said.headings = scan.sections.collect(), scan.headers.collect(), scan.headings.collect()
    records = records_of(scan, headers)
    scan.frameworks.label(records)
    for profile in scan.frameworks.identified:
        records = by_trial(records, profile.trials) if profile.trials else records
    said.records = read_blocks(records, sections) + _place_matches(matcher.records(), reading.matched)
    said.profiles = tuple(profile.name for profile in scan.frameworks.identified)
    said.notices += matcher.notices()
    if scan.passed_over:
        message = "lines that name no result or counter, in a log of very many kinds of line"
        said.notices.append(Notice("dropped", message, count=scan.passed_over, code="too-many-line-kinds"))
    if scan.overlong:
        message = "a line that names a loss is too long to read; it may have lost its line ends"
        said.notices.append(Notice("damaged", message, min(scan.overlong), len(scan.overlong), code="overlong-lines"))
    heading = above_rows(headers, said.records)
    marks = sorted(scan.marks, key=attrgetter("position"))
    said.marks = [replace(mark, text=text) for mark, text in zip(marks, _messages(marks), strict=False)]
    kept = sorted(line for line in without_source(said, scan.kept) if line.position not in heading)
    texts = scan.frameworks.settings_in(_messages(kept))
    said.params = list(params_of(zip([line.position for line in kept], texts, strict=False)))
    _set_times(said, scan, options, modified)
    return said


def _without_cut_number(batch: Batch, scan: Scan, notices: list[Notice]) -> Batch:
    before, newline, last = batch.data.rpartition(b"\n")
    text, line = last.decode(errors="replace"), int(batch.lines[-1])
    verdict, start = last_number(text, (kept.text for kept in scan.kept[-_LINES_COMPARED:]))
    if verdict == "unsure":
        notices.append(
            Notice(
                "guessed",
                "that the last number is whole, though the file stops right at it",
                line,
                code="last-number-kept",
            )
        )
    if verdict != "cut":
        return batch
    notices.append(
        Notice("dropped", "the last number, which the end of the file cuts short", line, code="last-number-cut")
    )
    return replace(batch, data=before + newline + text[:start].encode())


def _place_matches(records: list[Records], matched: Columns) -> list[Records]:
    """Gives what the user's patterns read its lines and positions."""
    if not records:
        return []
    indexes, lines = matched.collect()
    return [
        replace(one, positions=2 * one.positions, lines=lines[np.searchsorted(indexes, one.positions)])
        for one in records
    ]


def _messages(lines: Sequence[Line | Mark]) -> list[str]:
    """The lines' texts, without their loggers' prefixes."""
    texts = [line.text for line in lines]
    return list(map(message_of, texts, mask("\n".join(texts).encode()).templates))


def _set_times(said: Observations, scan: Scan, options: ReadOptions, modified: float | None) -> None:
    """Every row takes the latest timestamp at or before it, unless the stamps stop where the rows begin."""
    positions, times = _stamps(scan, options, modified, said.notices)
    if not len(times):
        return
    said.start_time, shared = float(times[0]), Sharing()
    for records in said.records:
        latest = np.searchsorted(positions, records.positions | 1, "right") - 1
        is_own = latest[0] >= 0 and positions[latest[0]] >= records.positions[0] - 1
        keeps_pace = np.count_nonzero(latest[1:] != latest[:-1]) >= max(1, 0.3 * (len(latest) - 1))
        if records.times is None and (is_own or keeps_pace):
            own = times[latest]
            own[latest < 0] = np.nan
            records.times = shared(own)


def _stamps(scan: Scan, options: ReadOptions, modified: float | None, notices: list[Notice]) -> tuple[Ints, Floats]:
    stamps = Columns()
    stamps.add(np.empty(0, np.int64), np.empty(0))
    for zoned, columns in scan.stamps.items():
        found, dates, seconds = columns.collect()
        if dates.max() < 10000 and modified is not None:
            missing = "year" if dates.any() else "date"
            notices.append(
                Notice(
                    "guessed",
                    f"the {missing}, from when the file was last changed: the log prints none",
                    code="date-from-file",
                )
            )
        times = unix_times(dates, seconds, zoned, options.tz, modified)
        del dates, seconds
        stamps.add(found[~np.isnan(times)], times[~np.isnan(times)])
    positions, times = stamps.collect()
    return positions, times
