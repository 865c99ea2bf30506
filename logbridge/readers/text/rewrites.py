"""Rewrites the ways in which any script may spell a value into plain `name: value` pairs."""

import re
from collections.abc import Callable

from logbridge.readers.text.cues import Cues
from logbridge.readers.text.notation import into_name, regex
from logbridge.readers.text.spellings import SPELLINGS

_PUNCTUATION = str.maketrans("：，；（）【】＝％｜│┃║。、\xa0−", ":,;()[]=%||||;, -")
_INTO_NAME = re.compile("«(.*?)»")
_RULES = [(frozenset(rule.needs.split()), rule) for rule in SPELLINGS]
_NEEDS = Cues(word for needs, _ in _RULES for word in needs)


def rewrite(text: str) -> str:
    text = text if text.isascii() else text.translate(_PUNCTUATION)
    held = _NEEDS.found_in(text)
    for needs, rule in _RULES:
        if not held.isdisjoint(needs) and (changed := substitute(rule.pattern, rule.replacement, text)) != text:
            text, held = changed, _NEEDS.found_in(changed)
    return text


def substitute(pattern: str, replacement: str | Callable[[re.Match[str]], str], text: str) -> str:
    """Numbers that the replacement puts between « and » become part of a name."""
    text, count = regex(pattern).subn(replacement, text)
    return _INTO_NAME.sub(lambda part: into_name(part[1]), text) if count and "«" in text else text
