"""Tells a log that goes on after a rotation or truncation from one that was launched or saved again."""

from contextlib import suppress

from logbridge.following.curves import new_points
from logbridge.loading.file import read_file
from logbridge.model.errors import SourceError
from logbridge.model.options import ReadOptions
from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.sources.rotated import Concatenated


def carries_on(earlier: list[Source], part: Source, options: ReadOptions, is_console: bool) -> bool | None:
    """Whether the part only adds points to the last run of the earlier ones. None while it has no points."""
    alone = _runs([part], options)
    if is_console and not alone:
        return None
    before, after = _runs(earlier, options), _runs([*earlier, part], options)
    if not before or len(before) != len(after):
        return not before and is_console
    params, points = before[-1].params, new_points(before[-1].series, after[-1].series)
    if points is None or any(params.get(name, value) != value for run in alone for name, value in run.params.items()):
        return False
    return bool(points) if points or alone else None


def joined(parts: list[Source]) -> Source:
    return Concatenated(parts, parts[-1]) if len(parts) > 1 else parts[0]


def _runs(parts: list[Source], options: ReadOptions) -> list[Run]:
    with suppress(SourceError):
        return read_file(joined(parts), options).runs
    return []
