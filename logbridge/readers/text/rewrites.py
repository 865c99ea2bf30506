"""Rewrites the ways in which any script may spell a value into plain `name: value` pairs."""

import re
from collections.abc import Callable

from logbridge.readers.text.notation import into_name, regex
from logbridge.readers.text.spellings import SPELLINGS

_PUNCTUATION = str.maketrans("：，；（）【】＝％｜│┃║。、\xa0−", ":,;()[]=%||||;, -")
_INTO_NAME = re.compile("«(.*?)»")
_RULES = [(rule.needs.split(), rule) for rule in SPELLINGS]


def rewrite(text: str) -> str:
    text = text.translate(_PUNCTUATION)
    lower = text.lower()
    for needs, rule in _RULES:
        if any(word in lower for word in needs):
            text = substitute(rule.pattern, rule.replacement, text)
            lower = text.lower()
    return text


def substitute(pattern: str, replacement: str | Callable[[re.Match[str]], str], text: str) -> str:
    """Numbers that the replacement puts between « and » become part of a name."""
    text, count = regex(pattern).subn(replacement, text)
    return _INTO_NAME.sub(lambda part: into_name(part[1]), text) if count else text
