"""Gives each run an id from how its source begins, so that a log keeps it when it is moved, compressed or grows.

Two logs that begin alike get the same id. `sync` tells them apart.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator

from logbridge.model.digests import digest
from logbridge.model.identity import Basis, Identity
from logbridge.model.origin import ORIGIN_TAG
from logbridge.model.run import Run
from logbridge.model.source import Source

_BLOCK = 2**20


def identify(runs: list[Run]) -> None:
    """Set `id` and `identity` on all the runs of one source, before any correction. An existing id is kept."""
    first_lines = {run: line for run in runs if not run.id and (line := _first_line(run))}
    openings: dict[tuple[Source, int], str] = {}
    for source in {run.files[0] for run in first_lines}:
        lines = {line for run, line in first_lines.items() if run.files[0] is source}
        openings.update(((source, line), opening) for line, opening in _hashes_through(source, lines))
    # An events file only repeats an id, which logs that begin alike may share.
    given = {run for run in runs if run.id and not run.traits.is_export}
    seen: Counter[str] = Counter()
    for run in runs:
        if not run.id:
            opening = openings[run.files[0], first_lines[run]] if run in first_lines else _first_points(run)
            run.id = digest(opening, seen[opening])
            seen[opening] += 1
    siblings = frozenset(run.id for run in runs)
    for run in runs:
        basis: Basis = "id" if run in given else "bytes" if run in first_lines else "points"
        params = digest(sorted(run.params.items(), key=lambda item: item[0]))
        run.identity = Identity(basis, run.name, dict(run.series), params, siblings)


def blocks(source: Source) -> Iterator[bytes]:
    """Yield a file's decompressed bytes, a megabyte at a time."""
    with source.open() as stream:
        while block := stream.read(_BLOCK):
            yield block


def _first_line(run: Run) -> int | None:
    """Return the line of a console log's first point. None for other formats, which are rewritten as they grow."""
    if not run.traits.is_console or not run.files:
        return None
    own = (curve for name, curve in run.series.items() if run.origins.get(name, run.files[0]) is run.files[0])
    return min((int(curve.lines.min()) for curve in own if curve.lines is not None and len(curve)), default=None)


def _hashes_through(source: Source, lines: Iterable[int]) -> Iterator[tuple[int, str]]:
    """Yield each line number with a hash of the source up to and including that line, reading it once."""
    pieces = blocks(source)
    running, block, start, passed = hashlib.sha256(), b"", 0, 0
    for line in sorted(lines):
        while passed < line:
            end = block.find(b"\n", start) + 1
            running.update(memoryview(block)[start : end or len(block)])
            start, passed = end, passed + bool(end)
            if not end and not (block := next(pieces, b"")):
                break
        yield line, running.hexdigest()


def _first_points(run: Run) -> str:
    """Return what identifies a run that is no console log: its tracker's id, or a hash of its earliest values."""
    if origin := run.tags.get(ORIGIN_TAG):
        return origin
    curves = {name: curve for name, curve in run.series.items() if len(curve)}
    if not curves:
        opening = [(one.name, one.step, one.content.digest) for one in run.media[:1]]
        return digest(run.start_time, opening, "" if run.files else run.name)
    starts = {name: (one.steps[0] if one.times is None else one.times[0]).item() for name, one in curves.items()}
    earliest = min((start for start in starts.values() if start == start), default=None)
    first = sorted((name, curves[name].values[0].item()) for name, start in starts.items() if start == earliest)
    return digest(earliest, first, "" if run.files else run.name)
