"""Regular expressions that are compiled when first used. There are hundreds, and no one log needs them all."""

import re
from functools import cached_property
from typing import Any, AnyStr, cast


def lazy(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Like `re.compile`, but the result cannot be passed to the functions of `re`: call its methods."""
    return cast("re.Pattern[AnyStr]", _Lazy(pattern, flags))


def any_of(words: str, template: str = "{}", flags: int = 0) -> re.Pattern[str]:
    """`template`, with `{}` standing for any one of some patterns that spaces part."""
    return lazy(template.format(f"(?:{'|'.join(words.split())})"), flags)


def _own(name: str) -> "cached_property[Any]":
    return cached_property(lambda self: getattr(self.compiled, name))


class _Lazy:
    """After its first use a method is the compiled pattern's own, so a call costs nothing more."""

    search, match, fullmatch = _own("search"), _own("match"), _own("fullmatch")
    findall, finditer, split = _own("findall"), _own("finditer"), _own("split")
    sub, subn, groups = _own("sub"), _own("subn"), _own("groups")

    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    @cached_property
    def compiled(self) -> re.Pattern[Any]:
        return re.compile(self.pattern, self._flags)
