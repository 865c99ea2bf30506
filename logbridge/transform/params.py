"""Captures params from a run's path and lines, then drops and renames params."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from logbridge.config.captures import capture
from logbridge.knowledge.terminal import ESCAPE
from logbridge.model.notices import Notice
from logbridge.model.options import ReadOptions
from logbridge.model.run import Run
from logbridge.model.source import Source
from logbridge.readers.text.literals import literal
from logbridge.sources.layout import path_of
from logbridge.sources.stored import lines_of
from logbridge.transform.names import listed, new_names, renamed

Matches = list[tuple[int, dict[str, Any]]]
"""The number of each line that a pattern matches, with the params that it gives."""


def correct_params(runs: list[Run], options: ReadOptions) -> list[Run]:
    if not (options.path_params or options.param_patterns or options.drop_params or options.rename_params):
        return runs
    files = {file for run in runs for file in run.files}
    matches = {file: _matches(file, options.param_patterns) for file in files}
    return [_corrected(run, options, matches) for run in runs]


def from_paths(files: Sequence[Source], templates: Sequence[str]) -> dict[str, Any]:
    """What the templates capture from the files' paths. The first template and the first file win."""
    found = (capture(one, True).find(str(path_of(file))) for one in reversed(templates) for file in reversed(files))
    return {name: literal(text) for fields in found for name, text in fields.items()}


def _corrected(run: Run, options: ReadOptions, matches: dict[Source, dict[str, Matches]]) -> Run:
    in_paths = {template: from_paths(run.files, [template]) for template in options.path_params}
    in_lines = {pattern: next(_stated(run, pattern, matches), {}) for pattern in options.param_patterns}
    params = dict(run.params)
    for found in reversed([*in_lines.values(), *in_paths.values()]):
        params |= found
    dropped = {glob: [name for name in params if fnmatchcase(name, glob)] for glob in options.drop_params}
    gone = dict.fromkeys(name for names in dropped.values() for name in names)
    names = new_names((one for one in params if one not in gone), options.rename_params, "--rename-param", run.source)
    unused = [text for text, found in (*in_paths.items(), *in_lines.items(), *dropped.items()) if not found]
    unused += [old for old, new in options.rename_params.items() if not any(renamed(one, old, new) for one in names)]
    notices = [Notice("info", f"no param matches '{text}'", code="no-such-param") for text in unused]
    if gone:
        notices.append(
            Notice("dropped", f"as asked: the params {listed(gone)}", count=len(gone), code="dropped-params")
        )
    return replace(run, params={new: params[old] for old, new in names.items()}, notices=run.notices + notices)


def _matches(file: Source, patterns: Sequence[str]) -> dict[str, Matches]:
    found: dict[str, Matches] = {pattern: [] for pattern in patterns}
    for number, line in enumerate(lines_of(file), 1) if patterns and file.kind == "file" and file.is_text else ():
        for pattern in patterns:
            if fields := capture(pattern, False).find(ESCAPE.sub("", line)):
                found[pattern].append((number, {name: literal(text.rstrip(".")) for name, text in fields.items()}))
    return found


def _stated(run: Run, pattern: str, matches: dict[Source, dict[str, Matches]]) -> Iterator[dict[str, Any]]:
    """From each of the run's files, the last match before the run's first point, or else the first match."""
    for file in run.files:
        own = (curve for name, curve in run.series.items() if run.origins.get(name, run.files[0]) is file)
        start = min((int(curve.lines.min()) for curve in own if curve.lines is not None), default=0)
        found = matches[file][pattern]
        yield from (params for _, params in [one for one in found if one[0] <= start][-1:] or found[:1])
