"""Values as Python prints them. They are only ever taken apart, never evaluated."""

from functools import lru_cache
from typing import Any

from logbridge.knowledge.regexes import lazy
from logbridge.model import limits

_DEEPEST = limits.NESTING // 2  # a stray line of brackets is no reason to refuse a log
KEY = r"[^\W\d][\w./-]*"
QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_BRACKET = lazy(r"[(\[{]")
_OPENING = lazy(r"[\w.]*\(|\[|\{")
_ITEM = lazy(rf"""[\s,]*(?:(?:['"](?P<quoted>[^'"]*)['"]|(?P<key>{KEY})) *[:=](?!//) *)?""")
_ATOM = lazy(rf"{QUOTED}|<[^<>]*>|[^,()\[\]{{}}]*")
# Stricter than a number in a line: as params, `007` and the commit `12e345` stay text.
_INTEGER = lazy(r"[-+]?(?:0|[1-9]\d{0,18}|[1-9]\d{0,2}(?:,\d{3}){1,5})")
_FLOAT = lazy(r"[-+]?(?:(?:\d{1,30}\.\d*|\.\d+)(?:[eE][-+]?\d\d?)?|\d{1,30}[eE][-+]?\d\d?)")
_WORDS = {"true": True, "false": False, "none": None, "null": None}


def literal(text: str) -> Any:
    """The value of a whole text, which is itself if it is no number, list or the like."""
    if not _BRACKET.search(text):
        return _scalar(text.rstrip("})]"))  # the end of a dict or a call printed over several lines
    value, end = literal_at(text, 0)
    return value if _OPENING.match(text) and not text[end:].strip(")]}, ") else _scalar(text)


def literal_at(text: str, start: int, depth: int = 0) -> tuple[Any, int]:
    """The value that starts somewhere in a line, and where it ends. A call's keywords make a dict."""
    opening = _OPENING.match(text, start)
    if not opening or depth > _DEEPEST:
        atom = _ATOM.match(text, start)
        return _scalar(atom[0] if atom else ""), max(atom.end() if atom else 0, start + 1)
    named: dict[str, Any] = {}
    listed = []
    end = opening.end()
    while (item := _ITEM.match(text, end)) and item.end() < len(text) and text[item.end()] not in ")]}":
        value, end = literal_at(text, item.end(), depth + 1)
        if key := item["quoted"] or item["key"]:
            named[key] = value
        else:
            listed.append(value)
    is_wrapper = len(opening[0]) > 1 and len(listed) == 1  # PosixPath('out')
    return named or (listed[0] if is_wrapper else listed), (item.end() if item else end) + 1


@lru_cache(maxsize=4096)
def _scalar(text: str) -> Any:
    text = text.strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text[1:-1]
    if _INTEGER.fullmatch(text):
        return int(text.replace(",", ""))
    return float(text) if _FLOAT.fullmatch(text) else _WORDS.get(text.lower(), text)
