"""Finds the Python code that a log echoes or a traceback quotes, so that it is not read as output."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from logbridge.knowledge.regexes import lazy
from logbridge.model.observations import Observations
from logbridge.readers.text.scan import Line

_LONGEST_GAP = 60  # lines between two statements of one script
_FEWEST_STATEMENTS = 5
_OPENING = lazy(r"(?:import [\w.]+(?:$|,| as | +#)|from [\w.]+ import |(?:def|class) \w+[(:])")
_STATEMENT = lazy(
    rf"\s*(?:{_OPENING.pattern}|(?:if|elif|else|for|while|with|try|except)\b.*:(?: +#.*)?$|(?:return|assert|raise) "
    r"|[a-z_][\w.]*\(.*[(),]$|[\w., \[\]]+ [-+*/]?= [\w.]+[(\[]|@\w)"
)
_MAY_BE_CODE = lazy(r"""[\s#'")\]}]|[\w., \[\]:]+ [-+*/]?= """)
_FRAME = lazy(r'(.{0,40}? )File "[^"]*", line \d+, in ')
_CONSTANT = lazy(
    r"""\s*(?P<name>\w+)(?: ?: [^=]+)? = """
    r"""(?P<value>[-+.\d][-+.\de]*|True|False|None|'[^']*'|"[^"]*"|[\[(][-.\de, ]*[\])])"""
    r"\s*(?:#.*)?"
)


def without_source(said: Observations, lines: list[Line]) -> list[Line]:
    """Takes a script's rows and marks out of what a log says. Returns the lines in which to look for settings."""
    ordered = sorted(lines)
    source = _source_lines(ordered)
    if not (positions := {line.position for line in (*source, *_quoted_lines(ordered))}):
        return lines
    column = np.array(list(positions))
    records = (one.take(~np.isin(one.positions, column)) for one in said.records)
    said.records = [one for one in records if len(one.positions)]
    said.marks = [mark for mark in said.marks if mark.position not in positions]
    return [*(line for line in lines if line.position not in positions), *_constants(source)]


def _source_lines(lines: list[Line]) -> list[Line]:
    """Of lines in order, those that belong to a script. A notebook prints output between them, which is not one."""
    return [
        line
        for script in _scripts(lines)
        for line in script
        if _MAY_BE_CODE.match(line.text) or _STATEMENT.match(line.text)
    ]


def _quoted_lines(lines: list[Line]) -> Iterator[Line]:
    """A traceback follows `  File "train.py", line 9, in fit` with that line of code, indented further."""
    for frame, line in pairwise(lines):
        found = 'File "' in frame.text and line.position == frame.position + 2 and _FRAME.match(frame.text)
        if found and line.text.startswith(found[1] + "  "):
            yield line


def _constants(source: list[Line]) -> Iterator[Line]:
    """The `name = literal` lines of a module or a class, as `name: literal`. A function's are its own."""
    is_local = False
    for line in source:
        if line.text[:1].isalpha() or line.text.lstrip().startswith("def "):
            is_local = line.text.lstrip().startswith(("def ", "for ", "while "))
        if not is_local and (constant := _CONSTANT.fullmatch(line.text)):
            yield line._replace(text=f"{constant['name']}: {constant['value']}")


def _scripts(lines: list[Line]) -> Iterator[list[Line]]:
    """Each runs from an import or a definition to its last new statement. A warning quotes one line many times."""
    end = 0
    for start, first in enumerate(lines):
        if start < end or not _OPENING.match(first.text):
            continue
        statements: set[str] = set()
        end = start + 1
        for at in range(start, len(lines)):
            text = lines[at].text
            if lines[at].number - lines[end - 1].number > _LONGEST_GAP or text.startswith("Traceback"):
                break
            if text not in statements and _STATEMENT.match(text):
                statements.add(text)
                end = at + 1
        if len(statements) >= _FEWEST_STATEMENTS:
            yield lines[start:end]
